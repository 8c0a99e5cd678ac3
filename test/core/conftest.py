"""A textured target over a textured ground, with its exact box."""

import functools
import math

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Tracker, TrackerConfig


class World:
    """Draws 640x480 views, and starts trackers on them."""

    WIDTH, HEIGHT = 60, 40
    START = (200, 240)
    BOX = (170, 220, WIDTH, HEIGHT)

    @staticmethod
    @functools.cache
    def texture(seed, width, height, grain):
        noise = np.random.default_rng(seed).integers(0, 255, (height // grain, width // grain, 3))
        return cv2.resize(noise.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)

    def scene(self, center=None, angle=0.0, size=(WIDTH, HEIGHT), pan=(0, 0), target=2, over=None):
        """Draw the view, moved by ``pan``, with a target at ``center`` unless that is None."""
        ground = np.roll(self.texture(1, 640, 480, 16) // 2 + 40, pan[::-1], axis=(0, 1))
        image = ground if over is None else over
        if center is not None:
            own = np.array([self.WIDTH, self.HEIGHT])
            cos, sin = math.cos(angle), math.sin(angle)
            axes = np.array([[cos, sin], [-sin, cos]]) * (size / own)
            offset = np.add(center, pan) - 0.5 - axes @ ((own - 1) / 2)
            picture, warp = self.texture(target, *own.tolist(), 8), np.column_stack([axes, offset])
            cv2.warpAffine(picture, warp, (640, 480), image, borderMode=cv2.BORDER_TRANSPARENT)
        return image

    def started(self, camera=np.asarray, changes=(), preset='default'):
        """Return a tracker that has followed the target at START for ten frames."""
        tracker = Tracker(TrackerConfig.preset(preset).with_values(dict(changes)))
        tracker.init(camera(self.scene(self.START)), self.BOX)
        for _ in range(10):
            tracker.update(camera(self.scene(self.START)))
        return tracker


@pytest.fixture(scope='session')
def world():
    return World()

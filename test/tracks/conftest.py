"""Figures that walk over a drawn ground, and a manager that watches them at 20 frames a second."""

import functools

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Detection, TrackerConfig
from elm_sparse_tracker.core.boxes import coverage, overlaps
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager
from elm_sparse_tracker.tracks.settings import TrackSettings

WIDTH, HEIGHT, SIZE = 320, 200, (24, 40)
CLOTHES = {
    'red': [(40, 40, 210), (150, 60, 30)],
    'rose': [(40, 40, 210), (30, 30, 30)],
    'green': [(50, 190, 50), (30, 30, 30)],
    'yellow': [(40, 220, 230), (160, 40, 160)],
}


@functools.cache
def texture(seed, width, height, depth):
    coarse = np.random.default_rng(seed).uniform(-depth, depth, (height // 5, width // 5))
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]


def draw(places, light=1):
    """`places` maps names to top left corners, back to front. `red` and `red twin` look alike."""
    canvas = np.pad(128 + texture(0, WIDTH, HEIGHT, 20).repeat(3, 2), [(99, 99)] * 2 + [(0, 0)])
    for name, (x, y) in places.items():
        colour = name.split()[0]
        figure = np.repeat(CLOTHES[colour], SIZE[1] // 2, 0)[:, None]
        left, top = round(x) + 99, round(y) + 99
        canvas[top : top + SIZE[1], left : left + SIZE[0]] = figure + texture(
            len(colour), *SIZE, 45
        )
    return (canvas[99:-99, 99:-99].clip(0, 255) * light).astype(np.uint8)


def detect(places):
    """Return the figures of which most is in view."""
    boxes = [(*place, *SIZE) for place in places.values()]
    return [
        Detection(box, 0.9, 'person')
        for index, box in enumerate(boxes)
        if coverage(box, (0, 0, WIDTH, HEIGHT)) - coverage(box, boxes[index + 1 :]).sum() > 0.6
    ]


class Stage:
    draw, detect = staticmethod(draw), staticmethod(detect)

    def __init__(self, **settings):
        self.notes, self.warnings, self.shown = [], [], []
        self.manager = TrackManager(self.notes.append, self.warnings.append)
        self.configure(**settings)

    def configure(self, **settings):
        self.manager.configure(TrackSettings(**settings), TrackerConfig.preset())

    def stamp(self, index):
        return 10**9 + index * 50_000_000

    def show(self, places, every=0, late=0, light=1):
        """Show a frame, and then the detections of every `every`th frame, `late` frames ago."""
        index = len(self.shown)
        self.shown.append(places)
        self.manager.step([StoredFrame(lambda: draw(places, light), self.stamp(index), index / 20)])
        if every and index >= late and (index - late) % every == 0:
            self.manager.detect(detect(self.shown[index - late]), self.stamp(index - late))

    def box(self, name):
        return (*self.shown[-1][name], *SIZE)

    def ids(self, least=0.6):
        """Return the id in sight on each figure that has one."""
        return {
            name: track.id
            for name in self.shown[-1]
            for track in self.manager.in_sight
            if overlaps(track.estimate.box, self.box(name)) > least
        }


@pytest.fixture(scope='session')
def make_stage():
    return Stage

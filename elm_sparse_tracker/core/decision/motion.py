"""The camera's motion, and what moves on its own once that is undone."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.decision.state import Cues
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.matching import phase_shift
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, Status

STILL = {'moving': 0.0, 'moving_most': 0.0}
"""The cues while no differences are taken."""
_GRID = np.array([(x, y) for x in range(1, 14, 2) for y in range(1, 10, 2)]) / (14, 10)
"""Where in the frame the optical flow is measured."""
_FLOW_WINDOW = 11, 11
_RING = 3
"""The side, in box sizes, of the surroundings that a box is compared with."""


@dataclass(frozen=True)
class MotionSettings:
    """Frame differences, which are taken while the target is not where it should be."""

    # fmt: off
    camera_response: float = setting(0.15, 0.0, 1.0, live=True,
        doc="Least peak of the phase correlation that measures the view's motion. 1 turns that "
        'off.')
    misalignment: float = setting(0.3, 0.0, 10.0, live=True,
        doc="Share of an edge's contrast that its difference may reach without any motion.")
    noise: float = setting(0.3, 0.01, 100.0, live=True,
        doc='A mean difference of so many grey levels counts as noise.')


class Motion(Component[MotionSettings]):
    """Keeps small copies of the last frames."""

    def __init__(self, settings: MotionSettings, frame: PreparedFrame) -> None:
        self.settings = settings
        self._preview = frame.preview
        self._overviews: deque[Image] = deque(maxlen=2)

    def camera_shift(self, frame: PreparedFrame) -> Array:
        """Return how far (6,) the whole view has moved since the last frame, if that is known."""
        before, after = to_grey(self._preview), to_grey(frame.preview)
        shift = phase_shift(before, after, self.settings.camera_response)
        return np.zeros(6) if shift is None else np.pad(shift * geometry.extent(frame), (0, 4))

    def differences(self, frame: PreparedFrame) -> Image:
        """Return the change of each pixel of the overview that the camera does not explain."""
        after = frame.overview.pixels
        if not self._overviews:
            return np.zeros_like(after)
        change = cv2.absdiff(after, _aligned(self._overviews[0], after))
        edges = cv2.morphologyEx(after, cv2.MORPH_GRADIENT, None)
        return cv2.addWeighted(change, 1, edges, -self.settings.misalignment, -1)

    def cues(self, differences: Image, frame: PreparedFrame, pose: Array) -> Cues:
        """Say how much more a box has changed than its surroundings, and than any other box."""
        noise, extent = self.settings.noise, geometry.extent(differences)
        scale = extent / geometry.extent(frame)
        x, y = middle = (scale * pose[geometry.CENTER]).clip(0, extent - 1).astype(int)
        size = (scale * geometry.size(pose)).clip(3, extent).astype(int) | 1
        means, wide = (cv2.boxFilter(differences, cv2.CV_32F, it * size) for it in (1, _RING))
        own = means.item(y, x)
        ring = (_RING**2 * wide.item(y, x) - own) / (_RING**2 - 1)
        other = float(cv2.rectangle(means, middle - size, middle + size, 0, cv2.FILLED).max())
        moving, share = (own + noise) / (ring + noise), own / (own + other + noise)
        return {'moving': math.log(moving), 'moving_most': math.sqrt(share)}

    def learn(self, frame: PreparedFrame, choice: Choice, status: Status) -> None:
        """Keep the frame's preview, and during a loss its overview too."""
        self._preview = frame.preview
        if status.lost:
            self._overviews.append(frame.overview.pixels)
        else:
            self._overviews.clear()


def _aligned(before: Image, after: Image) -> Image:
    """Warp an image onto a later one, by the affine map that most of a grid's flow agrees with."""
    points = (_GRID * geometry.extent(after)).astype(np.float32)
    moved = cv2.calcOpticalFlowPyrLK(after, before, points, None, winSize=_FLOW_WINDOW)[0]
    warp = cv2.estimateAffine2D(points, moved, ransacReprojThreshold=1, maxIters=50)[0]
    if warp is None:
        return after
    size, flags = after.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(before, warp, size, after.copy(), flags, cv2.BORDER_TRANSPARENT)

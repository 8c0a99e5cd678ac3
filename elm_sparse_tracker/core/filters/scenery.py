"""Ask whether a find already stood there while the target was seen elsewhere."""

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.geometry import CENTER
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.matching import best_match

_INTERVAL = 10
_SIDE = 16
"""Pixels across a box, as it is compared."""
_SAME = 0.85
"""Least correlation of the same scenery; any two blobs reach less."""


class Scenery:
    """Keeps a small copy of a frame in which the target was trusted."""

    def __init__(self, frame: PreparedFrame, pose: Array) -> None:
        self._schedule = Schedule()
        self._keep(frame, pose)

    def observe(self, frame: PreparedFrame, pose: Array) -> bool:
        """Take in a frame that has the target at ``pose``, and tell whether it was copied."""
        if due := self._schedule.due(_INTERVAL, True):
            self._keep(frame, pose)
        return due

    def held(self, frame: PreparedFrame, pose: Array) -> bool:
        """Tell whether the old frame shows, near ``pose``, what this one shows there."""
        apart = max(map(abs, geometry.to_square(pose, geometry.center(self._target))))
        if frame.shape != self._shape or apart < 1:
            return False
        # For a camera that moved, up to a box further is searched, but never the target's place.
        side = _SIDE + 2 * round(_SIDE * min(apart - 0.9, 1.0))
        small = geometry.rescaled(pose, geometry.extent(self._overview) / geometry.extent(frame))
        box = self._box_in_overview(frame, small)
        before = geometry.sample_around(self._overview, small, (side / _SIDE,) * 2, side)
        return best_match(before, box)[0] > _SAME

    def _box_in_overview(self, frame: PreparedFrame, small: Array) -> Image:
        """Sample a box as the frame's overview would show it, without making all of that."""
        extent = geometry.extent(self._overview)
        reach = np.abs(geometry.axes(small)).sum(axis=0) / 2 + 1
        low = np.floor(small[CENTER] - reach).clip(0, extent - 1)
        high = np.ceil(small[CENTER] + reach).clip(low + 1, extent)
        pitch, shape = geometry.extent(frame) / extent, (high - low).tolist()
        part = geometry.resample(frame, geometry.PIXELS, low * pitch, high * pitch, shape)
        pose = small.copy()
        pose[CENTER] -= low
        return geometry.sample_around(PreparedFrame(to_grey(part)), pose, (1, 1), _SIDE)

    def _keep(self, frame: PreparedFrame, pose: Array) -> None:
        self._overview, self._shape, self._target = frame.overview, frame.shape, pose

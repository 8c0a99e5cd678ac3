"""Ask whether a distant find already stood there while the target was seen elsewhere."""

import cv2

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.learning import Schedule

_INTERVAL = 10
_SIDE = 16
"""Pixels across a box, as it is compared."""
_SEARCHED = 3
"""Side, in box sizes, of the part of the old frame that is searched, for a camera that moved."""
_SAME = 0.85
"""Least correlation of the same scenery; any two blobs reach less."""


class Scenery:
    """Keeps a small copy of a frame in which the target was trusted."""

    def __init__(self, frame: PreparedFrame, pose: Array) -> None:
        self._schedule = Schedule()
        self._keep(frame, pose)

    def observe(self, frame: PreparedFrame, pose: Array) -> None:
        """Take in a frame that has the target at ``pose``."""
        if self._schedule.due(_INTERVAL, True):
            self._keep(frame, pose)

    def held(self, frame: PreparedFrame, pose: Array) -> bool:
        """Tell whether the old frame shows, near ``pose``, what this one shows there."""
        if frame.shape != self._shape or geometry.distance(self._target, pose) < _SEARCHED - 1:
            return False
        small = geometry.rescaled(pose, geometry.extent(self._overview) / geometry.extent(frame))
        box = geometry.sample_around(frame.overview, small, (1, 1), _SIDE)
        before = geometry.sample_around(self._overview, small, (_SEARCHED,) * 2, _SEARCHED * _SIDE)
        return bool(cv2.matchTemplate(before, box, cv2.TM_CCOEFF_NORMED).max() > _SAME)

    def _keep(self, frame: PreparedFrame, pose: Array) -> None:
        self._overview, self._shape, self._target = frame.overview, frame.shape, pose

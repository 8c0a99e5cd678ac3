"""Ask whether a find already stood there while the target was seen elsewhere."""

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.matching import best_match

_INTERVAL = 10
_SIDE = 16
"""Pixels across a box, as it is compared."""


class Scenery:
    """Keeps a small copy of a frame in which the target was trusted."""

    def __init__(self, frame: PreparedFrame, pose: Array) -> None:
        self._schedule = Schedule()
        self._keep(frame, pose)

    def observe(self, frame: PreparedFrame, pose: Array) -> None:
        """Take in a frame that has the target at ``pose``."""
        if self._schedule.due(_INTERVAL, True):
            self._keep(frame, pose)

    def likeness(self, frame: PreparedFrame, pose: Array) -> float:
        """Return, from 0 to 1, how surely the old frame shows near ``pose`` what this one does."""
        apart = max(map(abs, geometry.to_square(pose, geometry.center(self._target))))
        if frame.shape != self._shape or apart < 1:
            return 0
        # For a camera that moved, up to a box further is searched, but never the target's place.
        side = _SIDE + 2 * round(_SIDE * min(apart - 1, 1))
        small = geometry.rescaled(pose, geometry.extent(self._overview) / geometry.extent(frame))
        box = geometry.sample_around(frame.overview, small, (1, 1), _SIDE)
        before = geometry.sample_around(self._overview, small, (side / _SIDE,) * 2, side)
        return max(best_match(to_grey(before), box)[0], 0) ** 8  # Any two blobs correlate well.

    def _keep(self, frame: PreparedFrame, pose: Array) -> None:
        self._overview, self._shape, self._target = frame.overview, frame.shape, pose

"""How far the whole view moved between two frames."""

import math

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Image, clamp
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey

_SIDE = 64
_SPAN = 12
"""Side of the compared region in target sizes; shifts of up to a third of it are found."""
_LEAST_RESPONSE = 0.15
_TAPER = cv2.createHanningWindow((_SIDE, _SIDE), cv2.CV_32F)


class View:
    """A thumbnail of the target's surroundings. Taking one is cheap; comparing costs more."""

    def __init__(self, frame: PreparedFrame, pose: Array) -> None:
        (rows, columns), (x, y) = frame.shape[:2], geometry.center(pose)
        side = _SPAN * math.exp(pose[geometry.SCALE])
        self._size = width, height = min(side, columns), min(side, rows)
        left = clamp(x - width / 2, 0, columns - width)
        top = clamp(y - height / 2, 0, rows - height)
        self._corners = (left, top), (left + width, top + height)
        self._thumbnail = self._take(frame)

    def shift_in(self, frame: PreparedFrame) -> Array:
        """Return the scene's (x, y) shift in a later frame, or zeros if it is not recognised."""
        before, after = (
            cv2.blur(to_grey(thumbnail).astype(np.float32), (3, 3))
            for thumbnail in (self._thumbnail, self._take(frame))
        )
        shift, response = cv2.phaseCorrelate(before, after, _TAPER)
        recognised = response > _LEAST_RESPONSE and before.std() > 1 and after.std() > 1
        return np.array(shift) * self._size / _SIDE if recognised else np.zeros(2)

    def _take(self, frame: PreparedFrame) -> Image:
        return geometry.resample(frame, geometry.PIXELS, *self._corners, (_SIDE, _SIDE))

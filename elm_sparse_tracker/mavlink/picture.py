"""Convert between the ground station's coordinates, from 0 to 1, and the pixels of a frame."""

import itertools
from collections import deque
from typing import NamedTuple

from elm_sparse_tracker.core.estimate import Box

Corners = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture's width and height."""

_NARROWEST_BOX = 4.0  # pixels; a smaller rectangle is a slip of the hand
_KEPT_FRAMES = 1200  # the longest video_delay, at 120 frames a second


class Point(NamedTuple):
    """A point in pixels, and the side of a square around it; 0 leaves that to the tracker."""

    x: float
    y: float
    side: float


class Picture(NamedTuple):
    """One frame of the camera, without its pixels. It arrived at a time on the steady clock."""

    stamp_ns: int
    width: int
    height: int
    arrival: float

    def to_box(self, left: float, top: float, right: float, bottom: float) -> Box:
        """Return a rectangle as x, y, width and height in pixels, or raise ValueError."""
        _check_shares(left, top, right, bottom)
        width, height = (right - left) * self.width, (bottom - top) * self.height
        if min(width, height) < _NARROWEST_BOX:
            raise ValueError(f'the rectangle is {width:.0f}x{height:.0f} pixels')
        return left * self.width, top * self.height, width, height

    def to_point(self, x: float, y: float, radius: float) -> Point:
        """Return a point in pixels, or raise ValueError. `radius` is a share of the width."""
        _check_shares(x, y, radius)
        side = 2 * radius * self.width
        return Point(x * self.width, y * self.height, side if side >= _NARROWEST_BOX else 0.0)

    def to_corners(self, box: Box) -> Corners:
        """Return the part of a box that lies in the picture."""
        x, y, width, height = box
        left, right = (min(max(edge / self.width, 0.0), 1.0) for edge in (x, x + width))
        top, bottom = (min(max(edge / self.height, 0.0), 1.0) for edge in (y, y + height))
        return left, top, right, bottom


class Timeline:
    """The recent frames, since a MAVLink command does not say which one the pilot saw."""

    def __init__(self) -> None:
        self._pictures: deque[Picture] = deque(maxlen=_KEPT_FRAMES)
        self.newest: Picture | None = None

    def add(self, picture: Picture) -> None:
        """Note a frame, and forget those from before a jump back in time."""
        if self.newest and picture.stamp_ns < self.newest.stamp_ns:
            self._pictures.clear()
        self._pictures.append(picture)
        self.newest = picture

    def at(self, moment: float) -> Picture:
        """Return the last frame that had arrived by then, or else the oldest. There must be one."""
        earlier = (picture for picture in reversed(self._pictures) if picture.arrival <= moment)
        return next(earlier, self._pictures[0])

    def of(self, stamp_ns: int) -> Picture:
        """Return the last frame up to a stamp, or else the newest. There must be one."""
        earlier = (picture for picture in reversed(self._pictures) if picture.stamp_ns <= stamp_ns)
        return next(earlier, self._pictures[-1])

    def is_resized_since(self, stamp_ns: int) -> bool:
        """Tell whether the frames from a stamp on have had several sizes."""
        later = itertools.takewhile(lambda it: it.stamp_ns >= stamp_ns, reversed(self._pictures))
        return len({(it.width, it.height) for it in later}) > 1


def _check_shares(*values: float) -> None:
    if not all(0 <= value <= 1 for value in values):
        raise ValueError(f'{values} are not all between 0 and 1')

"""Turn clicks on an image into a box."""

import math
from typing import NamedTuple

from elm_sparse_tracker.core.arrays import Pair
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.tracks.detection import square
from elm_sparse_tracker.tracks.history import StoredFrame

CORNER_LIFETIME = 10.0
"""Seconds for which a first corner waits, so that a stray click does not pair with a later one."""

DOUBLE_CLICK_SECONDS = 0.5
DOUBLE_CLICK_PIXELS = 10.0
NARROWEST_BOX = 4.0


class Click(NamedTuple):
    """A pixel that was clicked, the time in seconds, and the frame that was on the screen."""

    place: Pair
    time: float
    frame: StoredFrame | None = None


class Clicks:
    """Remembers the first corner until the second comes."""

    def __init__(self) -> None:
        self._corner: Click | None = None
        self._used: Click | None = None
        self._expiry = 0.0

    def corner(self, now: float) -> Click | None:
        """Return the first corner, if one is waiting."""
        return self._corner if now <= self._expiry else None

    def is_double(self, click: Click) -> bool:
        """Tell whether a click only repeats the one that has just chosen a target."""
        if self._used is None or click.time - self._used.time >= DOUBLE_CLICK_SECONDS:
            return False
        return math.dist(self._used.place, click.place) < DOUBLE_CLICK_PIXELS

    def add(self, click: Click, settings: NodeSettings) -> Box | None:
        """Take a click, and return the box if it completes one.

        Raises ValueError, and forgets both corners, if they are too close to be meant as a box.
        """
        corner, self._corner = self.corner(click.time), None
        if settings.click_mode == 'center':
            if self.is_double(click):
                return None
            box = square(click.place, settings.click_size)
        elif corner is None:
            # Only a script begins the next box in the very place and instant where one ended.
            lifetime = DOUBLE_CLICK_SECONDS if self.is_double(click) else CORNER_LIFETIME
            self._corner, self._expiry = click, click.time + lifetime
            return None
        else:
            (left, right), (top, bottom) = map(sorted, zip(corner.place, click.place, strict=True))
            box = left, top, right - left, bottom - top
            if math.hypot(*box[2:]) < DOUBLE_CLICK_PIXELS or min(box[2:]) < NARROWEST_BOX:
                raise ValueError(
                    f'two clicks only {box[2]:.0f}x{box[3]:.0f} pixels apart; '
                    'click two opposite corners, or set click_mode to center'
                )
        self.mark_used(click)
        return box

    def mark_used(self, click: Click) -> None:
        """Note a click that has chosen a target, so that its double chooses nothing."""
        self._corner, self._used = None, click._replace(frame=None)

    def clear(self) -> None:
        """Forget the clicks so far."""
        self._corner = self._used = None

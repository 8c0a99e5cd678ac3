"""Turn clicks on an image into a box."""

import math

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.parameters.tracker_node import NodeSettings

CORNER_LIFETIME = 10.0
"""Seconds for which a first corner waits, so that a stray click does not pair with a later one."""

DOUBLE_CLICK_SECONDS = 0.5
DOUBLE_CLICK_PIXELS = 10.0
NARROWEST_BOX = 4.0

Click = tuple[float, float, float]
"""x and y in pixels, and the time in seconds."""


class Clicks:
    """Remembers the first corner until the second comes."""

    def __init__(self) -> None:
        self._corner: Click | None = None
        """With the time until which it waits."""
        self._used: Click | None = None

    def add(self, x: float, y: float, now: float, settings: NodeSettings) -> Box | None:
        """Take a click at `now` seconds, and return the box if this click completes one.

        Raises ValueError, and forgets both corners, if they are too close to be meant as a box.
        """
        if not (math.isfinite(x) and math.isfinite(y)):
            raise ValueError(f'the click ({x}, {y}) is not finite')
        corner, self._corner = self._corner, None
        is_double = self._used is not None and _is_double(self._used, (x, y, now))
        if settings.click_mode == 'center':
            if is_double:
                return None
            side = settings.click_size
            box = (x - side / 2, y - side / 2, side, side)
        elif corner is None or now > corner[2]:
            # Only a script begins the next box in the very place and instant where one ended.
            lifetime = DOUBLE_CLICK_SECONDS if is_double else CORNER_LIFETIME
            self._corner = (x, y, now + lifetime)
            return None
        else:
            box = (min(x, corner[0]), min(y, corner[1]), abs(x - corner[0]), abs(y - corner[1]))
            if math.hypot(*box[2:]) < DOUBLE_CLICK_PIXELS or min(box[2:]) < NARROWEST_BOX:
                raise ValueError(
                    f'two clicks only {box[2]:.0f}x{box[3]:.0f} pixels apart; '
                    'click two opposite corners, or set click_mode to center'
                )
        self.use_up(x, y, now)
        return box

    def use_up(self, x: float, y: float, now: float) -> None:
        """Note a click that has chosen a target, so that its double starts no box."""
        self._corner, self._used = None, (x, y, now)

    def clear(self) -> None:
        """Forget the clicks so far."""
        self._corner = self._used = None


def _is_double(first: Click, second: Click) -> bool:
    is_near = math.dist(first[:2], second[:2]) < DOUBLE_CLICK_PIXELS
    return is_near and second[2] - first[2] < DOUBLE_CLICK_SECONDS

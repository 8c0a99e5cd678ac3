"""Turn clicks on an image into a box."""

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.parameters.tracker_node import NodeSettings

CORNER_LIFETIME = 10.0
"""Seconds for which a first corner waits, so that a stray click does not pair with a later one."""


class Clicks:
    """Remembers the first corner until the second comes."""

    def __init__(self) -> None:
        self._corner: tuple[float, float, float] | None = None

    def add(self, x: float, y: float, now: float, settings: NodeSettings) -> Box | None:
        """Take a click at `now` seconds, and return the box if this click completes one."""
        corner, self._corner = self._corner, None
        if settings.click_mode == 'center':
            side = settings.click_size
            return (x - side / 2, y - side / 2, side, side)
        if corner is None or now - corner[2] > CORNER_LIFETIME:
            self._corner = (x, y, now)
            return None
        return (min(x, corner[0]), min(y, corner[1]), abs(x - corner[0]), abs(y - corner[1]))

    def clear(self) -> None:
        """Forget a first corner."""
        self._corner = None

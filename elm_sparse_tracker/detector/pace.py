"""Choose the frames to work on, so that work is done at a given rate."""

import math


class Pace:
    """A rate limiter that tolerates jitter and jumps back in time."""

    def __init__(self) -> None:
        self._last = -math.inf

    def is_due(self, seconds: float, rate: float) -> bool:
        """Tell whether to take the frame of this time, at `rate` a second; 0 takes all."""
        period = 1 / rate if rate else 0.0
        if seconds < self._last - period:  # The time has jumped back.
            self._last = -math.inf
        if seconds < self._last + period and not math.isclose(seconds - self._last, period):
            return False
        # Counting from when the frame was due keeps the camera's jitter from lowering the rate.
        due = self._last + period
        self._last = due if seconds - due < period else seconds
        return True

"""Count the frames that went missing between two stamps."""

import math
import numbers
import statistics
from collections import deque

_REMEMBERED_INTERVALS = 9
_MOST_STEPS = 10
"""Beyond this, the last velocity says nothing about where the target went."""


def check_stamp(stamp: object) -> None:
    """Raise ValueError unless ``stamp`` is seconds or None."""
    if stamp is not None and not isinstance(stamp, numbers.Real):
        raise ValueError(f'the stamp must be a number of seconds or None, not {stamp!r}')


class FrameClock:
    """Measures time in the camera's usual frame intervals, whatever its rate."""

    def __init__(self, stamp: float | None) -> None:
        self._last = stamp
        self._intervals: deque[float] = deque(maxlen=_REMEMBERED_INTERVALS)

    def advance(self, stamp: float | None) -> int:
        """Return the whole steps since the last stamp: 1 if either is missing or time went back.

        Rounding makes jittery, evenly spaced and absent stamps all give the same boxes.
        """
        last, self._last = self._last, stamp
        if last is None or stamp is None or not 0 < stamp - last < math.inf:
            return 1
        self._intervals.append(stamp - last)
        steps = (stamp - last) / statistics.median(self._intervals)
        return max(1, round(min(steps, _MOST_STEPS)))

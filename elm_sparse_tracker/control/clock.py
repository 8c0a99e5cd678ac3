"""The clock on which time-outs run."""

import time
from collections.abc import Callable

STALL_SECONDS = 1.0
"""Real seconds without a tick until a simulator's clock counts as standing still."""


class TimeoutClock:
    """Follows a node's clock, real or simulated, but never runs back.

    A jump back counts as elapsed time, so that every input from before it times out.
    """

    def __init__(
        self, read_ns: Callable[[], int], read_steady: Callable[[], float] = time.monotonic
    ) -> None:
        """Take the node's clock in nanoseconds, and a clock of real seconds."""
        self._read_ns, self._read_steady = read_ns, read_steady
        self._stamp_ns = self._elapsed_ns = 0
        self._last_tick = read_steady()

    def now(self) -> float:
        """Return the seconds since the node's clock started."""
        if (stamp_ns := self._read_ns()) != self._stamp_ns:
            if self._stamp_ns:  # A simulated clock reads zero until its first message.
                self._elapsed_ns += abs(stamp_ns - self._stamp_ns)
            self._stamp_ns, self._last_tick = stamp_ns, self._read_steady()
        return self._elapsed_ns / 1e9

    def age(self, stamp_ns: int) -> float:
        """Return the seconds since a stamp, which are negative for one in the future."""
        return (self._read_ns() - stamp_ns) / 1e9

    def stands_still(self, seconds: float = 0.0) -> bool:
        """Tell whether the clock has not ticked for STALL_SECONDS and for `seconds`."""
        self.now()
        return self._read_steady() - self._last_tick > max(STALL_SECONDS, seconds)

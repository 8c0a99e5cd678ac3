"""The time by which the tracker node's time-outs run."""

import time

from rclpy.node import Node

STANDSTILL_SECONDS = 2.0


class SteadyClock:
    """Seconds that never run back: simulated ones with `use_sim_time`, and else real ones.

    Once `/clock` has stood still for STANDSTILL_SECONDS, real time counts, so that a simulator
    that has died is still noticed.
    """

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._seconds, self._simulated = 0.0, 0
        self._read_at = self._ticked_at = time.monotonic()

    @property
    def is_simulated(self) -> bool:
        """Whether the node takes its time from `/clock`."""
        return self._clock.ros_time_is_active

    def now(self) -> float:
        """Return the seconds since this clock was made."""
        real = time.monotonic()
        simulated = self._clock.now().nanoseconds if self.is_simulated else 0
        if not self.is_simulated:
            self._seconds += real - self._read_at
        elif simulated == self._simulated:
            self._seconds += max(real - max(self._ticked_at + STANDSTILL_SECONDS, self._read_at), 0)
        else:
            self._seconds += max(simulated - (self._simulated or simulated), 0) / 1e9
            self._ticked_at = real
        self._read_at, self._simulated = real, simulated
        return self._seconds

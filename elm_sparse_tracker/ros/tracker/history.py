"""The last few seconds of images, kept undecoded for a target that is picked late."""

from collections import deque
from dataclasses import dataclass

from elm_sparse_tracker.ros.common.images import ImageMessage
from elm_sparse_tracker.ros.common.messages import nanoseconds

_MESSAGE_OVERHEAD = 1000  # bytes, so that a flood of tiny images is bounded too


@dataclass(frozen=True)
class Shot:
    """An image message and when it arrived, in seconds on the steady clock."""

    message: ImageMessage
    arrival: float

    @property
    def stamp_ns(self) -> int:
        """The header's stamp; 0 if the camera sets none."""
        return nanoseconds(self.message.header.stamp)

    @property
    def seconds(self) -> float | None:
        """The stamp as the tracker takes it."""
        return self.stamp_ns / 1e9 or None

    @property
    def bytes(self) -> int:
        """About how much memory it takes."""
        return len(self.message.data) + _MESSAGE_OVERHEAD

    def seconds_since(self, earlier: 'Shot') -> float:
        """The time between two shots by their stamps, or by arrival where those are no use."""
        if 0 < earlier.stamp_ns < self.stamp_ns:
            return (self.stamp_ns - earlier.stamp_ns) / 1e9
        return self.arrival - earlier.arrival


class History:
    """Shots in the order of their stamps. The newest stays, whatever the bounds."""

    def __init__(self) -> None:
        self._shots: deque[Shot] = deque()
        self._bytes = 0

    @property
    def newest(self) -> Shot | None:
        """The shot that came last."""
        return self._shots[-1] if self._shots else None

    @property
    def first_stamp_ns(self) -> int:
        """The stamp of the oldest shot, of which there must be one."""
        return self._shots[0].stamp_ns

    def add(self, shot: Shot, seconds: float, megabytes: float) -> None:
        """Keep `shot`, and forget those beyond the bounds or from before a jump back in time."""
        if self._shots and shot.stamp_ns < self._shots[-1].stamp_ns:
            self.clear()
        self._shots.append(shot)
        self._bytes += shot.bytes
        while len(self._shots) > 1 and (
            self._bytes > megabytes * 1e6 or shot.arrival - self._shots[0].arrival > seconds
        ):
            self._bytes -= self._shots.popleft().bytes

    def clear(self) -> None:
        """Forget every shot."""
        self._shots.clear()
        self._bytes = 0

    def holds(self, stamp_ns: int) -> bool:
        """Whether a shot has exactly this stamp."""
        return any(shot.stamp_ns == stamp_ns for shot in self._shots)

    def since(self, stamp_ns: int) -> list[Shot]:
        """Return the shot nearest to a stamp, the latest among equals, and all after it."""
        shots = list(self._shots)
        nearest = min(reversed(range(len(shots))), key=lambda i: abs(shots[i].stamp_ns - stamp_ns))
        return shots[nearest:]

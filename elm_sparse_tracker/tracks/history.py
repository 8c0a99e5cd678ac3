"""The last few seconds of frames, kept undecoded for boxes that come late."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame, prepare

STAMP_TOLERANCE = 0.1
"""Seconds by which a box may precede the oldest frame kept: its own may have been dropped."""

_FRAME_OVERHEAD = 1000  # bytes, so that a flood of tiny images is bounded too


@dataclass(frozen=True, eq=False)
class StoredFrame:
    """A frame as it arrived."""

    decode: Callable[[], Array]
    """Returns the image, or raises ValueError."""
    stamp_ns: int
    """0 if the camera sets none."""
    arrival: float
    """Seconds on any clock that never jumps."""
    nbytes: int = 0
    header: Any = None
    """The caller's own; it passes through."""

    @property
    def seconds(self) -> float | None:
        """The stamp as the tracker takes it."""
        return self.stamp_ns / 1e9 or None

    def seconds_since(self, earlier: 'StoredFrame') -> float:
        """Return the time between two frames by their stamps, or else by their arrival."""
        if 0 < earlier.stamp_ns < self.stamp_ns:
            return (self.stamp_ns - earlier.stamp_ns) / 1e9
        return self.arrival - earlier.arrival


class History:
    """Frames in the order of their stamps. The newest stays, whatever the bounds."""

    def __init__(self) -> None:
        self._frames: deque[StoredFrame] = deque()
        self._bytes = 0

    @property
    def newest(self) -> StoredFrame | None:
        """The frame that came last."""
        return self._frames[-1] if self._frames else None

    @property
    def oldest(self) -> StoredFrame:
        """The first frame kept, of which there must be one."""
        return self._frames[0]

    def add(self, frame: StoredFrame, seconds: float, megabytes: float) -> None:
        """Keep `frame`, and forget those beyond the bounds or from before a jump back in time."""
        if self._frames and frame.stamp_ns < self._frames[-1].stamp_ns:
            self.clear()
        self._frames.append(frame)
        self._bytes += frame.nbytes + _FRAME_OVERHEAD
        while len(self._frames) > 1 and (
            self._bytes > megabytes * 1e6 or frame.arrival - self._frames[0].arrival > seconds
        ):
            self._bytes -= self._frames.popleft().nbytes + _FRAME_OVERHEAD

    def clear(self) -> None:
        """Forget every frame."""
        self._frames.clear()
        self._bytes = 0

    def holds(self, stamp_ns: int) -> bool:
        """Tell whether a frame has exactly this stamp."""
        return any(frame.stamp_ns == stamp_ns for frame in self._frames)

    def since(self, stamp_ns: int) -> list[StoredFrame]:
        """Return the frame nearest to a stamp and all after it; none if it is still to come.

        No stamp means the newest frame. Raises ValueError if the frame is no longer kept.
        """
        frames = list(self._frames)
        if not frames or not stamp_ns or not frames[-1].stamp_ns:
            return frames[-1:]
        if stamp_ns > frames[-1].stamp_ns:
            return []
        early = (frames[0].stamp_ns - stamp_ns) / 1e9
        if early > STAMP_TOLERANCE:
            raise ValueError(
                f'its stamp is {early:.1f} s older than the oldest frame kept; raise '
                'history_duration and history_megabytes, or send no stamp for the newest frame'
            )
        latest_first = reversed(range(len(frames)))
        return frames[min(latest_first, key=lambda i: abs(frames[i].stamp_ns - stamp_ns)) :]


def replay(
    frames: Sequence[StoredFrame], seconds: float
) -> Iterator[tuple[StoredFrame, PreparedFrame]]:
    """Decode `frames` in strides long enough for the caller to reach the last within `seconds`."""
    deadline = time.monotonic() + seconds
    cost = 0.0
    while frames:
        began = time.monotonic()
        needed, left = len(frames) * cost, deadline - began
        stride = max(1, math.ceil(needed / left)) if left > 0 else len(frames)
        frame, frames = frames[:stride][-1], frames[stride:]
        try:
            image = prepare(frame.decode())
        except ValueError:
            continue
        yield frame, image
        cost = time.monotonic() - began

"""The last frames, kept for boxes that come late, and the time that each frame stands for."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame, as_frame, prepare
from elm_sparse_tracker.tracks.settings import TrackSettings

_FRAME_OVERHEAD = 1000  # bytes, so that a flood of tiny images is bounded too


@dataclass(eq=False)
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
    """The message's header, which only the caller reads."""
    time: float = 0.0
    """Seconds that follow the stamps but never jump or run back. `History.add` sets them."""

    @property
    def seconds(self) -> float | None:
        """The time as the tracker takes it."""
        return self.time if self.stamp_ns else None

    def compress(self, longest_side: int, quality: int) -> None:
        """Keep the image as a smaller JPEG, which decodes to the original size."""
        image = as_frame(self.decode())
        size = image.shape[1::-1]
        while max(image.shape[:2]) > longest_side and min(image.shape[:2]) > 1:
            image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
        jpeg = cv2.imencode('.jpg', image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        self.decode = lambda: cv2.resize(cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED), size)
        self.nbytes = jpeg.nbytes


class History:
    """Frames in the order of their arrival. The newest stays, whatever the limits."""

    def __init__(self) -> None:
        self.clear()

    @property
    def newest(self) -> StoredFrame | None:
        """The frame that came last."""
        return self._recent[-1] if self._recent else None

    @property
    def frames(self) -> list[StoredFrame]:
        """All that are kept, the oldest first."""
        return [*self._older, *self._recent]

    def clear(self) -> None:
        """Forget every frame."""
        self._older: deque[StoredFrame] = deque()
        self._recent: deque[StoredFrame] = deque()  # These are still as they arrived.
        self._older_bytes = self._recent_bytes = 0
        self._offset = self._last_step = 0.0
        self.highest_ns = 0
        """The latest of all stamps so far. It is the newest frame's unless time has run back."""
        self.lowest_ns = math.inf
        """The earliest of them. An earlier stamp is on another clock."""

    def add(self, frame: StoredFrame, settings: TrackSettings) -> None:
        """Keep a frame, and set its time: by its stamp, or by its arrival if the stamp is odd."""
        if (previous := self.newest) is not None:
            waited = max(frame.arrival - previous.arrival, 0)
            step = (frame.stamp_ns - previous.stamp_ns) / 1e9 if previous.stamp_ns else 0
            # Long steps in a row are a slow camera, whose recording is played quickly.
            if not 0 < step <= max(waited + settings.max_stamp_jump, 2 * self._last_step):
                self._offset = previous.time + waited - frame.stamp_ns / 1e9
            self._last_step = step
        frame.time = frame.stamp_ns / 1e9 + self._offset
        self.highest_ns = max(self.highest_ns, frame.stamp_ns)
        self.lowest_ns = min(self.lowest_ns, frame.stamp_ns or math.inf)
        self._recent.append(frame)
        self._recent_bytes += frame.nbytes + _FRAME_OVERHEAD

    def trim(self, settings: TrackSettings) -> None:
        """Compress and forget old frames, until the history is within its limits."""
        room = settings.history_megabytes * 1e6
        earliest = self._recent[-1].arrival - settings.history_duration if self._recent else 0
        while len(self._recent) > 1 and (
            self._recent_bytes > room / 2 or self._recent[0].arrival < earliest
        ):
            frame = self._recent.popleft()
            self._recent_bytes -= frame.nbytes + _FRAME_OVERHEAD
            if room and frame.arrival >= earliest:
                try:
                    if frame.nbytes > room / settings.history_frames:
                        frame.compress(settings.history_side, settings.history_quality)
                except ValueError:  # It was skipped, so nobody has noticed that it is broken.
                    continue
                self._older.append(frame)
                self._older_bytes += frame.nbytes + _FRAME_OVERHEAD
        while self._older and (
            self._older_bytes + self._recent_bytes > room or self._older[0].arrival < earliest
        ):
            self._older_bytes -= self._older.popleft().nbytes + _FRAME_OVERHEAD

    def since(self, stamp_ns: int, tolerance: float) -> list[StoredFrame]:
        """Return the frame nearest to a stamp and all after it; none if it is still to come.

        No stamp means the newest frame. Raises ValueError if the frame is no longer kept.
        """
        frames = self.frames
        if not frames or not stamp_ns or not frames[-1].stamp_ns:
            return frames[-1:]
        if stamp_ns > frames[-1].stamp_ns:
            return []
        if (early := (min(it.stamp_ns for it in frames) - stamp_ns) / 1e9) > tolerance:
            raise ValueError(
                f'its stamp is {early:.1f} s older than the oldest frame kept; raise '
                'history_duration and history_megabytes, or send no stamp for the newest frame'
            )
        latest_first = reversed(range(len(frames)))
        return frames[min(latest_first, key=lambda i: abs(frames[i].stamp_ns - stamp_ns)) :]


def replay(
    frames: Sequence[StoredFrame], seconds: float, min_stride: int
) -> Iterator[tuple[StoredFrame, PreparedFrame]]:
    """Decode `frames` in strides long enough for the caller to reach the last within `seconds`."""
    start, done = time.monotonic(), 0
    while frames:
        spent = time.monotonic() - start
        needed, left = len(frames) * spent / max(done, 1), seconds - spent
        stride = max(min_stride, math.ceil(needed / left)) if left > 0 else len(frames)
        frame, frames, done = frames[:stride][-1], frames[stride:], done + 1
        try:
            image = prepare(frame.decode())
        except ValueError:
            continue
        yield frame, image

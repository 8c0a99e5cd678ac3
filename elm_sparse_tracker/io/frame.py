"""What every source of frames has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

NANOSECONDS = 10**9
DEFAULT_FPS = 30.0


@dataclass(frozen=True)
class Frame:
    """One image of a recording."""

    index: int
    """Its place in the whole recording, from 0."""
    image: np.ndarray
    stamp_ns: int
    """The stamp in its header; in a video or folder, the time since the first frame."""
    time_ns: int
    """When it was recorded. Unlike stamps, these times are never missing and never jump back."""
    frame_id: str = 'camera'

    @property
    def seconds(self) -> float | None:
        """The stamp as the tracker takes it. In ROS, zero means that there is none."""
        return self.stamp_ns / NANOSECONDS if self.stamp_ns else None


@dataclass(frozen=True)
class FrameRange:
    """Part of a recording, by index and by time since the first frame. The end is left out."""

    start_frame: float = 0
    end_frame: float = math.inf
    start_seconds: float = 0
    end_seconds: float = math.inf

    def has_begun(self, index: int, elapsed_ns: int) -> bool:
        """Tell whether a frame lies at or after the start."""
        return index >= self.start_frame and elapsed_ns / NANOSECONDS >= self.start_seconds

    def has_ended(self, index: int, elapsed_ns: int) -> bool:
        """Tell whether a frame lies at or after the end."""
        return index >= self.end_frame or elapsed_ns / NANOSECONDS >= self.end_seconds


WHOLE = FrameRange()


class Source(ABC):
    """A recording that is read one frame at a time, any number of times."""

    def __init__(self, path: Path, frame_count: int, fps: float) -> None:
        self.path = path
        self.frame_count = frame_count
        """Including frames that cannot be decoded; 0 if unknown."""
        self.start_ns = 0
        """The `time_ns` of the recording's first frame."""
        self.fps = fps
        self.warnings: list[str] = []
        """What the user should know about this recording; it grows while frames are read."""
        self._skipped = 0

    def __enter__(self) -> 'Source':
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def frames(self, frame_range: FrameRange = WHOLE) -> Iterator[Frame]:
        """Yield the frames of `frame_range`, skipping with a warning any that cannot be decoded."""
        self._skipped = 0
        empty = True
        for frame in self._read(frame_range):
            empty = False
            yield frame
        if self._skipped > 1:
            self.warn(f'{self._skipped} frames in all could not be decoded and were skipped')
        if empty and frame_range != WHOLE and not self._skipped:
            raise ValueError(
                f'{self.path}: no frame lies between the start and the end; it has '
                f'{self.frame_count} frames, about {self.frame_count / self.fps:.1f} s'
            )
        if empty:
            raise ValueError('; '.join([f'{self.path}: no frame can be read', *self.warnings]))

    def warn(self, text: str) -> None:
        """Add a warning, once."""
        if text not in self.warnings:
            self.warnings.append(text)

    def close(self) -> None:  # noqa: B027 (most sources hold nothing open between passes)
        """Release whatever is open."""

    def _skip(self, index: int, reason: object) -> None:
        self._skipped += 1
        if self._skipped == 1:
            self.warn(f'frame {index} was skipped: {reason}')

    @abstractmethod
    def _read(self, frame_range: FrameRange) -> Iterator[Frame]:
        """Yield the frames of `frame_range`."""

"""The frames of a video file, as a viewer shows them."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import cv2

from elm_sparse_tracker.io.capture import codec_of, count_packets, open_capture
from elm_sparse_tracker.io.containers import read_container
from elm_sparse_tracker.io.encodings import check_size
from elm_sparse_tracker.io.frame import DEFAULT_FPS, NANOSECONDS, Frame, FrameRange, Source
from elm_sparse_tracker.io.orientation import orient
from elm_sparse_tracker.io.paths import BAG_SUFFIXES

MAX_DAMAGED_FRAMES = 300
"""OpenCV fails in the same way at damage and at the end, so this many in a row are the end."""

_TIME_TOLERANCE_NS = 2_000_000  # Matroska rounds times to milliseconds
_LONGEST_GAP_NS = 3600 * NANOSECONDS  # beyond which it is the time that is damaged
_TIME_BASE_FPS = 1000  # what a file of variable rate may declare in place of a rate


class VideoSource(Source):
    """A video file. Damaged frames are skipped, and the others keep their numbers."""

    def __init__(self, path: Path) -> None:
        self._container = read_container(path)
        capture = open_capture(path)
        if self._container.is_av1 and not open_capture(path).grab():
            raise ValueError(
                f'{path}: this OpenCV cannot decode the codec AV1; convert the video, as with '
                'ffmpeg -i INPUT -c:v libx264 OUTPUT.mp4'
            )
        # FFmpeg would show a text file as a film of scrolling text.
        if not capture.isOpened() or path.suffix.lower() == '.txt':
            if self._container.is_cut_off:
                raise ValueError(f'{path}: not a video that can be read: it is cut off')
            raise ValueError(
                f'{path}: not a video in a format and codec that OpenCV can read (an MP4 that was '
                f'cut off has no index), nor a bag ({", ".join(BAG_SUFFIXES)})'
            )
        sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        width, height = (int(capture.get(side)) for side in sides)
        check_size(width, height)
        findable = self._container.findable
        self._findable = findable if all(findable) or count_packets(path) == sum(findable) else []
        self._codec = codec_of(capture)
        self._matrix = self._container.matrix or _rotation_of(capture)
        count, fps = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        if fps >= _TIME_BASE_FPS:
            declared, fps = fps, _measure_rate(capture) or fps
            count *= fps / declared
        super().__init__(path, max(0, round(count)), fps if fps > 0 else DEFAULT_FPS)

    def _read(self, frame_range: FrameRange) -> Iterator[Frame]:
        capture, count, found = open_capture(self.path), 0, 0
        # Seeking is not exact in every container, so the frames before the start are read too.
        for index, time_ns in self._grab(capture):
            if frame_range.has_ended(index, time_ns):
                return
            if frame_range.has_begun(index, time_ns):
                for lost in range(count, index):
                    self._skip(lost, 'it is damaged')
                decoded, image = capture.retrieve()
                if decoded:
                    yield Frame(index, orient(image, self._matrix), time_ns, time_ns)
                else:
                    self._skip(index, 'it is damaged')
            count, found = index + 1, found + 1
        is_jpeg = self._codec in ('mjpg', 'mjpe')  # other codecs also store empty frames
        stored = len(self._findable) if is_jpeg else 0
        for lost in range(count, stored):
            self._skip(lost, 'it is damaged')
        if self._container.is_cut_off:
            declared = f' of {self.frame_count} declared' if count < self.frame_count else ''
            self.warn(f'the file is cut off; {found}{declared} frames can be read')
        elif self._container.is_damaged and not self._skipped:
            self.warn(f'the file is damaged; {found} frames can be read')
        if not found:
            self.warn(f'OpenCV decodes nothing of its codec {self._codec}')
        self.frame_count = max(count, stored)

    def _grab(self, capture: cv2.VideoCapture) -> Iterator[tuple[int, int]]:
        """Go from frame to frame, and yield the number and the time of each."""
        step_ns = NANOSECONDS / self.fps
        # FFmpeg gives the number and the time of a frame that it cannot find to the next one.
        lost = (number for number, is_found in enumerate(self._findable) if not is_found)
        places = [number - earlier for earlier, number in enumerate(lost)]
        for place, time_ns in _grab_all(capture, step_ns, self._container.is_damaged):
            shift = bisect.bisect_right(places, place)
            yield place + shift, round(time_ns + shift * step_ns)


def _grab_all(
    capture: cv2.VideoCapture, step_ns: float, is_damaged: bool
) -> Iterator[tuple[int, float]]:
    """Yield numbers and times. A time is the frame's own only where it departs from the rate.

    A decoder may fail early, or not at all, where it loses frames. So after damage it is the time
    that tells how many are missing, unless the rate varies.
    """
    index, time_ns, gap_ns = -1, -step_ns, step_ns
    origin_ns, is_steady = None, True
    while (failures := _grab_next(capture)) is not None:
        is_damaged |= failures > 0
        stamp_ns = capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6
        origin_ns = stamp_ns - failures * step_ns if origin_ns is None else origin_ns
        elapsed_ns = stamp_ns - origin_ns - time_ns
        steps = 1 + failures
        # A bare stream has no times, and older OpenCV none for the last frames.
        if not 0 < elapsed_ns < _LONGEST_GAP_NS or stamp_ns < 0:
            elapsed_ns = steps * gap_ns
        elif is_damaged and is_steady:
            steps = max(1, round(elapsed_ns / step_ns))
        index, time_ns, gap_ns = index + steps, time_ns + elapsed_ns, elapsed_ns / steps
        departure_ns = abs(time_ns - index * step_ns)
        is_steady &= departure_ns < step_ns / 2
        yield index, index * step_ns if departure_ns < _TIME_TOLERANCE_NS else time_ns


def _grab_next(capture: cv2.VideoCapture) -> int | None:
    """Go to the next frame and return how many failed before it, or None at the end."""
    return next((failures for failures in range(MAX_DAMAGED_FRAMES) if capture.grab()), None)


def _rotation_of(capture: cv2.VideoCapture) -> tuple[int, ...]:
    """Return the matrix of a file whose container we do not read it from."""
    angle = math.radians(capture.get(cv2.CAP_PROP_ORIENTATION_META))
    angle = -angle if cv2.__version__.startswith('4.6.') else angle
    cosine, sine = round(math.cos(angle)), round(math.sin(angle))
    return cosine, sine, -sine, cosine


def _measure_rate(capture: cv2.VideoCapture) -> float:
    """Return the mean rate of the first frames, or 0 if they have no times."""
    grabs = itertools.islice(iter(capture.grab, False), 30)
    times = sorted({capture.get(cv2.CAP_PROP_POS_MSEC) for _ in grabs})
    return 1000 * (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else 0

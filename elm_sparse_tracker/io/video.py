"""Write video files: with PyAV, or with OpenCV where only rosdep's packages are installed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.io.staging import Output

CODECS = {'.mp4': 'h264', '.mov': 'h264', '.mkv': 'h264', '.avi': 'mjpeg'}

_SIGNATURE = 'written by elm_sparse_tracker'
_SMALLEST_SIDE = 16
_BT601 = 6  # FFmpeg's number for the colour space. Without it, players guess by the size.


def codec_for(path: Path) -> str:
    """Return the codec that goes with a file name, or raise ValueError."""
    if path.suffix.lower() not in CODECS:
        raise ValueError(f'{path}: the name of a video must end in {", ".join(CODECS)}')
    return CODECS[path.suffix.lower()]


@contextmanager
def opencv_capture(path: Path) -> Iterator[cv2.VideoCapture]:
    """Open a video with OpenCV, by its descriptor: a name that is not UTF-8 would crash it."""
    with path.open('rb') as file:
        yield cv2.VideoCapture(f'/dev/fd/{file.fileno()}', cv2.CAP_FFMPEG)


def check_own_video(path: Path) -> None:
    """Raise FileExistsError for a video that this program did not write, such as a camera's."""
    # OpenCV cannot sign a file, so what it wrote is known by its codec.
    unsigned = ('mjpeg', 'mjpg') if path.suffix.lower() == '.avi' else ('mpeg4', 'mp4v', 'fmp4')
    codec = None
    if find_spec('av'):
        from elm_sparse_tracker.io.video_source import open_container

        with suppress(ValueError), open_container(path) as container:
            if _SIGNATURE not in container.metadata.values():
                codec = getattr(container.streams.video[0].codec_context, 'name', '')
    else:
        with opencv_capture(path) as capture:
            if capture.isOpened():
                code = max(0, int(capture.get(cv2.CAP_PROP_FOURCC)))
                codec = code.to_bytes(4, 'little').decode(errors='replace').lower()
    if codec is not None and (codec not in unsigned or path.suffix.lower() not in CODECS):
        raise FileExistsError(
            f'{path} is a video that this program did not write, so it is never replaced'
        )


class VideoWriter(Output):
    """A video file that takes its size from the first frame. Later frames are scaled to it.

    Raises:
        ValueError: The name does not end in one of CODECS.
        OSError: The file is someone else's video, or cannot be written.
    """

    def __init__(self, path: str | Path, fps: float) -> None:
        codec_for(Path(path))
        if Path(path).is_file():
            check_own_video(Path(path))
        super().__init__(path)
        self._rate = Fraction(min(max(fps, 0.1), 600.0)).limit_denominator(1001)
        self._encoder: _PyAVEncoder | _OpenCVEncoder | None = None

    def write(self, frame: np.ndarray) -> None:
        """Append a grey or BGR frame."""
        with self._writing():
            if self._is_device:
                raise OSError('a video needs a file, not a device or a pipe')
            if self._encoder is None:
                height, width = (max(_SMALLEST_SIDE, side + side % 2) for side in frame.shape[:2])
                self._size = (width, height)
                encoder = _PyAVEncoder if find_spec('av') else _OpenCVEncoder
                self._encoder = encoder(self.draft, self._rate, self._size)
            if frame.shape[1::-1] != self._size:
                frame = cv2.resize(frame, self._size, interpolation=cv2.INTER_AREA)
            self._encoder.write(to_bgr(frame))

    def _close(self) -> None:
        encoder, self._encoder = self._encoder, None
        if encoder is not None:
            encoder.close()


class _PyAVEncoder:
    def __init__(self, path: Path, rate: Fraction, size: tuple[int, int]) -> None:
        import av

        self._picture = av.VideoFrame.from_ndarray
        self._container = av.open(f'file:{path}', 'w', options={'movflags': '+faststart'})
        self._container.metadata['comment'] = _SIGNATURE
        stream: Any = self._container.add_stream(codec_for(path), rate)
        codec = stream.codec_context
        codec.width, codec.height = size
        codec.thread_count, codec.colorspace = 1, _BT601
        if codec_for(path) == 'mjpeg':
            codec.pix_fmt, codec.options = 'yuvj420p', {'qmin': '3', 'qmax': '3'}
        else:
            codec.pix_fmt, codec.options = 'yuv420p', {'preset': 'superfast', 'crf': '21'}
        self._stream, self._last_write_worked = stream, False

    def write(self, image: np.ndarray) -> None:
        self._last_write_worked = False
        self._container.mux(self._stream.encode(self._picture(image, format='bgr24')))
        self._last_write_worked = True

    def close(self) -> None:
        with self._container:
            # FFmpeg crashes if it gets more packets after a failed write.
            if self._last_write_worked:
                self._container.mux(self._stream.encode())


class _OpenCVEncoder:
    """Writes MPEG-4 Part 2, which browsers do not play, or Motion JPEG."""

    def __init__(self, path: Path, rate: Fraction, size: tuple[int, int]) -> None:
        fourcc = int.from_bytes(b'MJPG' if codec_for(path) == 'mjpeg' else b'mp4v', 'little')
        if not str(path).isprintable():  # OpenCV would crash.
            raise OSError('without PyAV, the name of a video must be UTF-8')
        self._writer = cv2.VideoWriter(str(path), fourcc, round(float(rate), 2), size)
        self._path, self._count = path, 0

    def write(self, image: np.ndarray) -> None:
        self._writer.write(image)
        self._count += 1

    def close(self) -> None:
        """Read the file back, because OpenCV does not report a failed write."""
        self._writer.release()
        with opencv_capture(self._path) as capture:
            if (count := sum(iter(capture.grab, False))) != self._count:
                raise OSError(f'only {count} of {self._count} frames reached the disk')

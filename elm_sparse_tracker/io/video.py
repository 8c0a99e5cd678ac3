"""Write video files."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.io.capture import codec_of, count_packets, open_capture, quiet_opencv
from elm_sparse_tracker.io.containers import read_container
from elm_sparse_tracker.io.staging import Output

CODECS = {'.mp4': 'mp4v', '.mov': 'mp4v', '.mkv': 'mp4v', '.avi': 'MJPG'}

_OWN_CODECS = {'mp4v': ('mp4v', 'fmp4', 'mpeg'), 'MJPG': ('mjpg',)}  # as OpenCV reports them
_SMALLEST_SIDE = 16


def codec_for(path: Path) -> str:
    """Return the codec that goes with a file name, or raise ValueError."""
    if path.suffix.lower() not in CODECS:
        raise ValueError(f'{path}: the name of a video must end in {", ".join(CODECS)}')
    return CODECS[path.suffix.lower()]


def check_own_video(path: Path) -> None:
    """Raise FileExistsError for a video in a codec that we never write, such as a camera's."""
    own = _OWN_CODECS.get(CODECS.get(path.suffix.lower(), ''), ())
    if own and not read_container(path).is_known:  # of which FFmpeg would complain
        return
    capture = open_capture(path)
    if capture.isOpened() and codec_of(capture) not in own:
        raise FileExistsError(
            f'{path} is a video that this program did not write, so it is never replaced'
        )


class VideoWriter(Output):
    """A video file that takes its size from the first frame; later frames are scaled to it."""

    def __init__(self, path: str | Path, fps: float) -> None:
        self._codec = codec_for(Path(path))
        if Path(path).is_file():
            check_own_video(Path(path))
        super().__init__(path)
        # MPEG-4 cannot store a rate whose fraction has terms above 65535.
        self._fps = round(min(max(fps, 0.1), 600.0), 2)
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)
        self._count = 0

    def write(self, frame: np.ndarray) -> None:
        """Append a grey or BGR frame."""
        with self._writing(), quiet_opencv():
            if self._writer is None:
                self._writer = self._open(frame)
            if frame.shape[1::-1] != self._size:
                frame = cv2.resize(frame, self._size, interpolation=cv2.INTER_AREA)
            self._writer.write(to_bgr(frame))
        self._count += 1

    def _open(self, frame: np.ndarray) -> cv2.VideoWriter:
        height, width = (max(_SMALLEST_SIDE, side + side % 2) for side in frame.shape[:2])
        self._size = (width, height)
        if self._is_device:
            raise OSError('a video needs a file, not a device or a pipe')
        fourcc = int.from_bytes(self._codec.encode(), 'little')
        writer = cv2.VideoWriter(str(self.draft), fourcc, self._fps, self._size)
        if not writer.isOpened():
            self._check_room()
            raise OSError(f'OpenCV cannot make a {width}x{height} video')
        return writer

    def _close(self) -> None:
        """Finish the file and read it back, since OpenCV does not report a failed write."""
        if self._writer is None:
            return
        self._abort()
        self._check_room()
        if (count := count_packets(self.draft)) != self._count:
            raise OSError(f'only {count} of {self._count} frames reached the disk')

    def _abort(self) -> None:
        if self._writer is not None:
            with quiet_opencv():
                self._writer.release()

    def _check_room(self) -> None:
        """Raise what OpenCV kept to itself, if the file cannot grow by one more byte."""
        with self.draft.open('ab', buffering=0) as file:
            size = file.tell()
            file.write(b'\0')
            file.truncate(size)

"""Write video files."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from elm_sparse_tracker.core.frames import to_bgr

CODECS = {'.mp4': 'mp4v', '.mov': 'mp4v', '.mkv': 'mp4v', '.avi': 'MJPG'}

_SMALLEST_SIDE = 16


def codec_for(path: Path) -> str:
    """Return the codec that goes with a file name, or raise ValueError."""
    if path.suffix.lower() not in CODECS:
        raise ValueError(f'{path}: the name of a video must end in {", ".join(CODECS)}')
    return CODECS[path.suffix.lower()]


class VideoWriter:
    """A video file that takes its size from the first frame; later frames are scaled to it."""

    def __init__(self, path: str | Path, fps: float) -> None:
        self._path = Path(path).absolute()
        self._codec = codec_for(self._path)
        # MPEG-4 cannot store a rate whose fraction has terms above 65535.
        self._fps = round(min(max(fps, 0.1), 600.0), 2)
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, frame: np.ndarray) -> None:
        """Append a grey or BGR frame."""
        if self._writer is None:
            self._writer = self._open(frame)
        if frame.shape[1::-1] != self._size:
            frame = cv2.resize(frame, self._size, interpolation=cv2.INTER_AREA)
        self._writer.write(to_bgr(frame))

    def close(self) -> None:
        """Finish the file."""
        if self._writer is not None:
            self._writer.release()

    def _open(self, frame: np.ndarray) -> cv2.VideoWriter:
        height, width = (max(_SMALLEST_SIDE, side + side % 2) for side in frame.shape[:2])
        self._size = (width, height)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        fourcc = int.from_bytes(self._codec.encode(), 'little')
        writer = cv2.VideoWriter(str(self._path), fourcc, self._fps, self._size)
        if not writer.isOpened():
            raise OSError(f'{self._path}: OpenCV cannot write a {width}x{height} video there')
        return writer

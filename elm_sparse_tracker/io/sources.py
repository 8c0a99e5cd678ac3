"""Open a video, a folder of images or a bag as a source of frames."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2

from elm_sparse_tracker.io import paths
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.encodings import check_size, decode_compressed
from elm_sparse_tracker.io.frame import DEFAULT_FPS, NANOSECONDS, Frame, FrameRange, Source


def open_source(path: str | Path, topic: str | None = None) -> Source:
    """Open the recording at `path`. `topic` chooses among a bag's image topics."""
    path = Path(path)
    files = paths.recording_files(path)
    if not files:
        raise ValueError(f'{path}: this folder is not one video, one bag or a series of images')
    if paths.has_suffix(files[0], paths.BAG_SUFFIXES):
        return BagSource(path, files, topic)
    if paths.has_suffix(files[0], paths.IMAGE_SUFFIXES):
        return ImageSource(path, files)
    return VideoSource(files[0])


class ImageSource(Source):
    """Image files, taken to be evenly spaced at 30 frames a second."""

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path, len(files), DEFAULT_FPS)
        self._files = files

    def _read(self, stretch: FrameRange) -> Iterator[Frame]:
        for index, file in enumerate(self._files):
            time_ns = round(index * NANOSECONDS / self.fps)
            if stretch.has_ended(index, time_ns):
                return
            if not stretch.has_begun(index, time_ns):
                continue
            try:
                image = decode_compressed(file.read_bytes())
            except (OSError, ValueError) as error:
                self._skip(index, f'{file.name}: {error}')
            else:
                yield Frame(index, image, time_ns, time_ns)


class VideoSource(Source):
    """A video file, taken to be evenly spaced at the rate that it declares."""

    def __init__(self, path: Path) -> None:
        capture = _open_capture(path)
        width, height = (
            int(capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        )
        frame_count, fps = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        capture.release()
        check_size(width, height)
        super().__init__(path, max(0, int(frame_count)), fps if fps > 0 else DEFAULT_FPS)

    def _read(self, stretch: FrameRange) -> Iterator[Frame]:
        capture = _open_capture(self.path)
        try:
            # Seeking is not exact in every container, so the frames before the start are read too.
            for index in itertools.count():
                time_ns = round(index * NANOSECONDS / self.fps)
                if not capture.grab():
                    break
                if stretch.has_ended(index, time_ns):
                    return
                if not stretch.has_begun(index, time_ns):
                    continue
                decoded, image = capture.retrieve()
                if decoded:
                    yield Frame(index, image, time_ns, time_ns)
                else:
                    self._skip(index, 'it is damaged')
        finally:
            capture.release()
        if index < self.frame_count:
            self.warn(f'only {index} of {self.frame_count} declared frames can be read: cut off?')
        self.frame_count = index


def _open_capture(path: Path) -> cv2.VideoCapture:
    # An absolute path cannot be mistaken for a URL.
    capture = cv2.VideoCapture(str(path.absolute()))
    # FFmpeg would show a text file as a film of scrolling text.
    if not capture.isOpened() or path.suffix.lower() == '.txt':
        raise ValueError(
            f'{path}: not a video that OpenCV can read (an MP4 that was cut off has no index), '
            f'nor a bag ({", ".join(paths.BAG_SUFFIXES)})'
        )
    return capture

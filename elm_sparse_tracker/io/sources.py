"""Open a video, a folder of images or a bag as a source of frames."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from elm_sparse_tracker.io import paths
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.encodings import decode_compressed
from elm_sparse_tracker.io.frame import DEFAULT_FPS, NANOSECONDS, Frame, FrameRange, Source
from elm_sparse_tracker.io.orientation import exif_matrix, orient
from elm_sparse_tracker.io.video_source import VideoSource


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

    def _read(self, frame_range: FrameRange) -> Iterator[Frame]:
        for index, file in enumerate(self._files):
            time_ns = round(index * NANOSECONDS / self.fps)
            if frame_range.has_ended(index, time_ns):
                return
            if not frame_range.has_begun(index, time_ns):
                continue
            try:
                content = file.read_bytes()
                image = orient(decode_compressed(content), exif_matrix(content))
            except (OSError, ValueError) as error:
                self._skip(index, f'{file.name}: {error}')
            else:
                yield Frame(index, image, time_ns, time_ns)

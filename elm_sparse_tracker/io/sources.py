"""Open a video, a folder of images or a bag as a source of frames."""

import itertools
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import cv2

from elm_sparse_tracker.io import paths
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.encodings import check_size, decode_image_file
from elm_sparse_tracker.io.frame import DEFAULT_FPS, NANOSECONDS, Frame, FrameRange, Source
from elm_sparse_tracker.io.tables import read_text
from elm_sparse_tracker.io.video import opencv_capture
from elm_sparse_tracker.libraries import pip_command, require


def open_source(path: str | Path, topic: str | None = None) -> Source:
    """Open the recording at `path`. `topic` chooses among a bag's image topics.

    Raises:
        OSError, ValueError: The path holds no recording that can be read.
        ImportError: A library that this kind of recording needs is missing.
    """
    path = Path(path)
    files = paths.recording_files(path)
    if not files and paths.BAG_METADATA in (path.name, *(file.name for file in path.glob('*'))):
        raise ValueError(f'{path}: this bag has its {paths.BAG_METADATA}, but no data file')
    if not files:
        raise ValueError(f'{path}: this folder is not one video, one bag or a series of images')
    if paths.has_suffix(files[0], paths.BAG_SUFFIXES):
        return BagSource(path, files, topic)
    if paths.has_suffix(files[0], paths.IMAGE_SUFFIXES):
        return ImageSource(path, files)
    if not find_spec('av'):
        return OpenCVSource(files[0])
    require('av', '17', 'reading video')
    from elm_sparse_tracker.io.video_source import VideoSource

    return VideoSource(files[0])


class ImageSource(Source):
    """Image files, evenly spaced at the rate in MOTChallenge's seqinfo.ini, or at 30 a second."""

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path, len(files), DEFAULT_FPS)
        self._files = files
        if info := paths.sequence_info(files[0]):
            text = read_text(info, 2**20)
            if found := re.search(r'(?im)^\s*frameRate\s*[=:][ \t"]*([^\s;#"]*)', text):
                rate = found[1].replace(',', '.')
                if not re.fullmatch(r'\d{1,5}(\.\d*)?', rate) or not float(rate):
                    raise ValueError(f'{info}: frameRate must be above 0, not {found[1][:40]!r}')
                self.fps = float(rate)

    def _read(self, frame_range: FrameRange) -> Iterator[Frame]:
        for index, file in enumerate(self._files):
            time_ns = round(index * NANOSECONDS / self.fps)
            if frame_range.has_ended(index, time_ns):
                return
            if frame_range.has_begun(index, time_ns):
                try:
                    yield Frame(index, decode_image_file(file.read_bytes()), time_ns, time_ns)
                except (OSError, ValueError) as error:
                    self._skip(index, f'{file.name}: {error}')


class OpenCVSource(Source):
    """A video where PyAV is missing, so that the player node runs on rosdep's packages alone."""

    def __init__(self, path: Path) -> None:
        with opencv_capture(path) as capture:
            if not capture.isOpened():
                raise ValueError(f'{path}: not a video or a bag, or it needs: {pip_command("av")}')
            count, fps = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        super().__init__(path, max(0, round(count)), fps if 0 < fps < 1000 else DEFAULT_FPS)
        self.warn(
            'without PyAV, a video is read at a steady rate and up to its first damaged frame, and '
            f'its rotation is left to OpenCV. Run: {pip_command("av")}'
        )

    def _read(self, frame_range: FrameRange) -> Iterator[Frame]:
        with opencv_capture(self.path) as capture:
            for index in itertools.count():
                time_ns = round(index * NANOSECONDS / self.fps)
                if frame_range.has_ended(index, time_ns):
                    return
                if (image := capture.read()[1]) is None:
                    break
                check_size(*image.shape[1::-1])
                if frame_range.has_begun(index, time_ns):
                    yield Frame(index, image, time_ns, time_ns)
        if index < self.frame_count:
            self.warn(f'it may be cut off; it holds {index} of {self.frame_count} declared frames')

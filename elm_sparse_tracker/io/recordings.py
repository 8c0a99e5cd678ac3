"""Find recordings, and the ground truth that lies beside them."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io import paths
from elm_sparse_tracker.io.frame import WHOLE, FrameRange
from elm_sparse_tracker.io.truth_files import ABSENCE_FILES

_TRUTH_NAME = re.compile(r'(ground_?truth.*|gt|gt[._].*)\.(txt|csv)', re.IGNORECASE)


@dataclass(frozen=True)
class Recording:
    """A recording, and which target to follow through which part of it."""

    path: Path
    topic: str | None = None
    roi: Box | None = None
    truth: str | None = None
    """A file or a topic; without it, ground truth is looked for beside and in the recording."""
    truth_origin: int | None = None
    frame_range: FrameRange = WHOLE
    suite: str = ''
    stored_name: str = ''
    """The name that it has in stored results. The recording itself may be gone by now."""

    @property
    def name(self) -> str:
        """The name in tables."""
        path = paths.real_path(self.path)
        if self.stored_name or path.is_dir():
            return self.stored_name or path.name
        return path.parent.name if path.stem in ('video', 'metadata') else path.stem

    def truth_file(self) -> Path | None:
        """Return the ground-truth file that was given or that lies beside the recording."""
        if self.truth is not None:
            return Path(self.truth) if Path(self.truth).is_file() else None
        found = _truth_files(self.path)
        if len(found) > 1:
            names = ', '.join(file.name for file in found)
            raise ValueError(f'{self.path}: choose among {names} with --truth')
        return found[0] if found else None

    def files(self) -> list[Path]:
        """List the files that may be read, and so must never be written."""
        files = [Path(self.truth)] if self.truth else []
        with suppress(OSError):  # reported when the recording is opened
            files += paths.recording_files(self.path)
            files += [file.with_name(paths.BAG_METADATA) for file in files[-1:]]
            files += filter(None, map(paths.sequence_info, files[-1:]))
            files += _truth_files(self.path)
        files += [file.with_name(name) for file in files[:1] + files[-1:] for name in ABSENCE_FILES]
        return [file for file in files if os.path.isfile(file)]


def unique_names(recordings: Iterable[Recording]) -> dict[Recording, str]:
    """Return each recording's name, or its path where names repeat."""
    names = {recording: recording.name for recording in recordings}
    counts = Counter(names.values())
    return {each: name if counts[name] == 1 else str(each.path) for each, name in names.items()}


def find_recordings(path: Path) -> list[Recording]:
    """Return the recording at `path`, or all those below it, each with its folder as its suite.

    A path that holds none is returned as it is, to fail with the reason when it is opened.
    """
    found = _recordings_in(path, (), '') if path.is_dir() else []
    return found or [Recording(path)]


def _recordings_in(folder: Path, above: tuple[Path, ...], suite: str) -> list[Recording]:
    """Return whatever looks like a recording: the folder itself, or what it holds at any depth."""
    real = paths.real_path(folder)
    if any(parent.is_relative_to(real) for parent in above):  # a link that leads back up
        return []
    itself = Recording(folder, suite=suite)
    if not os.access(folder, os.R_OK | os.X_OK):
        return [itself]  # It fails with the reason when it is opened.
    frames, truth = paths.recording_files(folder), _truth_files(folder)
    parts = [file.absolute().parent for file in frames[:1] + truth]  # such as img1 and gt
    found, is_suite = [], False
    for entry in paths.entries(folder):
        if entry.is_dir():
            if entry.absolute() not in parts:
                found += (inner := _recordings_in(entry, (*above, real), real.name))
                is_suite |= bool(inner) and entry.name not in paths.IMAGE_FOLDERS
        elif paths.has_suffix(entry, paths.VIDEO_SUFFIXES + paths.BAG_SUFFIXES) or (
            not entry.suffix and not entry.exists()  # a link to a disk that is not mounted
        ):
            found.append(Recording(entry, suite=real.name))
    loose = [each for each in found if each.path.parent == folder and not each.path.is_dir()]
    has_bag = any(paths.has_suffix(each.path, paths.BAG_SUFFIXES) for each in loose)
    metadata = folder / paths.BAG_METADATA
    is_bag = metadata.is_file() and (has_bag or _describes_a_bag(metadata))
    own = set(frames)
    others = [each for each in found if each.path not in own]
    if is_bag or (truth and not has_bag and (frames or loose)):
        # Its masks, plots and annotated videos are no recordings. Those with ground truth are.
        return [itself, *(each for each in others if _is_bag_or_has_truth(each.path))]
    if not frames or is_suite:  # A suite may have a stray picture or table in it.
        signs = (paths.BAG_METADATA, paths.SEQUENCE_INFO, *paths.IMAGE_FOLDERS)
        has_signs = bool(truth) or any(os.path.lexists(folder / name) for name in signs)
        return found or [itself] * has_signs
    if len(others) == 1 < len(frames) and not _is_bag_or_has_truth(others[0].path):
        others = []  # an annotated video that was saved beside the images
    return [itself, *others]


def _describes_a_bag(metadata: Path) -> bool:
    return not os.access(metadata, os.R_OK) or b'rosbag2' in metadata.read_bytes()


def _is_bag_or_has_truth(path: Path) -> bool:
    """A path that cannot be read counts too, so that its error is reported."""
    if paths.has_suffix(path, paths.BAG_SUFFIXES) or not os.access(path, os.R_OK):
        return True
    return os.path.exists(path / paths.BAG_METADATA) or bool(_truth_files(path))


def _truth_files(path: Path) -> list[Path]:
    """List NAME.txt beside a recording, or else the ground truth in its own folder."""
    path = path.absolute()
    beside = path.parent / f'{path.name if path.is_dir() else path.stem}.txt'
    if beside.is_file() and beside != path:
        return [beside]
    found = _truth_in(path) if path.is_dir() else []
    if path.name in paths.IMAGE_FOLDERS:
        return found + _truth_in(path.parent)
    # A folder's ground truth is a file's only if the folder holds no other recording.
    if path.is_file() and (shared := _truth_in(path.parent)):
        return shared if paths.recording_files(path.parent) == [path] else []
    return found


def _truth_in(folder: Path) -> list[Path]:
    names = sorted(name for name in os.listdir(folder) if _TRUTH_NAME.fullmatch(name))
    files = [folder / name for name in names or ['gt/gt.txt']]
    return [file for file in files if file.is_file()]

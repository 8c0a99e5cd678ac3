"""Find recordings, and the ground truth that lies beside them."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io import paths
from elm_sparse_tracker.io.frame import WHOLE, FrameRange
from elm_sparse_tracker.io.truth_files import ABSENCE_FILES

_TRUTH_PREFIXES = ('groundtruth', 'ground_truth', 'gt.', 'gt_')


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

    @property
    def name(self) -> str:
        """The name in tables."""
        path = self.path.resolve()
        if path.is_dir():
            return path.name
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
            files += _truth_files(self.path)
        files += [file.with_name(name) for file in files[:1] + files[-1:] for name in ABSENCE_FILES]
        return [file for file in files if os.path.isfile(file)]


def find_recordings(path: Path) -> list[Recording]:
    """Return the recording at `path`, or all those below it, each with its folder as its suite.

    A path that holds none is returned as it is, to fail with the reason when it is opened.
    """
    found = _recordings_in(path, (), '') if path.is_dir() else []
    return found or [Recording(path)]


def _recordings_in(folder: Path, above: tuple[Path, ...], suite: str) -> list[Recording]:
    """Return the folder if it is one recording, or else those in it, at any depth."""
    real = folder.resolve()
    if any(parent.is_relative_to(real) for parent in above):  # a link that leads back up
        return []
    itself = [Recording(folder, suite=suite)]
    if not os.access(folder, os.R_OK | os.X_OK):
        return itself  # so that it fails by itself, with the reason
    has_truth = _truth_files(folder) and not paths.files_in(folder, paths.BAG_SUFFIXES)
    has_frames = paths.recording_files(folder)
    if has_truth and (has_frames or paths.files_in(folder, paths.VIDEO_SUFFIXES)):
        return itself
    found, is_suite = [], False
    for entry in paths.entries(folder):
        if entry.is_dir():
            inner = _recordings_in(entry, (*above, real), real.name)
            is_suite |= bool(inner) and entry.name not in paths.IMAGE_FOLDERS
            found += inner
        elif paths.has_suffix(entry, paths.VIDEO_SUFFIXES + paths.BAG_SUFFIXES):
            found.append(Recording(entry, suite=real.name))
    # A suite may have a stray picture, video or table in it.
    return itself if (has_frames or has_truth) and not is_suite else found


def _truth_files(path: Path) -> list[Path]:
    """List NAME.txt beside a recording, or else the groundtruth*.txt of its own folder."""
    path = path.absolute()
    beside = path.parent / f'{path.name if path.is_dir() else path.stem}.txt'
    if beside.is_file() and beside != path:
        return [beside]
    if not path.exists():
        return []
    # Among many loose bags, a look at the names saves sorting the folder once for each of them.
    names = os.listdir(path.parent) if path.is_file() else []
    has_truth = any(name.lower().startswith(_TRUTH_PREFIXES) for name in names)
    # A folder's ground truth is this recording's only if the folder holds no other.
    is_alone = has_truth and paths.recording_files(path.parent) == [path]
    is_inner = path.name in paths.IMAGE_FOLDERS
    folders = [path] * path.is_dir() + [path.parent] * (is_alone or is_inner)
    return [
        file
        for folder in folders
        for file in paths.files_in(folder, ('.txt', '.csv'))
        if file.name.lower().startswith(_TRUTH_PREFIXES)
    ]

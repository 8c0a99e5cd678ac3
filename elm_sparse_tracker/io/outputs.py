"""Check outputs before any work is done, and write text and other plain files safely."""

import itertools
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from elm_sparse_tracker.io.bag_writer import check_own_bag
from elm_sparse_tracker.io.bags import require_rosbags
from elm_sparse_tracker.io.paths import (
    BAG_METADATA,
    BAG_SUFFIXES,
    VIDEO_SUFFIXES,
    has_suffix,
    real_path,
)
from elm_sparse_tracker.io.staging import Output, OutputGroup
from elm_sparse_tracker.io.video import check_own_video


def check_outputs(
    files: Collection[Path], bags: Collection[Path], inputs: Collection[Path], overwrite: bool
) -> None:
    """Raise unless all outputs can be written safely. Nothing is changed yet."""
    if bags:
        require_rosbags()
    outputs = [*files, *bags]
    for first, second in itertools.permutations(outputs, 2):
        if real_path(first).is_relative_to(real_path(second)):
            raise ValueError(f'the outputs {first} and {second} collide')
    for path in outputs:
        if path.exists():
            _check_replaceable(path, path in bags, inputs, overwrite)
            if not (path.is_file() or path.is_dir()):  # such as /dev/stdout
                continue
        folder = next(parent for parent in real_path(path).parents if parent.exists())
        places = [folder, path] if path.exists() else [folder]
        if not folder.is_dir() or not all(os.access(place, os.W_OK) for place in places):
            raise PermissionError(f'{path} cannot be written')


class FileWriter(Output):
    """A file of text or bytes. With `in_place`, it holds rows and can be read as it grows."""

    def __init__(self, path: str | Path, in_place: bool = False) -> None:
        super().__init__(path, in_place)
        self.is_valid_in_part = in_place
        with self._opening():
            self._file = self.draft.open('wb')

    def write(self, content: str | bytes) -> None:
        """Append in one piece, so that even a killed run leaves only whole rows."""
        data = content.encode(errors='replace') if isinstance(content, str) else content
        with self._writing():
            self._file.write(data)
            self._file.flush()

    def _close(self) -> None:
        self._file.close()


def write_whole(path: Path, content: str | bytes) -> None:
    """Write a file so that any failure leaves either the old one or the new one."""
    with FileWriter(path) as file:
        file.write(content)


def write_together(
    documents: Iterable[tuple[Path | None, Iterable[str]]], is_partial: bool
) -> list[str]:
    """Write the pieces of each document that has a path: all files or none. Return warnings.

    With `is_partial`, no earlier file is replaced, and a warning says where the new one is.
    """
    with OutputGroup(lambda: is_partial) as group:
        for path, pieces in documents:
            if path:
                file = group.add(FileWriter(path))
                for piece in pieces:
                    file.write(piece)
    return group.warnings


def _check_replaceable(path: Path, is_bag: bool, inputs: Collection[Path], overwrite: bool) -> None:
    for file in inputs:
        if file.samefile(path) or real_path(file).is_relative_to(real_path(path)):
            raise ValueError(f'{path} is or holds an input, and inputs are never overwritten')
    if is_bag:
        check_own_bag(path)
    elif path.is_dir():
        raise IsADirectoryError(f'{path} is a folder; name a file')
    elif not path.is_file():
        return
    elif has_suffix(real_path(path), VIDEO_SUFFIXES):
        check_own_video(path)
    elif has_suffix(real_path(path), (*BAG_SUFFIXES, BAG_METADATA)):
        raise FileExistsError(f'{path} is part of a bag, so it is never replaced')
    if not overwrite:
        raise FileExistsError(f'{path} exists already; --overwrite replaces it')

"""Keep outputs from destroying inputs, or earlier results unasked."""

from __future__ import annotations

import itertools
import os
import shutil
from collections.abc import Collection
from pathlib import Path

from elm_sparse_tracker.io.paths import BAG_METADATA, BAG_SUFFIXES, has_suffix


def check_outputs(
    files: Collection[Path],
    bags: Collection[Path],
    inputs: Collection[Path],
    overwrite: bool,
) -> None:
    """Raise unless all outputs can be written safely. Nothing is changed yet."""
    outputs = [*files, *bags]
    for first, second in itertools.permutations(outputs, 2):
        if first.resolve().is_relative_to(second.resolve()):
            raise ValueError(f'the outputs {first} and {second} collide')
    for path in outputs:
        if path.exists():
            _check_replaceable(path, path in bags, inputs, overwrite)
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
            raise PermissionError(f'{path} cannot be written')


def make_way(path: Path) -> None:
    """Create the folder of a checked output, and remove the earlier bag that it replaces."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink() and path.is_dir():
        path.unlink()
    elif path.is_dir():
        shutil.rmtree(path)


def write_whole(path: Path, text: str) -> None:
    """Write a file so that an interruption leaves either the old one or the new one."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_text(text, encoding='utf-8', errors='replace')
        return
    path = path.resolve()
    make_way(path)
    partial = path.with_name(f'.{path.name}.{os.getpid()}')
    try:
        partial.write_text(text, encoding='utf-8', errors='replace')
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _check_replaceable(path: Path, is_bag: bool, inputs: Collection[Path], overwrite: bool) -> None:
    for file in inputs:
        if file.samefile(path) or file.resolve().is_relative_to(path.resolve()):
            raise ValueError(f'{path} is or holds an input, and inputs are never overwritten')
    if is_bag and not (path.is_dir() and all(map(_belongs_in_bag, path.iterdir()))):
        raise FileExistsError(f'{path} exists and is not a bag, so it is never replaced')
    if not is_bag and path.is_dir():
        raise IsADirectoryError(f'{path} is a folder; name a file')
    if not overwrite and (is_bag or path.is_file()):
        raise FileExistsError(f'{path} exists already; --overwrite replaces it')


def _belongs_in_bag(path: Path) -> bool:
    return path.is_file() and (path.name == BAG_METADATA or has_suffix(path, BAG_SUFFIXES))

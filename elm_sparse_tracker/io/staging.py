"""Write outputs under a temporary name, and rename them once they are complete."""

import os
import shutil
import sqlite3
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from elm_sparse_tracker.io.paths import real_path

_Output = TypeVar('_Output', bound='Output')


class WriteError(OSError):
    """An output could not be written. The message is one line with its name and the cause."""


class Output(ABC):
    """A file or folder that is written as `draft`, in a `with` block or an `OutputGroup`.

    A device or a pipe is its own draft. So is a new file with `in_place`, to be read as it grows.
    """

    is_valid_in_part = True
    """Whether the draft is a valid file after every write."""

    def __init__(self, path: str | Path, in_place: bool = False) -> None:
        self.path = self.draft = Path(path)
        self._is_device = self.path.exists() and not (self.path.is_file() or self.path.is_dir())
        self._target = real_path(self.path)
        self._folder: Path | None = None
        with self._writing():
            if not self._is_device:
                self._target.parent.mkdir(parents=True, exist_ok=True)
                self.draft = self._target
                if self._target.exists() or not in_place:
                    prefix = f'{self._target.name[:50]}.partial-'
                    self._folder = Path(tempfile.mkdtemp(prefix=prefix, dir=self._target.parent))
                    self.draft = self._folder / self.path.absolute().name

    def __enter__(self: _Output) -> _Output:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        group = OutputGroup()
        group.add(self)
        group.__exit__(kind, error, traceback)

    @property
    def replaces(self) -> bool:
        """Whether an earlier output would be replaced."""
        return self._folder is not None and self._target.exists()

    def finish(self) -> None:
        """Close the draft and wait for the disk, which may report an error only now."""
        with self._writing():
            self._close()
            for file in filter(Path.is_file, [self.draft, *self.draft.glob('*')]):
                with file.open('rb') as written:
                    os.fsync(written.fileno())

    def commit(self) -> None:
        """Move the finished draft to its place."""
        if self._folder is None:
            return
        with self._writing():
            if self.draft.exists():
                if self._target.exists():
                    with suppress(OSError):  # FAT and others have no modes
                        shutil.copymode(self._target, self.draft)
                if self.draft.is_dir() and self._target.is_dir():  # a rename replaces only files
                    self._target.rename(self._folder / f'{self.draft.name[:50]}.earlier')
                self.draft.replace(self._target)
            shutil.rmtree(self._folder)

    def discard(self) -> None:
        """Remove the draft."""
        with suppress(OSError, sqlite3.Error):
            self._abort()
        self._remove_draft()

    def _remove_draft(self) -> None:
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)
        elif not self._is_device and self.draft.is_file():
            self.draft.unlink()

    @contextmanager
    def _opening(self) -> Iterator[None]:
        """Clean up after a constructor that fails, since no `with` block holds it yet."""
        try:
            with self._writing():
                yield
        except BaseException:
            self._remove_draft()
            raise

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Turn a failure into a WriteError."""
        try:
            yield
        except (WriteError, BrokenPipeError):
            raise
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, 'strerror', None) or error
            raise WriteError(f'{self.path} could not be written: {cause}') from None

    @abstractmethod
    def _close(self) -> None:
        """Complete the draft, or raise OSError."""

    def _abort(self) -> None:
        self._close()


class OutputGroup:
    """Outputs that are moved into place together, when the `with` block ends.

    If one cannot be written, none is moved. A run that ends early keeps what it has finished, but
    replaces no earlier output: after an error that draft is removed, and after an interruption it
    stays where `warnings` says.
    """

    def __init__(self, is_interrupted: Callable[[], bool] = lambda: False) -> None:
        self._is_interrupted = is_interrupted
        self._outputs: list[Output] = []
        self.warnings: list[str] = []

    def __enter__(self) -> 'OutputGroup':
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, WriteError):
            self._discard()
            return
        try:
            for output in self._outputs:
                output.finish()
        except BaseException:
            self._discard()
            raise
        for output in self._outputs:
            if error is not None and (output.replaces or not output.is_valid_in_part):
                output.discard()
            elif output.replaces and self._is_interrupted():
                self.warnings.append(f'{output.path} was kept; the new part is in {output.draft}')
            else:
                output.commit()

    def add(self, output: _Output) -> _Output:
        """Take charge of an output, and return it."""
        self._outputs.append(output)
        return output

    def _discard(self) -> None:
        for output in self._outputs:
            output.discard()

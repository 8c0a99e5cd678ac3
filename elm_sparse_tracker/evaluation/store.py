"""Keep each finished run in a file, named by all that decides its result."""

from __future__ import annotations

import dataclasses
import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np

from elm_sparse_tracker.evaluation.moments import Moment
from elm_sparse_tracker.evaluation.runs import Job, Trace
from elm_sparse_tracker.evaluation.versions import code_version, installed_version
from elm_sparse_tracker.io.outputs import write_whole
from elm_sparse_tracker.io.recordings import Recording


class Store:
    """A folder of runs. Several commands may share it, and any file in it may be deleted."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise NotADirectoryError(f'{folder} is a file; the store is a folder')
        self._folder = folder
        self._code = [code_version(), *map(installed_version, ('rosbags', 'scikit-learn'))]
        self._inputs: dict[Recording, str] = {}

    def path(self, job: Job) -> Path:
        """Return the job's file. Each input is described once, as it was before its first run."""
        job = job.with_absolute_paths()
        recording, spec = dataclasses.replace(job.recording, suite=''), job.spec
        if recording not in self._inputs:
            self._inputs[recording] = _digest(repr(recording), _describe(recording.files()))
        tracker = spec.config.values() if spec.config else spec.name
        weights = _describe(sorted(spec.weights.glob('*.onnx'))) if spec.weights else None
        key = _digest(
            self._inputs[recording], tracker, weights, job.seed, job.hide_truth, self._code
        )
        return self._folder / f'{key}.npz'


def save(path: Path, trace: Trace) -> None:
    """Write a trace whole, or not at all."""
    notes = dataclasses.asdict(dataclasses.replace(trace, rows=trace.rows[:0]))
    del notes['rows']
    content = io.BytesIO()
    np.savez(content, rows=trace.rows, notes=np.frombuffer(json.dumps(notes).encode(), np.uint8))
    write_whole(path, content.getvalue())


def load(path: Path) -> Trace:
    """Read a trace, or raise OSError. Nothing in the file is executed."""
    try:
        with path.open('rb') as file, np.load(file, allow_pickle=False) as arrays:
            rows, notes = arrays['rows'], json.loads(arrays['notes'].tobytes())
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, NotImplementedError) as error:
        raise OSError(f'{path} is damaged: {error}') from None
    for name in ('moments', 'ends'):
        notes[name] = [Moment(**moment) for moment in notes[name]]
    return Trace(rows, **notes)


def _describe(files: list[Path]) -> list[tuple[str, int, int, int]]:
    """Tell whether files have changed without reading them: a fleet's bags take hours to read."""
    statuses = [(str(file), file.stat()) for file in files]
    return [(name, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for name, each in statuses]


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

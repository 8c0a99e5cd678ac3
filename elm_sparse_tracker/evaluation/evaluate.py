"""Make the runs that are not stored yet. A stored run is named by a hash of all its inputs."""

import base64
import dataclasses
import gzip
import hashlib
import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from elm_sparse_tracker.evaluation.moments import Moment
from elm_sparse_tracker.evaluation.parallel import run_all
from elm_sparse_tracker.evaluation.results import Results, Run
from elm_sparse_tracker.evaluation.runs import ROW, Job, Trace, plan, run_job
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.evaluation.versions import code_version, library_versions
from elm_sparse_tracker.io.outputs import write_whole
from elm_sparse_tracker.io.recordings import Recording


def evaluate(
    recordings: Sequence[Recording],
    specs: Sequence[TrackerSpec],
    seeds: Sequence[int] = (0,),
    processes: int = 1,
    scheduler: str | None = None,
    folder: Path | None = None,
    **more: Any,
) -> Results:
    """Run every tracker on every recording. With a `folder`, only figures stay in memory.

    `processes` and `scheduler` are those of `run_all`, and `more` are fields of each Job.
    """
    jobs = plan(recordings, specs, seeds, **more)
    paths = _stored_paths(jobs, folder) if folder else {}
    runs: dict[Job, Run] = {}
    for job, path in paths.items():
        with suppress(OSError):  # a run that is missing or damaged is made again
            runs[job] = Run.of(job, _load(path), partial(_load, path))
    reused = len(runs)
    missing = {job.with_absolute_paths(): job for job in jobs if job not in runs}

    def collect(sent: Job, trace: Trace) -> None:
        job = missing[sent]
        if folder:
            _save(paths[job], trace)
        runs[job] = Run.of(job, trace, partial(_load, paths[job]) if folder else lambda: trace)

    work = partial(_run_if_same_code, code_version(), processes == 1 and not scheduler)
    outcome = run_all(work, list(missing), processes, scheduler, collect)
    failures = [(missing[sent], reason) for sent, reason in outcome.failures]
    finished = [runs[job] for job in jobs if job in runs]
    return Results(specs, seeds, finished, failures, outcome.interrupted, reused)


def _run_if_same_code(version: str, with_progress: bool, job: Job) -> Trace:
    if version != code_version():
        raise ValueError(f'the worker has {code_version()}, but this command has {version}')
    return run_job(job, with_progress)


def _stored_paths(jobs: Sequence[Job], folder: Path) -> dict[Job, Path]:
    """Return each job's file in the store. Commands may share it, and any file may be deleted."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f'{folder} is a file; the store is a folder')
    code = code_version(), library_versions()
    describe = cache(lambda recording: _digest(repr(recording), _describe(recording.files())))

    def key(job: Job) -> str:
        tracker = job.spec.config.values() if job.spec.config else job.spec.name
        detector = job.detections and (repr(job.detections), _describe([job.detections.weights]))
        run = tracker, _describe(job.spec.files()), detector, job.seed, job.hide_truth
        return _digest(describe(dataclasses.replace(job.recording, suite='')), run, code)

    return {job: folder / f'{key(job.with_absolute_paths())}.json.gz' for job in jobs}


def _save(path: Path, trace: Trace) -> None:
    """Write a trace whole, or not at all."""
    fields = dataclasses.asdict(trace) | {'rows': base64.b64encode(trace.rows.tobytes()).decode()}
    write_whole(path, gzip.compress(json.dumps(fields).encode(), compresslevel=1))


def _load(path: Path) -> Trace:
    """Read a trace, or raise OSError. It is no pickle, since other people may share the store."""
    try:
        fields = json.loads(gzip.decompress(path.read_bytes()))
        fields['rows'] = np.frombuffer(base64.b64decode(fields['rows']), ROW)
        for name in ('moments', 'ends'):
            fields[name] = [Moment(**moment) for moment in fields[name]]
        return Trace(**fields)
    except (zlib.error, EOFError, ValueError, KeyError, TypeError) as error:
        raise OSError(f'{path} is damaged: {error}') from None


def _describe(files: list[Path]) -> list[tuple[str, int, int, int]]:
    """Return the names, sizes and times of files. Hashing many bags would take hours."""
    statuses = [(str(file), file.stat()) for file in files]
    return [(name, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for name, each in statuses]


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

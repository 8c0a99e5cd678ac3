"""Make the runs that are not stored yet, and gather all of them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from elm_sparse_tracker.evaluation.parallel import run_all
from elm_sparse_tracker.evaluation.results import Results, Run
from elm_sparse_tracker.evaluation.runs import Job, Trace, plan, run_job
from elm_sparse_tracker.evaluation.store import Store, load, save
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.evaluation.versions import code_version
from elm_sparse_tracker.io.recordings import Recording


def evaluate(
    recordings: Sequence[Recording],
    specs: Sequence[TrackerSpec],
    seeds: Sequence[int] = (0,),
    processes: int = 1,
    scheduler: str | None = None,
    store: Store | None = None,
    **more: Any,
) -> Results:
    """Run every tracker on every recording. With a store, only figures stay in memory.

    `processes` and `scheduler` are those of `run_all`, and `more` are fields of each Job.
    """
    jobs = plan(recordings, specs, seeds, **more)
    paths = {job: store.path(job) for job in jobs} if store else {}
    runs: dict[Job, Run] = {}
    for job, path in paths.items():
        with suppress(OSError):  # a run that is missing or damaged is made again
            runs[job] = Run.of(job, load(path), partial(load, path))
    reused = len(runs)
    missing = {job.with_absolute_paths(): job for job in jobs if job not in runs}

    def collect(sent: Job, trace: Trace) -> None:
        job = missing[sent]
        if store:
            save(paths[job], trace)
        runs[job] = Run.of(job, trace, partial(load, paths[job]) if store else lambda: trace)

    work = partial(_run_if_same_code, code_version(), processes == 1 and not scheduler)
    outcome = run_all(work, list(missing), processes, scheduler, collect)
    failures = [(missing[sent], reason) for sent, reason in outcome.failures]
    finished = [runs[job] for job in jobs if job in runs]
    return Results(specs, seeds, finished, failures, outcome.interrupted, reused)


def _run_if_same_code(version: str, with_progress: bool, job: Job) -> Trace:
    if version != code_version():
        raise ValueError(f'the worker has {code_version()}, but this command has {version}')
    return run_job(job, with_progress)

"""Work through jobs, in several processes if asked, so that a broken one spoils no other."""

from __future__ import annotations

import multiprocessing
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from tqdm import tqdm

from elm_sparse_tracker.runtime import limit_threads

_Job = TypeVar('_Job')
_Result = TypeVar('_Result')


@dataclass(frozen=True)
class _Failure:
    reason: str


@dataclass
class Outcome(Generic[_Job, _Result]):
    """What became of the jobs, in their order."""

    results: list[_Result] = field(default_factory=list)
    failures: list[tuple[_Job, str]] = field(default_factory=list)
    interrupted: bool = False


def run_all(
    work: Callable[[_Job], _Result], jobs: Sequence[_Job], processes: int = 1
) -> Outcome[_Job, _Result]:
    """Apply `work` to each job, on one thread each. Ctrl-C keeps what is finished."""
    limit_threads(1)
    if processes > 1 and len(jobs) > 1:
        finished = _in_processes(work, dict(enumerate(jobs)), processes)
    else:
        finished = ((place, _attempt(work, job)) for place, job in enumerate(jobs))
    outcome: Outcome[_Job, _Result] = Outcome()
    done = {}
    try:
        for place, result in tqdm(finished, total=len(jobs), unit='run', leave=False, disable=None):
            done[place] = result
    except KeyboardInterrupt:
        outcome.interrupted = True
    for place, result in sorted(done.items()):
        if isinstance(result, _Failure):
            outcome.failures.append((jobs[place], result.reason))
        else:
            outcome.results.append(result)
    return outcome


def _attempt(work: Callable[[_Job], _Result], job: _Job) -> _Result | _Failure:
    try:
        return work(job)
    except (ValueError, OSError, ImportError) as error:
        return _Failure(str(error))
    except Exception as error:
        return _Failure(f'{type(error).__name__}: {error}')


def _in_processes(
    work: Callable[[_Job], _Result], jobs: dict[int, _Job], processes: int
) -> Iterator[tuple[int, _Result | _Failure]]:
    """Yield results as they come. A process that dies takes its pool along, so start another."""
    while jobs:
        try:
            for place, result in _in_one_pool(work, jobs, processes):
                del jobs[place]
                yield place, result
        except BrokenProcessPool:
            # The culprit is among the earliest unfinished jobs; alone, it gives itself away.
            for place in list(jobs)[:processes]:
                try:
                    yield from _in_one_pool(work, {place: jobs.pop(place)}, 1)
                except BrokenProcessPool:
                    yield place, _Failure('its process crashed or was killed')


def _in_one_pool(
    work: Callable[[_Job], _Result], jobs: dict[int, _Job], processes: int
) -> Iterator[tuple[int, _Result | _Failure]]:
    others = set(multiprocessing.active_children())
    # A forked child would inherit the locks of OpenCV's and BLAS's threads.
    context = multiprocessing.get_context('spawn')
    with ProcessPoolExecutor(min(processes, len(jobs)), context, _start_worker) as pool:
        try:
            places = {pool.submit(_attempt, work, job): place for place, job in jobs.items()}
            for future in as_completed(places):
                yield places[future], future.result()
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    tqdm.set_lock(threading.RLock())  # its usual semaphore would leak when that happens
    limit_threads(1)

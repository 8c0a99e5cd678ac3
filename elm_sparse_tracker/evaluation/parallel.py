"""Work through jobs, here or on workers, so that a broken one spoils no other."""

import itertools
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Generic, TypeVar

from tqdm import tqdm

from elm_sparse_tracker.libraries import require
from elm_sparse_tracker.runtime import keep_freed_memory, limit_threads

_LOG_SECONDS = 30
_CONNECT_SECONDS = 10
_CLUSTER_CAPACITY = 1024

_Job = TypeVar('_Job')
_Result = TypeVar('_Result')
_Workers = tuple[Callable[[Callable[[], Any]], Future], int, type[Exception]]
"""How to submit a call, how many to submit at once, and the error that a dead worker gives."""


class _Failure(str):
    """Why a job failed, in place of its result."""


@dataclass
class Outcome(Generic[_Job, _Result]):
    """What became of the jobs, in their order."""

    results: list[_Result]
    failures: list[tuple[_Job, str]]
    interrupted: bool


def run_all(
    work: Callable[[_Job], _Result],
    jobs: Sequence[_Job],
    processes: int = 1,
    scheduler: str | None = None,
    collect: Callable[[_Job, _Result], Any] = lambda _, result: result,
) -> Outcome[_Job, Any]:
    """Apply `work` to each job, on one thread each. Ctrl-C keeps what is finished.

    Args:
        work: A function that can be pickled.
        jobs: Its arguments.
        processes: How many processes of this machine to use. They open no port.
        scheduler: The address of a Dask scheduler, to use in place of those processes.
        collect: Takes each result as it arrives, and returns what the outcome keeps of it.
    """
    calls = [partial(_attempt, work, job) for job in jobs]
    finished: Generator = ((place, call()) for place, call in enumerate(calls))
    if jobs and (scheduler or min(processes, len(jobs)) > 1):
        finished = _on_workers(calls, _cluster(scheduler) if scheduler else _pool(processes))
    results, reasons, interrupted = {}, {}, False
    start = logged = time.monotonic()
    bar = tqdm(finished, total=len(jobs), unit='run', leave=False, disable=None, smoothing=0)
    try:
        with closing(finished):
            for done, (place, result) in enumerate(bar, 1):
                if isinstance(result, _Failure):
                    reasons[place] = str(result)
                else:
                    results[place] = collect(jobs[place], result)
                if bar.disable and (now := time.monotonic()) - logged >= _LOG_SECONDS:
                    logged, left = now, tqdm.format_interval((now - start) * (len(jobs) / done - 1))
                    print(f'{done} of {len(jobs)} runs done, {left} left', file=sys.stderr)
    except KeyboardInterrupt:
        interrupted = True
    failures = [(jobs[place], reasons[place]) for place in sorted(reasons)]
    return Outcome([results[place] for place in sorted(results)], failures, interrupted)


@cache
def _prepare_process() -> None:
    limit_threads(1)
    keep_freed_memory()


def _attempt(work: Callable[[_Job], _Result], job: _Job) -> _Result | _Failure:
    _prepare_process()
    try:
        return work(job)
    except (ValueError, OSError, ImportError) as error:
        return _Failure(error)
    except Exception as error:
        return _Failure(f'{type(error).__name__}: {error}')


def _on_workers(calls: Sequence[Callable[[], Any]], workers: Any) -> Generator:
    """Yield each call's place and result as they come.

    A worker that dies takes other calls along. Each of them is tried again with no other beside
    it, and fails only if its worker dies again.
    """
    waiting = iter(range(len(calls)))
    suspects: deque[int] = deque()
    running: dict[Future, tuple[int, bool]] = {}
    with workers as (submit, capacity, crash):
        while True:
            if not suspects and not any(is_alone for _, is_alone in running.values()):
                for place in itertools.islice(waiting, capacity - len(running)):
                    running[submit(calls[place])] = place, False
            elif not running:
                place = suspects.popleft()
                running[submit(calls[place])] = place, True
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if future.cancelled():
                    for place in {*suspects, *waiting, *(each for each, _ in running.values())}:
                        yield place, _Failure('the scheduler was lost, or cancelled the run')
                    return
                place, is_alone = running.pop(future)
                if not isinstance(error := future.exception(), crash):
                    yield place, _Failure(repr(error)) if error else future.result()
                elif is_alone:
                    yield place, _Failure('its process crashed or was killed')
                else:
                    suspects.append(place)


@contextmanager
def _cluster(address: str) -> Iterator[_Workers]:
    require('distributed', '2022.1', '--scheduler')
    from distributed import Client
    from distributed.scheduler import KilledWorker

    # It would log a lost scheduler with tracebacks, beside our own message.
    logging.getLogger('distributed.client').setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f'no Dask scheduler answers at {address}: {error}') from None
    with closing(client):
        if not client.nthreads():
            print(f'warning: {address} has no worker yet; waiting for one', file=sys.stderr)
        yield client.get_executor(pure=False).submit, _CLUSTER_CAPACITY, KilledWorker


@contextmanager
def _pool(processes: int) -> Iterator[_Workers]:
    others = set(multiprocessing.active_children())
    # A forked child would inherit the locks of OpenCV's and BLAS's threads.
    options = processes, multiprocessing.get_context('spawn'), _start_worker
    pool = ProcessPoolExecutor(*options)

    def submit(call: Callable[[], Any]) -> Future:
        nonlocal pool
        try:
            return pool.submit(call)
        except BrokenProcessPool:  # One dead worker ends the whole pool.
            pool.shutdown()
            pool = ProcessPoolExecutor(*options)
            return pool.submit(call)

    try:
        yield submit, 2 * processes, BrokenProcessPool
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        pool.shutdown()


def _start_worker() -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
    tqdm.set_lock(threading.RLock())  # Its usual semaphore would leak when that happens.
    threading.Thread(target=exit_with_parent, daemon=True).start()

"""Run jobs in this process or on workers. A job that fails does not stop the others."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, as_completed, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Generic, TypeVar

from tqdm import tqdm

from elm_sparse_tracker.evaluation.results import group_by
from elm_sparse_tracker.libraries import require
from elm_sparse_tracker.runtime import keep_freed_memory, limit_threads

_LOG_SECONDS = 30
_CONNECT_SECONDS = 10

_Job = TypeVar('_Job')
_Result = TypeVar('_Result')


class _Failure(str):
    """Why a job failed, in place of its result."""


@dataclass
class Outcome(Generic[_Job, _Result]):
    """The results and the failures, each in the order of the jobs."""

    results: list[_Result]
    failures: list[tuple[_Job, str]]
    interrupted: bool

    def errors(self) -> list[str]:
        """List each reason for failure once, after the jobs that it stopped."""
        groups = group_by(self.failures, lambda failure: failure[1]).items()
        return [f'{", ".join(str(job) for job, _ in hit)}: {reason}' for reason, hit in groups]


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
        finished = _on_cluster(calls, scheduler) if scheduler else _on_processes(calls, processes)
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


def _on_cluster(calls: Sequence[Callable[[], Any]], address: str) -> Generator:
    """Yield each call's place and result as they come. Dask retries those of a worker that dies."""
    require('distributed', '2022.1', '--scheduler')
    from distributed import Client

    # It would log a lost scheduler with tracebacks, beside our own message.
    logging.getLogger('distributed.client').setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f'no Dask scheduler answers at {address}: {error}') from None
    with closing(client):
        if not client.nthreads():
            print(f'warning: {address} has no worker yet; waiting for one', file=sys.stderr)
        executor = client.get_executor(pure=False)
        places = {executor.submit(call): place for place, call in enumerate(calls)}
        for future in as_completed(places):
            if future.cancelled():
                yield places.pop(future), _Failure('the scheduler was lost, or cancelled the run')
            else:
                crash = future.exception()
                yield places.pop(future), _Failure(repr(crash)) if crash else future.result()


def _on_processes(calls: Sequence[Callable[[], Any]], count: int) -> Generator:
    """Yield each call's place and result as they come. One whose worker dies is tried once more.

    Each worker has a pool of its own, because a worker that dies ends its whole pool.
    """
    # A forked child would inherit the locks of OpenCV's and BLAS's threads.
    new_pool = partial(ProcessPoolExecutor, 1, multiprocessing.get_context('spawn'), _start_worker)
    others, idle = set(multiprocessing.active_children()), list[ProcessPoolExecutor]()
    waiting = deque((place, False) for place in range(len(calls)))
    running: dict[Future, tuple[int, bool, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < count:
                (place, is_retry), pool = waiting.popleft(), idle.pop() if idle else new_pool()
                running[pool.submit(calls[place])] = place, is_retry, pool
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            place, is_retry, pool = running.pop(future)
            if not isinstance(future.exception(), BrokenProcessPool):
                idle.append(pool)
                yield place, future.result()
            elif is_retry:
                yield place, _Failure('its process crashed or was killed')
            else:
                waiting.append((place, True))
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        for pool in [*idle, *(pool for *_, pool in running.values())]:
            pool.shutdown()


def _start_worker() -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
    tqdm.set_lock(threading.RLock())  # Its usual semaphore would leak when that happens.
    threading.Thread(target=exit_with_parent, daemon=True).start()

"""Start worker processes or join a Dask cluster. Dask is optional, and imported on first use."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from tqdm import tqdm

from elm_sparse_tracker.libraries import require
from elm_sparse_tracker.runtime import keep_freed_memory, limit_threads

_OLDEST_DASK = '2022.1'
_LOOPBACK = '127.0.0.1'
_CONNECT_SECONDS = 10
_CLUSTER_CAPACITY = 1024
_LOCAL_SETTINGS = {
    'distributed.scheduler.allowed-failures': 0,  # our caller tries again, for either executor
    # Dask's watch over itself would take a tenth of a core from the runs.
    'distributed.admin.system-monitor.interval': '10s',
    'distributed.admin.tick.interval': '1s',
    'distributed.worker.profile.enabled': False,
}


class Workers(NamedTuple):
    """An executor of either kind."""

    submit: Callable[[Callable[[], Any]], Future]
    capacity: int
    """How many calls to hand over before any is finished."""
    crash: type[Exception]
    """What a future raises when its worker has died."""


def open_workers(processes: int, scheduler: str | None) -> AbstractContextManager[Workers]:
    """Join the scheduler at that address, or else start `processes` workers on this machine."""
    if scheduler:
        require('distributed', _OLDEST_DASK, '--scheduler')
    if find_spec('distributed') is not None:
        return _dask_workers(processes, scheduler)
    return _standard_workers(processes)


@cache
def prepare_process() -> None:
    """Tune the process that is about to make a run."""
    limit_threads(1)
    keep_freed_memory()  # Dask starts its workers with an allocator that returns every page


@contextmanager
def _dask_workers(processes: int, scheduler: str | None) -> Iterator[Workers]:
    import dask
    from distributed import Client, LocalCluster
    from distributed.scheduler import KilledWorker

    # It would log a lost scheduler with tracebacks, beside our own message.
    logging.getLogger('distributed.client').setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        cluster: Any = scheduler
        if not scheduler:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            cluster = LocalCluster(
                n_workers=processes,
                threads_per_worker=1,
                memory_limit=0,
                host=_LOOPBACK,
                # Even without a dashboard both serve HTTP, by default on every interface.
                worker_dashboard_address=f'{_LOOPBACK}:0',
                scheduler_kwargs={'dashboard': False, 'dashboard_address': f'{_LOOPBACK}:0'},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        try:
            client = Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConnectionError(f'no Dask scheduler answers at {cluster}: {error}') from None
        stack.callback(client.close)
        if not scheduler:
            client.run(_start_local_worker)
        elif not client.nthreads():
            print(f'warning: {scheduler} has no worker yet; waiting for one', file=sys.stderr)
        capacity = _CLUSTER_CAPACITY if scheduler else 2 * processes
        yield Workers(client.get_executor(pure=False).submit, capacity, KilledWorker)


@contextmanager
def _standard_workers(processes: int) -> Iterator[Workers]:
    others = set(multiprocessing.active_children())
    # A forked child would inherit the locks of OpenCV's and BLAS's threads.
    options = processes, multiprocessing.get_context('spawn'), _start_local_worker
    pool = ProcessPoolExecutor(*options)

    def submit(call: Callable[[], Any]) -> Future:
        nonlocal pool
        try:
            return pool.submit(call)
        except BrokenProcessPool:  # one dead worker ends the whole pool
            pool.shutdown()
            pool = ProcessPoolExecutor(*options)
            return pool.submit(call)

    try:
        yield Workers(submit, 2 * processes, BrokenProcessPool)
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        pool.shutdown()


def _start_local_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    tqdm.set_lock(threading.RLock())  # its usual semaphore would leak when that happens
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

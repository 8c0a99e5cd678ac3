"""Work through jobs, here or on workers, so that a broken one spoils no other."""

from __future__ import annotations

import itertools
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from tqdm import tqdm

from elm_sparse_tracker.evaluation.workers import open_workers, prepare_process

_LOG_SECONDS = 30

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
    work: Callable[[_Job], _Result],
    jobs: Sequence[_Job],
    processes: int = 1,
    scheduler: str | None = None,
    collect: Callable[[_Job, _Result], None] | None = None,
) -> Outcome[_Job, _Result]:
    """Apply `work` to each job, on one thread each. Ctrl-C keeps what is finished.

    With `collect`, each result goes to it as it arrives, and the outcome keeps none.
    """
    calls = [partial(_attempt, work, job) for job in jobs]
    processes = min(processes, len(jobs))
    if jobs and (scheduler or processes > 1):
        finished = _on_workers(calls, processes, scheduler)
    else:
        finished = ((place, call()) for place, call in enumerate(calls))
    outcome: Outcome[_Job, _Result] = Outcome()
    results, reasons = {}, {}
    try:
        with closing(finished):
            for place, result in _with_progress(finished, len(jobs)):
                if isinstance(result, _Failure):
                    reasons[place] = result.reason
                elif collect:
                    collect(jobs[place], result)
                else:
                    results[place] = result
    except KeyboardInterrupt:
        outcome.interrupted = True
    outcome.results = [results[place] for place in sorted(results)]
    outcome.failures = [(jobs[place], reasons[place]) for place in sorted(reasons)]
    return outcome


def _attempt(work: Callable[[_Job], _Result], job: _Job) -> _Result | _Failure:
    prepare_process()
    try:
        return work(job)
    except (ValueError, OSError, ImportError) as error:
        return _Failure(str(error))
    except Exception as error:
        return _Failure(f'{type(error).__name__}: {error}')


def _on_workers(
    calls: Sequence[Callable[[], Any]], processes: int, scheduler: str | None
) -> Generator[tuple[int, Any], None, None]:
    """Yield each call's place and result as they come.

    A worker that dies takes other calls along. Each of them is tried again with no other beside
    it, and fails only if its worker dies again.
    """
    waiting = iter(range(len(calls)))
    suspects: deque[int] = deque()
    running: dict[Future, tuple[int, bool]] = {}
    with open_workers(processes, scheduler) as workers:
        while True:
            if not suspects:
                for place in itertools.islice(waiting, workers.capacity - len(running)):
                    running[workers.submit(calls[place])] = place, False
            elif not running:
                running[workers.submit(calls[suspects[0]])] = suspects[0], True
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                place, is_alone = running.pop(future)
                if future.cancelled():
                    unfinished = [place, *suspects, *(each for each, _ in running.values())]
                    for place in {*unfinished, *waiting}:
                        yield place, _Failure('the scheduler was lost, or cancelled the run')
                    return
                if is_alone:
                    suspects.popleft()
                if not isinstance(error := future.exception(), workers.crash):
                    yield place, _Failure(repr(error)) if error else future.result()
                elif is_alone:
                    yield place, _Failure('its process crashed or was killed')
                else:
                    suspects.append(place)


def _with_progress(results: Iterable[_Result], total: int) -> Iterator[_Result]:
    """Show the runs done and the time left: as a bar on a terminal, and as lines in a log."""
    start = logged = time.monotonic()
    bar = tqdm(results, total=total, unit='run', leave=False, disable=None, smoothing=0)
    for done, result in enumerate(bar, 1):
        yield result
        if bar.disable and (now := time.monotonic()) - logged >= _LOG_SECONDS:
            logged, left = now, tqdm.format_interval((now - start) * (total - done) / done)
            print(f'{done} of {total} runs done, {left} left', file=sys.stderr)

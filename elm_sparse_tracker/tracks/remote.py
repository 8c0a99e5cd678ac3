"""Trackers in child processes. Threads gain nothing, since half of a frame is Python."""

import contextlib
import itertools
import mmap
import os
import subprocess
import sys
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import Any

import numpy as np

from elm_sparse_tracker import runtime
from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.frames import MAX_PIXELS, PreparedFrame, prepare
from elm_sparse_tracker.core.tracker import Picture, Tracker

Answer = Callable[[], Estimate]
"""Returns the result of a call that was begun, waiting for it if need be."""

MOST_WORKERS = (os.cpu_count() or 1) - 1 if hasattr(os, 'memfd_create') else 0
"""One for each further core, on Linux."""

_FRAME_BYTES = 3 * MAX_PIXELS
"""The size of the shared memory. Only the pages that a frame fills are ever taken."""
_AWAKE_SECONDS = 0.003
"""How long a process looks for a message before it sleeps. A core that has slept is slow."""
_PROGRAM = f'import sys; sys.path[:] = sys.argv[1:]; import {__name__} as it; it.serve({{}}, {{}})'
_LATEST_FRAME = ...
"""Stands in a request for the frame that the worker already has."""


class Worker:
    """A child process that holds trackers, and answers calls on them in order.

    It ends with this object, or with this process.
    """

    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs, os.fdopen(os.memfd_create('frame'), 'r+b') as memory:
            memory.truncate(_FRAME_BYTES)
            self._memory = mmap.mmap(memory.fileno(), 0)
            files = theirs.fileno(), memory.fileno()
            # multiprocessing would run the user's main module again in the child.
            self.process = subprocess.Popen(
                [sys.executable, '-c', _PROGRAM.format(*files), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                pass_fds=files,
                start_new_session=True,  # Ctrl+C is the parent's to handle.
            )
        weakref.finalize(self, _end, self.process)
        self._unanswered: deque[Future[Estimate]] = deque()
        self._frame: PreparedFrame | None = None
        self.dropped: deque[int] = deque()
        """The keys of trackers that the next request tells it to forget."""

    @property
    def is_alive(self) -> bool:
        """Whether the process still runs."""
        return self.process.poll() is None

    def begin(self, key: int, method: str, *arguments: Any, **options: Any) -> Answer:
        """Call a method of a tracker. Raises RuntimeError if the process has ended."""
        shape = None
        if arguments and isinstance(frame := arguments[0], PreparedFrame):
            arguments = _LATEST_FRAME, *arguments[1:]
            if frame is not self._frame:
                self._read_replies(until=lambda: not self._unanswered)  # It has copied the last.
                self._frame, shape = frame, frame.shape
                np.ndarray(shape, np.uint8, self._memory)[:] = frame.pixels
        dropped = [self.dropped.popleft() for _ in range(len(self.dropped))]
        self._talk(self._connection.send, (dropped, shape, key, method, arguments, options))
        self._unanswered.append(Future())
        return partial(self._wait_for, self._unanswered[-1])

    def _wait_for(self, answer: 'Future[Estimate]') -> Estimate:
        self._read_replies(until=answer.done)
        return answer.result()

    def _read_replies(self, until: Callable[[], bool]) -> None:
        while not until():
            reply, oldest = self._talk(_receive, self._connection), self._unanswered.popleft()
            (oldest.set_exception if isinstance(reply, ValueError) else oldest.set_result)(reply)

    def _talk(self, action: Callable[..., Any], *message: Any) -> Any:
        try:
            return action(*message)
        except (EOFError, OSError):
            status = self.process.wait()
            raise RuntimeError(f'a process of the trackers ended with status {status}') from None


class RemoteTracker:
    """Stands for a ``Tracker`` in a worker, and gives the same boxes."""

    _keys = itertools.count()

    def __init__(self, worker: Worker, config: TrackerConfig) -> None:
        self.worker, key = worker, next(self._keys)
        self.begin = partial(worker.begin, key)
        weakref.finalize(self, worker.dropped.append, key)
        self.reconfigure(config)

    def init(self, image: Picture, box: Sequence[float], stamp: float | None = None) -> Estimate:
        """See ``Tracker.init``."""
        return self.begin('init', prepare(image), box, stamp)()

    def update(self, image: Picture, stamp: float | None = None) -> Estimate:
        """See ``Tracker.update``."""
        return self.begin('update', prepare(image), stamp)()

    def correct(self, image: Picture, box: Sequence[float]) -> Estimate:
        """See ``Tracker.correct``."""
        return self.begin('correct', prepare(image), box)()

    def reconfigure(self, config: TrackerConfig) -> None:
        """See ``Tracker.reconfigure``."""
        self.begin('reconfigure', config)()


AnyTracker = Tracker | RemoteTracker


def begin(tracker: AnyTracker, method: str, *arguments: Any, **options: Any) -> Answer:
    """Set a worker going on a call. A tracker in this process waits until it is asked to answer."""
    if isinstance(tracker, RemoteTracker):
        return tracker.begin(method, *arguments, **options)
    return partial(getattr(tracker, method), *arguments, **options)


def _end(process: 'subprocess.Popen[bytes]') -> None:
    process.kill()
    process.wait()


def _receive(connection: Connection) -> Any:
    deadline = time.monotonic() + _AWAKE_SECONDS
    while not connection.poll() and time.monotonic() < deadline:
        os.sched_yield()
    return connection.recv()


def _answer_requests(connection: Connection, memory: mmap.mmap) -> None:
    trackers: dict[int, Tracker] = {}
    while True:
        dropped, shape, key, method, arguments, options = _receive(connection)
        for gone in dropped:
            del trackers[gone]
        if shape is not None:
            frame = PreparedFrame(np.ndarray(shape, np.uint8, memory).copy())
        if key not in trackers:
            trackers[key] = Tracker()
        arguments = [frame if it is _LATEST_FRAME else it for it in arguments]
        try:
            connection.send(getattr(trackers[key], method)(*arguments, **options))
        except ValueError as error:
            connection.send(error)


def serve(socket: int, memory: int) -> None:
    """Be a worker on two file descriptors, until the parent ends."""
    runtime.limit_threads(1)
    runtime.keep_freed_memory()
    with contextlib.suppress(EOFError, ConnectionError):
        _answer_requests(Connection(socket), mmap.mmap(memory, 0))

"""Run nodes as a program: start rclpy, spin, and leave cleanly on SIGINT or SIGTERM."""

import math
import signal
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from elm_sparse_tracker.runtime import keep_freed_memory

_Node = TypeVar('_Node', bound=Node)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_LONGEST_WAIT = 0.1  # Python handles a signal only once the executor's wait has returned.


class Stopped(Exception):
    """A signal has asked the program to end."""


class NodeRunner:
    """Nodes on one executor, which spins only while the program waits for something."""

    def __init__(self) -> None:
        self._executor = SingleThreadedExecutor()
        self._stopping = False

    def add(self, node: _Node) -> _Node:
        """Spin `node` from now on, and destroy it at the end."""
        self._executor.add_node(node)
        return node

    def remove(self, node: Node) -> None:
        """Destroy `node` now."""
        self._executor.remove_node(node)
        node.destroy_node()

    def wait(self, until: Callable[[], object] = lambda: False, seconds: float = math.inf) -> bool:
        """Spin until a condition holds or the time is up, and return whether it holds."""
        deadline = time.monotonic() + seconds
        while not until():
            if self._stopping:
                raise Stopped
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                return False
            self._executor.spin_once(min(remaining, _LONGEST_WAIT))
        return True

    def poll(self) -> None:
        """Run a callback if one is ready."""
        if self._stopping:
            raise Stopped
        self._executor.spin_once(0.0)

    def stop(self, *_: object) -> None:
        """Make `wait` raise Stopped, after the callback that is running."""
        self._stopping = True

    def close(self) -> None:
        """Destroy the nodes."""
        for node in self._executor.get_nodes():
            self.remove(node)
        self._executor.shutdown()


def run(body: Callable[[NodeRunner], int | None]) -> int:
    """Call `body` with rclpy running, and return an exit status."""
    keep_freed_memory()
    # rclpy's own handlers close the context at once, after which a node cannot send a last word.
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # a bad argument or parameter file
        return _fail(error)
    program = NodeRunner()
    for number in _STOP_SIGNALS:
        signal.signal(number, program.stop)
    try:
        return body(program) or 0
    except Stopped:
        return 0
    except (OSError, ValueError, ImportError) as error:
        return _fail(error)
    finally:
        for number in _STOP_SIGNALS:  # Under launch, Ctrl-C arrives twice.
            signal.signal(number, signal.SIG_IGN)
        program.close()
        rclpy.try_shutdown()


def spin(make_node: Callable[[], Node]) -> int:
    """Run one node until a signal ends it, and return an exit status."""

    def body(program: NodeRunner) -> None:
        program.add(make_node())
        program.wait()

    return run(body)


def _fail(error: Exception) -> int:
    print(f'error: {error}', file=sys.stderr)
    return 2

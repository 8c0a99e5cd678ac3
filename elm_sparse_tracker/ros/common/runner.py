"""Run nodes in a process: start rclpy, spin, and leave cleanly on a signal."""

import functools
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

from elm_sparse_tracker.ros.common.signals import is_orphan, on_stop_signals
from elm_sparse_tracker.runtime import keep_freed_memory

_Node = TypeVar('_Node', bound=Node)

_MAX_WAIT = 0.1  # Python handles a signal only once the executor's wait has returned.


class Stopped(Exception):
    """A signal has asked the process to end."""


class NodeRunner:
    """Nodes on one executor, which spins only while the caller waits for something."""

    def __init__(self) -> None:
        self._stopping = False

    @functools.cached_property
    def _executor(self) -> SingleThreadedExecutor:
        """Made on first use, so that the runner can take signals before rclpy is started."""
        return SingleThreadedExecutor()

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
            self._check_stop()
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                return False
            self._executor.spin_once(min(remaining, _MAX_WAIT))
        return True

    def poll(self) -> None:
        """Run a callback if one is ready."""
        self._check_stop()
        self._executor.spin_once(0.0)

    def stop(self, *_: object) -> None:
        """Make `wait` raise Stopped, after the callback that is running."""
        self._stopping = True

    def close(self) -> None:
        """Destroy the nodes."""
        for node in self._executor.get_nodes():
            self.remove(node)
        self._executor.shutdown()

    def _check_stop(self) -> None:
        # A killed `ros2 launch` leaves its nodes running, with nobody to end them.
        if self._stopping or is_orphan():
            raise Stopped


def run(body: Callable[[NodeRunner], int | None]) -> int:
    """Call `body` with rclpy running, and return an exit status."""
    keep_freed_memory()
    runner = NodeRunner()
    on_stop_signals(runner.stop)
    # rclpy's own handlers close the context at once, so a follower could not send its last zero.
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # a bad argument or parameter file
        return _fail(error)
    try:
        return body(runner) or 0
    except Stopped:
        return 0
    except (OSError, ValueError, ImportError) as error:
        return _fail(error)
    finally:
        on_stop_signals(signal.SIG_IGN)  # Under launch, Ctrl-C arrives twice.
        runner.close()
        rclpy.try_shutdown()


def spin(make_node: Callable[[], Node], suspendable: bool = True) -> int:
    """Run one node until a signal ends it, and return an exit status.

    Unless `suspendable`, Ctrl-Z ends it too: a suspended controller leaves its command standing.
    """

    def body(runner: NodeRunner) -> None:
        if not suspendable:
            signal.signal(signal.SIGTSTP, runner.stop)
        node = runner.add(make_node())
        if node.get_parameter_or('autostart').value and not node.active:
            raise ValueError(f'{node.get_name()} could not start')
        runner.wait()

    return run(body)


def _fail(error: Exception) -> int:
    print(f'error: {error}', file=sys.stderr)
    return 2

"""Run nodes in processes of their own, feed them and wait for their answers."""

import argparse
import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from subprocess import PIPE, Popen
from typing import Any

from rclpy.node import Node

from elm_sparse_tracker.ros.common.dds import private_environment
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.runner import NodeRunner, run
from elm_sparse_tracker.ros.tools.processes import started
from elm_sparse_tracker.runtime import limit_threads

PATIENCE = 120.0

# Nothing times out on the wall clock, so the results do not depend on the machine's load.
_DEFAULTS: dict[str, dict[str, object]] = {
    'tracker_node': {'autostart': True, 'image_timeout': 3600, 'frozen_timeout': 0},
    'localizer_node': {'autostart': True, 'pose_source': 'topic', 'publish_tf': False}
    | {'sync_timeout': PATIENCE},
    'follower_node': {'stamped': True, 'pose_source': 'topic'},
}
_numbers = itertools.count()


class Testbed:
    """Publishes the nodes' inputs, and keeps the latest message of each output."""

    def __init__(self, runner: NodeRunner, node: Node, processes: Mapping[str, Popen]) -> None:
        self.runner, self.node, self.processes = runner, node, processes
        self._publishers: dict[str, Any] = {}
        self.latest: dict[str, Any] = {}

    def listen(self, kind: type, topic: str, also: Callable[[Any], None] = lambda _: None) -> None:
        """Keep a topic's latest message, from when its publisher is there; `also` gets each."""

        def keep(message: Any) -> None:
            self.latest[topic] = message
            also(message)

        self.node.create_subscription(kind, topic, keep, 100)
        self.expect(lambda: self.node.count_publishers(topic))

    def send(self, topic: str, message: Any) -> None:
        """Publish a message; the first on a topic waits for a subscriber."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, 8)
            self.expect(self._publishers[topic].get_subscription_count)
        self._publishers[topic].publish(message)

    def has(self, topic: str, stamp_ns: int) -> bool:
        """Tell whether a topic's latest message bears a stamp."""
        return topic in self.latest and nanoseconds(self.latest[topic].header.stamp) == stamp_ns

    def answer(self, topic: str, stamp_ns: int) -> Any:
        """Wait for the message with a stamp, and return it."""
        self.expect(lambda: self.has(topic, stamp_ns))
        return self.latest[topic]

    def repeat(self, action: Callable[[], object], until: Callable[[], object]) -> None:
        """Act until a condition holds: what is sent before the nodes have met is lost."""
        deadline = time.monotonic() + PATIENCE
        action()
        while not self.runner.wait(until, 0.25):
            self.check()
            if time.monotonic() > deadline:
                raise TimeoutError('the nodes do not answer')
            action()

    def expect(self, condition: Callable[[], object]) -> None:
        """Wait for a condition, or raise OSError."""
        self.repeat(lambda: None, condition)

    def check(self) -> None:
        """Raise ChildProcessError if a node has ended."""
        for name, process in self.processes.items():
            if process.poll() is not None:
                raise ChildProcessError(f'{name} has ended with status {process.returncode}')

    def console_url(self) -> str:
        """Wait for the address that the console prints, or raise ChildProcessError."""
        output: Any = self.processes['console_node'].stdout
        if not (words := output.readline().split()):
            raise ChildProcessError('the console did not start')
        return words[-1].decode()


@contextmanager
def open_testbed(
    runner: NodeRunner, namespace: str = '', /, **nodes: Mapping[str, object]
) -> Iterator[Testbed]:
    """Start each executable with its parameters, in a namespace and on a clock of their own."""
    namespace = namespace or f'/testbed_{os.getpid()}_{next(_numbers)}'
    arguments = f'-r __ns:={namespace} -r /clock:={namespace}/clock --log-level error'.split()
    with ExitStack() as stack:
        processes = {}
        for name, parameters in nodes.items():
            values = {**_DEFAULTS.get(name, {}), **parameters}
            process = started(name, values, arguments, stdout=PIPE)
            processes[name] = stack.enter_context(process)
        node = runner.add(Node('testbed', namespace=namespace))
        stack.callback(runner.remove, node)
        yield Testbed(runner, node, processes)


def run_privately(
    body: Callable[[NodeRunner, argparse.Namespace], int | None], parser: argparse.ArgumentParser
) -> int:
    """Run a demo or a benchmark on this machine alone, away from any robot; return its status."""
    options = parser.parse_args()
    os.environ.update(private_environment())
    limit_threads(1)
    return run(lambda runner: body(runner, options))

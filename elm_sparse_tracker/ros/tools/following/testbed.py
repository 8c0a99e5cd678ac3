"""Nodes in processes of their own, fed step by step on a simulated clock."""

import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from subprocess import Popen
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Quaternion
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from elm_sparse_tracker.ros.common.messages import nanoseconds, to_stamp
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.processes import parameter_arguments, started
from elm_sparse_tracker.spatial.poses import Pose

PATIENCE = 120.0
WORLD, OPTICAL = 'map', 'optical'

# Nothing times out on the wall clock, so the results do not depend on the machine's load.
_PATIENT: dict[str, dict[str, object]] = {
    'tracker_node': {'autostart': True, 'image_timeout': 3600, 'frozen_timeout': 0},
    'localizer_node': {
        'autostart': True,
        'pose_source': 'topic',
        'publish_tf': False,
        'sync_timeout': PATIENCE,
    },
    'follower_node': {'enabled': True, 'stamped': True, 'pose_source': 'topic', 'rate': 50}
    | {'timeout': 60, 'max_age': 0.6, 'use_sim_time': True},
}
_numbers = itertools.count()


class Testbed:
    """Publishes the nodes' inputs, and keeps the latest message of each output."""

    def __init__(self, runner: NodeRunner, node: Node, processes: Mapping[str, Popen]) -> None:
        self.runner, self.node, self.processes = runner, node, processes
        self._publishers: dict[str, Any] = {}
        self.latest: dict[str, Any] = {}

    def listen(self, kind: type, topic: str, also: Callable[[Any], None] | None = None) -> None:
        """Keep a topic's latest message, from when its publisher is there; `also` gets each."""

        def keep(message: Any) -> None:
            self.latest[topic] = message
            if also:
                also(message)

        self.node.create_subscription(kind, topic, keep, 100)
        self.expect(lambda: self.node.count_publishers(topic))

    def send(self, topic: str, message: Any) -> None:
        """Publish a message; the first on a topic waits for a subscriber."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, 100)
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
            self._check(deadline)
            action()

    def expect(self, condition: Callable[[], object]) -> None:
        """Wait for a condition, or raise OSError."""
        self.repeat(lambda: None, condition)

    def _check(self, deadline: float) -> None:
        for name, process in self.processes.items():
            if process.poll() is not None:
                raise ChildProcessError(f'{name} has ended with status {process.returncode}')
        if time.monotonic() > deadline:
            raise TimeoutError('the nodes do not answer')


@contextmanager
def open_testbed(runner: NodeRunner, **nodes: Mapping[str, object]) -> Iterator[Testbed]:
    """Start each executable with its parameters, in a namespace and on a clock of their own."""
    namespace = f'/testbed_{os.getpid()}_{next(_numbers)}'
    common = f'-r __ns:={namespace} -r /clock:={namespace}/clock --log-level error'.split()
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(
                started(
                    name, common + parameter_arguments({**_PATIENT.get(name, {}), **parameters})
                )
            )
            for name, parameters in nodes.items()
        }
        node = runner.add(Node('testbed', namespace=namespace))
        stack.callback(runner.remove, node)
        yield Testbed(runner, node, processes)


def header(stamp_ns: int, frame: str = OPTICAL) -> Header:
    """Return the header of an image, or of a message in another frame."""
    return Header(stamp=to_stamp(stamp_ns), frame_id=frame)


def pose_message(pose: Pose, stamp_ns: int) -> PoseStamped:
    """Describe the optical frame's pose in the world."""
    message = PoseStamped(header=header(stamp_ns, WORLD))
    message.pose.position = Point(**dict(zip('xyz', pose.position.tolist(), strict=True)))
    turn = Rotation.from_matrix(pose.rotation).as_quat().tolist()
    message.pose.orientation = Quaternion(**dict(zip('xyzw', turn, strict=True)))
    return message


def depth_message(metres: np.ndarray, stamp_ns: int, encoding: str = '16UC1') -> Image:
    """Describe (H, W) depths in which 0 is a hole, in 16UC1 or 32FC1."""
    if encoding == '16UC1':
        pixels = np.where(metres < 65, metres * 1000 + 0.5, 0).astype('<u2')
    else:
        pixels = np.where(metres > 0, metres, np.nan).astype('<f4')
    height, width = pixels.shape
    image = Image(header=header(stamp_ns), width=width, height=height, encoding=encoding)
    image.step = pixels.strides[0]
    image.data.frombytes(pixels.tobytes())
    return image


def vector(message: Any) -> np.ndarray:
    """Return a point or a vector as an array."""
    return np.array([message.x, message.y, message.z])

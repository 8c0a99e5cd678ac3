"""A camera and a listener around a node in another process."""

import itertools
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import Scene
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import nanoseconds, to_detection, to_stamp
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.demo.node import calibration
from elm_sparse_tracker.ros.tools.processes import parameter_arguments, started

PATIENCE = 60.0
_FOOTAGE_FRAMES = 30
_namespaces = (f'/benchmark_{number}' for number in itertools.count())


class Footage:
    """A second of the demo's flight, drawn beforehand and played forth and back without end."""

    def __init__(self, size: tuple[int, int]) -> None:
        scene = Scene()
        frames = flight.frames(scene, _FOOTAGE_FRAMES, size)
        messages = [to_message(frame.image, Header(frame_id='camera')) for frame in frames]
        self._loop = messages + messages[-2:0:-1]
        self.size = size
        self.target = flight.truth_at(scene, 0, size)

    def __getitem__(self, index: int) -> Image:
        return self._loop[index % len(self._loop)]


class Bench:
    """Publishes footage and notes the delay of each answer that holds a detection."""

    def __init__(
        self, runner: NodeRunner, footage: Footage, namespace: str, process: subprocess.Popen
    ) -> None:
        self.runner, self.footage, self._process, self.pid = runner, footage, process, process.pid
        self._began = time.monotonic()
        self.start_seconds = self.start_cpu_seconds = 0.0
        """From the start of the process to its first answer."""
        self.node = runner.add(Node('bench', namespace=namespace))
        self._images = self.node.create_publisher(Image, 'image', 8)
        self._box = self.node.create_publisher(Detection2D, 'initial_detection', 1)
        camera_info = self.node.create_publisher(CameraInfo, 'camera_info', LATCHED)
        camera_info.publish(calibration(*footage.size))
        self.node.create_subscription(Detection2DArray, 'detections', self._on_answer, 100)
        self._sent_ns = self._answered_ns = 0
        self.delays: list[float] = []
        """In milliseconds."""

    @classmethod
    def of_tracker(cls, runner: NodeRunner, footage: Footage, preset: str) -> Any:
        """Return a context manager for a bench whose tracker node is following the target."""
        # `begin` shows one picture again and again.
        parameters = {'preset': preset, 'autostart': True, 'frozen_timeout': 0}
        return cls._open(runner, footage, 'tracker_node', parameters)

    @classmethod
    def of_echo(cls, runner: NodeRunner, footage: Footage) -> Any:
        """Return a context manager for a bench around the bare subscriber."""
        return cls._open(runner, footage, 'echo_node', {})

    def send(self, index: int) -> None:
        """Publish a frame of the footage, stamped now."""
        message, self._sent_ns = self.footage[index], time.time_ns()
        message.header.stamp = to_stamp(self._sent_ns)
        self._images.publish(message)

    def caught_up(self) -> bool:
        """Whether the last frame sent has been answered."""
        return self._answered_ns == self._sent_ns

    def expect(self, condition: Callable[[], object]) -> None:
        """Wait for a condition, or raise TimeoutError."""
        self.runner.wait(lambda: condition() or self._process.poll(), PATIENCE)
        if not condition():
            raise TimeoutError('the node does not answer')

    def begin(self) -> None:
        """Show the first frame and mark the target, until a detection comes back."""
        self.delays = []
        deadline = time.monotonic() + PATIENCE
        while not self.delays:
            if time.monotonic() > deadline:
                raise TimeoutError('the node does not start')
            self.send(0)
            if self.runner.wait(self.caught_up, 0.1):
                self._box.publish(to_detection(self.footage.target, Header(), '1'))
                self.runner.wait(lambda: self.delays, 5.0)

    @classmethod
    @contextmanager
    def _open(
        cls, runner: NodeRunner, footage: Footage, executable: str, parameters: dict[str, object]
    ) -> Iterator['Bench']:
        namespace = next(_namespaces)
        arguments = ['-r', f'__ns:={namespace}', '--log-level', 'warn']
        with started(executable, arguments + parameter_arguments(parameters)) as process:
            bench = cls(runner, footage, namespace, process)
            bench.expect(bench._images.get_subscription_count)
            bench.begin()
            yield bench
        runner.remove(bench.node)

    def _on_answer(self, answer: Detection2DArray) -> None:
        if not self.start_seconds:
            self.start_seconds = time.monotonic() - self._began
            self.start_cpu_seconds = _cpu_seconds(self.pid)
        self._answered_ns = nanoseconds(answer.header.stamp)
        if answer.detections:
            self.delays.append((time.time_ns() - self._answered_ns) / 1e6)


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f'/proc/{pid}/stat').read_text().rpartition(')')[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf('SC_CLK_TCK')

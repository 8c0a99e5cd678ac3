"""A camera and a listener around the tracker node, or around a bare subscriber."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import Scene
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import nanoseconds, to_detection, to_stamp
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.demo.node import calibration
from elm_sparse_tracker.ros.tools.following.testbed import Testbed, open_testbed


class Footage:
    """A second of the demo's flight, drawn beforehand, forward and then backward."""

    def __init__(self, size: tuple[int, int]) -> None:
        scene = Scene()
        frames = flight.frames(scene, flight.FPS, size)
        messages = [to_message(frame.image, Header(frame_id='camera')) for frame in frames]
        self.loop = messages + messages[-2:0:-1]
        self.size, self.target = size, flight.truth_at(scene, 0, size)


class Bench:
    """Publishes footage, and notes the delay of each answer that holds a detection."""

    def __init__(self, bed: Testbed, footage: Footage) -> None:
        self._bed, self._footage, self._began = bed, footage, time.monotonic()
        (self.pid,) = (process.pid for process in bed.processes.values())
        self.start: tuple[float, float] | None = None
        """The seconds and the CPU seconds from the start of the process to its first answer."""
        self.delays: list[float] = []
        """In milliseconds."""
        self._sent_ns = 0
        self._images = bed.node.create_publisher(type(footage.loop[0]), 'image', 8)
        self._lifecycle = bed.node.create_client(ChangeState, 'tracker/change_state')
        bed.listen(Detection2DArray, 'detections', self._on_answer)

    def begin(self) -> None:
        """Show the first frame and mark the target, until a detection comes back."""
        bed, self.delays = self._bed, []
        bed.latest.clear()
        bed.repeat(lambda: self.send(0), lambda: bed.latest)
        mark = to_detection(self._footage.target, Header(), '1')
        if not self.delays:  # The bare subscriber needs no target.
            bed.send('camera_info', calibration(*self._footage.size))
            bed.repeat(lambda: bed.send('initial_detection', mark), lambda: self.delays)

    def send(self, index: int) -> None:
        """Publish a frame of the footage, stamped now."""
        message, self._sent_ns = self._footage.loop[index % len(self._footage.loop)], time.time_ns()
        message.header.stamp = to_stamp(self._sent_ns)
        self._images.publish(message)

    def show(self, index: int) -> None:
        """Publish a frame and wait for its answer."""
        self.send(index)
        self._bed.answer('detections', self._sent_ns)

    def stream(self, rate: float, seconds: float, slowdown: int = 1) -> tuple[float, float]:
        """Send frames at a steady rate, each `slowdown` times, without waiting for answers.

        Returns the frames really sent each second, and the share that got a detection.
        """
        count, began, runner = round(rate * seconds), time.monotonic(), self._bed.runner
        self.delays = []
        for index in range(count):
            self.send(index // slowdown)
            runner.poll()
            runner.wait(seconds=began + (index + 1) / rate - time.monotonic())
        elapsed = time.monotonic() - began
        runner.wait(lambda: self._bed.has('detections', self._sent_ns), 2.0)
        if len(self.delays) < 2:
            raise ValueError('the target was not followed, so there is no delay to report')
        return count / elapsed, len(self.delays) / count

    def cycle(self, _: int) -> None:
        """Take the node to unconfigured and back, and start on the target again."""
        self._bed.expect(self._lifecycle.service_is_ready)
        for label in ('deactivate', 'cleanup', 'configure', 'activate'):
            request = ChangeState.Request(transition=Transition(label=label))
            future = self._lifecycle.call_async(request)
            self._bed.expect(future.done)
            if not future.result().success:
                raise ValueError(f'the node refused to {label}')
        self.begin()

    def _on_answer(self, answer: Detection2DArray) -> None:
        if self.start is None:
            ticks = Path(f'/proc/{self.pid}/stat').read_text().rpartition(')')[2].split()[11:13]
            cpu_seconds = sum(map(int, ticks)) / os.sysconf('SC_CLK_TCK')
            self.start = (time.monotonic() - self._began, cpu_seconds)
        if answer.detections:
            self.delays.append((time.time_ns() - nanoseconds(answer.header.stamp)) / 1e6)


@contextmanager
def open_bench(runner: NodeRunner, footage: Footage, preset: str | None) -> Iterator[Bench]:
    """Start the tracker node with a preset, or the bare subscriber for None, on the target."""
    nodes: dict = {'tracker_node': {'preset': preset}} if preset else {'echo_node': {}}
    with open_testbed(runner, **nodes) as bed:
        bench = Bench(bed, footage)
        bench.begin()
        yield bench

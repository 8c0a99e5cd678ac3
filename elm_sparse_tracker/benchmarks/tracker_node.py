"""`tracker_benchmark`: the node's start, delay and memory, measured from outside its process."""

import argparse
import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.benchmarks.memory import megabytes
from elm_sparse_tracker.benchmarks.ros_tables import print_tables
from elm_sparse_tracker.cli.options import count
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import VGA, Scene
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.ros.common.images import to_frame, to_message
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.camera_messages import calibration, header
from elm_sparse_tracker.ros.tools.testbed import Testbed, open_testbed

FULL_HD = (1920, 1080)
CHECKPOINTS = 4


class Footage:
    """A second of the demo's flight, drawn beforehand, and played forward and backward."""

    def __init__(self, size: tuple[int, int]) -> None:
        scene = Scene()
        images = [to_message(it.image, header(0)) for it in flight.frames(scene, flight.FPS, size)]
        self.loop = images + images[-2:0:-1]
        self._size, self.box = size, flight.truth_at(scene, 0, size).box
        self.delays: list[float] = []
        """In milliseconds, of each answer that holds a detection."""

    @contextmanager
    def shown_to(self, runner: NodeRunner, preset: str | None) -> Iterator[Testbed]:
        """Start the tracker node, or the bare subscriber for None, and wait for a detection."""
        tracker = {'tracker_node': {'preset': preset, 'initial_roi': self.box}}
        with open_testbed(runner, **(tracker if preset else {'echo_node': {}})) as bed:
            self.delays = []
            bed.listen(Detection2DArray, 'detections', self._on_answer)
            if preset:
                bed.send('camera_info', calibration(*self._size))
            bed.repeat(lambda: self.send(bed, 0), lambda: self.delays)
            yield bed

    def send(self, bed: Testbed, index: int) -> int:
        """Publish a frame stamped now, and return the stamp."""
        message, stamp_ns = self.loop[index % len(self.loop)], time.time_ns()
        message.header = header(stamp_ns)
        bed.send('image', message)
        return stamp_ns

    def stream(self, runner: NodeRunner, preset: str | None, frames: int) -> list[float]:
        """Send frames at the camera's rate without waiting for answers, and return the delays."""
        with self.shown_to(runner, preset) as bed:
            self.delays, began = [], time.monotonic()
            for index in range(1, frames + 1):
                stamp_ns = self.send(bed, index)
                runner.poll()
                runner.wait(seconds=began + index / flight.FPS - time.monotonic())
            bed.answer('detections', stamp_ns)
        if not self.delays:
            raise ValueError('the target was not followed, so there is no delay to report')
        return self.delays

    def tracker_alone(self, preset: str, frames: int) -> float:
        """Return the median milliseconds of `Tracker.update`, at the camera's pace."""
        tracker, durations = Tracker(TrackerConfig.preset(preset)), []
        tracker.init(to_frame(self.loop[0]), self.box)
        for frame in map(to_frame, itertools.islice(itertools.cycle(self.loop), frames)):
            began = time.perf_counter()
            tracker.update(frame)
            durations.append(time.perf_counter() - began)
            time.sleep(max(0.0, 1 / flight.FPS - durations[-1]))
        return 1e3 * float(np.median(durations))

    def _on_answer(self, answer: Detection2DArray) -> None:
        if answer.detections:
            self.delays.append((time.time_ns() - nanoseconds(answer.header.stamp)) / 1e6)


class EchoNode(Node):
    """The bare subscriber: answers each image with a detection and does nothing else."""

    def __init__(self) -> None:
        super().__init__('echo')
        self._answers = self.create_publisher(Detection2DArray, 'detections', 10)
        self.create_subscription(Image, 'image', self._answer, 8)

    def _answer(self, image: Image) -> None:
        self._answers.publish(Detection2DArray(header=image.header, detections=[Detection2D()]))


def start_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return how long the node takes to answer its first image, and its memory by then."""
    footage, began = Footage(VGA), time.monotonic()
    with footage.shown_to(runner, options.preset) as bed:
        row = (options.preset, f'{time.monotonic() - began:.2f}', _megabytes(bed))
    return markdown(('preset', 'seconds to the first answer', 'MB'), [row])


def delay_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the milliseconds from image to detection at an ordinary camera's rate."""
    rows, frames = [], flight.FPS * options.seconds
    for size in (VGA, FULL_HD):
        footage = Footage(size)
        bare = np.median(footage.stream(runner, None, frames))
        alone = footage.tracker_alone(options.preset, frames // 2)
        delays = footage.stream(runner, options.preset, frames)
        median, tail = np.percentile(delays, (50, 99))
        figures = (f'{it:.1f}' for it in (median, tail, bare, alone, median - bare - alone))
        rows.append(('{}x{}'.format(*size), f'{len(delays) / frames:.1%}', *figures))
    parts = ('bare subscriber', 'tracker alone', 'overhead')
    return markdown(('frames', 'answered', 'median ms', '99th', *parts), rows)


def memory_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the resident memory over many frames."""
    footage, rows = Footage(VGA), []
    with footage.shown_to(runner, options.preset) as bed:
        for index in range(1, options.frames + 1):
            bed.answer('detections', footage.send(bed, index))
            if index % max(options.frames // CHECKPOINTS, 1) == 0:
                rows.append((f'{index} frames', _megabytes(bed)))
    return markdown(('after', 'MB'), rows)


def _megabytes(bed: Testbed) -> str:
    """Return the node's resident memory, without what DDS shares."""
    pid = bed.processes['tracker_node'].pid
    return f'{megabytes("VmRSS", pid) - megabytes("RssShmem", pid):.0f}'


def main() -> int:
    """Run the benchmark and return an exit status."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument('--preset', default='default', choices=PRESETS, help='the tracker')
    parser.add_argument('--seconds', type=count, default=10, help='of each stream at 30 Hz')
    parser.add_argument('--frames', type=count, default=20000, help='for the memory')
    return print_tables(parser, start=start_table, delay=delay_table, memory=memory_table)

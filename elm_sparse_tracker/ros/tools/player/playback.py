"""Play frames to a tracker node on their own clock, and collect its answers."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_detection, to_stamp
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.common.topics import COMPRESSED, image_topic

TARGET_ID = '1'
OnAnswer = Callable[[Frame, Detection2DArray], None]

_DISCOVERY_SECONDS = 1.0
_SHOWING_SECONDS = 1.0
_MARKING_SECONDS = 10.0
_LAST_ANSWER_SECONDS = 2.0
_MAX_UNANSWERED = 64


@dataclass(frozen=True)
class PlaybackSettings:
    """How frames are paced."""

    # fmt: off
    speed: float = setting(1.0, 0.0, 1000.0,
        doc='Times the recorded speed; 0 is as fast as possible.')
    every_frame: bool = setting(True,
        doc="Wait for the tracker's answer to each frame, so that it skips none.")
    timeout: float = setting(60.0, 0.1, 86400.0,
        doc='Seconds to wait for the tracker before failing.')


class Playback:
    """Publishes `image`, `/clock` and the first box, and listens to `detections`."""

    def __init__(self, runner: NodeRunner, node: SettingsNode) -> None:
        """Raise ValueError if another node publishes `image`, as a robot's camera does."""
        self._runner, self.node, self._settings = runner, node, node.settings
        self._topic, self._own = image_topic(node), 0
        runner.wait(self._other_cameras, _DISCOVERY_SECONDS)
        self._check_alone()
        self._own = 1
        self._images = node.create_publisher(Image, 'image', 2)
        self._clock = node.create_publisher(Clock, '/clock', 1)
        self._box = node.create_publisher(Detection2D, 'initial_detection', 1)
        node.create_subscription(Detection2DArray, 'detections', self._on_detections, 100)
        self._unanswered: list[Frame] = []

    def play(
        self,
        frames: Iterable[Frame],
        box: Box,
        on_answer: OnAnswer,
        on_frame: Callable[[Frame, Header], None] = lambda frame, header: None,
    ) -> int:
        """Start the tracker on `box` in the first frame, play the rest, and return their number.

        `on_frame` gets each frame just before it is sent. `on_answer` gets each that the tracker
        answered, once and in order.
        """
        self._on_frame, remaining = on_frame, iter(frames)
        first = next(remaining)
        self._start(first, box, on_answer)
        began, count = time.monotonic(), 1
        for frame in remaining:
            if self._settings.speed:
                due = began + (frame.time_ns - first.time_ns) / 1e9 / self._settings.speed
                self._runner.wait(seconds=due - time.monotonic())
            self._send(frame)
            count += 1
            if not self._settings.every_frame:
                self._runner.poll()
            elif not self._answered(self._settings.timeout):
                raise TimeoutError(f'the tracker did not answer frame {frame.index}')
        self._answered(_LAST_ANSWER_SECONDS)
        return count

    def _start(self, frame: Frame, box: Box, on_answer: OnAnswer) -> None:
        """Show the first frame, then mark the box in it; again if the node was still starting."""
        deadline = time.monotonic() + self._settings.timeout
        if not self._runner.wait(self._heard, self._settings.timeout):
            raise TimeoutError(f'no tracker subscribes to {self._images.topic_name}')
        while time.monotonic() < deadline:
            self._unanswered, self._is_marking = [], False
            self._on_answer: OnAnswer = lambda frame, answer: None
            self._send(frame)
            if self._answered(_SHOWING_SECONDS):
                self._unanswered, self._is_marking, self._on_answer = [frame], True, on_answer
                self._box.publish(to_detection(Estimate.from_box(box), _header(frame), TARGET_ID))
                if self._answered(_MARKING_SECONDS):
                    self._is_marking = False
                    return
        raise TimeoutError('the tracker did not start; is it active, and is the box in the image?')

    def _heard(self) -> bool:
        self._check_alone()
        return bool(self._images.get_subscription_count() and self._box.get_subscription_count())

    def _other_cameras(self) -> int:
        topics = (self._topic, self._topic + COMPRESSED)
        return sum(map(self.node.count_publishers, topics)) - self._own

    def _check_alone(self) -> None:
        """A recording must not steer a live robot, nor take its tracker off its target."""
        if self._other_cameras() > 0:
            raise ValueError(
                f'another node publishes {self._topic}; stop it, or play in another namespace or '
                'ROS_DOMAIN_ID'
            )

    def _send(self, frame: Frame) -> None:
        self._check_alone()
        header = _header(frame)
        self._unanswered = [*self._unanswered[-_MAX_UNANSWERED:], frame]
        self._clock.publish(Clock(clock=to_stamp(frame.time_ns)))
        self._on_frame(frame, header)
        self._images.publish(to_message(frame.image, header))

    def _answered(self, seconds: float) -> bool:
        return self._runner.wait(lambda: not self._unanswered, seconds)

    def _on_detections(self, answer: Detection2DArray) -> None:
        headers = [_header(frame) for frame in self._unanswered]
        if answer.header in headers and (answer.detections or not self._is_marking):
            frame, *self._unanswered = self._unanswered[headers.index(answer.header) :]
            self._on_answer(frame, answer)


def _header(frame: Frame) -> Header:
    # Never an empty frame_id, which marks what the node publishes between frames.
    return Header(stamp=to_stamp(frame.stamp_ns), frame_id=frame.frame_id or 'camera')

"""Play a video, an image folder or a bag to the tracker node, and record what it answers."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rclpy.serialization import serialize_message
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.settings import setting, settings_of
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.bags import require_rosbags
from elm_sparse_tracker.io.bags.messages import DETECTION, DETECTIONS
from elm_sparse_tracker.io.boxes import parse_box
from elm_sparse_tracker.io.clips import open_clip
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.ros.common.dds import fast_dds_environment
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.runner import NodeRunner, run
from elm_sparse_tracker.ros.tools.player.calibration import Calibration
from elm_sparse_tracker.ros.tools.player.playback import TARGET_ID, Playback, PlaybackSettings


@dataclass(frozen=True)
class PlayerSettings(PlaybackSettings):
    """The player's parameters, all fixed at start-up."""

    # fmt: off
    input: str = setting('', doc='The video, image folder or bag to play.')
    topic: str = setting('', doc='The image topic, if the bag has several.')
    roi: str = setting('',
        doc='The first box, as x,y,w,h; without it, the one that the input holds.')
    calibration: str = setting('',
        doc='A calibration file or a topic of the bag, if not the camera_info beside the images.')
    world_frame: str = setting('map',
        doc='The frame of camera_pose, which is published if the calibration file gives a pose.')
    output: str = setting('', doc='A new folder, for a bag of detection and detections.')


PLAYER_SETTINGS = settings_of(PlayerSettings)


class Recorder:
    """Writes the tracker's answers at the times of their frames, to a bag made for the first."""

    def __init__(self, output: str, stack: ExitStack) -> None:
        self._path = Path(output).expanduser() if output else None
        if self._path is not None:
            require_rosbags()
            if self._path.exists():
                raise FileExistsError(f'{self._path} exists already; give another output')
        self._stack = stack
        self.answered = self.found = 0

    def add(self, frame: Frame, answer: Detection2DArray) -> None:
        """Record one answer."""
        self.answered += 1
        selected = [detection for detection in answer.detections if detection.id == TARGET_ID]
        self.found += len(selected)
        if self._bag is not None:
            messages = [('/detection', DETECTION, detection) for detection in selected]
            for topic, kind, message in [*messages, ('/detections', DETECTIONS, answer)]:
                self._bag.write_serialized(topic, kind, frame.time_ns, serialize_message(message))

    @cached_property
    def _bag(self) -> BagWriter | None:
        return self._stack.enter_context(BagWriter(self._path)) if self._path else None


def play(runner: NodeRunner) -> None:
    """Play the input once."""
    node = runner.add(SettingsNode('player'))
    node.declare_settings(PLAYER_SETTINGS, fixed=PLAYER_SETTINGS)
    settings = node.snapshot(PlayerSettings)
    if not settings.input:
        raise ValueError('set the parameter input to a video, an image folder or a bag')
    path, roi = Path(settings.input).expanduser(), parse_box('roi', settings.roi)
    with ExitStack() as stack:
        recording = Recording(path, settings.topic or None, roi)
        clip = stack.enter_context(open_clip(recording, with_truth=roi is None))
        geometry.from_box(clip.box, clip.first.image)  # The tracker's refusal would not reach us.
        recorder = Recorder(settings.output, stack)
        playback = Playback(runner, node, settings)
        calibration = Calibration(node, clip, settings.calibration, settings.world_frame)
        played = playback.play(clip, clip.box, recorder.add, calibration.publish)
        for warning in clip.warnings:
            node.get_logger().warning(warning)
    node.get_logger().info(
        f'played {played} frames; {recorder.answered} were answered, {recorder.found} with a target'
    )


def main() -> int:
    """Run the node until the input ends."""
    os.environ.update(fast_dds_environment())  # Or the frames crowd out the small messages.
    return run(play)

"""Play a video, an image folder or a bag to the tracker node, and record what it answers."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rclpy.serialization import serialize_message
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.settings import setting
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


def play(runner: NodeRunner) -> None:
    """Play the input once, and write the tracker's answers at the times of their frames."""

    def record(frame: Frame, answer: Detection2DArray) -> None:
        selected = [it for it in answer.detections if it.id == TARGET_ID]
        found.append(bool(selected))
        messages = [('/detection', DETECTION, it) for it in selected]
        messages.append(('/detections', DETECTIONS, answer))
        for topic, kind, message in messages if settings.output else []:
            bag().write_serialized(topic, kind, frame.time_ns, serialize_message(message))

    node, found = runner.add(SettingsNode('player')), list[bool]()
    node.declare_settings(PlayerSettings)
    settings, output = node.settings, Path(os.path.expanduser(node.settings.output))
    if not settings.input:
        raise ValueError('set the parameter input to a video, an image folder or a bag')
    if settings.output:
        require_rosbags()
        if output.exists():
            raise FileExistsError(f'{output} exists already; give another output')
    path, roi = Path(os.path.expanduser(settings.input)), parse_box('roi', settings.roi)
    recording = Recording(path, settings.topic or None, roi)
    with open_clip(recording, with_truth=roi is None) as clip, ExitStack() as stack:
        bag = cache(lambda: stack.enter_context(BagWriter(output)))  # made for the first answer
        geometry.from_box(clip.box, clip.first.image)  # The tracker's refusal would not reach us.
        playback = Playback(runner, node)
        calibration = Calibration(node, clip, settings.calibration, settings.world_frame)
        played = playback.play(clip, clip.box, record, calibration.publish)
        for warning in clip.warnings:
            node.get_logger().warning(warning)
    node.get_logger().info(
        f'played {played} frames; {len(found)} were answered, {sum(found)} with a target'
    )


def main() -> int:
    """Run the node until the input ends."""
    os.environ.update(fast_dds_environment())  # The frames would delay the small messages.
    return run(play)

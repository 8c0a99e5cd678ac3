"""The demo's camera: plays a drawn scene to the tracker, and scores and films the answers."""

import argparse
import os
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker.core.builder import check_ready
from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.core.settings import setting, settings_of
from elm_sparse_tracker.demo import crossing, flight
from elm_sparse_tracker.demo.scene import VGA, Scene
from elm_sparse_tracker.io.drawing import annotate, annotate_ids
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.video import VideoWriter
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.messages import to_detection, to_estimate
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.runner import NodeRunner, run
from elm_sparse_tracker.ros.common.topics import camera_info_topic
from elm_sparse_tracker.ros.tools.camera_messages import calibration
from elm_sparse_tracker.ros.tools.player.playback import TARGET_ID, Playback, PlaybackSettings
from elm_sparse_tracker.ros.tools.processes import started
from elm_sparse_tracker.ros.tools.testbed import run_privately


@dataclass(frozen=True)
class DemoSettings(PlaybackSettings):
    """The demo camera's parameters, all fixed at start-up."""

    # fmt: off
    scene: str = setting('flight', choices=('flight', 'crossing'),
        doc='One pickup that passes under a wood, or three look-alikes that cross and a slow '
        'detector.')
    video: str = setting('demo.mp4', doc='Where to save the annotated video.')


def show_flight(playback: Playback, video: VideoWriter) -> flight.Scorecard:
    """Play the flight."""
    print('A pickup drives east, disappears under a wood and comes out again.', flush=True)
    scene, scorecard = Scene(), flight.Scorecard()

    def judge(frame: Frame, answer: Detection2DArray) -> None:
        found = to_estimate(answer.detections[0]) if answer.detections else None
        scorecard.add(flight.truth_at(scene, frame.index), found)
        video.write(annotate(frame.image, found, 'tracking' if found else 'lost: searching'))

    playback.play(flight.frames(scene), flight.truth_at(scene, 0).box, judge)
    return scorecard


def show_crossing(playback: Playback, video: VideoWriter) -> crossing.IdScorecard:
    """Play the crossing. The first pickup is selected; the detector starts the others."""
    print('Three pickups that look alike cross; a detector sees every fifth frame.', flush=True)
    scene, scorecard = crossing.Crossing(), crossing.IdScorecard()
    candidates = playback.node.create_publisher(Detection2DArray, 'candidates', 10)
    headers: deque[Header] = deque(maxlen=crossing.DETECTOR_DELAY + 1)

    def detect(frame: Frame, header: Header) -> None:
        headers.append(header)
        index = frame.index - crossing.DETECTOR_DELAY
        if index >= 0 and index % crossing.DETECTOR_PERIOD == 0:
            found = [to_detection(it, headers[0], '', 'pickup') for it in scene.detect(index)]
            candidates.publish(Detection2DArray(header=headers[0], detections=found))

    def judge(frame: Frame, answer: Detection2DArray) -> None:
        found = {detection.id: to_estimate(detection) for detection in answer.detections}
        scorecard.add(scene.boxes(frame.index), found)
        video.write(annotate_ids(frame.image, found, TARGET_ID, f'selected {TARGET_ID}'))

    playback.play(scene.frames(), scene.boxes(0)[0], judge, detect)
    return scorecard


def show(runner: NodeRunner, **values: str) -> None:
    """Play a scene once and print how well it was followed."""
    overrides = [Parameter(name, value=value) for name, value in values.items()]
    node = runner.add(SettingsNode('demo_camera', parameter_overrides=overrides))
    node.declare_settings(DemoSettings)
    settings, playback = node.settings, Playback(runner, node)
    node.create_publisher(CameraInfo, camera_info_topic(node), LATCHED).publish(calibration(*VGA))
    path = Path(os.path.expanduser(settings.video))
    show_scene = show_flight if settings.scene == 'flight' else show_crossing
    with VideoWriter(path, flight.FPS) as video:
        scorecard = show_scene(playback, video)
    print(f'{scorecard}\nSaved {path}', flush=True)


def main() -> int:
    """Run the node until the scene ends."""
    return run(show)


def with_tracker() -> int:
    """Run `tracker_demo`, which starts the tracker node too, and return its exit status."""

    def body(runner: NodeRunner, options: argparse.Namespace) -> None:
        tracking = {'preset': options.preset, 'autostart': True, 'oriented_boxes': True}
        tracking['max_targets'] = 4 if options.scene == 'crossing' else 1
        check_ready(TrackerConfig.preset(options.preset))  # Fail now if its weights are missing.
        with started('tracker_node', tracking):
            show(runner, scene=options.scene, video=options.video)

    parser = argparse.ArgumentParser(description='Follow vehicles through a drawn aerial scene.')
    parser.add_argument('--preset', default='default', choices=PRESETS)
    for name in ('scene', 'video'):
        it = settings_of(DemoSettings)[name]
        choices = it.choices or None
        parser.add_argument(f'--{name}', default=it.default, choices=choices, help=it.description)
    return run_privately(body, parser)

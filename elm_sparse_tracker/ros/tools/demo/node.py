"""The demo's camera: plays the drawn flight to the tracker, and scores and films the answers."""

from dataclasses import dataclass
from pathlib import Path

from sensor_msgs.msg import CameraInfo
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker.core.settings import setting, settings_of
from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import FOCAL_LENGTH, Scene
from elm_sparse_tracker.io.drawing import annotate
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.video import VideoWriter
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.messages import to_estimate
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.runner import NodeRunner, run
from elm_sparse_tracker.ros.tools.player.playback import Playback, PlaybackSettings


@dataclass(frozen=True)
class DemoSettings(PlaybackSettings):
    """The demo camera's parameters, all fixed at start-up."""

    video: str = setting('demo.mp4')
    """Where to save the annotated video."""


DEMO_SETTINGS = settings_of(DemoSettings)


def calibration(width: int, height: int) -> CameraInfo:
    """Return the calibration of the scene's camera."""
    focal, x, y = FOCAL_LENGTH * width, (width - 1) / 2, (height - 1) / 2
    return CameraInfo(
        width=width,
        height=height,
        k=[focal, 0.0, x, 0.0, focal, y, 0.0, 0.0, 1.0],
        p=[focal, 0.0, x, 0.0, 0.0, focal, y, 0.0, 0.0, 0.0, 1.0, 0.0],
    )


def show(runner: NodeRunner) -> None:
    """Play the flight once and print how well it was followed."""
    node = runner.add(SettingsNode('demo_camera'))
    node.declare_settings(DEMO_SETTINGS, fixed=DEMO_SETTINGS)
    settings = node.snapshot(DemoSettings)
    camera_info = node.create_publisher(CameraInfo, 'camera_info', LATCHED)
    camera_info.publish(calibration(*flight.camera_at(0).size))
    scene, scorecard = Scene(), flight.Scorecard()
    path = Path(settings.video).expanduser()

    def judge(frame: Frame, answer: Detection2DArray) -> None:
        found = to_estimate(answer.detections[0]) if answer.detections else None
        scorecard.add(flight.truth_at(scene, frame.index), found)
        video.write(annotate(frame.image, found, 'tracking' if found else 'lost: searching'))

    with VideoWriter(path, flight.FPS) as video:
        box = flight.truth_at(scene, 0).box
        Playback(runner, node, settings, judge).play(flight.frames(scene), box)
    print(f'{scorecard}\nSaved {path}', flush=True)


def main() -> int:
    """Run the node until the flight ends."""
    return run(show)

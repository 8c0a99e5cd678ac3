"""The demo's camera: plays a drawn scene to the tracker, and scores and films the answers."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker.core.settings import setting, settings_of
from elm_sparse_tracker.demo import crossing, flight
from elm_sparse_tracker.demo.scene import FOCAL_LENGTH, VGA, Scene
from elm_sparse_tracker.io.drawing import annotate, annotate_ids
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.video import VideoWriter
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.messages import to_detection, to_estimate
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.runner import NodeRunner, run
from elm_sparse_tracker.ros.common.topics import camera_info_topic
from elm_sparse_tracker.ros.tools.player.playback import TARGET_ID, Playback, PlaybackSettings


@dataclass(frozen=True)
class DemoSettings(PlaybackSettings):
    """The demo camera's parameters, all fixed at start-up."""

    # fmt: off
    scene: str = setting('flight', choices=('flight', 'crossing'),
        doc='One pickup that passes under a wood, or three look-alikes that cross and a slow '
        'detector.')
    video: str = setting('demo.mp4', doc='Where to save the annotated video.')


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


def show(runner: NodeRunner) -> None:
    """Play a scene once and print how well it was followed."""
    node = runner.add(SettingsNode('demo_camera'))
    node.declare_settings(DEMO_SETTINGS, fixed=DEMO_SETTINGS)
    settings = node.snapshot(DemoSettings)
    playback = Playback(runner, node, settings)
    node.create_publisher(CameraInfo, camera_info_topic(node), LATCHED).publish(calibration(*VGA))
    path = Path(settings.video).expanduser()
    show_scene = show_flight if settings.scene == 'flight' else show_crossing
    with VideoWriter(path, flight.FPS) as video:
        scorecard = show_scene(playback, video)
    print(f'{scorecard}\nSaved {path}', flush=True)


def main() -> int:
    """Run the node until the scene ends."""
    return run(show)

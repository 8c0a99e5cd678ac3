"""The error on the ground for people in a real video, from a fixed and calibrated camera."""

import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import yaml
from sensor_msgs.msg import CameraInfo
from vision_msgs.msg import Detection2DArray, Detection3DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.evaluation.metrics import overlap
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_detection, to_estimate
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.following import testbed
from elm_sparse_tracker.ros.tools.following.testbed import Testbed, open_testbed, vector
from elm_sparse_tracker.spatial.poses import Pose

FRAME_NS = 10**9 // 7
"""PETS 2009 was filmed at seven frames a second."""
LEAST_OVERLAP = 0.5

_GROUND = {'range_source': 'ground'}


class Crowd:
    """A folder with video.avi, camera.yaml, and det.txt and gt.txt in MOTChallenge's format."""

    def __init__(self, folder: Path) -> None:
        self._video = folder / 'video.avi'
        self._detections, truth = (_rows(folder / name) for name in ('det.txt', 'gt.txt'))
        self._truth = truth[truth[:, 6] > 0]
        camera = yaml.safe_load((folder / 'camera.yaml').read_bytes())
        self._pose = Pose.from_quaternion(camera['position'], camera['orientation'])
        self._info = CameraInfo(
            width=camera['image_width'],
            height=camera['image_height'],
            k=camera['camera_matrix'],
            d=camera['distortion_coefficients'],
            distortion_model=camera['distortion_model'],
        )

    def from_true_boxes(self, runner: NodeRunner) -> np.ndarray:
        """Return the error in metres for each annotated box; NaN where it gave no position."""
        errors = []
        with open_testbed(runner, localizer_node=_GROUND) as bed:
            self._start(bed, lambda: bed.send('detections', _boxes(self._truth, 0)))
            for number in np.unique(self._truth[:, 0]).astype(int).tolist():
                boxes = _boxes(self._truth, number)
                bed.send('detections', boxes)
                errors += self._errors(bed, number, boxes)
        return np.array(errors)

    def from_own_tracks(self, runner: NodeRunner) -> np.ndarray:
        """The same for the tracker behind the detector; NaN too where no track is on the person."""
        errors = []
        with (
            open_testbed(runner, tracker_node={'max_targets': 20}, localizer_node=_GROUND) as bed,
            open_source(self._video) as source,
        ):
            bed.listen(Detection2DArray, 'detections')
            frames = itertools.islice(source.frames(), int(self._truth[:, 0].max()))
            for number, frame in enumerate(frames, 1):
                if number == 1:
                    self._start(bed, lambda first=frame: _show(bed, first, 0))  # type: ignore[misc]
                _show(bed, frame, number)
                boxes = bed.answer('detections', number * FRAME_NS)
                bed.send('candidates', _boxes(self._detections, number))
                errors += self._errors(bed, number, boxes)
        return np.array(errors)

    def _start(self, bed: Testbed, send: Callable[[], None]) -> None:
        bed.listen(Detection3DArray, 'detections_3d')
        bed.send('camera_info', self._info)
        bed.send('camera_pose', testbed.pose_message(self._pose, 0))
        bed.repeat(send, lambda: bed.has('detections_3d', 0))

    def _errors(self, bed: Testbed, number: int, boxes: Detection2DArray) -> list[float]:
        located = bed.answer('detections_3d', number * FRAME_NS).detections
        places = {it.id: vector(it.bbox.center.position) for it in located}
        candidates = {it.id: to_estimate(it).box for it in boxes.detections if it.id in places}
        errors = []
        for row in self._truth[self._truth[:, 0] == number]:
            overlaps = {
                key: float(overlap(row[2:6], np.array(box))) for key, box in candidates.items()
            }
            best = max(overlaps, key=overlaps.__getitem__, default=None)
            found = best is not None and overlaps[best] >= LEAST_OVERLAP
            errors.append(float(np.linalg.norm(places[best] - row[7:10])) if found else np.nan)
        return errors


def _rows(path: Path) -> np.ndarray:
    """Read `frame,id,x,y,w,h,score,X,Y,Z`, and count the pixels from 0."""
    return np.loadtxt(path, delimiter=',', ndmin=2) - (0, 0, 1, 1, 0, 0, 0, 0, 0, 0)


def _boxes(rows: np.ndarray, number: int) -> Detection2DArray:
    header = testbed.header(number * FRAME_NS)
    detections = [
        to_detection(
            Estimate.from_box(row[2:6], row[6]), header, f'{row[1]:.0f}' * int(row[1] >= 0)
        )
        for row in rows[rows[:, 0] == number]
    ]
    return Detection2DArray(header=header, detections=detections)


def _show(bed: Testbed, frame: Frame, number: int) -> None:
    bed.send('image', to_message(frame.image, testbed.header(number * FRAME_NS)))

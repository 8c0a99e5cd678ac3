"""The error on the ground for people in a real video, from a fixed and calibrated camera."""

import itertools
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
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
from elm_sparse_tracker.ros.tools.player.calibration import read_calibration_file

SIZE = (768, 576)
FRAME_NS = 10**9 // 7
"""PETS 2009 was filmed at seven frames a second."""
LEAST_OVERLAP = 0.5

_GROUND = {'range_source': 'ground'}


class Crowd:
    """PETS 2009's S2.L1: video.avi, camera.yaml, and MOTChallenge's det.txt and gt.txt."""

    def __init__(self, folder: Path) -> None:
        self._video = folder / 'video.avi'
        self._detections, truth = (_rows(folder / name) for name in ('det.txt', 'gt.txt'))
        self._truth = truth[truth[:, 6] > 0]
        self._info, self._pose = read_calibration_file(folder / 'camera.yaml', SIZE)

    def from_true_boxes(self, runner: NodeRunner) -> np.ndarray:
        """Return, for each annotated box, the error in metres and its squared Mahalanobis distance.

        Both are NaN where the box gave no position.
        """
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
        bed.send(
            'camera_pose', PoseStamped(header=testbed.header(0, testbed.WORLD), pose=self._pose)
        )
        bed.repeat(send, lambda: bed.has('detections_3d', 0))

    def _errors(
        self, bed: Testbed, number: int, boxes: Detection2DArray
    ) -> list[tuple[float, float]]:
        located = {it.id: it for it in bed.answer('detections_3d', number * FRAME_NS).detections}
        tracks = [it for it in boxes.detections if it.id in located]
        errors = []
        for row in self._truth[self._truth[:, 0] == number]:
            overlaps = [overlap(row[2:6], to_estimate(it).box) for it in tracks]
            if max(overlaps, default=0) < LEAST_OVERLAP:
                errors.append((np.nan, np.nan))
                continue
            pose = located[tracks[np.argmax(overlaps)].id].results[0].pose
            error = vector(pose.pose.position)[:2] - row[7:9]
            covariance = np.reshape(pose.covariance, (6, 6))[:2, :2]
            errors.append((math.hypot(*error), error @ np.linalg.solve(covariance, error)))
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

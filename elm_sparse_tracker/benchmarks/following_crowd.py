"""The error on the ground in PETS 2009's S2.L1, a real video from a fixed, calibrated camera."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from vision_msgs.msg import Detection2DArray, Detection3DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.evaluation.metrics import overlap
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_detection, to_estimate, vector
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.camera_messages import header, pose_message
from elm_sparse_tracker.ros.tools.player.calibration import read_calibration_file
from elm_sparse_tracker.ros.tools.testbed import open_testbed

SIZE, FRAME_NS = (768, 576), 10**9 // 7
LEAST_OVERLAP = 0.5


def ground_errors(runner: NodeRunner, folder: Path, tracked: bool) -> Iterator[tuple[float, float]]:
    """Yield each annotated person's error in metres and its squared Mahalanobis distance, or NaN.

    The boxes are those of gt.txt, or if `tracked`, those of the tracker behind det.txt.
    """
    detections, truth = (_rows(folder / name) for name in ('det.txt', 'gt.txt'))
    truth, (info, pose) = (
        truth[truth[:, 6] > 0],
        read_calibration_file(folder / 'camera.yaml', SIZE),
    )
    if pose is None:
        raise ValueError("camera.yaml lacks the camera's pose")
    tracker = {'tracker_node': {'max_targets': 20}} if tracked else {}
    with (
        open_testbed(runner, localizer_node={'range_source': 'ground'}, **tracker) as bed,
        open_source(folder / 'video.avi') as source,
    ):
        bed.listen(Detection3DArray, 'detections_3d')
        bed.send('camera_info', info)
        bed.send('camera_pose', pose_message(pose, 0))
        topic, frames = 'image' if tracked else 'detections', source.frames()
        first = to_message(next(source.frames()).image, header(0)) if tracked else _boxes(truth, 0)
        bed.repeat(lambda: bed.send(topic, first), lambda: bed.has('detections_3d', 0))
        bed.listen(Detection2DArray, 'detections')
        for number in range(1, int(truth[:, 0].max()) + 1):
            stamp_ns, boxes = number * FRAME_NS, _boxes(truth, number)
            bed.send(topic, to_message(next(frames).image, header(stamp_ns)) if tracked else boxes)
            if tracked:
                boxes = bed.answer('detections', stamp_ns)
                bed.send('candidates', _boxes(detections, number))
            located = bed.answer('detections_3d', stamp_ns)
            yield from (_error(row, boxes, located) for row in truth[truth[:, 0] == number])


def _error(row: np.ndarray, boxes: Detection2DArray, located: Detection3DArray) -> tuple:
    overlaps = {it.id: overlap(row[2:6], to_estimate(it).box) for it in boxes.detections}
    best = max(located.detections, key=lambda it: overlaps[it.id], default=None)
    if best is None or overlaps[best.id] < LEAST_OVERLAP:
        return math.nan, math.nan
    error = vector(best.bbox.center.position)[:2] - row[7:9]
    covariance = np.reshape(best.results[0].pose.covariance, (6, 6))[:2, :2]
    return math.hypot(*error), error @ np.linalg.solve(covariance, error)


def _rows(path: Path) -> np.ndarray:
    """Read `frame,id,x,y,w,h,score,X,Y,Z`, and count the pixels from 0."""
    return np.loadtxt(path, delimiter=',', ndmin=2) - (0, 0, 1, 1, 0, 0, 0, 0, 0, 0)


def _boxes(rows: np.ndarray, number: int) -> Detection2DArray:
    array = Detection2DArray(header=header(number * FRAME_NS))
    for row in rows[rows[:, 0] == number]:
        box, name = Estimate.from_box(row[2:6], row[6]), f'{row[1]:.0f}' if row[1] >= 0 else ''
        array.detections.append(to_detection(box, array.header, name))
    return array

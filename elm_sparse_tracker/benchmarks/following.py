"""`follow_benchmark`: the localizer's and the follower's errors, over real topics."""

import argparse
import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
from vision_msgs.msg import Detection2DArray, Detection3DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.benchmarks.ros_tables import print_tables
from elm_sparse_tracker.demo.scene import VGA
from elm_sparse_tracker.demo.walk import Walk, camera_pose
from elm_sparse_tracker.evaluation.metrics import overlap
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_detection, to_estimate, vector
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools import simulation
from elm_sparse_tracker.ros.tools.camera_messages import (
    calibration,
    depth_message,
    header,
    pose_message,
)
from elm_sparse_tracker.ros.tools.player.calibration import read_calibration_file
from elm_sparse_tracker.ros.tools.testbed import open_testbed
from elm_sparse_tracker.spatial.poses import Pose

BACKGROUND = 0.4
"""The share of the box that shows what is behind the target."""
DEPTH_CASES = 100
SIZE, FRAME_NS = (768, 576), 10**9 // 7
"""Of PETS 2009's S2.L1, a real video from a fixed, calibrated camera."""
LEAST_OVERLAP = 0.5


def ground_errors(runner: NodeRunner, folder: Path, tracked: bool) -> Iterator[tuple[float, float]]:
    """Yield each annotated person's error in metres and its squared Mahalanobis distance, or NaN.

    The boxes are those of gt.txt, or if `tracked`, those of the tracker behind det.txt.
    """
    detections, truth = (_rows(folder / name) for name in ('det.txt', 'gt.txt'))
    truth = truth[truth[:, 6] > 0]
    info, pose = read_calibration_file(folder / 'camera.yaml', SIZE)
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


def ground_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the errors on the ground in a real video."""
    if options.crowd is None:
        return 'The errors on the ground need --crowd.'
    rows = []
    for name in ('true', 'tracked'):
        results = np.array(list(ground_errors(runner, options.crowd, name == 'tracked')))
        errors, squares = results[np.isfinite(results[:, 0])].T
        figures = (f'{it:.2f} m' for it in np.percentile(errors, (50, 90)))
        covered = np.mean(squares < -2 * np.log(0.05))
        rows.append([name, f'{len(errors)} of {len(results)}', *figures, f'{covered:.0%}'])
    columns = ['boxes', 'located', 'median error', '90th percentile', 'in the 95% ellipse']
    return markdown(columns, rows)


def depth_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the errors in range of single measurements, each of a new target."""
    random, rows, stamps = np.random.default_rng(0), [], itertools.count(10**9, 10**9)
    with open_testbed(runner, localizer_node={'pose_source': 'none'}) as bed:
        bed.listen(PoseStamped, 'target_pose')

        def error(encoding: str, shrink: int) -> float:
            stamp_ns, (depth, estimate, truth) = next(stamps), _depth_case(random)
            depth = depth[shrink // 2 :: shrink, shrink // 2 :: shrink]
            detection = to_detection(estimate, header(stamp_ns), str(stamp_ns))
            bed.send('camera_info', calibration(*VGA))
            bed.send('depth', depth_message(depth, stamp_ns, encoding))
            bed.repeat(
                lambda: bed.send('detection', detection), lambda: bed.has('target_pose', stamp_ns)
            )
            return abs(bed.latest['target_pose'].pose.position.z / truth - 1)

        for encoding, shrink in (('16UC1', 1), ('32FC1', 1), ('16UC1', 4)):
            errors = [error(encoding, shrink) for _ in range(DEPTH_CASES)]
            name = f'{encoding}, {VGA[0] // shrink}x{VGA[1] // shrink}'
            rows.append([name, f'{np.median(errors):.2%}', f'{max(errors):.2%}'])
    return markdown(['depth', 'median error', 'worst'], rows)


def standing_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the speed given to a standing target, after the filter's first second."""
    rows, walk = [], Walk(VGA)
    poses = [_circling(index / simulation.RATE) for index in range(8 * simulation.RATE)]
    tracker = {'initial_roi': walk.box(0, poses[0])}
    for source in ('depth', 'ground', 'size'):
        with open_testbed(
            runner, tracker_node=tracker, localizer_node={'range_source': source}
        ) as bed:
            camera = simulation.Camera(bed, walk, depth=source == 'depth')
            camera.start(poses[0])
            answers = [camera.step(0.0, pose).odometry for pose in poses][simulation.RATE :]
        speeds = [np.linalg.norm(vector(it.twist.twist.linear)) for it in answers if it]
        figures = (f'{it:.3f} m/s' for it in np.percentile(speeds, (50, 100)))
        rows.append([source, f'{len(speeds)} of {len(answers)}', *figures])
    return markdown(['range source', 'located', 'median speed', 'worst'], rows)


def loop_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the figures of each mode in closed loop."""
    runs = {mode: simulation.closed_loop(runner, mode, VGA) for mode in simulation.SCENARIOS}
    return simulation.table({mode: [step for step, _ in run] for mode, run in runs.items()})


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


def _circling(seconds: float) -> Pose:
    """Drive around the walker at 2 m/s on a circle of 5 m, and sway while doing so."""
    angle = 2.0 * seconds / 5.0
    position = np.array([1 - 5 * np.cos(angle), -5 * np.sin(angle), 2.0])
    return camera_pose(position, angle + 0.15 * np.sin(2 * seconds), 0.2)


def _depth_case(random: np.random.Generator) -> tuple[np.ndarray, Estimate, float]:
    """Return a noisy depth image with holes, a box with background in it, and the true depth."""
    truth = random.uniform(1, 10)
    width, height = random.integers((30, 60), (160, 300)).tolist()
    x, y = random.integers(0, (VGA[0] - width, VGA[1] - height)).tolist()
    depth = np.full(VGA[::-1], truth * random.uniform(1.1, 2) + 0.3)
    left = x + round(random.uniform(0, BACKGROUND) * width)
    depth[y : y + height, left : left + round((1 - BACKGROUND) * width)] = truth
    return simulation.spoilt(depth, random), Estimate.from_box((x, y, width, height)), truth


def main() -> int:
    """Run the benchmark and return an exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--crowd', type=Path, help="the folder of PETS 2009's S2.L1, for ground")
    tables = {'ground': ground_table, 'depth': depth_table, 'standing': standing_table}
    return print_tables(parser, **tables, loop=loop_table)

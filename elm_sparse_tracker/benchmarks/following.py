"""`follow_benchmark`: the localizer's and the follower's errors, over real topics."""

import argparse
import itertools
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.benchmarks.following_crowd import ground_errors
from elm_sparse_tracker.benchmarks.ros_tables import print_tables
from elm_sparse_tracker.demo.scene import VGA
from elm_sparse_tracker.demo.walk import Walk, camera_pose
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.ros.common.messages import to_detection, vector
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools import simulation
from elm_sparse_tracker.ros.tools.camera_messages import calibration, depth_message, header
from elm_sparse_tracker.ros.tools.testbed import open_testbed
from elm_sparse_tracker.spatial.poses import Pose

BACKGROUND = 0.4
"""The share of the box that shows what is behind the target."""
DEPTH_CASES = 100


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

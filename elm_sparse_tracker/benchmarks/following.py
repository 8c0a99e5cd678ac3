"""`follow_benchmark`: the localizer's and the follower's errors, over real topics."""

import argparse
import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.benchmarks.following_crowd import Crowd
from elm_sparse_tracker.benchmarks.ros_tables import print_tables
from elm_sparse_tracker.demo.scene import VGA
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.ros.common.messages import to_detection
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.demo.node import calibration
from elm_sparse_tracker.ros.tools.following import scores, simulation, testbed

BACKGROUND = 0.4
"""The share of the box that shows what is behind the target."""
DEPTH_CASES = 100


def ground_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the errors on the ground in a real video."""
    if options.crowd is None:
        return 'The errors on the ground need --crowd.'
    crowd, rows = Crowd(options.crowd), []
    for name, measure in (('true', crowd.from_true_boxes), ('tracked', crowd.from_own_tracks)):
        results = measure(runner)
        errors, squares = results[np.isfinite(results[:, 0])].T
        figures = (f'{it:.2f} m' for it in np.percentile(errors, (50, 90)))
        covered = np.mean(squares < -2 * np.log(0.05))
        rows.append([name, f'{len(errors)} of {len(results)}', *figures, f'{covered:.0%}'])
    header = ['boxes', 'located', 'median error', '90th percentile', 'in the 95% ellipse']
    return markdown(header, rows)


def depth_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the errors in range of single measurements, each of a new target."""
    random, rows, stamps = np.random.default_rng(0), [], itertools.count(10**9, 10**9)
    with testbed.open_testbed(runner, localizer_node={'pose_source': 'none'}) as bed:
        bed.listen(PoseStamped, 'target_pose')

        def error(encoding: str, shrink: int) -> float:
            stamp_ns, (depth, estimate, truth) = next(stamps), _depth_case(random)
            depth = depth[shrink // 2 :: shrink, shrink // 2 :: shrink]
            detection = to_detection(estimate, testbed.header(stamp_ns), str(stamp_ns))
            bed.send('camera_info', calibration(*VGA))
            bed.send('depth', testbed.depth_message(depth, stamp_ns, encoding))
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
    rows = []
    for source in ('depth', 'ground', 'size'):
        steps = simulation.around_standing_target(runner, VGA, source, seconds=8)
        answers = [step.odometry for step in steps][simulation.RATE :]
        speeds = [np.linalg.norm(testbed.vector(it.twist.twist.linear)) for it in answers if it]
        figures = (f'{it:.3f} m/s' for it in np.percentile(speeds, (50, 100)))
        rows.append([source, f'{len(speeds)} of {len(answers)}', *figures])
    return markdown(['range source', 'located', 'median speed', 'worst'], rows)


def loop_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the figures of each mode in closed loop."""
    runs = {
        mode: [replace(it, image=np.empty(0)) for it in simulation.closed_loop(runner, mode, VGA)]
        for mode in simulation.SCENARIOS
    }
    return scores.table(runs)


def _depth_case(random: np.random.Generator) -> tuple[np.ndarray, Estimate, float]:
    """Return a noisy depth image with holes, a box with background in it, and the true depth."""
    truth = random.uniform(1, 10)
    width, height = random.integers((30, 60), (160, 300)).tolist()
    x, y = random.integers(0, (VGA[0] - width, VGA[1] - height)).tolist()
    depth = np.full(VGA[::-1], truth * random.uniform(1.1, 2) + 0.3)
    left = x + round(random.uniform(0, BACKGROUND) * width)
    depth[y : y + height, left : left + round((1 - BACKGROUND) * width)] = truth
    depth *= random.normal(1, simulation.DEPTH_NOISE, depth.shape)
    depth[random.random(depth.shape) < simulation.HOLES] = 0
    return depth, Estimate.from_box((x, y, width, height)), truth


def main() -> int:
    """Run the benchmark and return an exit status."""
    parser = argparse.ArgumentParser(
        description="Measure the localizer's and the follower's errors, over real topics."
    )
    parser.add_argument('--crowd', type=Path, help="the folder of PETS 2009's S2.L1, for ground")
    tables = (ground_table, depth_table, standing_table, loop_table)
    return print_tables(parser, tables)

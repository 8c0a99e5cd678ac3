"""`follow_demo`: tracker, localizer and follower steer a simulated robot after a walker."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from elm_sparse_tracker.console.server import DEFAULT_PORT
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.demo.scene import VGA
from elm_sparse_tracker.io.drawing import annotate
from elm_sparse_tracker.io.outputs import check_outputs, write_whole
from elm_sparse_tracker.io.video import VideoWriter
from elm_sparse_tracker.ros.common.dds import private_environment
from elm_sparse_tracker.ros.common.runner import NodeRunner, run
from elm_sparse_tracker.ros.tools.following import playground, scores
from elm_sparse_tracker.ros.tools.following.simulation import RATE, SCENARIOS, Step, closed_loop
from elm_sparse_tracker.ros.tools.following.testbed import vector
from elm_sparse_tracker.runtime import limit_threads


def plot(steps: Sequence[Step]) -> bytes:
    """Return a PNG of both paths from above, and of the distance between them."""
    figure = Figure(figsize=(10, 4.5), layout='constrained')
    paths, distance = figure.subplots(1, 2)
    located = [vector(step.odometry.pose.pose.position) for step in steps if step.odometry]
    paths.plot(*np.array([step.walker[:2] for step in steps]).T, lw=4, alpha=0.4, label='walker')
    paths.plot(
        *np.array([step.camera[:2] for step in steps]).T, '.-', markevery=RATE, label='robot'
    )
    paths.plot(*np.reshape(located, (-1, 3))[:, :2].T, 'k.', ms=1, label='walker as located')
    paths.set(xlabel='x (m)', ylabel='y (m)', aspect='equal')
    paths.legend()
    seconds = [step.seconds for step in steps]
    distance.plot(seconds, scores.level_distances(steps))
    unseen, height = [step.odometry is None for step in steps], distance.get_xaxis_transform()
    distance.fill_between(
        seconds, 0, 1, unseen, color='0.85', transform=height, label='no position'
    )
    distance.set(xlabel='time (s)', ylabel='level distance (m)', ylim=(0, None))
    distance.legend()
    png = BytesIO()
    figure.savefig(png, format='png')
    return png.getvalue()


def show(runner: NodeRunner, options: argparse.Namespace) -> None:
    """Run one mode, print its figures, and save the camera's video and the plot."""
    check_outputs([options.video, options.plot], [], [], options.overwrite)
    print('A walker sets off, turns twice and stops. The images are 100 ms late.', flush=True)
    steps = []
    with VideoWriter(options.video, RATE) as video:
        for step in closed_loop(runner, options.mode, VGA, preset=options.preset):
            label = 'following' if step.odometry else 'no position: standing still'
            video.write(annotate(step.image, step.found, label))
            steps.append(replace(step, image=np.empty(0)))
    write_whole(options.plot, plot(steps))
    print(f'{scores.table({options.mode: steps})}\nSaved {options.video} and {options.plot}')


def main() -> int:
    """Run the demo and return its exit status."""
    parser = argparse.ArgumentParser(
        description='Follow a drawn walker in closed loop, with the three nodes.',
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument('--mode', default='stand_off', choices=SCENARIOS, help="the follower's")
    parser.add_argument('--preset', default='default', choices=PRESETS, help="the tracker's")
    parser.add_argument('--video', type=Path, default='follow.mp4', help="the camera's view")
    parser.add_argument('--plot', type=Path, default='follow.png', help='both paths, as a PNG')
    parser.add_argument('--overwrite', action='store_true', help='replace earlier outputs')
    parser.add_argument('--console', action='store_true', help='drive it yourself, in a browser')
    parser.add_argument('--port', type=int, default=DEFAULT_PORT, help="the console's")
    options = parser.parse_args()
    os.environ.update(private_environment())
    limit_threads(1)
    if options.console:
        return run(lambda runner: playground.play(runner, options.preset, options.port))
    return run(lambda runner: show(runner, options))

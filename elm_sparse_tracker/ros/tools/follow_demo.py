"""`follow_demo`: tracker, localizer and follower steer a simulated robot after a walker."""

import argparse
import math
import time
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from geometry_msgs.msg import TwistStamped
from matplotlib.figure import Figure

from elm_sparse_tracker.console.server import DEFAULT_PORT, open_in_browser
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.demo.scene import VGA
from elm_sparse_tracker.demo.walk import Stroll
from elm_sparse_tracker.io.drawing import annotate
from elm_sparse_tracker.io.outputs import check_outputs, write_whole
from elm_sparse_tracker.io.video import VideoWriter
from elm_sparse_tracker.ros.common.messages import vector
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools import simulation
from elm_sparse_tracker.ros.tools.simulation import RATE, SCENARIOS, Step
from elm_sparse_tracker.ros.tools.testbed import open_testbed, run_privately

_PERIOD = 1 / 15  # seconds between the console's frames
_LEAD = 5.0  # metres; there the walker waits for the rover


def plot(steps: Sequence[Step]) -> bytes:
    """Return a PNG of both paths from above, and of the distance between them."""
    figure = Figure(figsize=(10, 4.5), layout='constrained')
    paths, distance = figure.subplots(1, 2)
    located = [vector(step.odometry.pose.pose.position) for step in steps if step.odometry]
    robot, walker = np.transpose([(step.camera[:2], step.walker[:2]) for step in steps], (1, 2, 0))
    paths.plot(*walker, lw=4, alpha=0.4, label='walker')
    paths.plot(*robot, '.-', markevery=RATE, label='robot')
    paths.plot(*np.reshape(located, (-1, 3))[:, :2].T, 'k.', ms=1, label='walker as located')
    paths.set(xlabel='x (m)', ylabel='y (m)', aspect='equal')
    paths.legend()
    seconds = np.arange(len(steps)) / RATE
    distance.plot(seconds, simulation.level_distances(steps))
    unseen, height = [step.odometry is None for step in steps], distance.get_xaxis_transform()
    distance.fill_between(seconds, 0, 1, unseen, fc='0.85', transform=height, label='no position')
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
        for step, image in simulation.closed_loop(runner, options.mode, VGA, preset=options.preset):
            label = 'following' if step.odometry else 'no position: standing still'
            video.write(annotate(image, step.found, label))
            steps.append(step)
    write_whole(options.plot, plot(steps))
    print(f'{simulation.table({options.mode: steps})}\nSaved {options.video} and {options.plot}')


def play(runner: NodeRunner, options: argparse.Namespace) -> None:
    """Run a rover and the walker in real time behind the console, until a signal ends it."""
    walk, rover, walked = Stroll(VGA), simulation.Robot((-_LEAD, 0, 1.3), pitch=0.12), 0.0
    with open_testbed(
        runner,
        '/demo',
        tracker_node={'preset': options.preset},
        localizer_node={},
        follower_node={'mode': 'stand_off', 'max_forward_speed': 1.5},
        console_node={'port': options.port},
    ) as bed:
        url, camera = bed.console_url(), simulation.Camera(bed, walk, depth=True, delay=0)
        bed.listen(TwistStamped, 'cmd_vel')
        print(f'The console is at {url}\nDrag a box around the walker, and press Go.', flush=True)
        open_in_browser(url)
        began = time.monotonic()
        while True:
            seconds, began = min(time.monotonic() - began, 4 * _PERIOD), time.monotonic()
            rover.obey(bed.latest.get('cmd_vel', TwistStamped()).twist, seconds)
            lead = math.dist(walk.position(walked)[:2], rover.pose.position[:2])
            walked += seconds * min(max(_LEAD - lead, 0.0), 1.0)
            camera.send(walked, rover.pose, time.time_ns())
            runner.wait(seconds=max(began + _PERIOD - time.monotonic(), 0.02))
            bed.check()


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
    return run_privately(lambda runner, it: (play if it.console else show)(runner, it), parser)

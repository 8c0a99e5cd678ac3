"""Carry a camera through the drawn walk, with the real nodes behind it."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from vision_msgs.msg import Detection2DArray, Detection3DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.demo.walk import DURATION, Walk, camera_pose
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_estimate, to_stamp, vector
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools import camera_messages as messages
from elm_sparse_tracker.ros.tools.testbed import Testbed, open_testbed
from elm_sparse_tracker.spatial.poses import Pose

RATE = 20
DELAY = 2
"""Frames by which the images are late: 100 ms."""
LAG = 0.15
"""The time constant with which the robot takes up a command, in seconds."""
HOLES, DEPTH_NOISE = 0.3, 0.01

SCENARIOS: dict[str, tuple] = {
    'stand_off': ((-3, 0, 0.9), 0.0, 'depth', {'distance': 3.0, 'min_distance': 1.0}),
    'chase': ((-8, 0, 6), 0.5, 'ground', {'distance': 8.0, 'altitude': 5.0}),
    'overhead': ((0, 0, 9), math.pi / 2, 'ground', {'altitude': 6.0, 'min_altitude': 6.0}),
    'gimbal': ((-7, 0, 3), 0.3, 'ground', {}),
}
"""For each mode: the camera's first place and pitch, the range source, the follower's values."""

_LIMITS = {'max_forward_speed': 3.0, 'max_climb_speed': 1.0, 'max_yaw_rate': 1.5}
_LOCKSTEP = {'enabled': True, 'use_sim_time': True, 'rate': 50, 'timeout': 60, 'max_age': 0.6}


class Step(NamedTuple):
    """One instant: the truth now, and the nodes' answer to the image that has just arrived."""

    camera: np.ndarray
    walker: np.ndarray
    in_view: bool
    found: Estimate | None
    odometry: Odometry | None


class Robot:
    """Carries the camera, and takes up each command with a lag."""

    def __init__(self, position: Sequence[float], pitch: float) -> None:
        self._yaw, self._pitch, self._velocity = 0.0, pitch, np.zeros(5)
        self.pose = camera_pose(np.array(position, float), 0.0, pitch)

    def obey(self, twist: Twist, seconds: float) -> None:
        """Move for that long."""
        command = np.append(vector(twist.linear), (twist.angular.z, twist.angular.y))
        self._velocity += (command - self._velocity) * (1 - math.exp(-seconds / LAG))
        *move, turn, tilt = self._velocity * seconds
        position = self.pose.position + self.pose.levelled(optical=True).rotation @ move
        self._yaw, self._pitch = self._yaw + turn, self._pitch + tilt
        self.pose = camera_pose(position, self._yaw, self._pitch)


def spoilt(depth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return a depth image with noise and holes."""
    noisy = depth * random.normal(1, DEPTH_NOISE, depth.shape)
    return np.where(random.random(depth.shape) < HOLES, 0, noisy)


class Camera:
    """Publishes its pose at once, and its colour and depth images `delay` frames late."""

    def __init__(self, bed: Testbed, walk: Walk, depth: bool, delay: int = DELAY) -> None:
        self._bed, self._walk, self._depth = bed, walk, depth
        self._random = np.random.default_rng(0)
        self._taken: deque[tuple[int, float, Pose]] = deque(maxlen=delay + 1)
        self.now_ns = 1000 * 10**9
        bed.listen(Detection2DArray, 'detections')
        bed.listen(Detection3DArray, 'detections_3d')
        bed.listen(Odometry, 'target_odometry')

    def send(self, seconds: float, pose: Pose, now_ns: int = 0) -> int:
        """Film a moment of the walk, by default a frame later. Return the stamp of the images."""
        self.now_ns, send = now_ns or self.now_ns + 10**9 // RATE, self._bed.send
        self._taken.append((self.now_ns, seconds, pose))
        send('camera_pose', messages.pose_message(pose, self.now_ns))
        stamp_ns, seconds, pose = self._taken[0]
        self.image, depth = self._walk.render(seconds, pose)
        send('camera_info', messages.calibration(*self._walk.size))
        if self._depth:
            send('depth', messages.depth_message(spoilt(depth[1::2, 1::2], self._random), stamp_ns))
        send('image', to_message(self.image, messages.header(stamp_ns)))
        return stamp_ns

    def start(self, pose: Pose, ready: Callable[[], object] = lambda: True) -> None:
        """Show the first view until the target is located, and the caller is ready."""
        self._bed.repeat(
            lambda: self.send(0.0, pose),
            lambda: len(self._taken) > DELAY and 'target_odometry' in self._bed.latest and ready(),
        )

    def step(self, seconds: float, pose: Pose) -> Step:
        """Advance by one frame, and wait for the tracker and the localizer."""
        stamp_ns, bed = self.send(seconds, pose), self._bed
        boxes = bed.answer('detections', stamp_ns).detections
        located = bed.answer('detections_3d', stamp_ns).detections
        corner, size = np.reshape(self._walk.box(seconds, pose), (2, 2))
        return Step(
            pose.position,
            self._walk.position(seconds),
            (corner >= 0).all() and (corner + size <= self._walk.size).all(),
            to_estimate(boxes[0]) if boxes else None,
            bed.answer('target_odometry', stamp_ns) if located else None,
        )


def closed_loop(
    runner: NodeRunner,
    mode: str,
    size: tuple[int, int],
    seconds: float = DURATION,
    preset: str = 'default',
) -> Iterator[tuple[Step, np.ndarray]]:
    """Let the follower steer the camera after the walker. Yield each step with its image."""
    start, pitch, range_source, values = SCENARIOS[mode]
    walk, robot = Walk(size, van=mode == 'stand_off'), Robot(start, pitch)
    with open_testbed(
        runner,
        tracker_node={'initial_roi': walk.box(0, robot.pose), 'preset': preset},
        localizer_node={'range_source': range_source},
        follower_node={'mode': mode, **_LIMITS, **_LOCKSTEP, **values},
    ) as bed:
        camera = Camera(bed, walk, depth=range_source == 'depth')
        bed.listen(TwistStamped, 'cmd_vel')

        def is_steering() -> bool:
            bed.send('clock', Clock(clock=to_stamp(camera.now_ns)))
            return 'cmd_vel' in bed.latest and bed.latest['cmd_vel'].twist != Twist()

        camera.start(robot.pose, is_steering)
        for index in range(round(seconds * RATE)):
            yield camera.step(index / RATE, robot.pose), camera.image
            bed.send('clock', Clock(clock=to_stamp(camera.now_ns)))
            robot.obey(bed.answer('cmd_vel', camera.now_ns).twist, 1 / RATE)


def level_distances(steps: Sequence[Step]) -> np.ndarray:
    """Return the true distance over the ground from the camera to the walker, at each step."""
    return np.linalg.norm([(step.walker - step.camera)[:2] for step in steps], axis=1)


def table(runs: Mapping[str, Sequence[Step]]) -> str:
    """Return a row for each mode's run, with lengths in metres."""
    rows = []
    for mode, steps in runs.items():
        distances, values = level_distances(steps), SCENARIOS[mode][-1]
        errors = np.abs(distances - (np.nan if mode == 'gimbal' else values.get('distance', 0)))
        nearest = distances.min() if 'distance' in values else np.nan
        lowest = min(step.camera[2] for step in steps) if 'altitude' in values else np.nan
        lengths = (np.median(errors), errors.mean(), errors.max(), nearest, lowest)
        in_view = f'{np.mean([step.in_view for step in steps]):.1%}'
        unseen = f'{sum(step.odometry is None for step in steps) / RATE:.1f} s'
        rows.append([mode, *(figure(it, '.2f') for it in lengths), in_view, unseen])
    header = ['median error', 'mean', 'worst', 'nearest', 'lowest', 'in view', 'no position']
    return markdown(['mode', *header], rows)

"""Carry a camera through the drawn walk, with the real nodes behind it."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from vision_msgs.msg import Detection2DArray, Detection3DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.demo.walk import DURATION, Walk, camera_pose
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_estimate, to_stamp
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.demo.node import calibration
from elm_sparse_tracker.ros.tools.following import testbed
from elm_sparse_tracker.ros.tools.following.testbed import Testbed, open_testbed, vector
from elm_sparse_tracker.spatial.poses import Pose

RATE = 20
DELAY = 2
"""Frames by which the images are late: 100 ms."""
LAG = 0.15
"""The time constant with which the robot takes up a command, in seconds."""
HOLES, DEPTH_NOISE = 0.3, 0.01

_STEP_NS = 10**9 // RATE
_LIMITS = {'max_forward_speed': 3.0, 'max_climb_speed': 1.0, 'max_yaw_rate': 1.5}


@dataclass(frozen=True)
class Scenario:
    """Where the camera starts and how far it looks down, and the parameters of two nodes."""

    start: tuple[float, float, float]
    pitch: float
    range_source: str
    follower: Mapping[str, float]


SCENARIOS = {
    'stand_off': Scenario((-3, 0, 0.9), 0.0, 'depth', {'distance': 3.0, 'min_distance': 1.0}),
    'chase': Scenario((-8, 0, 6), 0.5, 'ground', {'distance': 8.0, 'altitude': 5.0}),
    'overhead': Scenario((0, 0, 9), math.pi / 2, 'ground', {'altitude': 6.0, 'min_altitude': 6.0}),
    'gimbal': Scenario((-7, 0, 3), 0.3, 'ground', {}),
}


@dataclass(frozen=True)
class Step:
    """One instant: the truth now, and the nodes' answer to the image that has just arrived."""

    seconds: float
    camera: np.ndarray
    walker: np.ndarray
    in_view: bool
    image: np.ndarray
    found: Estimate | None
    odometry: Odometry | None


class Camera:
    """Publishes its pose at once, and its colour and depth images late."""

    def __init__(self, bed: Testbed, walk: Walk, size: tuple[int, int], depth: bool) -> None:
        self._bed, self._walk, self._size, self._depth = bed, walk, size, depth
        self._info, self._random = calibration(*size), np.random.default_rng(0)
        self._taken: deque[tuple[int, float, Pose]] = deque(maxlen=DELAY + 1)
        self.now_ns = 1000 * 10**9
        bed.listen(Detection2DArray, 'detections')
        bed.listen(Detection3DArray, 'detections_3d')
        bed.listen(Odometry, 'target_odometry')

    def start(self, pose: Pose, ready: Callable[[], object] = lambda: True) -> None:
        """Show the first view until the target is located, and the caller is ready."""
        for _ in range(DELAY):
            self._move(0.0, pose)
        self._bed.repeat(
            lambda: self._send(0.0, pose),
            lambda: self._bed.has('target_odometry', self._taken[0][0]) and ready(),
        )

    def step(self, seconds: float, pose: Pose) -> Step:
        """Advance by one frame, and wait for the tracker and the localizer."""
        image, bed = self._send(seconds, pose), self._bed
        stamp_ns = self._taken[0][0]
        boxes = bed.answer('detections', stamp_ns).detections
        located = bed.answer('detections_3d', stamp_ns).detections
        x, y, width, height = self._walk.box(seconds, pose)
        return Step(
            seconds,
            pose.position,
            self._walk.position(seconds),
            min(x, y) >= 0 and x + width <= self._size[0] and y + height <= self._size[1],
            image,
            to_estimate(boxes[0]) if boxes else None,
            bed.answer('target_odometry', stamp_ns) if located else None,
        )

    def _move(self, seconds: float, pose: Pose) -> None:
        self.now_ns += _STEP_NS
        self._taken.append((self.now_ns, seconds, pose))
        self._bed.send('camera_pose', testbed.pose_message(pose, self.now_ns))

    def _send(self, seconds: float, pose: Pose) -> np.ndarray:
        self._move(seconds, pose)
        stamp_ns, *taken = self._taken[0]
        image, depth = self._walk.render(*taken)  # type: ignore[arg-type]
        self._bed.send('camera_info', self._info)
        if self._depth:
            depth = depth[1::2, 1::2]
            depth = depth * self._random.normal(1, DEPTH_NOISE, depth.shape)
            depth[self._random.random(depth.shape) < HOLES] = 0
            self._bed.send('depth', testbed.depth_message(depth, stamp_ns))
        self._bed.send('image', to_message(image, testbed.header(stamp_ns)))
        return image


def closed_loop(
    runner: NodeRunner,
    mode: str,
    size: tuple[int, int],
    seconds: float = DURATION,
    preset: str = 'default',
) -> Iterator[Step]:
    """Let the follower steer the camera after the walker."""
    scenario = SCENARIOS[mode]
    walk = _walk(size, van=mode == 'stand_off')
    position, yaw, pitch = np.array(scenario.start, float), 0.0, scenario.pitch
    pose = camera_pose(position, yaw, pitch)
    with open_testbed(
        runner,
        tracker_node={'initial_roi': _text(walk.box(0, pose)), 'preset': preset},
        localizer_node={'range_source': scenario.range_source},
        follower_node={'mode': mode, **_LIMITS, **scenario.follower},
    ) as bed:
        camera = Camera(bed, walk, size, depth=scenario.range_source == 'depth')
        bed.listen(TwistStamped, 'cmd_vel')

        def is_steering() -> bool:
            bed.send('clock', Clock(clock=to_stamp(camera.now_ns)))
            return 'cmd_vel' in bed.latest and bed.latest['cmd_vel'].twist != Twist()

        camera.start(pose, is_steering)
        velocity = np.zeros(5)
        for index in range(round(seconds * RATE)):
            yield camera.step(index / RATE, camera_pose(position, yaw, pitch))
            bed.send('clock', Clock(clock=to_stamp(camera.now_ns)))
            twist = bed.answer('cmd_vel', camera.now_ns).twist
            command = np.append(vector(twist.linear), (twist.angular.z, twist.angular.y))
            velocity += (command - velocity) * (1 - math.exp(-1 / RATE / LAG))
            forward, left, climb, turn, tilt = velocity / RATE
            cosine, sine = math.cos(yaw), math.sin(yaw)
            move = (forward * cosine - left * sine, forward * sine + left * cosine, climb)
            position, yaw, pitch = position + move, yaw + turn, pitch + tilt


def around_standing_target(
    runner: NodeRunner, size: tuple[int, int], range_source: str, seconds: float
) -> Iterator[Step]:
    """Drive around the standing walker at 2 m/s on a circle of 5 m, and sway while doing so."""
    walk = _walk(size, van=False)

    def pose_at(time: float) -> Pose:
        angle = 2.0 * time / 5.0
        position = np.array([1 - 5 * math.cos(angle), -5 * math.sin(angle), 2.0])
        return camera_pose(position, angle + 0.15 * math.sin(2 * time), 0.2)

    with open_testbed(
        runner,
        tracker_node={'initial_roi': _text(walk.box(0, pose_at(0)))},
        localizer_node={'range_source': range_source},
    ) as bed:
        camera = Camera(bed, walk, size, depth=range_source == 'depth')
        camera.start(pose_at(0))
        for index in range(round(seconds * RATE)):
            yield camera.step(0.0, pose_at(index / RATE))


def _walk(size: tuple[int, int], van: bool) -> Walk:
    return Walk(np.reshape(calibration(*size).k, (3, 3)), size, van)


def _text(box: Box) -> str:
    return ','.join(f'{value:.2f}' for value in box)

"""Where a camera or a robot is in the world, and where it was at an image's stamp."""

import bisect
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

MAX_POSES = 4096
MAX_GAP = 0.5
"""Seconds between two poses that are still interpolated."""

_LEAST_JUMP = np.array([0.1, 0.1])  # metres and radians
_ACCELERATIONS = np.array([5.0, 10.0])  # m/s^2 and rad/s^2
_ANY_SPEEDS = (2.0, 5.0)  # m/s and rad/s
_UNKNOWN_NOISE = 0.25  # metres and radians, until the first steps have shown it
_LEARNING_STEPS, _REMEMBERED_STEPS = 10, 100
_LEFT_OF_IMAGE = np.array([-1.0, 0.0, 0.0])


class NotYet(ValueError):
    """What is asked for is missing, but may still arrive."""


@dataclass(frozen=True)
class Pose:
    """A frame in the world: its point p lies at `rotation @ p + position`."""

    position: np.ndarray
    rotation: np.ndarray

    @classmethod
    def from_quaternion(cls, position: Sequence[float], xyzw: Sequence[float]) -> 'Pose':
        """Raise ValueError unless the numbers are finite and the quaternion has unit length."""
        if not (np.isfinite(position).all() and abs(np.linalg.norm(xyzw) - 1) < 0.01):
            raise ValueError('a pose needs finite numbers and a unit quaternion, as x, y, z, w')
        return cls(np.array(position, float), Rotation.from_quat(xyzw).as_matrix())

    def towards(self, other: 'Pose', share: float) -> 'Pose':
        """Return the pose at `share` of a steady move and turn to another."""
        turn = Rotation.from_matrix(self.rotation.T @ other.rotation).as_rotvec()
        return Pose(
            self.position + share * (other.position - self.position),
            self.rotation @ Rotation.from_rotvec(share * turn).as_matrix(),
        )

    def step_to(self, other: 'Pose') -> np.ndarray:
        """Return the (2,) distance and angle to another pose."""
        turn = Rotation.from_matrix(self.rotation.T @ other.rotation)
        return np.array([math.dist(self.position, other.position), turn.magnitude()])

    def may_be_body_frame(self) -> bool:
        """Tell whether this looks like a body frame (x ahead, z up) in place of an optical one.

        However a camera is tilted, the x axis of its optical frame is level, and the y axis of its
        body frame. Both hold for an optical frame that looks down, whose z gives it away.
        """
        x, y, z = self.rotation[2]
        return bool(z > -0.15 and x < 0.9 and abs(y) < max(0.35, abs(x)))

    def levelled(self, optical: bool) -> 'Pose':
        """Return the frame at this place with z up and x along the heading.

        The heading of an optical frame is square to the image's rows, which holds for a camera at
        any tilt, even straight down.
        """
        x, y, _ = self.rotation @ _LEFT_OF_IMAGE if optical else self.rotation[:, 1]
        return Pose(self.position, Rotation.from_euler('z', np.arctan2(-x, y)).as_matrix())


ORIGIN = Pose(np.zeros(3), np.eye(3))


class PoseJumps:
    """Notices a step of a pose that neither motion nor noise explains, as at a reset of odometry.

    Steps, speeds and accelerations are (2,) arrays: one value in metres, and one in radians.
    """

    def __init__(self) -> None:
        self._last: tuple[int, Pose] | None = None
        self._steps: deque[np.ndarray] = deque(maxlen=_REMEMBERED_STEPS)
        self._period, self._speeds, self._driven = 0.0, np.zeros(2), np.zeros(2)

    def has_jumped(self, stamp_ns: int, pose: Pose, speeds: Sequence[float] = _ANY_SPEEDS) -> bool:
        """Take the latest pose, with the speeds that the robot is told to have, if known."""
        (last_ns, last), self._last = self._last or (stamp_ns, pose), (stamp_ns, pose)
        seconds, step = abs(stamp_ns - last_ns) / 1e9, last.step_to(pose)
        self._driven = np.maximum(self._driven, speeds)
        if not seconds:
            return bool((step > _LEAST_JUMP).any())
        period, last_speeds = (self._period, self._speeds) if self._steps else (seconds, 0)
        # The usual steps cover noise, and a position that is renewed less often than it is sent.
        usual = np.max(self._steps, axis=0) if self._steps else step
        if len(self._steps) < _LEARNING_STEPS:
            usual = np.maximum(usual, _UNKNOWN_NOISE)
        reach = _LEAST_JUMP + 2 * usual + 2 * last_speeds * seconds
        # A silence grants little more, since a restart of the odometry is one.
        reach += _ACCELERATIONS * min(seconds, period) ** 2 + self._driven * min(seconds, MAX_GAP)
        self._speeds = np.minimum(step, reach) / seconds
        self._steps.append(self._speeds * min(seconds, period))
        self._period, self._driven = seconds, np.array(speeds)
        return bool((step > reach).any())


class PoseHistory:
    """The latest poses of one frame. A pose without a stamp is that of a fixed camera."""

    def __init__(self) -> None:
        self._stamps: deque[int] = deque(maxlen=MAX_POSES)
        self._poses: deque[Pose] = deque(maxlen=MAX_POSES)

    def add(self, stamp_ns: int, pose: Pose) -> None:
        """Keep a pose. Where time has run back, the poses from then on are forgotten."""
        while self._stamps and self._stamps[-1] >= stamp_ns:
            self._stamps.pop()
            self._poses.pop()
        self._stamps.append(stamp_ns)
        self._poses.append(pose)

    def latest(self) -> tuple[int, Pose]:
        """Return the newest stamp and its pose, or raise NotYet."""
        if not self._stamps:
            raise NotYet('no camera_pose has arrived')
        return self._stamps[-1], self._poses[-1]

    def at(self, stamp_ns: int) -> Pose:
        """Interpolate, and never extrapolate. Raises NotYet, or ValueError if it is too late."""
        last_ns, last = self.latest()
        if last_ns in (0, stamp_ns):
            return last
        if stamp_ns > last_ns:
            raise NotYet(f'the newest camera_pose is {(stamp_ns - last_ns) / 1e9:.2f} s too old')
        after = bisect.bisect_right(self._stamps, stamp_ns)
        if not after:
            raise ValueError('the image is older than every camera_pose; are they on one clock?')
        start, end = self._stamps[after - 1], self._stamps[after]
        if stamp_ns > start and end - start > MAX_GAP * 1e9:
            raise ValueError(f'camera_pose has a gap of {(end - start) / 1e9:.1f} s at the image')
        share = (stamp_ns - start) / (end - start)
        return self._poses[after - 1].towards(self._poses[after], share)

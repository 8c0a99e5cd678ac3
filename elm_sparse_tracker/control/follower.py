"""From the latest word on the target to the next command, in any mode."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from elm_sparse_tracker.control import follow
from elm_sparse_tracker.control.limits import STOP, Command, ramped, within_speeds
from elm_sparse_tracker.control.selection import Reading, Selection
from elm_sparse_tracker.control.settings import METRIC_MODES, FollowerSettings
from elm_sparse_tracker.spatial.kalman import State
from elm_sparse_tracker.spatial.poses import Pose

_Value = TypeVar('_Value')

OTHER_CLOCK = 3600.0
"""A stamp that is more seconds old than this is not on the follower's clock, and tells no age."""

_LONGEST_STEP = 0.2  # seconds of acceleration in one command, unless the rate is lower
_LONGEST_PREDICTION = 0.5  # seconds
_KNOWN_VELOCITY = 2.0  # m/s of deviation; a new filter's velocity is not fed forward
_LOOKING_FORWARD = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_LOOKING_DOWN = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, -1]])


@dataclass(frozen=True)
class Position:
    """The target's state, and the frame that it is in."""

    state: State
    frame: str
    optical: bool
    """Whether that is the camera's frame, and not one of the world."""


RobotPose = Callable[[str], tuple[int, Pose]]
"""Returns the robot's latest stamp and level pose in a frame, or raises ValueError."""


class Follower:
    """Stops at once in any doubt; the limits on acceleration apply only to following."""

    def __init__(self, robot_pose: RobotPose, warn: Callable[[str], None]) -> None:
        self._robot_pose, self._warn = robot_pose, warn
        self.settings = FollowerSettings()
        self.selection = Selection()
        self.position: Reading[Position] | None = None
        self._last, self._last_ns = STOP, 0

    def command(self, now: float, now_ns: int) -> Command:
        """Return the command to send, given the steady time and that of the stamps."""
        longest = max(_LONGEST_STEP, 1 / self.settings.rate)
        seconds = min(max(now_ns - self._last_ns, 0) / 1e9, longest)
        try:
            command = self._following(seconds, now, now_ns)
        except ValueError as error:
            self._warn(f'standing still: {error}')
            command = STOP
        self._last, self._last_ns = command, now_ns
        return command

    def stop(self, now_ns: int) -> None:
        """Start the next command from rest."""
        self._last, self._last_ns = STOP, now_ns

    def _following(self, seconds: float, now: float, now_ns: int) -> Command:
        settings, selection = self.settings, self.selection
        if self._fresh(selection.sighting, now, now_ns) is None:
            return STOP
        if selection.held:
            raise ValueError('the detections had stopped; choose the target, or call ~/enable')
        ray, size_ratio = self._fresh(selection.bearing, now, now_ns), selection.size_ratio
        if ray is None or size_ratio is None:
            raise ValueError(
                'there is no bearing; is the target hidden, or the camera uncalibrated?'
            )

        target = None
        if settings.mode in METRIC_MODES:
            target = self._relative_target(now, now_ns)
            if target is None:
                return STOP
            if settings.mode == 'overhead':
                command = follow.overhead(target, settings)
            else:
                command = follow.stand_off(target, self._last.forward, settings)
        elif settings.mode == 'gimbal':
            command = follow.point_gimbal(ray, settings)
        else:
            command = follow.hold_size(ray, size_ratio, settings)

        command = within_speeds(command, settings)
        if settings.mode != 'size' or settings.ramp_in_size_mode:
            command = within_speeds(ramped(self._last, command, seconds, settings), settings)
        return follow.keep_clear(command, target, settings) if target else command

    def _relative_target(self, now: float, now_ns: int) -> follow.RelativeTarget | None:
        """Return None while the position is still that of the target before."""
        reading, settings = self.position, self.settings
        if reading is None or self._fresh(reading, now, now_ns) is None:
            raise ValueError("there is no target_odometry; the localizer's diagnostics say why")
        if 0 < reading.stamp_ns <= self.selection.since_ns:
            return None
        position, state = reading.value, reading.value.state
        if not np.isfinite(state.mean).all():
            raise ValueError('target_odometry is not finite')
        if position.optical != (settings.pose_source == 'none'):
            raise ValueError(
                f'target_odometry is in {position.frame!r}; give both nodes the same pose_source'
            )
        if position.optical:
            mount = _LOOKING_DOWN if settings.mode == 'overhead' else _LOOKING_FORWARD
            offset = mount @ state.mean[:3]
            return follow.RelativeTarget(offset, np.zeros(3), -offset[2])

        pose_ns, robot = self._robot_pose(position.frame)
        ahead = (pose_ns - reading.stamp_ns) / 1e9 if pose_ns and reading.stamp_ns else 0.0
        if not -settings.timeout <= ahead <= settings.timeout + max(settings.max_age, 1.0):
            raise ValueError(f"the robot's pose is stamped {ahead:+.1f} s from the target's")
        known = np.trace(state.covariance[3:, 3:]) < _KNOWN_VELOCITY**2
        velocity = state.mean[3:] if known else np.zeros(3)
        place = state.mean[:3] + velocity * min(ahead, _LONGEST_PREDICTION)
        altitude = robot.position[2] - max(settings.ground_height, state.mean[2])
        to_body = robot.rotation.T
        return follow.RelativeTarget(
            to_body @ (place - robot.position), to_body @ velocity, altitude
        )

    def _fresh(self, reading: Reading[_Value] | None, now: float, now_ns: int) -> _Value | None:
        """Return the value, None if it came too long ago, or raise ValueError if it came late."""
        if reading is None or now - reading.arrival > self.settings.timeout:
            return None
        age = (now_ns - reading.stamp_ns) / 1e9
        if reading.stamp_ns and 0 < self.settings.max_age < age < OTHER_CLOCK:
            raise ValueError(f'the frames are {age:.1f} s old; see max_age')
        return reading.value

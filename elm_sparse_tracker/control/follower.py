"""The follower's state and its next command, in any mode."""

import contextlib
import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.control import follow
from elm_sparse_tracker.control.clock import TimeoutClock
from elm_sparse_tracker.control.limits import STOP, Command, above_floor, ramped, within_speeds
from elm_sparse_tracker.control.selection import OUT_OF_REACH, Selection, was_away
from elm_sparse_tracker.control.settings import METRIC_MODES, FollowerSettings
from elm_sparse_tracker.control.sightings import (
    REACH_MARGIN,
    Sighting,
    distance_outside,
    distance_ratio,
)
from elm_sparse_tracker.spatial.kalman import State
from elm_sparse_tracker.spatial.poses import Pose, PoseJumps

_MAX_STEP = 0.2  # seconds of acceleration in one command, unless the rate is lower
_MAX_PREDICTION = 0.5  # seconds, unless coasting
_KNOWN_VELOCITY = 2.0  # m/s of deviation; a new filter's velocity is not fed forward
_LOOKING_FORWARD = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_LOOKING_DOWN = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, -1]])

RobotPose = Callable[[str], tuple[int, Pose]]
"""Returns the robot's latest stamp and level pose in a frame, or raises ValueError."""


class Position(NamedTuple):
    """A `target_odometry` message. `optical` says that its frame is the camera's."""

    state: State
    frame: str
    optical: bool
    stamp_ns: int
    arrival: float

    @property
    def velocity(self) -> np.ndarray:
        """The (3,) velocity, or zero while it is not known."""
        known = np.trace(self.state.covariance[3:, 3:]) < _KNOWN_VELOCITY**2
        return self.state.mean[3:] if known else np.zeros(3)


class Decision(NamedTuple):
    """The state (disabled, waiting, following or holding), its reason in words, and the command."""

    state: str
    reason: str
    command: Command = STOP
    coasting: bool = False


class Follower:
    """Decides on each command. It stops at once in any doubt, and ramps only while following."""

    def __init__(self, clock: TimeoutClock, robot_pose: RobotPose, settings: FollowerSettings):
        self._clock, self._robot_pose = clock, robot_pose
        self.selection = Selection(clock, settings)
        self.position: Position | None = None
        """The latest message of the localizer."""
        self._positions: deque[Position] = deque(maxlen=10)
        self._disabled = '' if settings.enabled else 'it has not been enabled'
        self._keep_alive, self._undetected = math.inf, -math.inf
        self._last, self._last_time = Decision('disabled', ''), clock.now()
        self._cruise_speed = self._travelled = 0.0
        self._jumps = PoseJumps()

    @property
    def settings(self) -> FollowerSettings:
        """The values in effect."""
        return self.selection.settings

    def enable(self) -> None:
        """Allow motion, and end a hold."""
        self._check_keep_alive()
        self._disabled = ''
        self.selection.resume()

    def disable(self, reason: str = 'it was told to stop') -> None:
        """Forbid motion until `enable`, after which keep-alives count from the first one again."""
        self._disabled, self._keep_alive = self._disabled or reason, math.inf

    def keep_alive(self) -> None:
        """Note that the operator is there. One that comes too late does not undo the stop."""
        self._check_keep_alive()
        self._keep_alive = self._clock.now()

    def step(self) -> Decision:
        """Return the state, and the command to send now."""
        now, last = self._clock.now(), self._last.command
        seconds = min(now - self._last_time, max(_MAX_STEP, 1 / self.settings.rate))
        self.selection.turned = self.selection.turned + seconds * np.array([last.yaw, -last.pitch])
        if self.position and self.position.optical:  # The robot's motion moves the target there.
            swing = abs(last.yaw) * math.hypot(*np.nan_to_num(self.position.state.mean[:3]))
            self._travelled += seconds * (math.hypot(*last[:3]) + swing)
        self._last, self._last_time = self._decide(seconds), now
        return self._last

    def _check_keep_alive(self) -> None:
        if self._clock.now() - self._keep_alive > self.settings.keep_alive_timeout:
            self.disable("keep_alive fell silent; is the operator's link down?")

    def _decide(self, seconds: float) -> Decision:
        self._check_keep_alive()
        self.selection.check_absence()
        self._check_pose()
        self._accept_position()
        if self._disabled:
            return Decision('disabled', f'{self._disabled}; call ~/enable to start')
        if self.selection.hold:
            return Decision('holding', f'{self.selection.hold}; choose it again, or call ~/enable')
        if self._clock.stands_still(self.settings.timeout):
            return Decision('waiting', 'the clock stands still; is the simulation running?')
        try:
            return self._follow(seconds)
        except ValueError as error:
            return Decision('waiting', str(error))

    def _follow(self, seconds: float) -> Decision:
        """Steer by the mode's law, within the limits, or raise ValueError with the reason."""
        settings, sighting, chosen = self.settings, self.selection.latest, self.selection.chosen
        coasted = self._coasted_share()
        if not (sighting and chosen and (coasted or self.selection.in_sight())):
            raise ValueError(self.selection.why_unseen())
        target, altitude, reason = None, -math.inf, f'following target {self.selection.id}'
        if settings.mode in METRIC_MODES:
            target, altitude = self._relative_target(coasting=coasted > 0)
            command = follow.METRIC_LAWS[settings.mode](target, self._last.command, settings)
        elif settings.mode == 'gimbal':
            command = follow.point_gimbal(sighting.angles, settings)
        else:
            command = follow.hold_size(sighting.angles, distance_ratio(chosen, sighting), settings)
            altitude = self._altitude_without_target(sighting)
        if coasted:
            reason, altitude = 'coasting toward where the hidden target should be', -math.inf
            command = within_speeds(command, settings, self._cruise_speed * (1 - coasted**2))
        command = ramped(self._last.command, within_speeds(command, settings), seconds, settings)
        command = above_floor(within_speeds(command, settings), altitude, settings)
        if target and settings.mode != 'overhead':
            command = follow.keep_distance(command, target, settings)
        if not coasted:
            self._cruise_speed = math.hypot(command.forward, command.left)
        return Decision('following', reason, command, coasted > 0)

    def _coasted_share(self) -> float:
        """Return the share of `coast_time` that has passed, or 0 if the robot must not coast."""
        settings, selection, now = self.settings, self.selection, self._clock.now()
        position = self._positions[-1] if self._positions else None
        if self._last.state != 'following' or not (position and selection.latest):
            return 0.0
        if selection.in_sight() and selection.is_fresh(position.stamp_ns, position.arrival):
            return 0.0
        hidden = now - min(position.arrival, selection.latest.arrival)
        if selection.silence() > hidden / 2:
            self._undetected = now
        # A target that is detected but soon gets no position is not hidden, and may be very near.
        if position.optical or now - self._undetected > settings.timeout / 2:
            return 0.0
        longest = min(settings.coast_time, settings.resume_timeout)
        return hidden / longest if hidden < longest else 0.0

    def _check_pose(self) -> None:
        """Hold if the robot's pose has jumped, since the target's position is from before that."""
        if self.settings.mode not in METRIC_MODES or not self.position or self.position.optical:
            return
        command = self._last.command
        with contextlib.suppress(ValueError):  # Steering says why there is no pose.
            stamp_ns, pose = self._robot_pose(self.position.frame)
            speeds = math.hypot(*command[:3]), abs(command.yaw)
            if self._jumps.has_jumped(stamp_ns, pose, speeds) and self.selection.id:
                self.selection.hold = self.selection.hold or "the robot's pose has jumped"
                self.position = None

    def _accept_position(self) -> None:
        """Keep the latest position if it is the selected target's, and hold if it has jumped."""
        new, kept, since_ns = self.position, self._positions, self.selection.since_ns
        if kept and (self._last.state in ('disabled', 'holding') or _is_stale(kept[-1], since_ns)):
            kept.clear()
        if new is None or self._position_problem() or _is_stale(new, since_ns):
            return
        if self.settings.mode not in METRIC_MODES or (kept and kept[-1] is new):
            return
        if kept and was_away(kept, new.arrival) and not self._in_reach(kept[-1], new):
            self.selection.hold = self.selection.hold or OUT_OF_REACH
        kept.append(new)
        self._travelled = 0.0

    def _in_reach(self, last: Position, new: Position) -> bool:
        seconds, offset = new.arrival - last.arrival, new.state.mean[:3] - last.state.mean[:3]
        along = offset / max(math.hypot(*offset), 1e-9)
        variance = along @ (last.state.covariance + new.state.covariance)[:3, :3] @ along
        reach = REACH_MARGIN + 2 * math.sqrt(abs(variance)) + self.settings.stray_speed * seconds
        return distance_outside(offset, last.velocity * seconds) <= reach + self._travelled

    def _position_problem(self) -> str:
        position = self.position
        if position is None or self._clock.now() - position.arrival > self.settings.timeout:
            return "the target has no position; the localizer's diagnostics say why"
        if not np.isfinite(position.state.mean).all():
            return 'target_odometry is not finite'
        if position.optical != (self.settings.pose_source == 'none'):
            return f'target_odometry is in {position.frame!r}; give both nodes one pose_source'
        return self.selection.stamp_problem(position.stamp_ns)

    def _relative_target(self, coasting: bool) -> tuple[follow.RelativeTarget, float]:
        """Return the target as seen from the robot, and the altitude to brake by."""
        settings, position = self.settings, self.position
        if not coasting and (problem := self._position_problem()):
            raise ValueError(problem)
        if not self._positions or self._positions[-1] is not position:
            raise ValueError('the position of the selected target has not come yet')
        place, silence = position.state.mean[:3], self._clock.now() - position.arrival
        if position.optical:
            offset = (_LOOKING_DOWN if settings.mode == 'overhead' else _LOOKING_FORWARD) @ place
            # No pose shows how far the robot has gone since, so its commands must.
            flown = max(-self._last.command.climb, 0.0) * silence
            nearest = offset - np.array([self._last.command.forward * silence, 0, 0])
            target = follow.RelativeTarget(offset, np.zeros(3), -offset[2], nearest)
            return target, target.altitude - flown

        robot, ahead, altitude = self._robot(position.frame, position.stamp_ns, silence, place[2])
        velocity, to_body = position.velocity, robot.rotation.T
        predicted = place + velocity * (ahead if coasting else min(ahead, _MAX_PREDICTION))
        # A rover's target may have stopped where it was last seen.
        seen = place + velocity * np.clip(ahead - silence, 0, _MAX_PREDICTION)
        nearest = to_body @ ((seen if settings.mode == 'stand_off' else predicted) - robot.position)
        height = robot.position[2] - max(settings.ground_height, place[2])
        offset = to_body @ (predicted - robot.position)
        return follow.RelativeTarget(offset, to_body @ velocity, height, nearest), altitude

    def _altitude_without_target(self, sighting: Sighting) -> float:
        """Return the altitude to brake by in the mode `size`, which needs no pose to run."""
        frame = self.position.frame if self.position and not self.position.optical else ''
        with contextlib.suppress(ValueError):
            return self._robot(frame, sighting.stamp_ns, self._clock.now() - sighting.arrival)[2]
        return -math.inf

    def _robot(
        self, frame: str, stamp_ns: int, silence: float, target_z: float = -math.inf
    ) -> tuple[Pose, float, float]:
        """Return the robot's pose, its seconds after an input's stamp, and the least altitude.

        `silence` is the time since that input came. Raises ValueError if the pose is stale.
        """
        settings, (pose_ns, robot) = self.settings, self._robot_pose(frame)
        if not (pose_ns and stamp_ns):  # Such a pose may be of any age.
            return robot, silence, -math.inf
        ahead = (pose_ns - stamp_ns) / 1e9
        if not -settings.timeout <= ahead - silence <= settings.timeout + max(settings.max_age, 1):
            raise ValueError(
                f"the robot's pose is stamped {ahead - silence:+.1f} s from the frames"
            )
        flown = max(-self._last.command.climb, 0.0) * max(silence - ahead, 0.0)
        return robot, ahead, robot.position[2] - max(settings.ground_height, target_z) - flown


def _is_stale(position: Position, since_ns: float) -> bool:
    """Tell whether a position may be the previous target's. The picked frame has both."""
    return since_ns == math.inf or 0 < position.stamp_ns <= since_ns

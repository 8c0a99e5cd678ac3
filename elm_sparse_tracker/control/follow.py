"""The control law of each mode, before the limits."""

import math
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.control.limits import Command, stopping_speed
from elm_sparse_tracker.control.settings import FollowerSettings

_NEAREST = 0.3  # metres; nearer than this, the target's direction is mostly noise
_MIN_SPEED = 0.1  # m/s; slower than this, a command's direction is mostly noise
_CENTRED = 0.25  # offset over height, within which a descent keeps the target in view


@dataclass(frozen=True)
class RelativeTarget:
    """The target in the robot's level axes: x along the heading, y left, z up."""

    offset: np.ndarray
    velocity: np.ndarray
    """Over the ground, or zero where that is unknown."""
    altitude: float
    """The robot's, above the ground or the target, whichever is higher."""
    nearest: np.ndarray
    """The offset to keep `min_distance` from."""


def hold_size(angles: np.ndarray, distance_ratio: float, settings: FollowerSettings) -> Command:
    """Centre a target at (2,) angles to the left and up, and restore its distance."""
    return Command(
        forward=settings.forward_gain * (distance_ratio - 1),
        climb=settings.climb_gain * angles[1],
        yaw=settings.yaw_gain * angles[0],
    )


def point_gimbal(angles: np.ndarray, settings: FollowerSettings) -> Command:
    """Centre a target at (2,) angles to the left and up by turning the camera alone."""
    return Command(yaw=settings.yaw_gain * angles[0], pitch=-settings.yaw_gain * angles[1])


def stand_off(target: RelativeTarget, last: Command, settings: FollowerSettings) -> Command:
    """Face the target and hold the distance, driving as a rover does.

    The target's speed away from the robot and the turn of the line of sight are fed forward.
    """
    (x, y, _), (speed_x, speed_y, _) = target.offset, target.velocity
    distance, azimuth = math.hypot(x, y), math.atan2(y, x)
    cosine, sine = math.cos(azimuth), math.sin(azimuth)
    away, across = speed_x * cosine + speed_y * sine, speed_y * cosine - speed_x * sine
    return Command(
        forward=(away + _closing_speed(distance - settings.distance, settings)) * max(cosine, 0.0),
        yaw=settings.yaw_gain * azimuth + (across + last.forward * sine) / max(distance, _NEAREST),
    )


def chase(target: RelativeTarget, last: Command, settings: FollowerSettings) -> Command:
    """Fly as `stand_off` drives, at a held altitude."""
    return stand_off(target, last, settings)._replace(climb=_climb(target, settings))


def overhead(target: RelativeTarget, last: Command, settings: FollowerSettings) -> Command:
    """Stay above the target, with its velocity fed forward. Descend only while it is centred.

    The drone turns only when it would otherwise have to reverse faster than it may.
    """
    error = math.hypot(*target.offset[:2])
    correction = target.offset[:2] * _closing_speed(error, settings) / max(error, 1e-9)
    forward, left = target.velocity[:2] + correction
    climb, yaw = _climb(target, settings), 0.0
    reverse = max(settings.max_reverse_speed, _MIN_SPEED)
    if forward < -reverse and reverse < settings.max_forward_speed:
        allowed = math.acos(-reverse / math.hypot(forward, left))
        yaw = math.copysign(settings.yaw_gain * (math.atan2(abs(left), forward) - allowed), left)
    return Command(
        forward, left, max(climb, 0.0) if error > _CENTRED * target.altitude else climb, yaw
    )


METRIC_LAWS = {'stand_off': stand_off, 'chase': chase, 'overhead': overhead}


def keep_distance(command: Command, target: RelativeTarget, settings: FollowerSettings) -> Command:
    """Slow down so that the robot can stop before `min_distance`."""
    approach = stopping_speed(math.hypot(*target.nearest[:2]) - settings.min_distance, settings)
    side = math.copysign(1.0, target.nearest[0])  # Reversing nears a target that is behind.
    return command._replace(forward=side * min(side * command.forward, approach))


def _climb(target: RelativeTarget, settings: FollowerSettings) -> float:
    wanted = settings.altitude or max(target.altitude, settings.min_altitude)
    return _closing_speed(wanted - target.altitude, settings)


def _closing_speed(error: float, settings: FollowerSettings) -> float:
    """Return a speed proportional to the error, from which half of `max_acceleration` can stop."""
    size = abs(error)
    speed = min(settings.position_gain * size, math.sqrt(settings.max_acceleration * size))
    return math.copysign(speed, error)

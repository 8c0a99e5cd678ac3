"""A command, and the limits on speed and acceleration that every mode shares."""

import math
from typing import NamedTuple

from elm_sparse_tracker.control.settings import FollowerSettings

REACTION_TIME = 0.5
"""Seconds allowed for the camera's delay and the robot's lag before braking takes hold."""
CLEARANCE = 0.05
"""Metres by which the robot stops short, for the error of the position."""


class Command(NamedTuple):
    """Velocities in REP 103 body axes: x forward, y left, z up; yaw turns left, pitch down."""

    forward: float = 0.0
    left: float = 0.0
    climb: float = 0.0
    yaw: float = 0.0
    pitch: float = 0.0


STOP = Command()


def within_speeds(command: Command, settings: FollowerSettings, level: float = math.inf) -> Command:
    """Clip a command to the speed limits, and horizontally to `level`. STOP if not finite."""
    if not all(map(math.isfinite, command)):
        return STOP
    level = min(level, settings.max_forward_speed)
    command = _clipped(command, level, settings.max_climb_speed, settings.max_yaw_rate)
    return command._replace(forward=max(command.forward, -settings.max_reverse_speed))


def above_floor(command: Command, altitude: float, settings: FollowerSettings) -> Command:
    """Slow a descent so that it can end above `min_altitude`. An unknown altitude is -inf."""
    descent = stopping_speed(altitude - settings.min_altitude, settings)
    return command._replace(climb=max(command.climb, -descent))


def ramped(last: Command, wanted: Command, seconds: float, settings: FollowerSettings) -> Command:
    """Return the command nearest to `wanted` that the accelerations reach from `last` in time."""
    linear = settings.max_acceleration * seconds
    change = Command(*(new - old for new, old in zip(wanted, last, strict=True)))
    step = _clipped(change, linear, linear, settings.max_angular_acceleration * seconds)
    return Command(*(old + more for old, more in zip(last, step, strict=True)))


def stopping_speed(gap: float, settings: FollowerSettings) -> float:
    """Return the speed v from which the robot stops within `gap`: v t + v^2 / (2 a) = gap."""
    acceleration = settings.max_acceleration
    lag = acceleration * REACTION_TIME
    return math.sqrt(lag**2 + 2 * acceleration * (gap - CLEARANCE)) - lag if gap > CLEARANCE else 0


def _clipped(command: Command, level: float, vertical: float, angular: float) -> Command:
    """Clip each part. The horizontal velocity is scaled as a vector, to keep its direction."""
    length = math.hypot(command.forward, command.left)
    scale = level / length if length > level else 1.0
    return Command(
        _clip(scale * command.forward, level),
        _clip(scale * command.left, level),
        _clip(command.climb, vertical),
        _clip(command.yaw, angular),
        _clip(command.pitch, angular),
    )


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))

"""The control law of each mode, before the limits."""

import math
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.control.limits import Command, stopping_speed
from elm_sparse_tracker.control.settings import FollowerSettings

Ray = tuple[float, float, float]
"""A direction in the optical frame: x right, y down, z ahead."""

_NEAREST = 0.3  # metres; nearer, the direction of the target says nothing
_CENTRED = 0.25  # offset over height, within which a descent keeps the target in view


@dataclass(frozen=True)
class RelativeTarget:
    """The target in the robot's level axes: x along the heading, y left, z up."""

    offset: np.ndarray
    velocity: np.ndarray
    """Over the ground, or zero where that is unknown."""
    altitude: float
    """The robot's, above the ground or the target, whichever is higher."""


def hold_size(ray: Ray, size_ratio: float, settings: FollowerSettings) -> Command:
    """Centre the target and restore its size, with a camera that looks forward.

    `size_ratio` is the first apparent size over the present one, which is the present distance
    over the first.
    """
    azimuth, elevation = _angles(ray)
    return Command(
        forward=settings.forward_gain * (size_ratio - 1),
        climb=settings.climb_gain * elevation,
        yaw=settings.yaw_gain * azimuth,
    )


def point_gimbal(ray: Ray, settings: FollowerSettings) -> Command:
    """Centre the target by turning the camera alone."""
    azimuth, elevation = _angles(ray)
    return Command(yaw=settings.yaw_gain * azimuth, pitch=-settings.yaw_gain * elevation)


def stand_off(target: RelativeTarget, own_speed: float, settings: FollowerSettings) -> Command:
    """Face the target and hold the distance, driving as a rover does.

    The target's speed away from the robot and the turn of the line of sight are fed forward.
    """
    (x, y, _), (speed_x, speed_y, _) = target.offset, target.velocity
    distance, azimuth = math.hypot(x, y), math.atan2(y, x)
    cosine, sine = math.cos(azimuth), math.sin(azimuth)
    away, across = speed_x * cosine + speed_y * sine, speed_y * cosine - speed_x * sine
    return Command(
        forward=(away + _closing(distance - settings.distance, settings)) * max(cosine, 0.0),
        yaw=settings.yaw_gain * azimuth + (across + own_speed * sine) / max(distance, _NEAREST),
    )


def overhead(target: RelativeTarget, settings: FollowerSettings) -> Command:
    """Stay above the target, with its velocity fed forward. Descend only while it is centred."""
    error = math.hypot(*target.offset[:2])
    correction = target.offset[:2] * _closing(error, settings) / max(error, 1e-9)
    forward, left = target.velocity[:2] + correction
    wanted = settings.altitude or max(target.altitude, settings.min_altitude)
    climb = _closing(wanted - target.altitude, settings)
    if error > _CENTRED * target.altitude:
        climb = max(climb, 0.0)
    return Command(forward, left, climb)


def keep_clear(command: Command, target: RelativeTarget, settings: FollowerSettings) -> Command:
    """Slow down so that the robot can stop before `min_distance` or `min_altitude`."""
    if settings.mode == 'overhead':
        descent = stopping_speed(target.altitude - settings.min_altitude, settings)
        return command._replace(climb=max(command.climb, -descent))
    approach = stopping_speed(math.hypot(*target.offset[:2]) - settings.min_distance, settings)
    side = math.copysign(1.0, target.offset[0])  # Reversing nears a target that is behind.
    return command._replace(forward=side * min(side * command.forward, approach))


def _closing(error: float, settings: FollowerSettings) -> float:
    """Return a speed proportional to the error, and no more than half the braking can undo."""
    size = abs(error)
    speed = min(settings.position_gain * size, math.sqrt(settings.max_acceleration * size))
    return math.copysign(speed, error)


def _angles(ray: Ray) -> tuple[float, float]:
    """Return the angles to the left of the optical axis and above it."""
    right, down, ahead = ray
    return math.atan2(-right, ahead), math.atan2(-down, math.hypot(right, ahead))

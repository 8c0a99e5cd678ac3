"""The follower's control law: proportional on each axis, with limits."""

import math
from dataclasses import dataclass

from elm_sparse_tracker.core.settings import setting


@dataclass(frozen=True)
class FollowerSettings:
    """A snapshot of the follower's parameters. Those that are not live are fixed at start-up."""

    enabled: bool = setting(False)
    """Move from the start, without a call to ~/enable."""
    stamped: bool = setting(False)
    """Publish TwistStamped instead of Twist."""
    rate: float = setting(20.0, 1.0, 200.0)
    """Commands a second."""
    body_frame: str = setting('base_link', live=True)
    """The frame_id of a TwistStamped."""
    yaw_gain: float = setting(1.5, 0.0, 100.0, live=True)
    """Rate of turn for each radian that the target is off to the side, in 1/s."""
    climb_gain: float = setting(1.0, 0.0, 100.0, live=True)
    """Climb for each radian that the target is above the axis, in m/s."""
    forward_gain: float = setting(1.0, 0.0, 100.0, live=True)
    """Speed toward a target that is twice as far as at first, in m/s."""
    max_yaw_rate: float = setting(0.8, 0.0, 20.0, live=True)
    """Limit of angular.z, in rad/s."""
    max_climb_speed: float = setting(0.3, 0.0, 50.0, live=True)
    """Limit of linear.z, in m/s; 0 for a ground robot."""
    max_forward_speed: float = setting(0.5, 0.0, 50.0, live=True)
    """Limit of linear.x, forward and back, in m/s."""
    timeout: float = setting(0.5, 0.01, 60.0, live=True)
    """Seconds without a bearing or a detection until the command is zero."""
    max_age: float = setting(1.0, 0.0, 60.0, live=True)
    """The command is zero for a frame stamped more seconds ago; 0 ignores stamps."""


@dataclass(frozen=True)
class Command:
    """Velocities in REP-103 body axes: x forward, z up, yaw counter-clockwise from above."""

    forward: float = 0.0
    climb: float = 0.0
    yaw: float = 0.0


def steer(
    ray: tuple[float, float, float], size_ratio: float, settings: FollowerSettings
) -> Command:
    """Return the command that centres the target and restores its size.

    `ray` is in the optical frame of a camera that looks forward: x right, y down, z ahead.
    `size_ratio` is the first apparent size over the present one, which is the present distance
    over the first.
    """
    right, down, ahead = ray
    azimuth, elevation = math.atan2(-right, ahead), math.atan2(-down, math.hypot(right, ahead))
    return Command(
        forward=_limited(settings.forward_gain * (size_ratio - 1), settings.max_forward_speed),
        climb=_limited(settings.climb_gain * elevation, settings.max_climb_speed),
        yaw=_limited(settings.yaw_gain * azimuth, settings.max_yaw_rate),
    )


def _limited(value: float, limit: float) -> float:
    return max(-limit, min(limit, value)) if math.isfinite(value) else 0.0

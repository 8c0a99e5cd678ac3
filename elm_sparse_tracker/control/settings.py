"""The follower's parameters."""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.spatial.settings import POSE_SOURCES

METRIC_MODES = ('stand_off', 'overhead')
"""The modes that need the target's position."""


@dataclass(frozen=True)
class FollowerSettings:
    """A snapshot of the follower's parameters. Those that are not live are fixed at start-up."""

    # fmt: off
    mode: str = setting('size', choices=('size', *METRIC_MODES, 'gimbal'), basic=True,
        doc='What to hold: the first apparent size, a distance, the place above, or only the '
        'direction.')
    enabled: bool = setting(False, doc='Move from the start, without a call to ~/enable.')
    stamped: bool = setting(False, doc='Publish TwistStamped instead of Twist.')
    rate: float = setting(20.0, 1.0, 200.0, doc='Commands a second.')
    body_frame: str = setting('base_link', live=True,
        doc="The frame_id of a TwistStamped, and the robot's frame in tf.")
    yaw_gain: float = setting(1.5, 0.0, 100.0, live=True,
        doc='Rate of turn for each radian that the target is off to the side, in 1/s.')
    climb_gain: float = setting(1.0, 0.0, 100.0, live=True,
        doc='Climb for each radian that the target is above the axis, in m/s.')
    forward_gain: float = setting(1.0, 0.0, 100.0, live=True,
        doc='Speed toward a target that is twice as far as at first, in m/s.')
    max_yaw_rate: float = setting(0.8, 0.0, 20.0, live=True,
        doc='Limit of angular.z, and of angular.y for a gimbal, in rad/s.')
    max_climb_speed: float = setting(0.3, 0.0, 50.0, live=True,
        doc='Limit of linear.z, in m/s; 0 for a ground robot.')
    max_forward_speed: float = setting(0.5, 0.0, 50.0, live=True,
        doc='Limit of the level speed, forward, back and aside, in m/s.')
    max_acceleration: float = setting(2.0, 0.01, 100.0, live=True,
        doc='Limit of the change of speed, in m/s^2. The robot must be able to brake as hard.')
    max_angular_acceleration: float = setting(4.0, 0.01, 1000.0, live=True,
        doc='Limit of the change of a rate of turn, in rad/s^2.')
    ramp_in_size_mode: bool = setting(False, live=True,
        doc='Apply the two limits of acceleration in the mode size too; the other modes always '
        'do.')
    timeout: float = setting(0.5, 0.01, 60.0, live=True,
        doc='Seconds without one of the inputs until the command is zero.')
    max_age: float = setting(1.0, 0.0, 60.0, live=True,
        doc='The command is zero for a frame stamped more seconds ago; 0 ignores stamps.')
    resume_timeout: float = setting(2.0, 0.0, 86400.0, live=True,
        doc='After this and timeout without any detections, in seconds, motion must be asked for '
        'anew.')
    distance: float = setting(3.0, 0.0, 1000.0, live=True, basic=True,
        doc='The level distance that stand_off holds, in metres.')
    min_distance: float = setting(1.0, 0.0, 1000.0, live=True,
        doc='The level distance that stand_off brakes for and never drives past, in metres.')
    altitude: float = setting(0.0, 0.0, 10000.0, live=True,
        doc='The altitude that overhead holds, in metres; 0 leaves it as it is.')
    min_altitude: float = setting(2.0, 0.0, 10000.0, live=True,
        doc='The floor of overhead, in metres above the ground or the target, whichever is '
        'higher.')
    position_gain: float = setting(1.2, 0.0, 100.0, live=True,
        doc='Speed for each metre of error in stand_off and overhead, in 1/s.')
    pose_source: str = setting('tf', choices=POSE_SOURCES,
        doc="Where stand_off and overhead take the robot's pose from; give the localizer's value.")
    ground_height: float = setting(0.0, -10000.0, 10000.0, live=True,
        doc='The z of the ground in the world frame, in metres.')
    # fmt: on

    def __post_init__(self) -> None:
        if self.mode == 'stand_off' and self.distance < self.min_distance:
            raise ValueError(f'distance must be at least min_distance, {self.min_distance}')
        if self.mode == 'overhead' and 0 < self.altitude < self.min_altitude:
            raise ValueError(f'altitude must be 0 or at least min_altitude, {self.min_altitude}')

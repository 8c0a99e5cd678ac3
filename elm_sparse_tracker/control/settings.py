"""The follower's parameters."""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.spatial.settings import POSE_SOURCES

METRIC_MODES = ('stand_off', 'chase', 'overhead')
"""The modes that need the target's position."""


@dataclass(frozen=True)
class FollowerSettings:
    """A snapshot of the follower's parameters. Those that are not live are fixed at start-up."""

    # fmt: off
    mode: str = setting('size', choices=('size', *METRIC_MODES, 'gimbal'), basic=True,
        doc='What to hold: the apparent size, a distance, a distance and an altitude, the place '
        'above the target, or only its direction.')
    enabled: bool = setting(False,
        doc='Start enabled, without a call to ~/enable. ~/state tells the present state.')
    zeros_when_disabled: bool = setting(False, live=True,
        doc='Keep publishing zeros while disabled, for an autopilot that takes silence as a fault.')
    stamped: bool = setting(False, doc='Publish TwistStamped instead of Twist.')
    rate: float = setting(20.0, 1.0, 200.0, doc='Commands a second.')
    body_frame: str = setting('base_link', live=True,
        doc="The frame_id of a TwistStamped, and the robot's frame in tf.")
    yaw_gain: float = setting(1.5, 0.0, 100.0, live=True,
        doc='Rate of turn for each radian that the target is off to the side, in 1/s.')
    climb_gain: float = setting(1.0, 0.0, 100.0, live=True,
        doc='Climb for each radian that the target is above the axis, in m/s.')
    forward_gain: float = setting(1.0, 0.0, 100.0, live=True,
        doc='Speed toward a target that is twice as far as when it was chosen, in m/s.')
    max_yaw_rate: float = setting(0.8, 0.0, 20.0, live=True,
        doc='Limit of angular.z, and of angular.y for a gimbal, in rad/s.')
    max_climb_speed: float = setting(0.3, 0.0, 50.0, live=True,
        doc='Limit of linear.z, in m/s; 0 for a ground robot.')
    max_forward_speed: float = setting(0.5, 0.0, 50.0, live=True, basic=True,
        doc='Limit of the level speed in any direction, in m/s.')
    max_reverse_speed: float = setting(0.3, 0.0, 50.0, live=True,
        doc='Limit of the speed backward, where the robot cannot see, in m/s; 0 forbids reversing.')
    max_acceleration: float = setting(2.0, 0.01, 100.0, live=True,
        doc='Limit of the change of speed, in m/s^2. The robot must be able to brake as hard.')
    max_angular_acceleration: float = setting(4.0, 0.01, 1000.0, live=True,
        doc='Limit of the change of a rate of turn, in rad/s^2.')
    timeout: float = setting(0.5, 0.01, 60.0, live=True,
        doc='Seconds without one of the inputs until the command is zero.')
    max_age: float = setting(1.0, 0.0, 60.0, live=True,
        doc='A frame stamped more seconds ago, or ahead, does not steer; 0 ignores stamps.')
    resume_timeout: float = setting(3.0, 0.0, 86400.0, live=True,
        doc='Seconds that the target may be out of sight before the follower holds; timeout, if '
        'that is longer.')
    stray_speed: float = setting(2.0, 0.0, 1000.0, live=True,
        doc='How fast a hidden target may leave its predicted path, in m/s. If it comes back '
        'farther away, the follower holds.')
    keep_alive_timeout: float = setting(1.0, 0.05, 600.0, live=True,
        doc='Seconds of silence on ~/keep_alive, once it was heard, that disable the follower.')
    coast_time: float = setting(0.0, 0.0, 60.0, live=True,
        doc="Seconds from the last sighting for which the metric modes go on toward a hidden "
        "target's predicted place; at most resume_timeout counts.")
    distance: float = setting(3.0, 0.0, 1000.0, live=True, basic=True,
        doc='The level distance that stand_off and chase hold, in metres.')
    min_distance: float = setting(1.0, 0.0, 1000.0, live=True,
        doc='The level distance that stand_off and chase brake for and never pass, in metres.')
    altitude: float = setting(0.0, 0.0, 10000.0, live=True,
        doc='The altitude that overhead and chase hold, in metres; 0 leaves it as it is.')
    min_altitude: float = setting(2.0, 0.0, 10000.0, live=True,
        doc='No mode descends below this, in metres above the ground or the located target.')
    position_gain: float = setting(1.2, 0.0, 100.0, live=True,
        doc='Speed for each metre of error in the metric modes, in 1/s.')
    pose_source: str = setting('tf', choices=POSE_SOURCES,
        doc="Where the robot's pose and altitude come from; give the localizer's value.")
    ground_height: float = setting(0.0, -10000.0, 10000.0, live=True,
        doc='The z of the ground in the world frame, in metres.')
    # fmt: on

    def __post_init__(self) -> None:
        if self.mode in ('stand_off', 'chase') and self.distance < self.min_distance:
            raise ValueError(f'distance must be at least min_distance, {self.min_distance}')
        if self.mode in ('overhead', 'chase') and 0 < self.altitude < self.min_altitude:
            raise ValueError(f'altitude must be 0 or at least min_altitude, {self.min_altitude}')
        if self.mode == 'chase' and self.pose_source == 'none':
            raise ValueError("chase needs the camera's tilt: set pose_source to tf or topic")

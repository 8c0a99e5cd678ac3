"""The localizer's parameters."""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import setting

POSE_SOURCES = ('tf', 'topic', 'none')


@dataclass(frozen=True)
class LocalizerSettings:
    """A snapshot of the localizer's parameters. Those that are not live are fixed at start-up."""

    # fmt: off
    autostart: bool = setting(False, doc='Configure and activate without a lifecycle manager.')
    range_source: str = setting('depth', choices=('depth', 'ground', 'size'), basic=True,
        doc='Where the distance comes from: the depth image, the ground, or target_height.')
    pose_source: str = setting('tf', choices=POSE_SOURCES, basic=True,
        doc="Where the camera's pose comes from; none leaves the results in the optical frame.")
    world_frame: str = setting('', basic=True,
        doc='The frame of the results, with z up; empty means odom for tf, and that of '
        'camera_pose.')
    ground_height: float = setting(0.0, -10000.0, 10000.0, live=True, basic=True,
        doc='The z of the ground in the world frame, in metres.')
    target_height: float = setting(1.7, 0.001, 1000.0, live=True, basic=True,
        doc='The height of what a box holds, in metres; ground takes it as the most from above.')
    rectified: bool = setting(False, live=True,
        doc='The images are rectified, so rays use P instead of K and D. A topic such as '
        'image_rect needs no setting.')
    trust_optical_frame: bool = setting(False, live=True,
        doc="Take the images' frame as optical even if it looks like a body frame, as it does for "
        'a camera that looks straight up or lies on its side.')
    trust_depth_frame: bool = setting(False, live=True,
        doc="Take the depth image as aligned even if its frame_id is not the colour image's.")
    max_depth: float = setting(100.0, 0.1, 10000.0, live=True,
        doc='A greater depth, in metres, is refused as being in the wrong unit.')
    box_noise: float = setting(0.05, 0.0, 1.0, live=True,
        doc='Deviation of a box over the root of its area; more gives a smoother, later velocity.')
    target_acceleration: float = setting(1.0, 0.01, 100.0, live=True,
        doc="By how much a target's velocity changes in a second, in m/s; more follows turns "
        'sooner.')
    occlusion_timeout: float = setting(2.5, 0.0, 600.0, live=True,
        doc='Seconds for which a depth that has jumped is refused, before it is taken as the '
        "target's.")
    depth_tolerance: float = setting(0.15, 0.0, 10.0, live=True,
        doc='Most seconds between the stamps of a detection and its depth image.')
    sync_timeout: float = setting(0.5, 0.0, 600.0, live=True,
        doc='Seconds that a detection waits for its pose and its depth image.')
    publish_tf: bool = setting(True, doc='Broadcast a frame for each target, which needs tf2_ros.')
    target_frame_prefix: str = setting('target_',
        doc="A target's frame is this, followed by its id.")

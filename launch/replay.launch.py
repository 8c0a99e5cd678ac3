"""Play a bag, a video or an image folder into the tracker on simulated time; record the result."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from elm_sparse_tracker.ros.common.dds import fast_dds_environment
from elm_sparse_tracker.ros.common.launching import (
    declare,
    end_with_first_node,
    given,
    node,
    set_all,
    tracker,
)

ARGUMENTS = [
    ('input', None, 'The bag, video or image folder.'),
    ('output', 'replay_result', 'A new folder for the bag of the result.'),
    ('topic', '', 'The image topic, if the bag has several.'),
    ('roi', '', 'The first box, as x,y,w,h; without it, the one that the input holds.'),
    ('calibration', '', "A calibration file or a topic, if not the bag's own camera_info."),
    ('speed', '1.0', 'Times the recorded speed; 0 is as fast as possible.'),
    ('every_frame', 'true', 'false to let the tracker skip frames, as it would on the robot.'),
]


def player(context):
    """Describe the player, in the tracker's namespace."""
    parameters = given(context, str, 'input', 'output', 'topic', 'roi', 'calibration')
    parameters |= given(context, float, 'speed') | given(context, bool, 'every_frame')
    return [node(context, 'player_node', 'player', parameters, ['image', 'camera_info'])]


def generate_launch_description():
    """Return the arguments and both nodes. Takes `preset`, `params_file` and `namespace` too."""
    return LaunchDescription(
        [
            *declare(ARGUMENTS),
            end_with_first_node(),
            *set_all(fast_dds_environment()),
            tracker(use_sim_time='true', image_transport='raw'),
            OpaqueFunction(function=player),
        ]
    )

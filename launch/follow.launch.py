"""Start the tracker and the follower. Takes the arguments of tracker.launch.py too."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from elm_sparse_tracker.ros.common.launching import declare, given, node, tracker

ARGUMENTS = [
    ('enabled', 'false', 'true to move as soon as there is a target, without a call to ~/enable.'),
    ('mode', '', 'size (the default) or gimbal; follow_3d.launch.py adds the metric modes.'),
    ('cmd_vel', 'cmd_vel', 'The topic of the commands.'),
    ('stamped', '', "true for TwistStamped, which Jazzy's diff_drive_controller takes."),
    ('follower_params_file', '', "The follower's parameter file."),
    ('pose_source', '', "The source of the robot's pose: tf (the default), topic or none."),
    ('camera_pose', '', "The topic of the optical frame's pose, for pose_source topic."),
    ('ground_height', '', 'The z of the ground in the world frame, if not 0.'),
]


def follower(context):
    """Describe the follower, in the tracker's namespace."""
    parameters = given(context, bool, 'enabled', 'stamped', 'use_sim_time')
    parameters |= given(context, str, 'mode', 'pose_source')
    parameters |= given(context, float, 'ground_height')
    topics = ('cmd_vel', 'camera_pose')
    return [node(context, 'follower_node', 'follower', parameters, topics, 'follower_params_file')]


def generate_launch_description():
    """Return the arguments and both nodes."""
    return LaunchDescription([*declare(ARGUMENTS), tracker(), OpaqueFunction(function=follower)])

"""Start the tracker and the follower. Takes the arguments of tracker.launch.py too."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction
from launch_ros.actions import Node

from elm_sparse_tracker.ros.common.launching import (
    PACKAGE,
    declare,
    given,
    parameter_files,
    tracker,
)

ARGUMENTS = [
    ('enabled', 'false', 'true to move as soon as there is a target, without a call to ~/enable.'),
    ('cmd_vel', 'cmd_vel', 'The topic of the commands.'),
    ('stamped', '', 'true for TwistStamped instead of Twist.'),
    ('follower_params_file', '', "The follower's parameter file."),
]


def follower(context):
    """Describe the follower, in the tracker's namespace."""
    node = Node(
        package=PACKAGE,
        executable='follower_node',
        name='follower',
        namespace=context.launch_configurations['namespace'],
        parameters=[
            *parameter_files(context, 'follower_params_file', 'follower'),
            given(context, bool, 'enabled', 'stamped', 'use_sim_time'),
        ],
        remappings=[('cmd_vel', context.launch_configurations['cmd_vel'])],
        output='screen',
    )
    return [node]


def generate_launch_description():
    """Return the arguments and both nodes."""
    return LaunchDescription([*declare(ARGUMENTS), tracker(), OpaqueFunction(function=follower)])

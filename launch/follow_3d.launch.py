"""Start the tracker, the localizer and the follower. Takes follow.launch.py's arguments too."""

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from elm_sparse_tracker.ros.common import PACKAGE
from elm_sparse_tracker.ros.common.launching import declare, given, node

ARGUMENTS = [
    ('range_source', '', 'depth (the default), ground or size.'),
    ('depth', '', 'The topic of the depth image that is aligned with the colour image.'),
    ('world_frame', '', 'The frame of the positions, if not odom or that of camera_pose.'),
    ('target_height', '', 'The height of the target in metres, if not 1.7.'),
    ('localizer_params_file', '', "The localizer's parameter file."),
    ('rviz', 'false', 'true to show the target in RViz.'),
]


def shared(*path):
    """Return the path of one of the package's files."""
    return PathJoinSubstitution([FindPackageShare(PACKAGE), *path])


def localizer(context):
    """Describe the localizer, in the tracker's namespace."""
    parameters = given(context, str, 'range_source', 'pose_source', 'world_frame')
    parameters |= given(context, float, 'ground_height', 'target_height')
    parameters |= given(context, bool, 'use_sim_time', 'autostart')
    topics = ('image', 'camera_info', 'depth', 'camera_pose')
    return [
        node(context, 'localizer_node', 'localizer', parameters, topics, 'localizer_params_file')
    ]


def rviz(context):
    """Describe RViz, if it is asked for. The layout's topics are relative to the namespace."""
    if not given(context, bool, 'rviz').get('rviz'):
        return []
    world = context.launch_configurations['world_frame'] or 'odom'
    viewer = Node(
        package='rviz2',
        executable='rviz2',
        namespace=context.launch_configurations['namespace'],
        arguments=['-d', shared('config', 'follow.rviz'), '-f', world],
        parameters=[{'use_sim_time': False} | given(context, bool, 'use_sim_time')],
    )
    return [viewer]


def generate_launch_description():
    """Return the arguments and the nodes."""
    follow = PythonLaunchDescriptionSource(shared('launch', 'follow.launch.py'))
    return LaunchDescription(
        [
            *declare(ARGUMENTS),
            IncludeLaunchDescription(follow),
            OpaqueFunction(function=localizer),
            OpaqueFunction(function=rviz),
        ]
    )

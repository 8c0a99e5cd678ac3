"""Follow vehicles through a drawn aerial scene, print the score, save a video and end."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction
from launch.substitutions import LaunchConfiguration

from elm_sparse_tracker.ros.common.dds import private_environment
from elm_sparse_tracker.ros.common.launching import (
    declare,
    end_with_first_node,
    given,
    node,
    set_all,
    tracker,
)

ARGUMENTS = [
    ('scene', 'flight', 'flight, or crossing for three look-alikes and a slow detector.'),
    ('max_targets', '4', 'Most targets at once; crossing needs three.'),
    ('video', 'demo.mp4', 'Where to save the annotated video.'),
    ('domain_id', '87', "The demo's own ROS_DOMAIN_ID, which keeps it away from a robot's nodes."),
]


def camera(context):
    """Describe the demo's camera, in the tracker's namespace."""
    parameters = given(context, str, 'scene', 'video')
    return [node(context, 'demo_node', 'demo_camera', parameters, ['image', 'candidates'])]


def generate_launch_description():
    """Return the arguments and both nodes. Takes `preset` and `params_file` too."""
    environment = private_environment() | {'ROS_DOMAIN_ID': LaunchConfiguration('domain_id')}
    return LaunchDescription(
        [
            *declare(ARGUMENTS),
            end_with_first_node(),
            *set_all(environment),
            tracker(),
            OpaqueFunction(function=camera),
        ]
    )

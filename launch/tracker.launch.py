"""Start the tracker node, which configures and activates itself."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from elm_sparse_tracker.ros.common.launching import declare, given, node

ARGUMENTS = [
    ('image', 'image', 'The image topic, without /compressed.'),
    ('image_transport', '', 'raw (the default) or compressed.'),
    ('camera_info', '', 'The calibration topic, if it is not beside the image topic.'),
    ('candidates', '', "The topic of a detector's Detection2DArray."),
    ('click', '', "The topic of a viewer's clicks, if neither click nor Foxglove's default."),
    ('namespace', '', 'The namespace of the node and its topics.'),
    ('preset', '', 'The tracker to run, if not default.'),
    ('params_file', '', 'A parameter file. The other arguments win over it.'),
    ('initial_roi', '', 'A box, as x,y,w,h, to start on in the first image.'),
    ('max_targets', '', 'Most targets at once, if not 1.'),
    ('classes', '', "The detector's classes to track, separated by commas, if not all."),
    ('use_sim_time', '', 'true to take the time from /clock.'),
    ('autostart', 'true', 'false to leave the transitions to a lifecycle manager.'),
]


def tracker(context):
    """Describe the node. An empty argument sets nothing, so the file or the preset decides."""
    parameters = given(context, str, 'preset', 'image_transport', 'initial_roi', 'classes')
    parameters |= given(context, int, 'max_targets')
    parameters |= given(context, bool, 'use_sim_time', 'autostart')
    topics = ('image', 'camera_info', 'candidates', 'click')
    return [node(context, 'tracker_node', 'tracker', parameters, topics, 'params_file')]


def generate_launch_description():
    """Return the arguments and the node."""
    return LaunchDescription([*declare(ARGUMENTS), OpaqueFunction(function=tracker)])

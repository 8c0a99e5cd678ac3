"""Start the tracker node, and if asked the detector, the console and the MAVLink camera."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from elm_sparse_tracker.ros.common.launching import declare, from_tracker_file, given, node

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
    ('candidates_size', '', "The size of the detector's input, such as 640x640, if it uses that."),
    ('candidates_fit', '', 'How the image was fitted to that size: stretch or letterbox.'),
    ('detector', 'false', 'true to start the detector, or the path of an ONNX file to run in it.'),
    ('detector_params_file', '', "The detector's parameter file."),
    ('console', 'false', "true to serve the operator's page."),
    ('console_host', '', "The page's address, if not 127.0.0.1."),
    ('console_port', '', "The page's port, if not 8090."),
    ('mavlink', '', 'A pymavlink address, such as udpout:127.0.0.1:14550, to be a camera there.'),
    ('video_address', '', 'With mavlink: HOST:PORT to which the video is sent.'),
    ('gimbal', '', "With mavlink: true to send the follower's rates to the gimbal manager."),
    ('mavlink_params_file', '', "The MAVLink camera's parameter file."),
    ('use_sim_time', '', 'true to take the time from /clock.'),
    ('autostart', 'true', 'false to leave the transitions to a lifecycle manager.'),
]


def tracker(context):
    """Describe the node. An empty argument sets nothing, so the file or the preset decides."""
    parameters = given(context, str, 'preset', 'image_transport', 'initial_roi', 'classes')
    parameters |= given(context, str, 'candidates_size', 'candidates_fit')
    parameters |= given(context, int, 'max_targets')
    parameters |= given(context, bool, 'use_sim_time', 'autostart')
    topics = ('image', 'camera_info', 'candidates', 'click')
    return [node(context, 'tracker_node', 'tracker', parameters, topics, 'params_file')]


def detector(context):
    """Describe the detector, if it is asked for."""
    choice = context.launch_configurations['detector']
    if choice.lower() in ('', 'false'):
        return []
    parameters = {} if choice.lower() == 'true' else {'weights': choice}
    parameters |= given(context, str, 'image_transport')
    parameters |= given(context, bool, 'use_sim_time', 'autostart')
    topics, file = ('image', 'candidates'), 'detector_params_file'
    camera = from_tracker_file(context, 'image_transport', 'image_reliability')
    return [node(context, 'detector_node', 'detector', parameters, topics, file, camera)]


def console(context):
    """Describe the console, if it is asked for."""
    if not given(context, bool, 'console').get('console'):
        return []
    address = given(context, str, 'console_host') | given(context, int, 'console_port')
    parameters = {name.removeprefix('console_'): value for name, value in address.items()}
    parameters |= given(context, bool, 'use_sim_time')
    return [node(context, 'console_node', 'console', parameters)]


def mavlink(context):
    """Describe the MAVLink camera, if it is given an address."""
    if not (connection := context.launch_configurations['mavlink']):
        return []
    parameters = {'connection': connection} | given(context, bool, 'gimbal', 'use_sim_time')
    parameters |= given(context, str, 'video_address')
    topics = ['image']
    if 'cmd_vel' in context.launch_configurations:  # The launch files with a follower have it.
        topics.append('cmd_vel')
    return [node(context, 'mavlink_node', 'mavlink', parameters, topics, 'mavlink_params_file')]


def generate_launch_description():
    """Return the arguments and the nodes."""
    nodes = [OpaqueFunction(function=it) for it in (tracker, detector, console, mavlink)]
    return LaunchDescription([*declare(ARGUMENTS), *nodes])

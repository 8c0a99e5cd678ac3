"""What the first release offered over ROS. A change here needs an upgrade step in the changelog."""

import ast
import importlib.metadata
from pathlib import Path

import pytest
from rcl_interfaces.srv import ListParameters

import elm_sparse_tracker.ros
from elm_sparse_tracker.core.settings import settings_of
from elm_sparse_tracker.ros.tools.demo import DemoSettings
from elm_sparse_tracker.ros.tools.player.node import PlayerSettings

LAUNCH = Path(__file__).parents[2] / 'launch'
ARGUMENTS = {
    'tracker': {
        'image': 'image',
        'autostart': 'true',
        **dict.fromkeys(('image_transport', 'camera_info', 'namespace', 'preset'), ''),
        **dict.fromkeys(('params_file', 'initial_roi', 'use_sim_time'), ''),
    },
    'follow': {'enabled': 'false', 'cmd_vel': 'cmd_vel', 'stamped': '', 'follower_params_file': ''},
    'replay': {
        'input': None,
        'output': 'replay_result',
        'topic': '',
        'roi': '',
        'speed': '1.0',
        'every_frame': 'true',
    },
    'demo': {'video': 'demo.mp4', 'domain_id': '87'},
}
TRACKER = {
    'subscriber': {
        'image': 'sensor_msgs/msg/Image',
        'camera_info': 'sensor_msgs/msg/CameraInfo',
        'initial_roi': 'sensor_msgs/msg/RegionOfInterest',
        'initial_detection': 'vision_msgs/msg/Detection2D',
        'click': 'geometry_msgs/msg/PointStamped',
        'image_mouse_left': 'geometry_msgs/msg/Point',
        'image/compressed_mouse_left': 'geometry_msgs/msg/Point',
        'tracker/debug_image_mouse_left': 'geometry_msgs/msg/Point',
        'tracker/debug_image/compressed_mouse_left': 'geometry_msgs/msg/Point',
    },
    'publisher': {
        'detection': 'vision_msgs/msg/Detection2D',
        'detections': 'vision_msgs/msg/Detection2DArray',
        'bearing': 'geometry_msgs/msg/Vector3Stamped',
        'tracker/state': 'std_msgs/msg/String',
        'tracker/debug_image': 'sensor_msgs/msg/Image',
        'tracker/debug_image/compressed': 'sensor_msgs/msg/CompressedImage',
        '/diagnostics': 'diagnostic_msgs/msg/DiagnosticArray',
    },
    'service': {
        'tracker/reset': 'std_srvs/srv/Trigger',
        'tracker/change_state': 'lifecycle_msgs/srv/ChangeState',
        'tracker/get_state': 'lifecycle_msgs/srv/GetState',
    },
}
FOLLOWER = {
    'subscriber': {
        'bearing': 'geometry_msgs/msg/Vector3Stamped',
        'detection': 'vision_msgs/msg/Detection2D',
    },
    'publisher': {'cmd_vel': 'geometry_msgs/msg/Twist'},
    'service': {'follower/enable': 'std_srvs/srv/SetBool'},
}
DIAGNOSTICS = {
    *('state', 'target', 'score', 'rate_hz', 'processing_time_ms', 'frame_age_ms', 'bearing'),
    *('processed_frames', 'refused_frames', 'skipped_frames', 'last_problem'),
}


@pytest.mark.parametrize(
    'name',
    [
        *('tracker_node', 'follower_node', 'player_node', 'demo_node'),
        *('tracker_demo', 'tracker_benchmark'),
    ],
)
def test_an_executable_is_installed(name):
    scripts = importlib.metadata.distribution('elm_sparse_tracker').entry_points
    assert callable(scripts[name].load())


@pytest.mark.parametrize('name', ARGUMENTS)
def test_a_launch_file_keeps_its_arguments_and_their_defaults(name):
    """Read from the source, since `launch` has no wheel. test_launch.py runs the files."""
    [declared] = [
        ast.literal_eval(statement.value)
        for statement in ast.parse((LAUNCH / f'{name}.launch.py').read_text()).body
        if isinstance(statement, ast.Assign) and statement.targets[0].id == 'ARGUMENTS'
    ]
    assert ARGUMENTS[name].items() <= {(key, default) for key, default, _ in declared}


@pytest.mark.parametrize(
    ('name', 'interface', 'parameters'),
    [('tracker', TRACKER, {'autostart': True}), ('follower', FOLLOWER, {'enabled': True})],
)
def test_a_node_keeps_its_name_topics_and_services(rig, name, interface, parameters):
    rig.start(f'{name}_node', parameters, forked=False)
    rig.call(ListParameters, f'{name}/list_parameters')
    rig.wait(lambda: (name, rig.namespace) in rig.node.get_node_names_and_namespaces())
    for role, expected in interface.items():
        ask = getattr(rig.node, f'get_{role}_names_and_types_by_node')
        wanted = [(rig.node.resolve_topic_name(key), [kind]) for key, kind in expected.items()]
        rig.wait(
            lambda ask=ask, wanted=wanted: all(it in ask(name, rig.namespace) for it in wanted)
        )


def test_the_tracker_keeps_its_diagnostics_and_its_start_up_parameters(rig):
    """test_stored_parameters.py has the other parameters of the tracker and the follower."""
    tracker = rig.tracker({'initial_roi': '1,2,30,40'})
    assert tracker.report().keys() >= DIAGNOSTICS
    assert (tracker.get('autostart'), tracker.get('initial_roi')) == (True, '1,2,30,40')


def test_the_tools_keep_their_parameters():
    pacing = {'speed', 'every_frame', 'timeout'}
    assert settings_of(PlayerSettings).keys() >= pacing | {'input', 'topic', 'roi', 'output'}
    assert settings_of(DemoSettings).keys() >= pacing | {'video'}


def test_the_nodes_can_be_imported():
    for name in {'TrackerNode', 'FollowerNode', *elm_sparse_tracker.ros.__all__}:
        assert getattr(elm_sparse_tracker.ros, name).__name__ == name

import math

import cv2
import pytest
import yaml
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.msg import ParameterValue
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.core.config import SETTINGS
from elm_sparse_tracker.parameters.tracker_node import NODE_SETTINGS
from elm_sparse_tracker.ros import FollowerNode, TrackerNode
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_estimate


def test_every_setting_is_a_described_parameter_with_the_presets_default(rig):
    tracker = rig.tracker({'preset': 'paper', 'elm.hidden_nodes': 123})
    settings = NODE_SETTINGS | SETTINGS
    response = rig.call(DescribeParameters, 'tracker/describe_parameters', names=list(settings))
    for setting, descriptor in zip(settings.values(), response.descriptors, strict=True):
        assert descriptor.description.startswith(setting.description)
        assert ' Applies ' in descriptor.description
        if setting.kind in (int, float):
            [bounds] = descriptor.integer_range or descriptor.floating_point_range
            assert (bounds.from_value, bounds.to_value) == (setting.low, setting.high)
    expected = TrackerConfig.preset('paper').values() | {'elm.hidden_nodes': 123}
    assert {name: tracker.get(name) for name in SETTINGS} == expected


def test_a_bad_value_is_refused_and_changes_nothing(rig):
    tracker = rig.tracker()
    for value in (-1.0, math.nan, math.inf, 'soon', True, [1.0], None):
        result = tracker.set({'click_size': 20.0, 'lost_timeout': value})
        assert not result.successful
        assert 'lost_timeout must be a number from 0.0 to 86400.0' in result.reason
    assert 'one of corners, center' in tracker.set({'click_mode': 'lasso'}).reason
    assert 'read-only' in tracker.set({'preset': 'paper'}).reason
    assert not tracker.set({'no_such_name': 1}).successful
    unknown_type = ParameterMessage(name='seed', value=ParameterValue(type=77))
    response = rig.call(SetParameters, 'tracker/set_parameters', parameters=[unknown_type])
    assert not any(result.successful for result in response.results)
    assert [tracker.get(name) for name in ('click_size', 'lost_timeout', 'seed')] == [64.0, 15.0, 0]

    assert tracker.set({'lost_timeout': 3}).successful
    assert repr(tracker.get('lost_timeout')) == '3.0'


def test_changes_reach_the_tracker(rig, clip):
    tracker = rig.tracker({'preset': 'paper'})
    box = to_estimate(tracker.begin(clip)).box
    config = TrackerConfig.preset('paper')
    library = Tracker(config)
    library.init(clip.frames[0].image, box, clip.frames[0].seconds)
    changes = {'particles.count': 90, 'elm.hidden_nodes': 40}
    assert tracker.set({**changes, 'seed': 5}).successful
    library.reconfigure(TrackerConfig.preset('paper', 5).with_values(changes))
    for restart, frame in enumerate(clip.frames[1:3]):
        if restart:
            tracker.pick(box)
            library.init(clip.frames[1].image, box, clip.frames[1].seconds)
        expected = library.update(frame.image, frame.seconds)
        assert to_estimate(tracker.show(frame)).box == pytest.approx(expected.box, abs=0.01)


def test_a_parameter_file_is_read_leniently_and_its_faults_are_reported(rig, tmp_path):
    path = tmp_path / 'mine.yaml'
    values = {'lost_timeout': 2, 'click_size': -4, 'use_sim_time': False}
    values |= {'particles': {'cuont': 5}, 'elm': {'hidden_nodes': 77}}
    path.write_text(yaml.safe_dump({'/**': {'ros__parameters': values}}))
    tracker = rig.tracker({}, ['--params-file', str(path)])
    assert "unknown parameter 'particles.cuont'; did you mean particles.count?" in tracker.log()
    assert 'click_size must be a number from 1.0 to 8192.0, not -4; keeping 64.0' in tracker.log()
    assert tracker.log().count('WARN') == 2
    values = [tracker.get(name) for name in ('lost_timeout', 'click_size', 'elm.hidden_nodes')]
    assert values == [2.0, 64.0, 77]


def test_a_misspelt_name_is_refused_with_the_nearest(rig):
    result = rig.tracker({}).set({'lost_timout': 3.0})
    assert not result.successful
    assert 'did you mean lost_timeout?' in result.reason


def test_values_that_fit_only_together_outlast_a_bad_one(rig):
    pair = {'patches.size': 30, 'patches.blocks': 6}
    tracker = rig.tracker({'preset': 'paper', 'click_size': -4, **pair})
    assert {name: tracker.get(name) for name in pair} == pair


@pytest.mark.parametrize(
    ('module', 'parameters', 'reason'),
    [
        ('tracker_node', {'preset': 'papr'}, "no preset 'papr'; choose from default, "),
        ('follower_node', {'max_yaw_rate': -1}, 'max_yaw_rate must be a number from 0.0 to 20.0'),
    ],
)
def test_a_node_does_not_start_as_something_else_than_was_asked(rig, module, parameters, reason):
    process = rig.start(module, parameters)
    assert process.wait(60) == 2
    assert reason in process.log()


def test_a_parameter_file_that_cannot_be_read_is_named(rig):
    process = rig.start('tracker_node', arguments=['--params-file', 'nowhere.yaml'])
    assert process.wait(60) == 2
    assert 'nowhere.yaml' in process.log()


def test_the_nodes_share_an_executor_and_still_limit_threads(rig, clip):
    threadpoolctl = pytest.importorskip('threadpoolctl')

    def threads():
        pools = [pool for pool in threadpoolctl.threadpool_info() if pool['user_api'] == 'blas']
        pools = [pool for pool in pools if 'numpy' in pool['filepath']] or pools
        return cv2.getNumThreads(), max(pool['num_threads'] for pool in pools)

    cv2.setNumThreads(2)
    threadpoolctl.threadpool_limits(2)
    overrides = [Parameter('autostart', value=True), Parameter('initial_roi', value='9,9,50,50')]
    node = rig.runner.add(TrackerNode(namespace=rig.namespace, parameter_overrides=overrides))
    rig.runner.add(FollowerNode(namespace=rig.namespace))
    assert threads() == (1, 1)
    assert node.set_parameters([Parameter('threads', value=2)])[0].successful
    assert threads() == (2, 2)
    node.set_parameters([Parameter('threads', value=1)])

    found, camera = rig.listen(Detection2D, 'detection'), rig.publisher(Image, 'image')
    rig.repeat(
        lambda: camera.publish(to_message(clip.frames[0].image, Image().header)), lambda: found
    )
    assert found[0].id == '1'

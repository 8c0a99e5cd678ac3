from dataclasses import dataclass

import pytest
from rclpy.parameter import Parameter

from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.ros.common.parameters import SettingsNode


@dataclass(frozen=True)
class Limits:
    max_forward_speed: float = setting(1.0, 0, 9, doc='')
    timeout: float = setting(1.0, 0, 9, doc='')


def declare(rig, name):
    overrides = [Parameter(name, value=0.5)]
    node = SettingsNode('strict', namespace=rig.namespace, parameter_overrides=overrides)
    rig.runner.add(node).declare_settings(Limits)
    return node.values


@pytest.mark.parametrize(
    'name', ['max_foward_speed', 'max_vel', 'MaxForwardSpeed', 'limits.max_forward_speed', 'timout']
)
def test_a_misspelt_name_keeps_a_node_from_starting(rig, name):
    with pytest.raises(ValueError, match=f'unknown parameter {name!r}'):
        declare(rig, name)


@pytest.mark.parametrize('name', ['lost_timeout', 'max_pixels', 'max_depth', 'robot_description'])
def test_another_nodes_parameter_in_a_shared_file_does_not(rig, name):
    assert declare(rig, name) == {'max_forward_speed': 1.0, 'timeout': 1.0}

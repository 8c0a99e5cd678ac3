"""A parameter file that was written for any release opens whole."""

from pathlib import Path

import pytest
import yaml

from elm_sparse_tracker.parameters.files import read_parameter_file
from elm_sparse_tracker.ros import FollowerNode, TrackerNode

STORED = Path(__file__).with_name('stored_parameters.yaml')


def stored(node):
    values = {}
    for name, value in yaml.safe_load(STORED.read_text())[f'/**/{node}']['ros__parameters'].items():
        is_group = isinstance(value, dict)
        values |= {f'{name}.{key}': it for key, it in value.items()} if is_group else {name: value}
    return values


@pytest.mark.parametrize(('kind', 'name'), [(TrackerNode, 'tracker'), (FollowerNode, 'follower')])
def test_a_node_takes_every_stored_value(rig, kind, name):
    arguments = ['--ros-args', '--params-file', str(STORED)]
    node = rig.runner.add(kind(namespace=rig.namespace, cli_args=arguments))
    assert stored(name).items() <= node.values.items()


def test_the_command_line_takes_every_stored_value():
    parameters = read_parameter_file(STORED)
    assert parameters.node | parameters.settings == stored('tracker')

"""A parameter file that was written for any release opens whole in its node."""

from pathlib import Path

import pytest
from rclpy.parameter import Parameter

from elm_sparse_tracker.ros import FollowerNode, LocalizerNode, TrackerNode

STORED = Path(__file__).parents[1] / 'compatibility'
KINDS = {'follower': FollowerNode, 'localizer': LocalizerNode}


@pytest.mark.parametrize('path', sorted(STORED.glob('*_release/*.yaml')), ids=lambda it: it.stem)
def test_an_unchanged_file_gives_todays_defaults_of_any_preset(rig, capfd, path):
    kind = KINDS.get(path.stem, TrackerNode)
    overrides = [Parameter('preset', value='hybrid')] if kind is TrackerNode else []
    options = {'namespace': rig.namespace, 'parameter_overrides': overrides}
    from_file = rig.runner.add(kind(cli_args=['--ros-args', '--params-file', str(path)], **options))
    assert from_file.values == rig.runner.add(kind('plain', **options)).values
    assert 'WARN' not in capfd.readouterr().err


def test_a_changed_value_applies_or_is_named_once(rig, capfd):
    path = STORED / 'second_release' / 'follower.yaml'
    changes = ['-p', 'ramp_in_size_mode:=true', '-p', 'max_forward_speed:=0.2']
    arguments = ['--ros-args', '--params-file', str(path), *changes]
    node = rig.runner.add(FollowerNode(namespace=rig.namespace, cli_args=arguments))
    assert node.get_parameter('max_forward_speed').value == 0.2
    assert capfd.readouterr().err.count('no longer apply: ramp_in_size_mode') == 1

import runpy
from pathlib import Path

import pytest
from rclpy.parameter import Parameter

from elm_sparse_tracker.ros import FollowerNode, TrackerNode

ROOT = Path(__file__).resolve().parents[2]


def test_generated_files_are_up_to_date():
    files = runpy.run_path(str(ROOT / 'scripts' / 'generate.py'))['generated_files']()
    stale = [path for path, text in files.items() if (ROOT / path).read_text('utf-8') != text]
    assert not stale, 'run: scripts/run python scripts/generate.py'


@pytest.mark.parametrize(
    ('kind', 'name', 'presets'),
    [
        (TrackerNode, 'default', ['default']),
        (TrackerNode, 'paper', ['paper']),
        (FollowerNode, 'follower', []),
    ],
)
def test_a_generated_file_gives_what_the_defaults_give(rig, capfd, kind, name, presets):
    arguments = ['--ros-args', '--params-file', str(ROOT / 'config' / f'{name}.yaml')]
    overrides = [Parameter('preset', value=preset) for preset in presets]
    from_file = rig.runner.add(kind(namespace=rig.namespace, cli_args=arguments))
    plain = rig.runner.add(kind('plain', namespace=rig.namespace, parameter_overrides=overrides))
    assert from_file.values == plain.values
    assert 'WARN' not in capfd.readouterr().err

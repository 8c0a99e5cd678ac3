"""The parameter files of every release open whole. They are each release's config/."""

from pathlib import Path

import pytest
import yaml

from elm_sparse_tracker import TrackerConfig
from elm_sparse_tracker.parameters import migration
from elm_sparse_tracker.parameters.files import read_parameter_file
from elm_sparse_tracker.parameters.migration import CURRENT, migrate, retired_names

FILES = sorted(Path(__file__).parent.glob('*_release/*.yaml'))
TRACKER_FILES = [path for path in FILES if path.stem not in CURRENT]


def stored(path):
    node = path.stem if path.stem in CURRENT else 'tracker'
    return node, yaml.safe_load(path.read_text())['/**']['ros__parameters']


def each(files):
    return pytest.mark.parametrize('path', files, ids=lambda it: f'{it.parent.name}/{it.name}')


@pytest.mark.parametrize('node', CURRENT)
def test_every_released_name_and_value_is_current_or_retired(node):
    for presets in migration.released_defaults(node).values():
        for name, value in {item for values in presets.values() for item in values.items()}:
            for new_name, new_value in migrate(node, {name: value})[0].items():
                assert new_name in CURRENT[node]
                CURRENT[node][new_name].check(new_value)


@each(FILES)
def test_an_unchanged_file_sets_nothing_but_its_preset(path):
    node, values = stored(path)
    assert migrate(node, values) == ({'preset': path.stem} if node == 'tracker' else {}, '')


@each(TRACKER_FILES)
@pytest.mark.parametrize('preset', ['hybrid', 'svm', 'default', None])
def test_a_copy_with_another_preset_runs_that_preset_with_its_changes(path, preset, tmp_path):
    values = stored(path)[1] | {'preset': preset, 'templates.count': 33, 'lost_timeout': 4}
    values = {name: value for name, value in values.items() if value is not None}
    (tmp_path / 'copy.yaml').write_text(yaml.safe_dump({'tracker': {'ros__parameters': values}}))
    parameters = read_parameter_file(tmp_path / 'copy.yaml')
    assert parameters.node == {'preset': preset or path.stem, 'lost_timeout': 4}
    assert (parameters.settings, parameters.warnings) == ({'templates.count': 33}, [])


@pytest.mark.parametrize('source', ['default', 'paper'])
def test_a_dump_of_todays_values_yields_to_another_preset_too(source):
    dump = {name: it.default for name, it in CURRENT['tracker'].items()}
    dump |= TrackerConfig.preset(source).values() | {'preset': 'hybrid'}
    assert migrate('tracker', dump) == ({'preset': 'hybrid'}, '')


def test_only_a_short_file_can_insist_on_an_old_default():
    old = stored(Path(__file__).with_name('second_release') / 'follower.yaml')[1]
    assert migrate('follower', old | {'coast_time': 1.0}) == ({'coast_time': 1.0}, '')
    short = {'resume_timeout': old['resume_timeout'], 'mode': 'size'}
    assert migrate('follower', short) == (short, '')


@each(FILES)
def test_one_warning_names_the_changed_values_that_no_longer_apply(path):
    node, values = stored(path)
    retired = retired_names(node) & values.keys()
    kept, warning = migrate(node, values | dict.fromkeys(retired, 12345))
    assert kept.keys() <= {'preset'}
    assert {name for name in values if f' {name}: 12345' in warning} == retired


def test_another_nodes_retired_name_in_a_shared_file_is_passed_over():
    assert migrate('localizer', {'ramp_in_size_mode': True}) == ({}, '')


def test_a_retired_choice_is_named_and_its_setting_keeps_the_others():
    warning = 'these values no longer apply: stages.chooser: refine'
    assert migrate('tracker', {'stages.chooser': 'refine'}) == ({}, warning)
    current = {'stages.chooser': CURRENT['tracker']['stages.chooser'].choices[0]}
    assert migrate('tracker', current) == (current, '')

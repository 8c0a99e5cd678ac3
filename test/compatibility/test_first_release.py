"""What the first release (commit 4d743ba) offered and wrote, as far as it needs no ROS.

That commit made everything in first_release/ from a drawn scene: `scene` with `to-bag`, `result`
and track.csv with `track`, evaluation.json with `evaluate`. The parameter files are its config/.
Never change them.
"""

import csv
import importlib.util
import json
import shutil
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

from elm_sparse_tracker import Estimate, Tracker, TrackerConfig
from elm_sparse_tracker.cli import main
from elm_sparse_tracker.io.truth_files import read_truth_file

STORED = Path(__file__).with_name('first_release')
ROWS = list(csv.DictReader((STORED / 'track.csv').read_text().splitlines()))
BOXES = {
    i: tuple(float(row[x]) for x in 'xywh') for i, row in enumerate(ROWS) if row['lost'] == '0'
}


@pytest.fixture
def stored(tmp_path, monkeypatch, unavailable):
    """Work in a copy of the stored files."""
    try:
        import rosbags  # noqa: F401
    except ImportError:
        unavailable('needs rosbags')
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / 'stored'))


def messages(folder):
    from elm_sparse_tracker.io.bags.reader import Bag  # It imports rosbags, which is optional.

    bag = Bag(Path(folder), list(Path(folder).glob('*.db3')), warn=pytest.fail)
    found = {each.name: [it.deserialize() for it in bag.messages(each.name)] for each in bag.counts}
    bag.close()
    return found


def test_python_names_and_arguments():
    image = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
    config = TrackerConfig.preset(name='default', seed=3).with_values(values={'templates.count': 5})
    assert (config.seed, config.values()['templates.count']) == (3, 5)
    assert Tracker().config == TrackerConfig(seed=0) == TrackerConfig.preset()
    tracker = Tracker(config=config)
    first = tracker.init(image=image, box=(20, 20, 24, 16), stamp=1.0)
    assert (*first.center, *first.size, first.angle) == pytest.approx((32, 28, 24, 16, 0))
    assert not first.lost
    tracker.reconfigure(config=config.with_values({'presence.lost_below': 0.3}))
    estimate = tracker.update(image=image, stamp=1.1)
    assert estimate.box == pytest.approx(first.box, abs=1)
    assert 0 <= estimate.score <= 1
    made = Estimate(center=(2, 3), size=(2, 2), angle=0.0, score=0.5, lost=True)
    assert made == Estimate((2, 3), (2, 2), 0.0, 0.5, True)
    assert made == Estimate.from_box(box=(1, 2, 2, 2), score=0.5, lost=True)


@pytest.mark.parametrize(
    'name', ['default', 'paper', 'elm_only', 'sparse_only', 'l1', 'svm', 'lssvm', 'onndl']
)
def test_presets(name):
    assert TrackerConfig.preset(name).values()


def test_executables(unavailable):
    try:
        programs = metadata.distribution('elm_sparse_tracker').entry_points
    except metadata.PackageNotFoundError:
        unavailable('needs the package to be installed')
    nodes = ('tracker_node', 'follower_node', 'player_node', 'demo_node')
    for name in ('elm-tracker', 'tracker_demo', 'tracker_benchmark', *nodes):
        assert name in programs.names
        if name == 'elm-tracker' or importlib.util.find_spec('rclpy'):
            assert callable(programs[name].load())


@pytest.mark.parametrize('name', ['default.yaml', 'paper.yaml'])
def test_a_parameter_file_opens_whole_and_tracks(stored, name):
    assert main(['track', 'scene', '--params', name, '--end', '3f', '--csv', 'new.csv']) == 0
    assert read_truth_file(Path('new.csv')).labels[2] == pytest.approx(BOXES[2], abs=2)


def test_a_track_csv_opens_whole_and_is_still_written_so(stored):
    assert read_truth_file(Path('track.csv')).labels == {**BOXES, 6: None, 7: None}
    assert main(['track', 'scene', '--csv', 'track.csv', '--overwrite']) == 0
    rows = list(csv.DictReader(Path('track.csv').read_text().splitlines()))
    assert (list(rows[0].items()), len(rows)) == (list(ROWS[0].items()), len(ROWS))
    assert [row['stamp'] for row in rows] == [row['stamp'] for row in ROWS]


def assert_holds(new, old, where=''):
    """Every key of `old` is in `new`, with a value of the same kind."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f'{where}/{key}'
            assert_holds(new[key], value, f'{where}/{key}')
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for pair in zip(new, old, strict=True):
            assert_holds(*pair, where)
    elif old is not None and not where.startswith('/libraries'):
        assert type(new) is type(old), where


def test_an_evaluation_can_be_repeated_and_keeps_its_keys(stored):
    old = json.loads(Path('evaluation.json').read_text())
    assert main(['evaluate', 'scene', '--trackers', 'default,paper', '--json', 'new.json']) == 0
    new = json.loads(Path('new.json').read_text())
    assert (new['format'], new['version']) == (old['format'], 1)
    for tracker in old['trackers'].values():
        tracker['settings'] = {}  # Their names are the migration's matter.
    assert_holds(new, old)


def test_an_evaluation_opens_whole(stored):
    assert main(['evaluate', 'evaluation.json', '--json', 'new.json']) == 0
    old, new = (json.loads(Path(name).read_text()) for name in ('evaluation.json', 'new.json'))
    assert_holds(new, old)
    assert [run['boxes'] for run in new['runs']] == [run['boxes'] for run in old['runs']]


def test_a_result_bag_opens_whole_and_is_still_written_so(stored):
    old = messages('result')
    assert [len(each.detections) for each in old['/detections']] == [1] * 6 + [0] * 2
    for detection, (x, _, width, _) in zip(old['/detection'], BOXES.values(), strict=True):
        assert detection.bbox.center.position.x == pytest.approx(x + width / 2)
    assert main(['track', 'scene', '--bag', 'new']) == 0
    new = messages('new')
    assert new.keys() == old.keys()
    assert repr(new['/detection'][0]) == repr(old['/detection'][0])
    assert [each.header for each in new['/detections']] == [it.header for it in old['/detections']]

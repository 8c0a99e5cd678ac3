"""The commands behind a detector."""

import csv
import json
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.evaluation import identities
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.bags.boxes import read_boxes
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.mot import MotFile
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.tracks.detection import Detection

CORNERS = [(11, 11), (71, 51)]


def table(frames, with_ids):
    return ''.join(
        f'{frame},{number if with_ids else -1},{x + frame - 1},{y},32,24,1,-1,-1,-1\n'
        for frame in frames
        for number, (x, y) in enumerate(CORNERS, 1)
    )


@pytest.fixture
def scene(run, make_sequence):
    """Two patches of a sliding texture, detected in frames 1, 2 and 5 and annotated in 4 and 6."""
    Path('det.txt').write_text(table([1, 2, 5], with_ids=False))
    Path('truth.txt').write_text(table([4, 6], with_ids=True))
    return [make_sequence(), '--detections=det.txt']


@pytest.fixture
def with_motrics(unavailable):
    if not find_spec('motrics'):
        unavailable('needs motrics')


def test_tracks_are_written_with_frames_and_pixels_from_one(run, scene):
    assert run('track', *scene, '--mot=o.txt', '--csv=o.csv', '--video=o.mp4').status == 0
    written = np.loadtxt('o.txt', delimiter=',')
    expected = np.loadtxt(table(range(2, 7), with_ids=True).splitlines(), delimiter=',')
    assert (written[:, :2] == expected[:, :2]).all()
    assert written == pytest.approx(expected, abs=0.9)
    rows = np.genfromtxt('o.csv', delimiter=',', names=True)
    assert (rows['id'] == written[:, 1]).all()
    assert rows['x'] + 1 == pytest.approx(written[:, 2], abs=1e-3)


def test_a_roi_is_the_one_target_that_the_detector_corrects(run, scene):
    assert run('track', *scene, '--roi=73,53,32,24', '--mot=o.txt').status == 0
    written = np.loadtxt('o.txt', delimiter=',')
    assert len(written) == 6
    assert written[-1, :6] == pytest.approx([6, 1, 76, 51, 32, 24], abs=2)


def test_a_bad_box_is_a_warning_and_a_bad_request_an_error(run, scene):
    Path('det.txt').write_text(table([1, 2], with_ids=False) + '2,-1,nan,1,9,9,1\n9,-1,1,1,9,9,1')
    result = run('track', *scene)
    assert (result.status, len(result.out.splitlines())) == (0, 11)
    assert 'finite' in result.err
    assert 'has 6 frames' in result.err
    for options, cause in [
        (['--detections=none.txt'], 'no such file'),
        (['--max-targets=0'], 'from 1 to'),
        (['--preset=csrt'], 'needs a preset'),
        (['--mot=det.txt', '--overwrite'], 'never overwritten'),
    ]:
        result = run('track', *scene, *options)
        assert result.status == 1
        assert cause in result.err


def test_a_bag_s_detections_arrive_as_late_as_they_were_recorded(run, scene, with_rosbags):
    with BagWriter('bag') as bag:
        for frame in open_source(scene[0]):
            stamp = 10**9 + frame.index * 10**8
            bag.write_image('/image', Frame(frame.index, frame.image, stamp, stamp))
            boxes = [(x - 1 + frame.index, y - 1, 32, 24) for x, y in CORNERS]
            found = [
                SimpleNamespace(id='', class_id=name, estimate=Estimate.from_box(box))
                for name, box in zip(('cat', 'dog'), boxes, strict=True)
            ]
            bag.write_tracks(
                Frame(frame.index, frame.image, stamp, stamp + 15 * 10**7), found, None, False
            )
    options = ['--detections=/detections', '--classes=dog', '--max-targets=5']
    assert run('track', 'bag', *options, '--bag=o').status == 0
    with open_source('bag') as source:
        assert next(read_boxes(source.bag, '/detections')).detections[0] == Detection(
            (10, 10, 32, 24), 1.0, 'cat'
        )
    assert run('track', 'bag', *options, '--mot=o.txt').status == 0
    expected = [[frame, 1, 70 + frame, 51, 32, 24] for frame in (4, 5, 6)]
    assert np.loadtxt('o.txt', delimiter=',')[:, :6] == pytest.approx(np.array(expected), abs=0.9)
    assert 'The bag holds' in run('track', 'bag', '--detections=/boxes').err


def test_evaluate_scores_identities(run, scene, with_motrics):
    result = run('evaluate', *scene, '--truth=truth.txt', '--json=o.json')
    assert result.table[-1][:2] == ['default', '1.000']
    result = run('evaluate', *scene, '--truth=truth.txt', '--max-targets=1')
    assert result.table[-1][:2] == ['default', '0.667']
    assert json.loads(Path('o.json').read_text())['identity_runs'][0]['id_switches'] == 0
    assert 'repeated id' in run('evaluate', *scene, '--truth=det.txt').err


def test_a_shipped_parameter_file_does_not_limit_the_targets(run, scene, with_motrics):
    shipped = Path(__file__).parents[2] / 'config/default.yaml'
    result = run('evaluate', *scene, '--truth=truth.txt', '--params', shipped)
    assert result.table[-1][:2] == ['default', '1.000']


@pytest.mark.slow
def test_the_benchmarks_run(run, scene, with_motrics, monkeypatch):
    def boxes_as_detected(detections, frames, period):
        yield {n: {f'{k}': it.box for k, it in enumerate(detections.get(n, []))} for n in frames}

    peers = {'peer': (boxes_as_detected, 'numpy'), 'absent': (None, 'no_such_package')}
    monkeypatch.setattr('elm_sparse_tracker.benchmarks.crowd._PEERS', peers)
    Path('det.txt').write_text(table(range(1, 7), with_ids=False))
    crowd = run('benchmark', 'crowd', *scene, '--truth=truth.txt', '--every', 1, 4)
    assert [row[:3] for row in crowd.table[2:]] == [
        ['1', 'default', '1.000'],
        ['1', 'peer, best of a sweep', '1.000'],
        ['4', 'default', '0.000'],
        ['4', 'peer, best of a sweep', '0.000'],
    ]
    assert crowd.err.count('absent was left out') == 1
    targets = run('benchmark', 'targets', scene[0], '--frames=3', '--tracks=10')
    assert ['the same boxes on two threads', 'yes'] in targets.table


@pytest.mark.slow
def test_identities_hold_in_a_real_crowd(run, shared, with_motrics):
    crowd = shared / 'crowd'
    options = ['--detections', crowd / 'det.txt', '--truth', crowd / 'gt.txt', '--max-targets=20']
    result = run('evaluate', crowd / 'video.avi', *options, '--start=225f', '--end=325f')
    assert float(result.table[-1][1]) > 0.75


def test_motchallenge_s_layout_with_ids_from_zero_needs_no_option(run, scene, with_motrics):
    (scene[0] / 'groundtruth_rect.txt').unlink()
    (scene[0] / 'gt').mkdir()
    rows = [
        f'{n},{k},{x + n - 1},{y},32,24,1,1,1\n' for n in (4, 6) for k, (x, y) in enumerate(CORNERS)
    ]
    (scene[0] / 'gt/gt.txt').write_text(''.join(rows))
    assert run('evaluate', *scene).table[-1][:2] == ['default', '1.000']


@pytest.mark.slow
def test_the_real_detector_serves_several_targets_and_one(run, shared, with_motrics):
    pytest.importorskip('onnxruntime')
    folder = shared / 'people/TUD-Stadtmitte'
    options = [
        '--end=12f',
        '--classes=person',
        '--detector',
        *shared.glob('weights/**/yolox*.onnx'),
    ]
    assert run('track', folder, '--mot=o.txt', *options).status == 0
    assert len(set(np.loadtxt('o.txt', delimiter=',')[:, 1])) >= 4
    run('track', folder, '--mot=other.txt', '--candidates-size=300x300', *options)
    assert Path('other.txt').read_text() == Path('o.txt').read_text()
    result = run('evaluate', folder.parent, '--detector-rate=25', '--json=o.json', *options)
    runs = json.loads(Path('o.json').read_text())['identity_runs']
    assert [each['sequence'] for each in runs] == ['ETH-Sunnyday', 'TUD-Stadtmitte']
    assert result.table[3][:3] == ['TUD-Stadtmitte', 'default', f'{runs[1]["idf1"]:.3f}']
    assert runs[1]['idf1'] > 0.6
    rows = [row for row in (folder / 'gt.txt').read_text().split() if row.split(',')[1] == '2']
    Path('one.txt').write_text('\n'.join(rows))
    result = run('evaluate', folder, '--truth=one.txt', '--store=store', *options)
    assert result.table[0][2] == 'AUC'
    assert float(result.table[-1][2]) > 0.6


def test_a_missing_detector_is_named_once(run, sequence):
    pytest.importorskip('onnxruntime')
    result = run('evaluate', sequence, '--seeds=2', '--detector=none.onnx')
    assert (result.status, result.err.count('none.onnx')) == (1, 1)


def test_an_interrupted_evaluation_replaces_no_json(run, scene, with_motrics, monkeypatch):
    run_job = identities.run_identity_job

    def interrupt_the_second(job):
        if job.seed:
            raise KeyboardInterrupt
        return run_job(job)

    monkeypatch.setattr(identities, 'run_identity_job', interrupt_the_second)
    Path('o.json').write_text('earlier')
    options = '--truth=truth.txt', '--seeds=2', '--json=o.json', '--overwrite'
    assert run('evaluate', *scene, *options).status == 130
    assert Path('o.json').read_text() == 'earlier'
    (draft,) = Path().glob('o.json.partial-*/o.json')
    assert len(json.loads(draft.read_text())['identity_runs']) == 1


def test_the_time_for_several_targets_can_be_limited(run, scene, with_motrics):
    command = 'evaluate', *scene, '--truth=truth.txt', '--fail-below'
    assert run(*command, 'milliseconds=1e9').status == 0
    assert 'above the limit' in run(*command, 'milliseconds=-1').err


def test_recordings_of_one_name_are_told_apart(run, make_sequence, with_motrics, monkeypatch):
    found = [Detection((x - 1, y - 1, 32, 24)) for x, y in CORNERS]
    detector = SimpleNamespace(detect=lambda _: found)
    for module in ('cli.tracker_options', 'evaluation.playback'):
        monkeypatch.setattr(f'elm_sparse_tracker.{module}.Detector', lambda *_, **__: detector)
    for day, last in (('monday', 6), ('tuesday', 9)):
        truth = make_sequence(f'suite/{day}/walk') / 'groundtruth_rect.txt'
        truth.write_text(table(range(1, last + 1), with_ids=True))
    result = run('evaluate', 'suite', '--detector', '--json=o.json')
    names = ['suite/monday/walk', 'suite/tuesday/walk']
    assert [row[0] for row in result.table[2:4]] == names
    runs = json.loads(Path('o.json').read_text())['identity_runs']
    assert [each['sequence'] for each in runs] == names
    assert result.err.startswith('warning: suite/tuesday/walk: ')


def test_an_id_from_a_bag_stays_text_in_csv_and_is_a_number_in_mot(run, scene, with_rosbags):
    with BagWriter('bag') as bag:
        for frame in open_source(scene[0]):
            frame = replace(frame, stamp_ns=frame.time_ns + 10**9, time_ns=frame.time_ns + 10**9)
            bag.write_image('/image', frame)
            if frame.index == 0:
                mark = bag._detection(frame, Estimate.from_box((10, 10, 32, 24)), False, '=A1', 'a')
                bag._write('/initial_detection', frame, mark)
    assert run('track', 'bag', scene[1], '--csv=o.csv', '--mot=o.txt').status == 0
    assert {row['id'] for row in csv.DictReader(Path('o.csv').read_text().split())} == {"'=A1", '1'}
    assert {it.id for rows in MotFile(Path('o.txt')).values() for it in rows} == {'1000000', '1'}


def test_the_crowd_benchmark_needs_a_file_of_detections(run, scene):
    result = run('benchmark', 'crowd', scene[0], '--truth=truth.txt', '--detector')
    assert (result.status, '--detections' in result.err) == (1, True)

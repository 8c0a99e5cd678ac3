"""`evaluate` on many recordings: the store, the cluster, starts, recorded detections, outputs."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.core.decision.fitted import fitted_for
from elm_sparse_tracker.evaluation import evaluate, versions
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.outputs import FileWriter
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.parameters.files import read_parameter_file

ROOT = Path(__file__).parents[2]


def runs(name='r.json'):
    return json.loads(Path(name).read_text())['runs']


def untimed(name):
    return [{**each, 'milliseconds': None} for each in runs(name)]


def publish(bag, frame, estimate):
    track = SimpleNamespace(id='1', class_id='target', estimate=estimate)
    bag.write_tracks(frame, [] if estimate.lost else [track], track, False)


def wait_for_a_stored_run(command):
    while not list(Path('store').glob('*.gz')):
        assert command.poll() is None
        time.sleep(0.01)


@pytest.fixture
def start():
    """Start `evaluate` in a process of its own."""
    commands = []

    def start(*options):
        command = [sys.executable, '-m', 'elm_sparse_tracker', 'evaluate', *options]
        path = os.pathsep.join([str(ROOT), os.environ.get('PYTHONPATH', '')])
        commands.append(subprocess.Popen(command, env={**os.environ, 'PYTHONPATH': path}))
        return commands[-1]

    yield start
    for command in commands:
        command.kill()
        command.wait()


def test_a_rerun_does_only_what_is_missing_or_changed(run, make_sequence, monkeypatch):
    first, _ = make_sequence('suite/a'), make_sequence('suite/b')

    def made(*options):
        result = run('evaluate', 'suite', '--store=store', '--json=r.json', '--overwrite', *options)
        return int(result.err.partition(' runs made')[0])

    assert made() == 2
    before = runs()
    assert (made(), runs()) == (0, before)
    damaged = next(Path('store').iterdir())
    damaged.write_bytes(damaged.read_bytes()[:500])
    assert made() == 1
    assert made('--seeds=2') == 2
    assert made('--set=templates.count=5') == made('--end=4f') == made('--roi=9,9,30,30') == 2
    (first / 'groundtruth_rect.txt').write_text('41,31,32,24\n' * 6)
    assert made() == 1
    cv2.imwrite(str(first / 'img/3.png'), np.zeros((96, 128), np.uint8))
    assert made() == 1
    monkeypatch.setattr(evaluate, 'code_version', lambda: 'another')
    assert made() == 2


@pytest.mark.slow
def test_killing_the_command_loses_only_the_run_under_way(run, start, make_sequence):
    make_sequence(frames=10)
    command = start('suite', '--seeds=12', '--store=store')
    wait_for_a_stored_run(command)
    command.kill()
    command.wait()
    kept = len(list(Path('store').glob('*.gz')))
    result = run('evaluate', 'suite', '--seeds=12', '--store=store')
    assert f'{12 - kept} runs made, {kept} taken from the store' in result.err


@pytest.mark.slow
def test_a_scheduler_gives_the_same_figures_though_a_worker_is_killed(
    run, start, make_sequence, monkeypatch
):
    distributed = pytest.importorskip('distributed')
    make_sequence('suite/a', 10)
    (make_sequence('suite/b', 10) / 'groundtruth_rect.txt').write_text('41,31,32,24')
    Path('suite/broken.mp4').write_text('no video')
    run('evaluate', 'suite', '--seeds=4', '--json=here.json')
    with monkeypatch.context() as elsewhere:  # workers do not share the command's directory
        elsewhere.chdir(ROOT)
        cluster = distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host='127.0.0.1', dashboard_address='127.0.0.1:0'
        )
    with cluster:
        address = f'--scheduler={cluster.scheduler_address}'
        command = start('suite', '--seeds=4', address, '--store=store', '--json=there.json')
        wait_for_a_stored_run(command)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert command.wait() == 1
    assert len(runs('there.json')) == 8
    assert untimed('there.json') == untimed('here.json')


@pytest.mark.parametrize(
    'text',
    [
        'recording,start,x,y,w,h\nmy walk,0.1,43,30,32,24\n',
        'my walk,3f,43,30,32,24',
        'video,start_frame,xmin,ymin,xmax,ymax\nmy walk,3,43,30,75,54',
        'file name,start (ms),x_center,y_center,w,h\nmy walk,100,59,42,32,24',
        '\ufeffFlights\r\n\r\nX;Y;Width;Height;Note;Start (s);Name\r\n'
        '43;30;32;24;ok;0,1;"my walk"\r\n',
        '# first try\nsuite/my walk/\t0.1\t43\t30\t32\t24\nanother\t0\t1\t1\t9\t9',
    ],
)
def test_starts_give_the_time_and_the_box(run, make_sequence, text):
    make_sequence('suite/my walk'), make_sequence('suite/unlisted')
    Path('starts.csv').write_text(text, encoding='utf-8')
    result = run('evaluate', 'suite', '--starts=starts.csv', '--json=r.json')
    assert [(each['frames'][0], each['boxes'][0]) for each in runs()] == [
        (3, pytest.approx([43, 30, 32, 24])),
        (0, pytest.approx([40, 30, 32, 24])),
    ]
    assert ("'another' is none of these" in result.err) == ('another' in text)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('b,0,1,2,3', 'line 1: 5 columns; expected recording,start,x,y,w,h'),
        ('b,0,5,1,2,3,4', 'line 1: 7 columns'),
        ('b,0,"1,003",2,3,4', 'may be a thousand'),
        ('name,start,a,b,c,d\nb,0,1,2,3,4', 'not understood'),
        ('b,soon,1,2,3,4', "line 1: the start must be .* not 'soon'"),
        ('b,,1,2,3,4', 'the start must be'),
        ('b,-1,1,2,3,4', 'the start must be'),
        ('b,0,1,2,0,4', 'the box is empty'),
        ('b,0,1,2,3,4\nb,1,1,2,3,4', "line 2: 'b' has a start already"),
        ('a,0,1,2,3,4', 'give the path'),
        ('name,x,y,w,h\nb,1,2,3,4', 'one column start'),
        ('', 'no row of boxes'),
        ('c,0,1,2,3,4', 'no row names'),
    ],
)
def test_a_mistake_in_starts_is_named(run, make_sequence, text, cause):
    for name in ('all/one/a', 'all/two/a', 'all/two/b'):
        make_sequence(name, 1)
    Path('starts.csv').write_text(text)
    result = run('evaluate', 'all', '--starts=starts.csv')
    assert (result.status, result.out) == (1, '')
    assert re.search(cause, result.err)


def test_frame_saves_the_picture_that_the_same_start_begins_on(run, sequence):
    assert 'frame 3, 128x96' in run('frame', sequence, '--at=0.1', '--output=pick.png').out
    np.testing.assert_array_equal(cv2.imread('pick.png'), cv2.imread(str(sequence / 'img/4.png')))
    for options, cause in [
        (['--output=pick.png'], 'exists already'),
        ([f'--output={sequence}/img/1.png', '--overwrite'], 'never overwritten'),
        (['--output=late.png', '--at=9'], 'it has 6 frames'),
        (['--output=late.png', '--at=nan'], '--at must be'),
    ]:
        assert cause in run('frame', sequence, *options).err


@pytest.fixture
def flight(make_sequence, with_rosbags, tmp_path):
    """The node answers 20 ms late. It drops frame 2, is lost in 3, wrong in 4, and dies after 9."""
    with open_source(make_sequence(frames=30)) as source, BagWriter(tmp_path / 'flight') as bag:
        for frame in source:
            frame = replace(frame, stamp_ns=frame.stamp_ns + 10**9, time_ns=frame.time_ns + 10**10)
            truth = Estimate.from_box((40 + frame.index, 30, 32, 24))
            bag.write_image('/image', frame)
            bag.write_detection('/ground_truth', frame, truth)
            box = (0, 0, 9, 9) if frame.index == 4 else truth.box
            if frame.index != 2 and frame.index < 10:
                late = replace(frame, time_ns=frame.time_ns + 20 * 10**6)
                publish(bag, late, Estimate.from_box(box, 0.75, lost=frame.index == 3))
    return tmp_path / 'flight'


def test_recorded_detections_are_one_more_tracker(run, flight):
    result = run('evaluate', flight, '--trackers=default,recorded', '--json=r.json')
    recorded = runs()[1]
    assert np.flatnonzero(recorded['lost']).tolist() == [3, *range(25, 30)]
    assert recorded['boxes'][2] == recorded['boxes'][1] == [41, 30, 32, 24]
    assert (recorded['false_boxes'], recorded['scores'][1]) == (pytest.approx(1 / 29), 0.75)
    assert result.table[3][-4:] == ['-', '20.0', '20.0', '70.0%']
    assert 'no detection or detections' in run('evaluate', flight, '--trackers=recorded:/uav').err


def test_without_a_mark_the_first_recorded_detection_starts(run, sequence, with_rosbags):
    with open_source(sequence) as source, BagWriter('clicked') as bag:
        for frame in source:
            frame = replace(frame, stamp_ns=frame.stamp_ns + 10**9)
            bag.write_image('/image', frame)
            publish(bag, frame, Estimate.from_box((42, 30, 32, 24), lost=frame.index < 2))
    run('evaluate', 'clicked', '--json=r.json')
    assert (runs()[0]['frames'][0], runs()[0]['boxes'][0]) == (2, pytest.approx([42, 30, 32, 24]))


def test_the_summary_has_a_row_for_each_run_and_keeps_names_as_text(run, make_sequence):
    make_sequence('suite/=SUM(1,"2")')
    Path('suite/@<b>.mp4').write_text('no video')
    run('evaluate', 'suite', '--seeds=2', '--summary=r.csv', '--json=r.json', '--report=out')
    with open('r.csv', newline='') as file:
        rows = list(csv.DictReader(file))
    assert [(row['sequence'], row['seed'], row['status']) for row in rows] == [
        ('\'=SUM(1,"2")', '0', 'checked'),
        ('\'=SUM(1,"2")', '1', 'checked'),
        ("'@<b>", '0', 'failed'),
        ("'@<b>", '1', 'failed'),
    ]
    assert float(rows[1]['auc']) == runs()[1]['auc']
    assert 'not a video' in rows[2]['error']
    assert '<td>@&lt;b&gt;</td>' in Path('out/index.html').read_text()


@pytest.mark.parametrize(
    ('limits', 'breach'),
    [
        (['auc=0.5', 'false_boxes=0', 'held=1'], ''),
        (['auc=0.99', 'held=0.5'], 'below the limit of 0.99'),
        (['center_error=0'], 'above the limit of 0'),
        (['f_score=0.1'], 'f_score was not measured'),
    ],
)
def test_limits_set_the_exit_status(run, sequence, limits, breach):
    options = [f'--fail-below={limit}' for limit in limits]
    result = run('evaluate', sequence, *options, '--json=r.json')
    assert (result.status, len(runs())) == (bool(breach), 1)
    assert breach in result.err


def test_limits_hold_for_identities_too(run, sequence):
    pytest.importorskip('motrics')
    rows = ''.join(f'{index + 1},1,{41 + index},31,32,24,1,-1,-1,-1\n' for index in range(6))
    Path('mot.txt').write_text(rows)
    command = ['evaluate', sequence, '--detections=mot.txt', '--truth=mot.txt']
    assert run(*command, '--fail-below=idf1=0.3', '--fail-below=id_switches=0').status == 0
    result = run(*command, '--fail-below=hota=1.1')
    assert (result.status, 'below the limit of 1.1' in result.err) == (1, True)


def test_the_winner_of_a_sweep_is_a_parameter_file(run, make_sequence):
    make_sequence('suite/a'), make_sequence('suite/b')
    Path('flown.yaml').write_text('/**: {ros__parameters: {lost_timeout: 3.0, preset: paper}}')
    options = ['--params=flown.yaml', '--set=elm.hidden_nodes=50', '--sweep=particles.count=2,150']
    result = run('evaluate', 'suite', *options, '--seeds=5', '--best-params=best.yaml')
    best = read_parameter_file(Path('best.yaml'))
    assert best.settings == {'elm.hidden_nodes': 50, 'particles.count': 150}
    assert best.node == {'lost_timeout': 3.0, 'preset': 'paper'}
    assert 'which exceeds the seed noise' in result.out
    result = run('evaluate', 'suite/a', *options, '--best-params=alone.yaml')
    assert 'unknown without a second recording with ground truth and --seeds 2' in result.out


def test_without_ground_truth_no_settings_are_best(run, sequence):
    (sequence / 'groundtruth_rect.txt').write_text('41,31,32,24')
    result = run('evaluate', sequence, '--sweep=templates.count=5,7', '--best-params=best.yaml')
    assert (result.status, Path('best.yaml').exists()) == (1, False)
    assert 'no recording has ground truth' in result.err


def test_a_model_that_a_setting_names_is_an_input(run, sequence):
    model = Path('model.json')
    model.write_text(fitted_for('', with_network=False).to_json())
    command = 'evaluate', sequence, '--set=presence.model=model.json', '--store=store'
    assert run(*command).err.startswith('1 runs made')
    assert run(*command).err.startswith('0 runs made')
    model.write_text(model.read_text() + '\n')
    assert run(*command).err.startswith('1 runs made')
    assert 'never overwritten' in run(*command, '--json=model.json', '--overwrite').err


def test_the_packaged_models_are_part_of_the_code_version(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, '_PACKAGE', tmp_path)
    before = versions.code_version.__wrapped__()
    (tmp_path / 'default.json').write_text('{}')
    assert versions.code_version.__wrapped__() != before


def test_ctrl_c_while_the_outputs_are_written_leaves_them_whole(run, sequence, monkeypatch):
    write = FileWriter.write

    def write_and_interrupt(file, content):
        write(file, content)
        if file.path.name == 'r.json':
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(FileWriter, 'write', write_and_interrupt)
    run('evaluate', sequence, '--json=r.json', '--report=out')
    assert len(runs()) == 1
    assert Path('out/index.html').read_text().endswith('</html>')

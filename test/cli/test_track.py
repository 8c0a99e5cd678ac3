import csv
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from elm_sparse_tracker import Estimate, Tracker, TrackerConfig
from elm_sparse_tracker.io.sources import open_source


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def test_csv_holds_the_library_s_boxes(run, sequence):
    options = ['--preset', 'paper', '--seed', 3, '--set', 'particles.count=50']
    assert run('track', sequence, '--roi', '-4,30,32,24', '--csv', 'a/b.csv', *options).status == 0
    tracker = Tracker(TrackerConfig.preset('paper', 3).with_values({'particles.count': 50}))
    first, *others = (frame.image for frame in open_source(sequence))
    estimates = [tracker.init(first, (-4, 30, 32, 24)), *map(tracker.update, others)]
    text = Path('a/b.csv').read_text()
    assert text.startswith('frame,stamp,x,y,w,h,angle,score,lost\n0,0.000000000,')
    for row, estimate in zip(rows(text), estimates, strict=True):
        assert [float(row[name]) for name in 'xywh'] == pytest.approx(estimate.box, abs=1e-5)


def test_the_command_line_wins_over_the_parameter_file(run, sequence):
    Path('p.yaml').write_text(
        'tracker: {ros__parameters: {preset: paper, seed: 3, initial_roi: "9,9,30,30",\n'
        '  particles.count: 9, elm.hidden_nodes: 50}}'
    )
    typed = ['--preset=paper', '--seed=3', '--set=elm.hidden_nodes=50', '--roi=9,9,30,30']
    from_file = run('track', sequence, '--params', 'p.yaml', '--set', 'particles.count=40')
    assert len(rows(from_file.out)) == 6
    assert from_file.out == run('track', sequence, *typed, '--set', 'particles.count=40').out


def test_a_complete_parameter_file_does_not_undo_the_preset(run, sequence):
    complete = Path(__file__).parents[1] / 'compatibility' / 'second_release' / 'default.yaml'
    command = ['track', sequence, '--preset=paper', '--end=2f']
    assert run(*command, '--params', complete).out == run(*command).out


def test_a_box_in_shares_of_the_image_is_doubted(run, sequence):
    assert 'must be pixels' in run('track', sequence, '--roi=0.4,0.3,0.05,0.09').err


@pytest.mark.parametrize('box', ['[30, 20, 24, 16]', '"[30, 20, 24, 16]"', '30,20,24,16'])
def test_the_first_box_of_a_parameter_file_is_read_as_the_node_reads_it(run, sequence, box):
    Path('p.yaml').write_text(f'tracker:\n  ros__parameters:\n    initial_roi: {box}\n')
    first = rows(run('track', sequence, '--params=p.yaml').out)[0]
    assert [float(first[name]) for name in 'xywh'] == [30, 20, 24, 16]


@pytest.mark.parametrize('stretch', [('2f', '4f'), ('0.05', '0.12s')])
def test_a_stretch_starts_on_its_own_ground_truth(run, sequence, stretch):
    result = rows(run('track', sequence, '--start', stretch[0], '--end', stretch[1]).out)
    assert [row['frame'] for row in result] == ['2', '3']
    assert float(result[0]['x']) == 42


@pytest.mark.parametrize(
    ('options', 'cause'),
    [
        ('--roi 1,2,3', 'four numbers'),
        ('--roi=', 'four numbers'),
        ('--set seed=1', 'its own, --seed'),
        ('--set lost_timeout=5', 'a parameter of the node'),
        ('--roi 1,2,0,4', 'empty'),
        ('--roi 900,2,30,40', 'outside'),
        ('--preset nope', 'choose from'),
        ('--set particles.cuont=3', 'did you mean'),
        ('--set particles.count', 'NAME=VALUE'),
        ('--start 9', 'it has 6 frames'),
        ('--start 2 --end 1', 'after --start'),
        ('--truth nope.txt', 'no such'),
        ('--preset csrt --roi 900,2,30,40', 'CSRT'),
        ('--video out.gif', '.mp4'),
        ('--video out.csv/v.mp4', 'collide'),
    ],
)
def test_a_mistake_is_named_and_destroys_nothing(run, sequence, options, cause):
    Path('out.csv').write_text('earlier')
    result = run('track', sequence, '--csv', 'out.csv', '--overwrite', *options.split())
    assert result.status in (1, 2)
    assert cause in result.err
    assert Path('out.csv').read_text() == 'earlier'


def test_a_given_box_needs_no_readable_ground_truth(run, sequence):
    (sequence / 'groundtruth_rect.txt').write_text('1,2,3')
    assert run('track', sequence, '--roi=40,30,32,24', '--end=2f').status == 0


def test_outputs_are_replaced_only_on_request(run, sequence, with_rosbags):
    for output in (['--csv', 'o.csv'], ['--video', 'o.mp4'], ['--bag', 'o']):
        assert run('track', sequence, '--end=2f', *output).status == 0
        assert '--overwrite' in run('track', sequence, *output).err
        assert run('track', sequence, '--end=3f', *output, '--overwrite').status == 0
    assert len(rows(Path('o.csv').read_text())) == len(list(open_source('o.mp4'))) == 3


def test_inputs_and_strangers_are_never_replaced(run, sequence, with_rosbags):
    truth = sequence / 'groundtruth_rect.txt'
    Path('soft.csv').symlink_to(truth)
    os.link(sequence / 'img/1.png', 'hard.csv')
    for output in ('--csv=soft.csv', '--csv=hard.csv', f'--bag={sequence}', '--bag=.'):
        assert 'never overwritten' in run('track', sequence, output, '--overwrite').err
    Path('notes').mkdir()
    Path('notes/thesis.tex').touch()
    assert 'not a bag' in run('track', sequence, '--bag=notes', '--overwrite').err
    assert run('to-bag', sequence, 'bag').status == 0
    assert 'never overwritten' in run('track', 'bag', '--bag=bag', '--overwrite').err


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_valid_files(run, sequence, with_rosbags, monkeypatch, number):
    from rosbags.highlevel import AnyReader

    update = Tracker.update

    def interrupted_update(*arguments):
        signal.raise_signal(number)
        return update(*arguments)

    monkeypatch.setattr(Tracker, 'update', interrupted_update)
    previous = signal.signal(number, signal.default_int_handler)  # a background job ignores it
    result = run('track', sequence, '--csv=o.csv', '--video=o.mp4', '--bag=o')
    signal.signal(number, previous)
    assert result.status == 130
    assert len(rows(Path('o.csv').read_text())) == len(list(open_source('o.mp4'))) == 2
    with AnyReader([Path('o')]) as bag:
        assert bag.topics['/detections'].msgcount == 2


def test_a_lost_target_is_given_up_only_if_the_node_s_timeout_is_set(run, sequence, monkeypatch):
    def update(tracker, image, stamp):
        return Estimate.from_box((1, 1, 9, 9), 0.5, lost=stamp < 0.15)

    monkeypatch.setattr(Tracker, 'update', update)
    plain = run('track', sequence)
    assert ''.join(row['lost'] for row in rows(plain.out)) == '011110'
    assert 'warning' not in plain.err
    Path('p.yaml').write_text('tracker: {ros__parameters: {lost_timeout: 0.11}}')
    for option in ('--params=p.yaml', '--lost-timeout=0.11'):
        timed = run('track', sequence, option)
        assert ''.join(row['lost'] for row in rows(timed.out)) == '011111'
        assert 'up near frame 5' in timed.err


@pytest.mark.parametrize('options', [[], ['--storage=mcap', '--images=png']])
def test_a_sequence_and_its_bag_give_the_same_result(run, sequence, with_rosbags, options):
    assert run('to-bag', sequence, 'walk', *options).status == 0
    from_bag, from_folder = run('evaluate', 'walk'), run('evaluate', sequence)
    assert from_bag.table[-1][:-1] == from_folder.table[-1][:-1]  # all but the time
    assert not from_bag.err


def test_without_rosbags_the_message_says_what_to_install(run, sequence, monkeypatch):
    monkeypatch.setitem(sys.modules, 'rosbags', None)
    error = run('track', sequence, '--bag=o').err
    assert 'pip install' in error
    assert 'rosbags' in error


def test_the_module_runs_as_a_program(sequence):
    command = [sys.executable, '-m', 'elm_sparse_tracker', 'track', sequence, '--end=2f']
    output = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert len(rows(output)) == 2


@pytest.mark.parametrize('command', ['track', 'evaluate'])
def test_corners_in_place_of_a_box_are_named(run, sequence, command):
    warning = run(command, sequence, '--roi=70,50,102,74', '--end=2f').err
    assert 'beyond the 128x96 image' in warning
    assert 'give 70,50,32,24' in warning


def test_without_a_first_box_the_message_names_the_page(run, sequence):
    (sequence / 'groundtruth_rect.txt').unlink()
    assert f'elm-tracker view {sequence}' in run('track', sequence).err

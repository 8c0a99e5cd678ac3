import json
import os
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

QUICK = ('--set=particles.count=40', '--set=elm.hidden_nodes=50')


def saved(name='r.json'):
    return json.loads(Path(name).read_text())


def test_suites_seeds_and_json(run, make_sequence):
    for name, frames in (('all/one/a', 3), ('all/one/b', 6), ('all/two/a', 4)):
        make_sequence(name, frames)
    result = run('evaluate', 'all', '--trackers=paper', *QUICK, '--seeds=2', '--json=r.json')
    document = saved()
    assert result.status == 0
    assert [row[0] for row in result.table[-3:]] == ['one', 'two', 'all']
    assert list(document['sequences']) == ['all/one/a', 'b', 'all/two/a']
    assert (document['version'], document['seeds']) == (1, [0, 1])
    assert document['libraries']['numpy'] == np.__version__
    assert document['trackers']['paper']['settings']['particles.count'] == 40
    overlaps = np.reshape([each['overlap'] for each in document['runs'][:4]], (2, 2))
    suite = document['suites']['one']['paper']
    assert suite['overlap'] == pytest.approx(overlaps.mean())
    assert suite['best_overlap'] == pytest.approx(overlaps.max(axis=1).mean())
    assert 0.6 < suite['overlap'] < suite['best_overlap']


def test_a_suite_may_be_nested_deeply(run, make_sequence):
    make_sequence('all/near', 2), make_sequence('all/1/2/3/4/5/6/far', 2)
    run('evaluate', 'all', '--json=r.json')
    assert set(saved()['sequences']) == {'near', 'far'}


def test_a_sweep_over_a_setting_that_a_preset_does_not_use_is_named(run, sequence):
    options = ['--trackers=default,paper', '--sweep=particles.count=20,30', '--end=2f']
    (warning,) = run('evaluate', sequence, *options).err.splitlines()
    assert 'the preset default does not use particles.count' in warning


def test_parallel_runs_give_the_same_boxes_and_survive_a_broken_input(run, sequence):
    Path('broken.mp4').write_text('no video')
    boxes = []
    for jobs in (1, 2):
        options = ['--trackers=default,mil', '--end=3f', f'--jobs={jobs}', f'--json={jobs}.json']
        result = run('evaluate', 'broken.mp4', sequence, *options)
        assert result.status == 1
        assert 'broken.mp4: not a video' in result.err
        boxes.append([each['boxes'] for each in saved(f'{jobs}.json')['runs']])
    assert len(boxes[0]) == 2
    assert boxes[0] == boxes[1]


def test_a_sweep_compares_every_combination(run, sequence):
    sweeps = ['--sweep=particles.count=20,30', '--sweep=elm.hidden_nodes=40,50']
    run('evaluate', sequence, '--trackers=paper', *sweeps, '--end=2f', '--json=r.json')
    settings = [each['settings'] for each in saved()['trackers'].values()]
    pairs = [(each['particles.count'], each['elm.hidden_nodes']) for each in settings]
    assert pairs == [(20, 40), (20, 50), (30, 40), (30, 50)]


@pytest.mark.parametrize('peer', ['csrt', 'kcf'])
def test_peers_follow_the_target(run, sequence, peer):
    if not hasattr(cv2, 'TrackerCSRT_create'):
        pytest.skip('needs opencv-contrib')
    run('evaluate', sequence, '--trackers', peer, '--seeds=2', '--json=r.json')
    (only,) = saved()['runs']
    assert only['boxes'][-1][0] == pytest.approx(45, abs=2.5)


@pytest.mark.parametrize(
    ('options', 'cause'),
    [
        ('--trackers=nano', '--weights|has no TrackerNano'),
        ('--trackers=vit', '--weights|has no TrackerVit'),
        ('--trackers=mil --roi=5,5,3,3', 'at least 6 pixels'),
        ('--sweep=particles.count=10,x', 'must be an integer'),
        ('--fail-below=acu=0.5', "no metric 'acu'; choose from"),
        ('--fail-below=auc=nan', 'expected METRIC=VALUE'),
        ('--trackers=recorded', 'only a bag has'),
        ('--store=suite/walk/groundtruth_rect.txt', 'the store is a folder'),
        ('--seeds=0', 'from 1 up'),
        ('--json=suite/walk/groundtruth_rect.txt --overwrite', 'never overwritten'),
    ],
)
def test_a_mistake_is_named(run, sequence, options, cause):
    result = run('evaluate', sequence, *options.split())
    assert result.status in (1, 2)
    assert re.search(cause, result.err)


def test_absent_frames_and_missing_rows_are_reported_apart(run, sequence):
    (sequence / 'groundtruth_rect.txt').write_text('1,41,31,32,24,0\n2,90,9,9,9,1\n')
    result = run('evaluate', sequence, '--json=r.json')
    (only,) = saved()['runs']
    assert (only['overlap'], only['absent_frames'], only['absent_flagged']) == (1, 1, 0)
    assert 'rows for 2 frames but there are 6' in result.err
    assert 'rows for 2 frames' in saved()['warnings'][0]


def test_our_own_csv_serves_as_ground_truth(run, sequence):
    run('track', sequence, '--start=2f', '--csv=own.csv')
    run('evaluate', sequence, '--truth=own.csv', '--json=r.json')
    (only,) = saved()['runs']
    assert (only['frames'], only['overlap']) == ([2, 3, 4, 5], pytest.approx(1, abs=1e-4))


def test_the_report_is_self_contained_and_shows_failures_and_names_as_text(run, make_sequence):
    sequence = make_sequence('<script>$x^$')
    (sequence / 'groundtruth_rect.txt').write_text('41,31,32,24\n' * 3 + '99,70,20,20\n' * 3)
    assert run('evaluate', sequence, '--report=out').status == 0
    page = Path('out/index.html').read_text()
    assert page.count('<script') == 1
    assert '&lt;script&gt;$x^$' in page
    assert 'off the target' in page
    assert re.findall('"img" aria-label="(.*?)"', page)[:3] == [
        'Success',
        'Precision',
        'What a score means',
    ]
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {'data:', '#reco'}
    assert '--overwrite' in run('evaluate', sequence, '--report=out').err


def test_a_report_needs_no_ground_truth(run, sequence):
    (sequence / 'groundtruth_rect.txt').unlink()
    assert 'no first box' in run('evaluate', sequence).err
    result = run('evaluate', sequence, '--roi=40,30,32,24', '--report=out', '--json=r.json')
    assert 'accuracy is not measured' in result.err
    assert saved()['runs'][0]['auc'] is None
    assert result.table[-1][:3] == ['walk', 'default', 'unchecked']
    assert 'only an estimate' in Path('out/index.html').read_text()


def test_the_first_box_alone_is_no_ground_truth(run, sequence):
    (sequence / 'groundtruth_rect.txt').write_text('41,31,32,24\n')
    result = run('evaluate', sequence, '--fail-below=auc=0.5')
    assert result.status == 1
    assert 'auc was not measured' in result.err
    assert 'unchecked' in result.out


def test_trust_is_reported_beside_auc(run, sequence):
    rows = ['41,31,32,24', '42,31,32,24', '99,70,20,20', '44,31,32,24', '45,31,32,24', '0,0,0,0']
    (sequence / 'groundtruth_rect.txt').write_text('\n'.join(rows))
    result = run('evaluate', 'suite', '--trackers=default,mil', '--json=r.json')
    assert result.table[0][2:5] == ['AUC', 'false boxes', 'held']
    assert [row[3:5] for row in result.table[2:]] == [['25.0%', '75.0%']] * 2
    figures = saved()['suites']['suite']['mil']
    assert (figures['false_boxes'], figures['held'], figures['absent_flagged']) == (0.25, 0.75, 0)
    overlaps = 5 * figures['overlap'] - 1  # of 5 boxes after the first; 4 have a target
    assert figures['f_score'] == pytest.approx(2 * overlaps / (5 + 4))


def test_json_opens_again_with_the_same_figures(run, make_sequence):
    make_sequence('suite/a')
    (make_sequence('suite/b') / 'groundtruth_rect.txt').write_text('41,31,32,24\n0,0,0,0')
    Path('suite/broken.mp4').write_text('no video')
    first = run('evaluate', 'suite', '--seeds=2', '--json=r.json')
    shutil.rmtree('suite')
    again = run('evaluate', 'r.json', '--json=again.json', '--report=out')
    assert (again.status, again.out, again.err) == (1, first.out, first.err)
    assert saved('again.json') == saved()


@pytest.mark.parametrize('release', ['0.1', '0.2'])
def test_json_of_an_earlier_release_opens_whole(run, release):
    released = Path(__file__).with_name(f'evaluation_{release}.json')
    result = run('evaluate', released, '--json=r.json', '--report=out', '--summary=r.csv')

    def assert_within(old, new):
        if isinstance(old, dict):
            for key in old:
                assert_within(old[key], new[key])
        elif isinstance(old, list):
            for pair in zip(old, new, strict=True):
                assert_within(*pair)
        else:
            assert new == (pytest.approx(old) if isinstance(old, float) else old)

    assert_within(saved(released), saved())
    assert result.table[2][2] == f'{saved(released)["sequences"]["a"]["paper"]["auc"]:.3f}'


@pytest.mark.parametrize(
    ('place', 'value', 'cause'),
    [
        (['libraries'], None, 'libraries must be an object, not null'),
        (['interrupted'], 'false', 'interrupted must be true or false, not "false"'),
        (['seeds'], [], 'seeds is empty'),
        (['failures', 0, 'reason'], 5, 'failures[0].reason must be text, not 5'),
        (['runs', 1, 'auc'], '0,5', 'runs[1].auc must be a number, not "0,5"'),
        (['runs', 1, 'auc'], float('inf'), 'runs[1].auc is out of range'),
        (['runs', 0, 'tracker'], 'mine', "the tracker 'mine' is not among the trackers"),
        (['runs', 0, 'frames'], [], 'a run on a has no frames'),
        (['runs', 0, 'scores'], [1], 'a run on a has 8 frames, but 1 scores'),
        (['runs', 0, 'boxes', 2], [1, 2, 3], 'runs[0].boxes[2] must have 4 items, not 3'),
        (['runs', 0, 'curves', 'success'], [1], 'runs[0].curves.success must have 21 items'),
        (['runs', 0, 'moments', 0, 'frame'], None, 'moments[0].frame must be a whole number'),
    ],
)
def test_a_broken_json_is_refused_with_the_cause(run, place, value, cause):
    part = document = saved(Path(__file__).with_name('evaluation_0.2.json'))
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    Path('r.json').write_text(json.dumps(document))
    result = run('evaluate', 'r.json', '--report=out')
    assert (result.status, result.out) == (1, '')
    assert cause in result.err


@pytest.mark.parametrize('text', ['', '[]', '{"format": 1}', '[' * 5000])
def test_other_json_is_refused(run, text):
    Path('other.json').write_text(text)
    assert 'other.json is no evaluation JSON of version 1' in run('evaluate', 'other.json').err


def test_a_bag_without_its_data_gets_a_row_and_fails_the_command(run, sequence):
    shutil.copytree(sequence / 'img', 'suite/flight/plots')
    Path('suite/flight/metadata.yaml').write_text('rosbag2_bagfile_information: {}')
    result = run('evaluate', 'suite', '--fail-below=auc=0.1', '--sweep=templates.count=5,7')
    assert (result.status, result.table[-1][:2]) == (1, ['flight', 'failed'])
    (error,) = result.err.splitlines()
    assert 'no data file' in error


def test_names_that_are_not_utf8_work_everywhere(run, sequence, with_rosbags):
    name = os.fsdecode(b'caf\xe9')
    assert run('track', sequence, f'--video={name}/{name}.mp4').status == 0
    assert run('to-bag', sequence, f'{name}/bag {name}').status == 0
    assert run('frame', f'{name}/{name}.mp4', f'--output={name}.png').status == 0
    Path('starts.csv').write_bytes(b'caf\xe9,0,40,30,32,24')
    outputs = ['--json=r.json', '--report=out', '--summary=r.csv', '--store=store']
    assert run('evaluate', name, '--starts=starts.csv', *outputs).status == 0
    assert [len(each['boxes']) for each in saved()['runs']] == [6, 6]


def test_times_count_from_the_recording_s_first_frame(run, sequence, with_rosbags):
    (sequence / 'groundtruth_rect.txt').write_text('41,31,32,24\n' * 4 + '99,70,20,20\n' * 2)
    run('to-bag', sequence, 'flight')
    run('evaluate', 'flight', '--start=3f', '--json=r.json', '--summary=r.csv')
    (only,) = saved()['runs']
    assert (only['start_time'], only['times'][0], only['stamps_ns'][0]) == (0.1, 0, 1_100_000_000)
    assert 'frame 4 (0:00.13): off the target' in Path('r.csv').read_text()


def test_a_link_to_itself_fails_alone(run, sequence):
    Path('suite/loop').symlink_to('loop')
    result = run('evaluate', 'suite')
    assert [row[:2] for row in result.table[2:]] == [['walk', 'default'], ['loop', 'failed']]
    assert run('track', sequence, '--csv=suite/loop/o.csv').status == 1


def test_a_home_folder_that_does_not_exist_is_a_plain_name(run, sequence):
    assert run('track', sequence, '--set=network.weights=~nobody-at-all/x').status == 0


def test_a_limit_may_be_a_percentage_as_in_the_table(run, sequence):
    (sequence / 'groundtruth_rect.txt').write_text('41,31,32,24\n' * 5 + '99,70,20,20\n')
    assert run('evaluate', sequence, '--fail-below=false_boxes=21%').status == 0
    assert (
        'above the limit of 0.19' in run('evaluate', sequence, '--fail-below=false_boxes=19%').err
    )
    assert '0.02 or 2%' in run('evaluate', sequence, '--fail-below=false_boxes=2').err
    assert 'expected METRIC=VALUE' in run('evaluate', sequence, '--fail-below=auc=high').err


def test_suites_of_one_name_in_different_folders_keep_their_own_means(run, make_sequence):
    for name in ('may/day/a', 'june/day/b', 'june/day/c', 'june/night/d'):
        make_sequence(name, 2)
    means = [('may/day', '1'), ('june/day', '2'), ('night', '1'), ('all', '4')]
    for arguments in (['may', 'june', '--json=r.json'], ['r.json']):
        assert [(row[0], row[2]) for row in run('evaluate', *arguments).table[-4:]] == means
    assert {it['suite'] for it in saved()['runs']} == {'may/day', 'june/day', 'night'}


def test_a_suite_called_all_keeps_its_mean(run, make_sequence):
    make_sequence('suites/all/a'), make_sequence('suites/night/b')
    table = run('evaluate', 'suites').table
    assert [(row[0], row[2]) for row in table[-3:]] == [('all/', '1'), ('night', '1'), ('all', '2')]


def test_an_option_without_effect_is_named(run, sequence):
    result = run('evaluate', sequence, '--lost-timeout=1', '--json=r.json')
    assert result.err == 'warning: --lost-timeout has no effect without a detector\n'
    result = run('evaluate', 'r.json', '--trackers=paper', '--end=2f')
    assert re.findall('(--[a-z]+) has no effect', result.err) == ['--trackers', '--end']

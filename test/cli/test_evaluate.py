import json
import re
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


def test_parallel_runs_give_the_same_boxes_and_survive_a_broken_input(run, sequence):
    Path('broken.mp4').write_text('no video')
    boxes = []
    for jobs in (1, 2):
        options = ['--trackers=default,mil', f'--jobs={jobs}', f'--json={jobs}.json']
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
    assert '<script' not in page
    assert '&lt;script&gt;$x^$' in page
    assert 'Frame 3: off the target' in page
    assert page.count('image/svg+xml') == 3
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {'data:'}
    assert '--overwrite' in run('evaluate', sequence, '--report=out').err


def test_a_report_needs_no_ground_truth(run, sequence):
    (sequence / 'groundtruth_rect.txt').unlink()
    assert 'no first box' in run('evaluate', sequence).err
    result = run('evaluate', sequence, '--roi=40,30,32,24', '--report=out', '--json=r.json')
    assert 'accuracy is not measured' in result.err
    assert saved()['runs'][0]['auc'] is None
    assert 'Never reported lost' in Path('out/index.html').read_text()

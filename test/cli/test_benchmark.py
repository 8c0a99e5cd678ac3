"""The commands run and their tables add up. No test here judges a time."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from elm_sparse_tracker import TrackerConfig
from elm_sparse_tracker.benchmarks import command_cost, paper, speed

pytestmark = pytest.mark.slow


def test_disturbance(run, make_sequence):
    table = run('benchmark', 'disturbance', make_sequence(frames=24)).table[2:]
    assert [row[1] for row in table] == ['exposure', 'colour', 'hot object', 'zoom']
    for before, after, lost in (map(float, row[2:5]) for row in table):
        assert before > 0.7
        assert lost == pytest.approx(before - after, abs=0.002)
    assert 'after frame 20' in run('benchmark', 'disturbance', 'suite', '--frames=5').err


def test_triage_estimates_the_doubt_that_evaluate_gives_without_truth(run, make_sequence):
    right, wrong = make_sequence('suite/right'), make_sequence('suite/wrong')
    (wrong / 'groundtruth_rect.txt').write_text('41,31,32,24\n' + '99,70,20,20\n' * 5)
    table = run('benchmark', 'triage', 'suite', '--cases').table
    assert table[2][3] == table[3][3]  # the same frames, whatever the truth says
    assert table[-1][2:4] == ['1 of 2', '0.500']
    (right / 'groundtruth_rect.txt').unlink()
    blind = run('evaluate', right, '--roi=40,30,32,24').table
    assert float(blind[-1][-1]) == pytest.approx(float(table[2][3]), abs=0.006)


def test_speed(run, sequence, monkeypatch):
    monkeypatch.setattr(speed, 'COVERED_FRAMES', 2)
    result = run('benchmark', 'speed', sequence, '--frames=3', '--trackers=paper,mil')
    ours, peer = (dict(zip(result.table[0], row, strict=True)) for row in result.table[2:])
    ratio = float(ours['p99 ms']) / float(ours['median ms'])
    assert float(ours['p99 / median']) == pytest.approx(ratio, abs=0.02)
    assert ours['4K / VGA'] != '-'
    assert peer['4K / VGA'] == peer['rate / CSRT'] == '-'


def test_stages(run, sequence):
    header, _, *rows = run(
        'benchmark', 'stages', sequence, '--frames=4', '--trackers=default,mil'
    ).table
    ((name, *times),) = rows
    *stages, total, floor = map(float, times)
    assert (name, header[-2:]) == ('default', ['total', 'floor'])
    assert floor > 0 and total / 2 < sum(stages) <= total + 0.05


def test_memory(run, sequence):
    sizes = dict(run('benchmark', 'memory', sequence, '--frames=20').table[2:])
    assert 10 < float(sizes['after 20 frames']) <= float(sizes['peak']) + 1


def test_bag(run, sequence, with_rosbags, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])  # where a child process finds the package
    monkeypatch.setattr(command_cost, 'STORAGES', ['mcap'])
    table = run('benchmark', 'bag', sequence, '--frames=2').table[2:]
    assert [row[:2] for row in table] == [['mcap', '2'], ['mcap', '20']]
    assert all(float(row[4]) > float(row[5]) >= 1 for row in table)  # a whole exceeds its parts


def test_fleet(run, sequence, with_rosbags, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    table = run('benchmark', 'fleet', sequence, '--bags=1', '--frames=2').table[2:]
    assert [row[2] for row in table] == ['1', '1', '0', '1']  # the runs that were made
    assert float(table[1][5]) == pytest.approx(float(table[0][3]) / float(table[1][3]), rel=0.05)


def test_table2_cites_the_paper(run, make_sequence):
    make_sequence('suite/CarDark'), make_sequence('suite/Boy')
    table = run('benchmark', 'table2', 'suite', '--frames=2').table[2:]
    assert [(row[0], row[1], row[4]) for row in table[:2]] == [
        ('Boy', '0.84', '2.33'),
        ('CarDark', '0.85', '1.46'),
    ]
    assert float(table[2][2]) == pytest.approx(sum(float(r[2]) for r in table[:2]) / 2, abs=1e-3)


@pytest.mark.parametrize(
    ('name', 'cited'), [('table5', [0.89, 0.78, 0.76]), ('table6', [0.89, 0.76, 0.56, 0.84])]
)
def test_tables_5_and_6_cite_the_paper(run, make_sequence, name, cited):
    if name == 'table5':
        pytest.importorskip('sklearn')
    result = run('benchmark', name, make_sequence('Car4'), '--frames=2')
    assert result.status == 0
    assert [float(cell[-5:-1]) for cell in result.table[2] if '(' in cell] == cited


def test_each_sweep_surrounds_the_published_value():
    published = TrackerConfig.preset('paper').values()
    assert all(published[name] in values[1:-1] for name, values in paper.SWEEPS.items())


def test_figure3(run, sequence, monkeypatch):
    monkeypatch.setattr(paper, 'SWEEPS', {name: v[1:3] for name, v in paper.SWEEPS.items()})
    result = run('benchmark', 'figure3', sequence, '--frames=2')
    assert [row[3] for row in result.table if 'published' in row[1]] == ['1.00'] * 6
    labels = ''.join(ElementTree.parse('figure3.svg').getroot().itertext())
    assert all(name in labels for name in paper.SWEEPS)

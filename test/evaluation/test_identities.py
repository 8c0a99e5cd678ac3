import math

import numpy as np
import pytest

from elm_sparse_tracker import Detection
from elm_sparse_tracker.evaluation.identities import score
from elm_sparse_tracker.io.mot import read_mot

pytest.importorskip('motrics')

BOX, OTHER = (50, 50, 10, 20), (90, 50, 10, 20)
PERSON = Detection(BOX, 1, id='1')


def test_a_switch_halfway_and_rows_that_count_neither_way():
    truth = dict.fromkeys((0, 5, 10, 15), (PERSON, Detection(OTHER, 0, id='2')))
    boxes = {index: {'a' if index < 10 else 'b': BOX, 'c': OTHER} for index in range(20)}
    scores = score(truth, boxes)
    assert (scores.idf1, scores.mota, scores.id_switches) == (0.5, 0.75, 1)
    assert scores.hota == pytest.approx(math.sqrt(0.5))


@pytest.mark.parametrize(
    ('annotated', 'false_positives'),
    [
        ([2, 3, 4, 7], 36),
        ([0, 5, 15, 20], 1),
        ([0, 4, 9, 14, 19, 24, 29, 34], 0),
    ],
)
def test_a_frame_without_rows_is_empty_unless_a_stride_skips_it(annotated, false_positives):
    scores = score(dict.fromkeys(annotated, (PERSON,)), {index: {'a': BOX} for index in range(40)})
    assert scores.mota == pytest.approx(1 - false_positives / len(annotated))


@pytest.mark.parametrize('name', ['target', '1', '3'])
def test_boxes_inside_a_region_of_flag_zero_count_neither_way(name):
    rows = [Detection(BOX, 1, name, '1'), Detection((0, 0, 300, 200), 0, name)]
    assert score({0: rows}, {0: {'a': BOX, 'b': OTHER, 'c': (200, 90, 40, 20)}}).mota == 1
    assert score({0: rows}, {0: {'a': BOX, 'outside': (290, 90, 40, 20)}}).mota == 0


@pytest.mark.parametrize('benchmark', ['MOT15', 'MOT17', 'MOT20'])
@pytest.mark.parametrize('seed', [1, 4, 5])
def test_scores_equal_trackeval_s(tmp_path, benchmark, seed):
    trackeval = pytest.importorskip('trackeval')
    random, frames, truth, found = np.random.default_rng(seed), 40, [], []
    for number, kind in enumerate([1] * 5 + [2, 3, 6, 7, 9, 13] * (benchmark != 'MOT15')):
        start, velocity = random.uniform(20, 120, 2), random.normal(0, 1.5, 2)
        tail = [1, -1, -1, -1] if benchmark == 'MOT15' else [kind in (1, 7), kind, 1]
        for frame in range(1, frames + 1):
            box = np.array([*(start + frame * velocity), 30, 50])
            if 2 < frame < 38 and frame not in (20, 21):
                truth.append([frame, number, *box, *tail])
            if random.random() < 0.85:
                own_id = number + 20 * (frame > 8 * number)
                found.append([frame, own_id, *(box + random.normal(0, 4, 4)), 1, -1, -1, -1])
    gt, ours = tmp_path / 'seq/gt/gt.txt', tmp_path / 'trackers/ours/data/seq.txt'
    for path, rows in ((gt, truth), (ours, found)):
        path.parent.mkdir(parents=True)
        np.savetxt(path, np.array(rows, float), '%.6g', ',')
    dataset = trackeval.datasets.MotChallenge2DBox(
        {'GT_FOLDER': str(tmp_path), 'TRACKERS_FOLDER': str(tmp_path / 'trackers')}
        | {'BENCHMARK': benchmark, 'SKIP_SPLIT_FOL': True, 'SEQ_INFO': {'seq': frames}}
    )
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data('ours', 'seq'), 'pedestrian')
    expected = {}
    for metric in (trackeval.metrics.HOTA, trackeval.metrics.CLEAR, trackeval.metrics.Identity):
        expected |= metric().eval_sequence(data)
    tracked = read_mot(ours)
    boxes = {n: {row.id: row.box for row in tracked.get(n, [])} for n in range(frames)}
    scores = score(read_mot(gt), boxes, is_mot20=benchmark == 'MOT20')
    assert list(vars(scores).values()) == pytest.approx(
        [expected['IDF1'], expected['HOTA'].mean(), expected['MOTA'], expected['IDSW']]
    )

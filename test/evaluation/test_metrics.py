import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elm_sparse_tracker.evaluation.metrics import center_error, measure, overlap
from elm_sparse_tracker.evaluation.runs import stretches
from elm_sparse_tracker.evaluation.tables import markdown

boxes = st.tuples(*[st.integers(-5, 10)] * 2, *[st.integers(1, 12)] * 2)


def pixels(x, y, width, height):
    return {(i, j) for i in range(x, x + width) for j in range(y, y + height)}


@given(boxes, boxes)
def test_overlap_equals_counting_pixels(first, second):
    one, other = pixels(*first), pixels(*second)
    assert overlap(first, second) == pytest.approx(len(one & other) / len(one | other))


def test_center_error():
    assert center_error((0, 0, 10, 10), (7, 8, 2, 2)) == 5


def test_a_perfect_tracker_scores_20_of_21():
    truth = np.random.default_rng(0).uniform(1, 100, (50, 4))
    assert measure(truth, truth).auc == pytest.approx(20 / 21)


def test_thresholds_and_frames_without_annotation():
    truth = np.array([(0, 0, 10, 10)] * 3 + [(np.nan,) * 4])
    accuracy = measure(np.array([(0, 0, 10, 5), (20, 0, 10, 10), (21, 0, 10, 10), truth[0]]), truth)
    assert accuracy.auc == pytest.approx(10 / 21 / 3)  # 0.5 is not strictly above 0.5
    assert accuracy.precision == pytest.approx(2 / 3)  # 20 pixels are within 20
    assert accuracy.overlap == pytest.approx(0.5 / 3)
    assert accuracy.center_error == pytest.approx(43.5 / 3)
    assert measure(truth[:1], truth[3:]) is None


def test_stretches():
    assert stretches(np.array([1, 0, 0, 1, 1], bool)) == [(0, 0), (3, 4)]


def test_names_cannot_break_a_table():
    assert markdown(['name', 'n'], [['a|b\n', '1']]).splitlines() == [
        '| name  |   n |',
        '| ----- | --: |',
        r'| a\|b? |   1 |',
    ]

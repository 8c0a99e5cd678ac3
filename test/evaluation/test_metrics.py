import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from elm_sparse_tracker.evaluation import metrics
from elm_sparse_tracker.evaluation.metrics import measure, overlap
from elm_sparse_tracker.evaluation.runs import stretches
from elm_sparse_tracker.evaluation.tables import markdown

boxes = st.tuples(*[st.integers(-5, 10)] * 2, *[st.integers(1, 12)] * 2)


def pixels(x, y, width, height):
    return {(i, j) for i in range(x, x + width) for j in range(y, y + height)}


@given(boxes, boxes)
def test_overlap_equals_counting_pixels(first, second):
    one, other = pixels(*first), pixels(*second)
    assert overlap(first, second) == pytest.approx(len(one & other) / len(one | other))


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


def test_trust_at_its_thresholds():
    overlaps = np.array([1, 0.09, 0.1, 0.29, 0.3, 0.0, 0.9, np.nan, np.nan, np.nan])
    lost = np.array([0, 0, 0, 0, 0, 1, 1, 0, 0, 1], bool)
    absent = np.arange(10) >= 8
    assert metrics.trust(overlaps, lost, absent) == pytest.approx((1 / 6, 1 / 6, 1 / 2))
    assert np.isnan(metrics.trust(overlaps[:1], lost[:1], absent[:1])).all()


hundredths = st.integers(0, 100).map(lambda number: number / 100)
labels = hundredths | st.sampled_from(['absent', 'not annotated'])


@given(st.lists(st.tuples(labels, hundredths, st.booleans()), min_size=1, max_size=20))
def test_the_f_score_and_the_score_counts_equal_their_definitions(frames):
    visible = sum(not isinstance(label, str) for label, _, _ in frames[1:])
    published = [
        (0 if label == 'absent' else label, score)
        for label, score, lost in frames[1:]
        if not lost and label != 'not annotated'
    ]
    best = 0
    for _, threshold in published:
        kept = [shared for shared, score in published if score >= threshold]
        if sum(kept):
            precision, recall = sum(kept) / len(kept), sum(kept) / visible
            best = max(best, 2 * precision * recall / (precision + recall))
    counts = np.zeros((2, 10))
    for shared, score in published:
        counts[:, min(round(score * 100) // 10, 9)] += 1, shared >= 0.3
    columns = [
        (np.nan if isinstance(label, str) else label, score, lost, label == 'absent')
        for label, score, lost in frames
    ]
    arrays = [np.array(column) for column in zip(*columns, strict=True)]
    assert metrics.f_score(metrics.long_term_curves(*arrays)) == pytest.approx(best)
    np.testing.assert_array_equal(metrics.score_counts(*arrays), counts)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans())))
def test_roc_area_equals_the_rank_statistic(cases):
    values, positive = np.array([(0, True), (1, False), *cases]).T
    groups = values[positive == 1], values[positive == 0]
    expected = (
        mannwhitneyu(*groups, method='asymptotic').statistic / len(groups[0]) / len(groups[1])
    )
    assert metrics.roc_area(values, positive) == pytest.approx(expected)


def test_stretches():
    assert stretches(np.array([1, 0, 0, 1, 1], bool)) == [(0, 0), (3, 4)]


def test_names_cannot_break_a_table():
    _, _, row = markdown(['name', 'n'], [['a|b\n', '01']]).splitlines()
    assert row.split() == ['|', r'a\|b?', '|', '01', '|']

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import linalg

from elm_sparse_tracker.core.boxes import coverage, overlaps
from elm_sparse_tracker.tracks.association import assign, evidence
from elm_sparse_tracker.tracks.motion import Motion
from elm_sparse_tracker.tracks.settings import TrackSettings

SETTINGS = TrackSettings()
boxes = st.tuples(*[st.integers(0, 12)] * 2, *[st.integers(1, 12)] * 2)


def pixels(box):
    x, y, width, height = box
    return set(itertools.product(range(x, x + width), range(y, y + height)))


@given(boxes, boxes)
def test_overlap_and_coverage_count_pixels(first, second):
    a, b = pixels(first), pixels(second)
    assert overlaps(first, second).item() == pytest.approx(len(a & b) / len(a | b))
    assert coverage(first, second).item() == pytest.approx(len(a & b) / len(a))


@given(arrays(float, (3, 4), elements=st.integers(-5, 5)))
def test_the_assignment_is_the_best_of_all(gains):
    pairs = assign(gains)
    best = max(
        gains[range(3), order].clip(0).sum() for order in itertools.permutations(range(4), 3)
    )
    assert sum(gains[pair] for pair in pairs) == best
    assert all(gains[pair] > 0 for pair in pairs)


def test_appearance_decides_between_equal_places_and_motion_between_equal_looks():
    tracks, found = [(0, 0, 20, 40), (8, 0, 20, 40)], [(4, 2, 20, 40), (4, -2, 20, 40)]
    looks = np.array([[0.6, 1.0], [1.0, 0.6]])
    assert assign(evidence(tracks, [9, 9], found, looks, SETTINGS)) == [(0, 1), (1, 0)]
    assert assign(evidence(tracks, [9, 9], tracks, np.ones((2, 2)), SETTINGS)) == [(0, 0), (1, 1)]
    assert not assign(evidence(tracks, [9, 9], [(200, 0, 20, 40)], np.ones((2, 1)), SETTINGS))


@given(st.floats(0, 20))
def test_the_prediction_is_van_loan_s_solution_of_the_motion_model(seconds):
    rate, side = 1 / SETTINGS.velocity_time, 30.0
    drift = np.array([[0, 1], [0, -rate]])
    noise = np.diag([0, 2 * rate * (SETTINGS.speed_deviation * side) ** 2])
    both = linalg.expm(np.block([[-drift, noise], [np.zeros((2, 2)), drift.T]]) * seconds)
    step = both[2:, 2:].T
    before = Motion.at(5 + 7j, side, SETTINGS).predicted(0.1, side, SETTINGS).corrected(9 + 6j, 9.0)
    after = before.predicted(seconds, side, SETTINGS)
    assert after[:2] == pytest.approx(step @ before[:2])
    expected = step @ covariance(before) @ step.T + step @ both[:2, 2:]
    assert covariance(after) == pytest.approx(expected, rel=1e-5)


def test_a_sighting_is_a_kalman_update():
    before = Motion.at(5 + 7j, 30.0, SETTINGS).predicted(0.2, 30.0, SETTINGS)
    after, prior = before.corrected(9 + 6j, 9.0), covariance(before)
    precision = np.diag([1 / 9, 0])
    expected = np.linalg.inv(np.linalg.inv(prior) + precision)
    assert covariance(after) == pytest.approx(expected)
    mean = expected @ (np.linalg.solve(prior, before[:2]) + precision @ (9 + 6j, 0))
    assert after[:2] == pytest.approx(mean)


def covariance(it):
    return np.array([[it.place_variance, it.covariance], [it.covariance, it.velocity_variance]])

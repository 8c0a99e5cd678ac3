"""The ELM on the network's features, against ridge regression written out in full."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elm_sparse_tracker.core.networks.classifier import OnlineClassifier
from elm_sparse_tracker.core.networks.nanotrack import Anchors

RIDGE, LABEL_DEVIATION, MARKED_WEIGHT = SETTINGS = 0.2, 0.3, 0.25
PLACES = np.array([(16.0 * column, 16.0 * row) for row in range(15) for column in range(15)])


def run(features):
    return Anchors(np.zeros(225), np.zeros((225, 4)), PLACES, np.float32(features))


def pose_at(x, y):
    return np.array([x, y, 0, np.log(64), 0, 0])


def design(features):
    """One row for each anchor, with the 4 x 4 cells around it."""
    centred = features - features.mean(axis=(1, 2), keepdims=True)
    scaled = centred / np.sqrt((centred**2).sum(axis=0).mean() * 16)
    padded = np.pad(scaled, ((0, 0), (1, 1), (1, 1)))
    return np.array([padded[:, y : y + 4, x : x + 4].ravel() for y in range(15) for x in range(15)])


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(0, 40))
def test_it_converges_on_ridge_regression_over_samples_of_many_ages(seed, later):
    random = np.random.default_rng(seed)
    features, centers = random.normal(3, 2, (later + 2, 3, 16, 16)), random.uniform(0, 224, (41, 2))
    model = OnlineClassifier(run(features[0]), pose_at(*centers[0]), *SETTINGS)
    for index in range(1, later + 1):
        model.learn(run(features[index]), pose_at(*centers[index]))
    model.train(60)

    kept = [0] + [
        max(range(first, later + 1, 2 * first), default=0) for first in (1, 2, 4, 8, 16, 32)
    ]
    weights = [MARKED_WEIGHT] + [(1 - MARKED_WEIGHT) / 6] * 6
    gram, moments = RIDGE * np.eye(48), np.zeros(48)
    for index, weight in zip(kept, weights, strict=True):
        distances = np.linalg.norm(PLACES - centers[index], axis=1) / 64
        rows = design(features[index])
        gram += weight * rows.T @ rows
        moments += weight * rows.T @ np.exp(-((distances / LABEL_DEVIATION) ** 2) / 2)
    expected = design(features[-1]) @ np.linalg.solve(gram, moments)
    assert model.confidences(run(features[-1])) == pytest.approx(expected, abs=1e-4)


def test_it_tells_the_target_from_a_like_object_that_was_beside_it():
    random = np.random.default_rng(0)
    kind, first, second = random.normal(size=(3, 24, 4, 4))

    def view(left, right):
        features = random.normal(0, 0.3, (24, 16, 16))
        features[:, 6:10, 2:6] += kind + left / 2
        features[:, 6:10, 10:14] += kind + right / 2
        return run(features)

    model = OnlineClassifier(view(first, second), pose_at(48, 112), *SETTINGS)
    left, right = model.confidences(view(second, first)).reshape(15, 15)[7, [3, 11]]
    assert right > 0.5 and left < right / 2


def test_features_that_are_all_alike_give_zeros():
    blank = run(np.full((8, 16, 16), 2.0))
    model = OnlineClassifier(blank, pose_at(112, 112), *SETTINGS)
    model.learn(blank, pose_at(0, 0))
    assert not model.confidences(blank).any()

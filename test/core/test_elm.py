"""The ELM against the equations of section 2.3 and 3.1, written out with plain numpy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from elm_sparse_tracker.core.filters.elm import Elm, ElmSettings, train_dual, train_primal

INPUTS = 12


def make_elm(nodes, mu=0.1):
    settings = ElmSettings(hidden_nodes=nodes, regularization=mu, weight_deviation=1.0)
    return Elm(settings, INPUTS, np.random.default_rng(1))


def make_samples(random, count):
    return random.normal(size=(count, INPUTS)).astype(np.float32), random.integers(
        0, 2, count
    ) * 1.0


def ridge(hidden, labels, mu):
    """Least squares on the stacked system, which shares no formula with (12)."""
    nodes = hidden.shape[1]
    stacked = np.vstack([hidden, np.eye(nodes) / np.sqrt(mu)])
    return np.linalg.lstsq(stacked, np.append(labels, np.zeros(nodes)), rcond=None)[0]


def test_hidden_layer_is_the_sigmoid():
    elm = make_elm(30)
    samples, _ = make_samples(np.random.default_rng(0), 7)
    expected = 1 / (1 + np.exp(-(samples.astype(float) @ elm.weights + elm.biases)))
    assert_allclose(elm.hidden(samples), expected, atol=1e-5)


def test_saturated_nodes_stay_finite():
    hidden = make_elm(30).hidden(np.full((2, INPUTS), 1e4, np.float32))
    assert_allclose(hidden, hidden.round(), atol=1e-6)


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0.01, 100), st.integers(0, 99))
def test_dual_and_primal_training_agree(count, nodes, mu, seed):
    random = np.random.default_rng(seed)
    hidden, labels = random.random((count, nodes)), random.integers(0, 2, count) * 1.0
    dual, primal = train_dual(hidden, labels, mu), train_primal(hidden, labels, mu)
    assert_allclose(dual[0], ridge(hidden, labels, mu), atol=1e-8)
    assert_allclose(primal[0], dual[0], atol=1e-8)
    assert_allclose(np.triu(primal[1]), np.triu(dual[1]), atol=1e-8)


@given(st.lists(st.integers(1, 40), min_size=2, max_size=6), st.integers(0, 99))
def test_sequential_training_equals_retraining(counts, seed):
    random = np.random.default_rng(seed)
    batches = [make_samples(random, count) for count in counts]
    elm = make_elm(20)
    elm.fit(*batches[0])
    for batch in batches[1:]:
        elm.update(*batch)
    samples, labels = map(np.concatenate, zip(*batches, strict=True))
    assert_allclose(elm.beta, ridge(elm.hidden(samples), labels, 0.1), atol=1e-5)


def test_a_thousand_updates_do_not_drift():
    random = np.random.default_rng(0)
    batches = [make_samples(random, 10) for _ in range(1000)]
    elm = make_elm(20)
    elm.fit(*batches[0])
    for batch in batches[1:]:
        elm.update(*batch)
    samples, labels = map(np.concatenate, zip(*batches, strict=True))
    expected = elm.hidden(samples) @ ridge(elm.hidden(samples), labels, 0.1)
    assert elm.hidden(samples) @ elm.beta == pytest.approx(expected, abs=1e-4)
    assert elm.confidences(samples) == pytest.approx(expected, abs=0.01)

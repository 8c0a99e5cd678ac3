"""The dense ELM against a ridge regression on every shift, written out as a matrix."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import fft
from scipy.ndimage import gaussian_filter, map_coordinates

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.cell_features import CellFeatures, FeatureSettings
from elm_sparse_tracker.core.choosers.refiner import newton_step
from elm_sparse_tracker.core.filters.dense_elm import (
    DenseElm,
    centered,
    confidences_under,
    everywhere,
    offsets,
)
from elm_sparse_tracker.core.fourier import LANES


def spectrum(hidden):
    return fft.rfft2(hidden, axes=(1, 0))


def design(hidden):
    """One row for each shift: the hidden outputs as the box at that cell sees them."""
    shifts = np.ndindex(hidden.shape[:2])
    return np.array([np.roll(hidden, (-y, -x), axis=(0, 1)).ravel() for y, x in shifts])


def trained(hidden, center=(0, 0), steps=5):
    distances = np.abs(offsets(len(hidden)))
    labels = np.exp(-np.add.outer(distances**2, distances**2))
    support = np.outer(*[np.clip(1 - distances / 2, 0, 0.9)] * 2)
    elm = DenseElm(labels, LANES)
    beta = elm.train(centered(spectrum(hidden), center), support, penalty=20.0, steps=steps)
    return elm, beta, labels, support


@pytest.mark.parametrize('cells', [7, 8])
def test_training_converges_to_the_confined_ridge_solution(cells):
    hidden = np.random.default_rng(0).normal(size=(cells, cells, LANES))
    _, beta, labels, support = trained(hidden, steps=300)
    weights = support.repeat(LANES)
    H = design(hidden)[:, weights > 0]
    ridge = np.diag(20 * (1 / weights[weights > 0] - 1))
    expected = np.linalg.solve(H.T @ H + ridge, H.T @ labels.ravel())
    assert_allclose(beta.ravel()[weights > 0], expected, atol=1e-5)
    assert not beta.ravel()[weights == 0].any()


@given(st.integers(0, 99), st.integers(0, 7), st.integers(0, 7))
def test_a_sample_is_centred_on_its_target_and_every_shift_is_scored(seed, x, y):
    hidden, other = np.random.default_rng(seed).normal(size=(2, 8, 8, LANES))
    elm, beta, *_ = trained(hidden)
    moved = trained(np.roll(hidden, (y, x), axis=(0, 1)), center=(x, y))[1]
    assert_allclose(moved, beta, atol=1e-6)
    expected = design(other) @ beta.ravel()
    assert_allclose(everywhere(spectrum(other), (elm.spectrum,)).ravel(), expected, atol=1e-5)


def test_a_warped_box_is_scored_on_interpolated_cells():
    random = np.random.default_rng(0)
    hidden = gaussian_filter(random.normal(size=(24, 24, LANES)), (2, 2, 0), mode='wrap') * 10
    beta = trained(hidden, center=(12, 11))[1]
    poses = random.normal([12, 11, 0, 0, 0, 0], 0.2, (6, 6))
    maps = np.array([geometry.matrix(pose)[:2] for pose in poses])
    cells = np.stack([*np.meshgrid(offsets(24), offsets(24)), np.ones((24, 24))])
    expected = [
        np.sum(beta * np.dstack([map_coordinates(channel, [x, y]) for channel in hidden.T]))
        for x, y in np.tensordot(maps, cells, axes=1)
    ]
    used = beta.any(axis=2)
    window = np.array([11.5, 11.5, 0, 0, 0, 0])
    confidences = confidences_under(
        beta[used], cells[:, used], hidden.astype('f4'), window, poses, (1, 1)
    )
    assert_allclose(confidences, expected, atol=0.05 * np.abs(expected).max())


@pytest.mark.parametrize('direction', range(12))
def test_a_ramp_fills_the_channel_of_its_direction(direction):
    rows, columns = np.indices((32, 32)) - 16
    angle = direction * np.pi / 6
    window = (128 + 16 * (columns * np.cos(angle) + rows * np.sin(angle)).clip(-6, 6)).astype('u1')
    features = CellFeatures(
        FeatureSettings(orientations=6, cap=2.0), 8, window, np.random.default_rng(0)
    )
    middle = features.hidden(window, np.ones((8, 8), np.float32))[4, 4]
    assert (middle[:12].argmax(), middle[12:18].argmax()) == (direction, direction % 6)


@given(st.lists(st.floats(-1.4, 1.4), min_size=5, max_size=5))
def test_the_newton_step_finds_the_summit_of_a_parabola(summit):
    stencil = np.vstack([np.zeros(5), np.eye(5), -np.eye(5)])
    worth = -((stencil - summit) ** 2) @ [1, 2, 3, 4, 5]
    assert_allclose(newton_step(worth, np.zeros(5)), summit, atol=1e-9)
    assert_allclose(newton_step(worth, np.arange(2, 11, 2)), np.divide(summit, 2), atol=1e-9)

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.ndimage import map_coordinates

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.patches import GreyPatches, PatchSettings, normalize_blocks
from elm_sparse_tracker.core.frames import PreparedFrame

FRAME = np.zeros((100, 200), np.uint8)


@given(st.floats(0, 100), st.floats(0, 50), st.floats(1, 100), st.floats(1, 50))
def test_a_box_survives_the_round_trip(x, y, width, height):
    pose = geometry.from_box((x, y, width, height), FRAME)
    assert geometry.to_estimate(pose, 1.0, False).box == pytest.approx(
        (x, y, width, height), abs=1e-9
    )


def test_a_positive_angle_turns_counter_clockwise_on_screen():
    pose = geometry.from_box((40, 40, 20, 10), FRAME)
    pose[geometry.ANGLE] = math.pi / 2
    right_edge = geometry.matrix(pose) @ (0.5, 0, 1)
    assert_allclose(right_edge, (50, 35, 1))


def test_rescaling_stretches_a_turned_box_along_the_frame():
    pose = geometry.from_box((40, 40, 20, 10), FRAME)
    pose[geometry.ANGLE] = math.pi / 2
    stretched = geometry.rescaled(pose, np.array([2.0, 3.0]))
    assert_allclose(stretched[:3], (100, 135, math.pi / 2))
    assert_allclose(geometry.size(stretched), (60, 20))


def test_resampling_whole_pixels_copies_them():
    frame = np.random.default_rng(0).integers(0, 255, FRAME.shape, np.uint8)
    pose = geometry.from_box((30, 20, 16, 8), frame)
    half = np.full(2, 0.5)
    assert np.array_equal(
        geometry.resample(PreparedFrame(frame), pose, -half, half, (16, 8)), frame[20:28, 30:46]
    )


def test_patches_equal_plain_affine_sampling():
    rows, columns = np.indices(FRAME.shape)
    frame = (128 + 60 * np.sin(columns / 9) + 60 * np.cos(rows / 7)).astype(np.uint8)
    deviations = [4, 4, 0.3, 0.1, 0.1, 0.1]
    particles = np.random.default_rng(0).normal([100, 50, 0.4, 3.5, 0.3, 0], deviations, (50, 6))
    settings = PatchSettings(size=16, kind='raw', blur=0.0, margin=1.0)
    ticks = (np.arange(16) + 0.5) / 16 - 0.5
    grid = np.stack([*np.meshgrid(ticks, ticks), np.ones((16, 16))]).reshape(3, -1)
    for pose, patch in zip(
        particles, GreyPatches(settings).cut(PreparedFrame(frame), particles), strict=True
    ):
        x, y, _ = geometry.matrix(pose) @ grid
        expected = map_coordinates(frame.astype(float), [y - 0.5, x - 0.5], order=1)
        assert np.abs(patch * np.linalg.norm(expected) - expected).mean() < 2


def test_blocks_are_centred_and_evened_out():
    patches = np.random.default_rng(0).uniform(0, 255, (3, 4, 16)).astype(np.float32)
    centred = patches - patches.mean(axis=2, keepdims=True)
    expected = centred / (centred.std(axis=2, keepdims=True) + 10)
    pixels = patches.reshape(3, -1).T.copy()
    normalize_blocks(pixels, 4, 10.0)
    assert_allclose(pixels.T, expected.reshape(3, -1), atol=1e-5)

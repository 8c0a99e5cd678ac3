import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from elm_sparse_tracker.core.clock import FrameClock
from elm_sparse_tracker.core.frames import as_frame

RAMP = np.tile(np.arange(256), (50, 1))


@pytest.mark.parametrize(
    'image', [(RAMP * 16).astype('u2'), (RAMP + 29_000).astype('>u2'), RAMP / 255, RAMP - 999]
)
def test_deep_pixels_are_stretched_over_what_they_use(image):
    assert np.array_equal(as_frame(image), RAMP)


def test_dead_and_missing_pixels_do_not_flatten_the_rest():
    image = RAMP.astype(np.float32)
    image[0, 100:104] = np.nan, np.inf, -np.inf, 1e30
    frame = as_frame(image)
    assert frame[0, 100:104].tolist() == [0, 255, 0, 255]
    assert np.array_equal(frame[1:], RAMP[1:])


@pytest.mark.parametrize('side', [50, 80])
@pytest.mark.parametrize('level', [0, 60_000])
def test_the_halo_of_a_hot_or_cold_object_does_not_flatten_the_rest(side, level):
    scene, share = np.random.default_rng(0).normal(30_000, 100, (256, 320)), np.zeros((256, 320))
    share[20 : 20 + side, 20 : 20 + side] = 1
    image = scene + cv2.GaussianBlur(share, (0, 0), 5) * (level - scene)
    assert as_frame(image.astype(np.uint16))[150:].std() > as_frame(scene)[150:].std() / 2


def test_a_small_warm_object_on_even_ground_shows():
    image = np.full((480, 640), 8000, np.uint16)
    image[101:103, 101:103] = 8020
    assert np.count_nonzero(as_frame(image) == 255) == 4


@pytest.mark.filterwarnings('error')
@given(
    arrays.arrays(
        st.sampled_from(['?', 'u1', 'i1', 'u2', 'i8', 'f2', 'f4', 'f8']),
        st.sampled_from([(1, 1), (3, 5), (3, 5, 1), (3, 5, 3), (3, 5, 4)]),
    )
)
def test_any_array_of_pixels_becomes_a_frame(image):
    before = image.tobytes()
    frame = as_frame(image)
    assert frame.dtype == np.uint8
    assert frame.shape in (image.shape[:2], (*image.shape[:2], 3))
    assert image.tobytes() == before


@pytest.mark.parametrize(
    ('stamps', 'steps'),
    [
        ([0, 0.1, 0.21, 0.29, 0.4], [1, 1, 1, 1]),
        ([0, 1, 2, 5, 6], [1, 1, 3, 1]),
        ([0, 1, 2, 1e300], [1, 1, 10]),
        ([5, 6, 6, 0, None, 9, float('nan'), float('inf')], [1] * 7),
    ],
)
def test_the_clock_counts_dropped_frames(stamps, steps):
    clock = FrameClock(stamps[0])
    assert [clock.advance(stamp) for stamp in stamps[1:]] == steps

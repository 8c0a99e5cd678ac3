import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elm_sparse_tracker.spatial import depth
from elm_sparse_tracker.spatial.depth import DepthHistory, DepthImage, surfaces_in
from elm_sparse_tracker.spatial.poses import NotYet

BOX = (0, 0, 100, 100)
ROWS, COLUMNS = np.indices((100, 100))
BACKGROUNDS = {
    'beside': COLUMNS < 40,
    'around': np.maximum(abs(ROWS - 49.5), abs(COLUMNS - 49.5)) > 39,
    'through the middle': abs(COLUMNS - 49.5) < 20,
    'scattered': np.random.default_rng(1).random((100, 100)) < 0.4,
}


def depths_in(pixels):
    return [surface.depth for surface in surfaces_in(DepthImage(pixels, 0), BOX)]


@pytest.mark.parametrize('layout', BACKGROUNDS)
@given(
    truth=st.floats(0.5, 15),
    behind=st.floats(1.2, 4),
    hole=st.sampled_from([0, np.nan, np.inf, -np.inf]),
)
def test_holes_and_background_leave_the_range_within_a_percent(layout, truth, behind, hole):
    random = np.random.default_rng(0)
    pixels = np.where(BACKGROUNDS[layout], truth * behind + 0.3, truth)
    pixels *= random.normal(1, 0.01, pixels.shape)
    pixels[random.random(pixels.shape) < 0.3] = hole
    assert depths_in(pixels.astype(np.float32))[0] == pytest.approx(truth, rel=0.01)


def test_millimetres_with_all_the_holes_on_the_target_or_saturated():
    pixels = np.where(BACKGROUNDS['beside'], 9000, 3000 * (ROWS % 2)).astype(np.uint16)
    assert depths_in(pixels)[0] == 3.0
    with pytest.raises(ValueError, match='no valid depth'):
        depths_in(np.full((100, 100), 65535, np.uint16))


def test_a_thin_pole_in_front_is_passed_over_and_a_wide_one_leaves_the_choice():
    assert depths_in(np.where(abs(COLUMNS - 50) < 5, 1.0, 4.0)) == [4.0]
    assert depths_in(np.where(COLUMNS < 45, 1.0, 4.0)) == [1.0, 4.0]


@pytest.mark.parametrize(
    'pixels',
    [
        np.zeros((100, 100)),
        np.full((100, 100), np.nan),
        np.where(BACKGROUNDS['around'], 8.0, 0),
        np.where(abs(COLUMNS - 49.5) > 30, 8.0, 0),
        np.random.default_rng(0).uniform(1, 60, (100, 100)) * BACKGROUNDS['scattered'],
    ],
    ids=['zero', 'nan', 'only around', 'only beside', 'noise'],
)
def test_without_depth_on_the_target_there_is_none(pixels):
    with pytest.raises(ValueError, match='no valid depth'):
        depths_in(pixels)


@pytest.mark.parametrize('wall', ['beside', 'around', 'through the middle', 'both sides', 'half'])
@pytest.mark.parametrize('holes', [0.7, 0.8, 0.9])
@pytest.mark.parametrize('span', [(0.1, 10), (0.2, 3), (2, 65), (0.3, 1.5)])
def test_the_wall_behind_a_target_that_is_too_near_is_not_its_range(wall, holes, span):
    random = np.random.default_rng(0)
    walls = BACKGROUNDS | {'both sides': abs(COLUMNS - 49.5) > 18, 'half': COLUMNS < 55}
    noise = random.uniform(*span, (100, 100)) * (random.random((100, 100)) > holes)
    try:
        assert depths_in(np.where(walls[wall], 5.0, noise))[0] < 1.5
    except ValueError as error:
        assert 'no valid depth' in str(error)


@pytest.mark.parametrize('sky', ['beside', 'around'])
def test_a_target_before_the_sky_or_foliage_has_its_range(sky):
    random = np.random.default_rng(0)
    foliage = random.uniform(4, 20, (100, 100)) * (random.random((100, 100)) > 0.3)
    for background in (0, foliage):
        assert depths_in(np.where(BACKGROUNDS[sky], background, 3.0)) == [3.0]


def test_the_nearest_image_is_waited_for_and_a_far_one_refused():
    history, ms = DepthHistory(), 10**6
    for stamp in (1000, 1200):
        history.add(DepthImage(np.ones((2, 2)), stamp * ms, arrival=stamp))
    assert history.nearest(1090 * ms, 0.15, patient=True).stamp_ns == 1000 * ms
    assert history.nearest(1290 * ms, 0.15, patient=True).stamp_ns == 1200 * ms
    with pytest.raises(NotYet):
        history.nearest(1310 * ms, 0.15, patient=True)
    assert history.nearest(1310 * ms, 0.15, patient=False).stamp_ns == 1200 * ms
    history.forget(arrived_before=1100)
    with pytest.raises(ValueError, match=r'0\.20 s away'):
        history.nearest(1000 * ms, 0.15, patient=False)


def test_the_history_stays_within_its_bytes(monkeypatch):
    monkeypatch.setattr(depth, 'MAX_BYTES', 100)
    history = DepthHistory()
    for stamp in range(10):
        history.add(DepthImage(np.ones((2, 2)), stamp))
    assert history.nearest(0, 1.0, patient=False).stamp_ns == 7

import numpy as np
import pytest

from elm_sparse_tracker.spatial import targets
from elm_sparse_tracker.spatial.kalman import UNKNOWN_SPEED, State
from elm_sparse_tracker.spatial.ranging import Measurement
from elm_sparse_tracker.spatial.settings import LocalizerSettings
from elm_sparse_tracker.spatial.targets import TargetFilters

STEP, NOISE = 0.05, 0.04
SETTINGS = LocalizerSettings()


def update(filters, index, *points, target_id='1'):
    """Give candidates as seen from the origin, and return the state or None."""
    candidates = [
        Measurement(np.array(it, float), NOISE**2 * np.eye(3), it / np.linalg.norm(it), (0.5, 1.7))
        for it in map(np.array, points)
    ]
    try:
        return filters.update(target_id, round(index * STEP * 1e9), candidates, SETTINGS).state
    except ValueError:
        return None


def standing_at_five():
    filters = TargetFilters()
    for index in range(20):
        update(filters, index, (5, 0, 0))
    return filters


def test_without_process_noise_the_filter_is_the_least_squares_line():
    random = np.random.default_rng(0)
    times = np.cumsum(random.uniform(0.01, 0.3, 12))
    points, noise = random.normal(0, 1, (12, 3)), 0.25 * np.eye(3)
    state = State.at(points[0], noise)
    for seconds, point in zip(np.diff(times), points[1:], strict=True):
        state = state.predicted(seconds, 0.0).corrected(point, noise)
    design = np.column_stack([np.ones(12), times - times[-1]])
    covariance = np.linalg.inv(design.T @ design / 0.25 + np.diag([0, UNKNOWN_SPEED**-2]))
    assert state.mean == pytest.approx((covariance @ design.T @ points / 0.25).ravel())
    assert state.covariance == pytest.approx(np.kron(covariance, np.eye(3)))


def test_the_covariance_covers_the_errors_without_being_useless():
    random, filters, errors = np.random.default_rng(0), TargetFilters(), []
    position, velocity = np.array([50.0, 0, 0]), np.zeros(3)
    for index in range(600):
        change = random.normal(0, SETTINGS.target_acceleration * STEP**0.5, 3)
        position, velocity = position + STEP * (velocity + change / 2), velocity + change
        state = update(filters, index, position + random.normal(0, NOISE, 3))
        errors.append((state.mean - np.append(position, velocity)) ** 2 / np.diag(state.covariance))
    of_position, of_velocity = np.mean(errors, axis=0).reshape(2, 3).mean(axis=1)
    assert 0.1 < of_position < 1
    assert 0.7 < of_velocity < 1.3


@pytest.mark.parametrize('other', [3.5, 9.0], ids=['occluder', 'background'])
def test_a_depth_that_jumps_for_two_seconds_gives_no_position_and_leaves_no_trace(other):
    filters = standing_at_five()
    assert not any(update(filters, index, (other, 0, 0)) for index in range(20, 60))
    assert update(filters, 60, (5, 0, 0)).mean == pytest.approx((5, 0, 0, 0, 0, 0))


def test_a_target_that_walked_on_behind_a_glimpsed_occluder_is_taken_at_once():
    filters = TargetFilters()
    for index in range(20):
        update(filters, index, (3 + 1.4 * index * STEP, 0, 0))
    assert update(filters, 20, (3, 0, 0)) is None
    assert update(filters, 60, (7.2, 0, 0)).mean[3] == pytest.approx(1.4, abs=0.05)


def test_a_jump_that_lasts_is_believed_in_the_end_and_gives_no_speed():
    filters = standing_at_five()
    states = [update(filters, index, (3, 0, 0)) for index in range(20, 80)]
    assert states.count(None) == SETTINGS.occlusion_timeout / STEP
    assert states[-1].mean == pytest.approx((3, 0, 0, 0, 0, 0))


def test_the_surface_behind_a_partial_occluder_is_chosen():
    assert update(standing_at_five(), 20, (2, 0, 0), (5, 0, 0)).mean[0] == pytest.approx(5)


@pytest.mark.parametrize(('index', 'point'), [(20, (3, 3, 0)), (200, (9, 0, 0)), (-100, (9, 0, 0))])
def test_another_direction_a_long_gap_or_a_new_recording_starts_afresh(index, point):
    assert update(standing_at_five(), index, point).mean == pytest.approx((*point, 0, 0, 0))


def test_old_targets_make_way(monkeypatch):
    monkeypatch.setattr(targets, 'MAX_TARGETS', 2)
    filters = standing_at_five()
    for target_id in 'ab':
        update(filters, 20, (1, 1, 0), target_id=target_id)
    assert update(filters, 21, (3, 0, 0)).mean[0] == 3


def test_a_standing_targets_wobble_is_damped_and_its_start_is_not_missed():
    filters = TargetFilters()
    wobble = [update(filters, it, (5, 0.04 * np.sin(4 * it * STEP), 0)) for it in range(100)]
    assert max(abs(state.mean[4]) for state in wobble[40:]) < 0.04 * 4 * 0.9  # of its speed
    walk = [update(filters, 99 + it, (5 - 2 * it * STEP, 0, 0)) for it in range(1, 11)]
    assert walk[-1].mean[[0, 3]] == pytest.approx((4, -2), abs=0.1)

"""What a robot needs of the default preset, on a textured target over a textured ground."""

import itertools
import math

import cv2
import numpy as np
import pytest

from elm_sparse_tracker.core.filters import dense_elm, dense_filter

START = (200, 240)


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def thermal(image):
    return grey(image).astype(np.uint16) + 29_000


every_camera = pytest.mark.parametrize('camera', [np.asarray, grey, thermal])


@every_camera
def test_position_size_shape_and_angle_follow(world, camera):
    tracker = world.started(camera)
    for share in np.minimum(np.arange(70) / 60, 1):
        center, size = (200 + 240 * share, 240 - 90 * share), (60 + 36 * share, 40 + 10 * share)
        estimate = tracker.update(camera(world.scene(center, share * math.pi / 2, size)))
        assert not estimate.lost
    assert estimate.center == pytest.approx((440, 150), abs=3)
    assert estimate.size == pytest.approx((96, 50), rel=0.08)
    assert estimate.angle == pytest.approx(math.pi / 2, abs=0.08)


@every_camera
def test_a_target_that_goes_is_lost_and_found_elsewhere(world, camera):
    tracker = world.started(camera)
    believed = tracker.update(camera(world.scene(START)))
    away = [tracker.update(camera(world.scene())) for _ in range(40)]
    assert all(estimate.lost and estimate.box == believed.box for estimate in away[3:])
    assert max(estimate.score for estimate in away) < 0.6 < believed.score
    back = [tracker.update(camera(world.scene((540, 90)))) for _ in range(15)][-1]
    assert not back.lost
    assert back.center == pytest.approx((540, 90), abs=3)


def test_another_object_in_its_place_is_neither_taken_nor_learned(world):
    tracker = world.started()
    assert all([tracker.update(world.scene(START, target=3)).lost for _ in range(60)][3:])
    assert [tracker.update(world.scene(START)) for _ in range(3)][-1].score > 0.9


def test_one_glimpse_does_not_end_a_loss(world):
    tracker = world.started()
    images = [world.scene()] * 5 + [
        world.scene(START),
        world.scene(),
        world.scene(START),
        world.scene(START),
    ]
    assert [tracker.update(image).lost for image in images][4:] == [True] * 4 + [False]


@pytest.mark.parametrize('follow_camera', [True, False])
def test_a_jolt_beyond_the_window_needs_the_camera_motion(world, follow_camera):
    tracker = world.started(changes={'search.follow_camera': follow_camera})
    estimate = tracker.update(world.scene(START, pan=(20, -115)))
    assert (math.dist(estimate.center, (220, 125)) < 3) == follow_camera


def test_a_shaking_camera_loses_nothing(world):
    tracker = world.started()
    for pan in np.random.default_rng(0).integers(-40, 40, (30, 2)):
        estimate = tracker.update(world.scene(START, pan=tuple(pan)))
        assert estimate.center == pytest.approx(tuple(pan + START), abs=4)


@pytest.mark.parametrize('stamped', [True, False])
def test_stamps_bridge_dropped_frames(world, stamped):
    tracker = world.started()
    for index in [*range(9), 17]:
        center = (200 + 22 * index, 240)
        estimate = tracker.update(world.scene(center), index / 30 if stamped else None)
    assert (math.dist(estimate.center, center) < 3) == stamped


def test_no_frame_examines_more_than_two_windows_and_training_gives_way(world, monkeypatch):
    tracker, work = world.started(), []

    def counting(name, function):
        return lambda *arguments: work[-1].append(name) or function(*arguments)

    monkeypatch.setattr(dense_filter, 'everywhere', counting('look', dense_filter.everywhere))
    monkeypatch.setattr(dense_elm, 'admm_step', counting('train', dense_elm.admm_step))
    jolts = [world.scene(world.START, pan=(150 * (step // 5 % 2), 0)) for step in range(30)]
    for image in jolts + [world.scene()] * 30:
        work.append([])
        tracker.update(image)
    assert ['look', 'look'] in work[:30] and max(it.count('look') for it in work) == 2
    trained = [step for step, it in enumerate(work) if 'train' in it]
    assert all(now - last > len(work[now]) - 1 for last, now in itertools.pairwise(trained))
    assert set(map(tuple, work[30:])) == {('look', 'look')}

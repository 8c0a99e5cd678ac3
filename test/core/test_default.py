"""What a robot needs of the default preset, on a textured target over a textured ground."""

import math

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Tracker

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
    assert estimate.angle == pytest.approx(math.pi / 2, abs=0.1)


@every_camera
def test_a_target_that_goes_is_lost_and_found_elsewhere(world, camera):
    tracker = world.started(camera)
    believed = tracker.update(camera(world.scene(START)))
    away = [tracker.update(camera(world.scene())) for _ in range(40)]
    assert all(estimate.lost and estimate.box == believed.box for estimate in away[3:])
    assert max(estimate.score for estimate in away) < 0.6 < believed.score
    back = [tracker.update(camera(world.scene((540, 90)))) for _ in range(20)][-1]
    assert not back.lost
    assert back.center == pytest.approx((540, 90), abs=3)


def test_another_object_in_its_place_is_neither_taken_nor_learned(world):
    tracker = world.started()
    assert all([tracker.update(world.scene(START, target=3)).lost for _ in range(60)][3:])
    assert [tracker.update(world.scene(START)) for _ in range(8)][-1].score > 0.9


def test_one_glimpse_does_not_end_a_loss(world):
    tracker = world.started()
    there, away = world.scene(START), world.scene()
    images = [away] * 5 + [there, away, there, there]
    assert [tracker.update(image).lost for image in images][4:] == [True] * 4 + [False]


@pytest.mark.parametrize('follow_camera', [True, False])
def test_a_jolt_beyond_the_window_needs_the_camera_motion(world, follow_camera):
    tracker = world.started(changes={} if follow_camera else {'motion.camera_response': 1})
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


@pytest.mark.parametrize(
    ('center', 'scale', 'angle'),
    [
        ((500, 120), 1 / 3, 0),
        ((500, 120), 0.5, 0),
        ((420, 330), 2, 0),
        ((420, 330), 3, 0),
        ((90, 400), 1, 0.7),
    ],
)
def test_a_target_is_found_again_at_another_size_or_angle(world, center, scale, angle):
    tracker = world.started()
    assert [tracker.update(world.scene()) for _ in range(40)][-1].lost
    image = world.scene(center, angle, (60 * scale, 40 * scale))
    back = [tracker.update(image) for _ in range(90)][-1]
    assert not back.lost and math.dist(back.center, center) < 8 * scale


@pytest.mark.parametrize(('shape', 'place'), [((480, 640), (500, 350)), ((720, 1280), (1000, 530))])
def test_a_speck_in_an_empty_sky_is_found_again(shape, place):
    def sky(center, seed):
        image = np.random.default_rng(seed).normal(180, 1, shape).astype(np.uint8)
        return cv2.circle(image, center, 3, 90, -1, cv2.LINE_AA) if center else image

    tracker = Tracker()
    tracker.init(sky((100, 100), 0), (96, 96, 9, 9))
    images = [sky((100, 100), 1)] * 10 + [sky(None, 2)] * 20 + [sky(place, 3)] * 90
    estimates = list(map(tracker.update, images))
    assert all(it.lost for it in estimates[11:30])
    assert not estimates[-1].lost and math.dist(estimates[-1].center, place) < 4

"""What a robot needs of the default preset, on a textured target over a textured ground."""

import functools
import math

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Tracker, TrackerConfig

WIDTH, HEIGHT = 60, 40
START = (200, 240)


@functools.cache
def texture(seed, width, height, grain):
    noise = np.random.default_rng(seed).integers(0, 255, (height // grain, width // grain, 3))
    return cv2.resize(noise.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)


def scene(center=None, angle=0.0, size=(WIDTH, HEIGHT), pan=(0, 0), target=2):
    """Draw a 640x480 view, moved by ``pan``, with a target at ``center`` unless that is None."""
    image = np.roll(texture(1, 640, 480, 16) // 2 + 40, pan[::-1], axis=(0, 1))
    if center is not None:
        cos, sin = math.cos(angle), math.sin(angle)
        axes = np.array([[cos, sin], [-sin, cos]]) * np.divide(size, (WIDTH, HEIGHT))
        offset = np.add(center, pan) - 0.5 - axes @ ((WIDTH - 1) / 2, (HEIGHT - 1) / 2)
        picture, warp = texture(target, WIDTH, HEIGHT, 8), np.column_stack([axes, offset])
        cv2.warpAffine(picture, warp, (640, 480), image, borderMode=cv2.BORDER_TRANSPARENT)
    return image


def started(camera=lambda image: image, changes=()):
    tracker = Tracker(TrackerConfig.preset().with_values(dict(changes)))
    tracker.init(camera(scene(START)), (START[0] - WIDTH / 2, START[1] - HEIGHT / 2, WIDTH, HEIGHT))
    for _ in range(10):
        tracker.update(camera(scene(START)))
    return tracker


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def thermal(image):
    return grey(image).astype(np.uint16) + 29_000


every_camera = pytest.mark.parametrize('camera', [np.asarray, grey, thermal])


@every_camera
def test_position_size_shape_and_angle_follow(camera):
    tracker = started(camera)
    for share in np.minimum(np.arange(70) / 60, 1):
        center, size = (200 + 240 * share, 240 - 90 * share), (60 + 36 * share, 40 + 10 * share)
        estimate = tracker.update(camera(scene(center, share * math.pi / 2, size)))
        assert not estimate.lost
    assert estimate.center == pytest.approx((440, 150), abs=3)
    assert estimate.size == pytest.approx((96, 50), rel=0.08)
    assert estimate.angle == pytest.approx(math.pi / 2, abs=0.08)


@every_camera
def test_a_target_that_goes_is_lost_and_found_elsewhere(camera):
    tracker = started(camera)
    believed = tracker.update(camera(scene(START)))
    away = [tracker.update(camera(scene())) for _ in range(40)]
    assert all(estimate.lost and estimate.box == believed.box for estimate in away[3:])
    assert max(estimate.score for estimate in away) < 0.6 < believed.score
    back = [tracker.update(camera(scene((540, 90)))) for _ in range(15)][-1]
    assert not back.lost
    assert back.center == pytest.approx((540, 90), abs=3)


def test_another_object_in_its_place_is_neither_taken_nor_learned():
    tracker = started()
    assert all([tracker.update(scene(START, target=3)).lost for _ in range(60)][3:])
    assert [tracker.update(scene(START)) for _ in range(3)][-1].score > 0.9


def test_one_glimpse_does_not_end_a_loss():
    tracker = started()
    images = [scene()] * 5 + [scene(START), scene(), scene(START), scene(START)]
    assert [tracker.update(image).lost for image in images][4:] == [True] * 4 + [False]


@pytest.mark.parametrize('follow_camera', [True, False])
def test_a_jolt_beyond_the_window_needs_the_camera_motion(follow_camera):
    tracker = started(changes={'search.follow_camera': follow_camera})
    estimate = tracker.update(scene(START, pan=(20, -115)))
    assert (math.dist(estimate.center, (220, 125)) < 3) == follow_camera


def test_a_shaking_camera_loses_nothing():
    tracker = started()
    for pan in np.random.default_rng(0).integers(-40, 40, (30, 2)):
        estimate = tracker.update(scene(START, pan=tuple(pan)))
        assert estimate.center == pytest.approx(tuple(pan + START), abs=4)


@pytest.mark.parametrize('stamped', [True, False])
def test_stamps_bridge_dropped_frames(stamped):
    tracker = started()
    for index in [*range(9), 17]:
        center = (200 + 22 * index, 240)
        estimate = tracker.update(scene(center), index / 30 if stamped else None)
    assert (math.dist(estimate.center, center) < 3) == stamped

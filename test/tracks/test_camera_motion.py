"""The camera's motion between two views, and the tracks that follow it."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elm_sparse_tracker import Detection
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.core.camera_changes import CameraSettings
from elm_sparse_tracker.core.frames import prepare
from elm_sparse_tracker.tracks.camera_motion import CameraMotion, camera_motion
from elm_sparse_tracker.tracks.flow import View
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.motion import Motion
from elm_sparse_tracker.tracks.settings import TrackSettings

NOISE = np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8)
SCENE = cv2.resize(NOISE, (320, 200), interpolation=cv2.INTER_CUBIC)
PLACES = {'red': (60, 50), 'red twin': (100, 60), 'green': (220, 110)}


def between(before, after):
    first, second = (View(prepare(it), TrackSettings()) for it in (before, after))
    return camera_motion(first, second, TrackSettings(), CameraSettings(follow_zoom=True))


def warped(image, matrix):
    return cv2.warpAffine(image, matrix, (320, 200), borderMode=cv2.BORDER_REFLECT)


@settings(max_examples=20)
@given(st.floats(-6, 6), st.floats(0.95, 1.05), st.floats(-20, 20))
def test_each_place_moves_as_the_picture_was_warped(degrees, zoom, shift):
    matrix = cv2.getRotationMatrix2D((160, 100), degrees, zoom)
    matrix[0, 2] += shift
    motion = between(SCENE, warped(SCENE, matrix))
    for x, y in (60, 50), (260, 150):
        place = complex(x, y)
        assert place + motion.at(place) == pytest.approx(complex(*matrix @ (x, y, 1)), abs=1.5)
    assert motion.zoom == 1


@pytest.mark.parametrize('zoom', [0.7, 1.4, 2])
def test_a_step_in_zoom_scales_the_boxes(zoom):
    narrow = warped(SCENE, cv2.getRotationMatrix2D((160, 100), 0, max(zoom, 1 / zoom)))
    motion = between(*(SCENE, narrow)[:: 1 if zoom > 1 else -1])
    assert motion.zoom == pytest.approx(zoom, rel=0.05)
    assert abs(motion.at(160 + 100j)) < 5


@pytest.mark.parametrize('shift', [40, 80, 120])
def test_an_object_that_is_in_both_views_of_a_cut_is_no_camera_motion(make_stage, shift):
    before = make_stage.draw({'red': (60, 80)})
    after = make_stage.draw({'red twin': (236 - shift, 80)})[:, ::-1].copy()
    assert between(before, after) == CameraMotion()


def test_a_blank_view_is_still():
    assert between(SCENE, SCENE * 0) == between(SCENE * 0, SCENE * 0) == CameraMotion()


@pytest.mark.parametrize(('degrees', 'zoom'), [(10, 1), (0, 1.35)])
def test_tracks_follow_a_roll_and_a_zoom_between_two_detections(make_stage, degrees, zoom):
    stage, figures = make_stage(), make_stage.draw(PLACES)
    picture = np.where(figures != make_stage.draw({}), figures, SCENE)
    for index in range(12):
        matrix = cv2.getRotationMatrix2D((160, 100), *((degrees, zoom) if index > 9 else (0, 1)))
        size = np.hypot(*matrix[0, :2]) * np.array([24, 40])
        boxes = [(*(matrix @ (x + 12, y + 20, 1) - size / 2), *size) for x, y in PLACES.values()]
        stage.manager.step([StoredFrame(warped(picture, matrix).copy, stage.stamp(index), index)])
        if index % 4 == 0:
            stage.manager.detect([Detection(box) for box in boxes])
        if index == 5:
            stage.manager.select('1')
        if index == 10:  # The follower must hear of it, though the tracker was moved along.
            assert stage.manager.selected.tracker.stages.camera.has_zoomed == (zoom > 1)
    for track, box in zip(stage.manager.objects, boxes, strict=True):
        assert overlap(track.estimate.box, box) > 0.65


@pytest.mark.parametrize('late', [0, 8])
def test_a_hidden_target_returns_while_the_camera_pans(make_stage, late):
    stage, found = make_stage(), []
    scene, figure = np.hstack([SCENE, SCENE[::-1]]), make_stage.draw({'red': (0, 0)})[:40, :24]
    for index in range(90):
        pan, is_hidden = 12 * min(max(index - 48, 0), 20), 20 <= index < 52
        image = scene[:, pan : pan + 320].copy()
        found.append([] if is_hidden else [Detection((280 - pan, 60, 24, 40))])
        if not is_hidden:
            image[60:100, 280 - pan : 304 - pan] = figure
        stage.manager.step([StoredFrame(image.copy, stage.stamp(index), index / 20)])
        if index % 4 == 0 and index >= late:
            stage.manager.detect(found[index - late], stage.stamp(index - late))
        if index == 16:
            stage.manager.select('1')
    assert stage.manager.selected.in_sight
    assert overlap(stage.manager.selected.estimate.box, found[-1][0].box) > 0.6


def test_a_surprise_widens_the_covariance_until_it_is_a_usual_error():
    motion = Motion(0j, 5 + 0j, 3.0, 2.0, 7.0)
    assert motion.doubted(1 + 1j, 1.0) == motion
    assert motion.doubted(20j, 1.0) == pytest.approx((0, 5, 150, 100, 350))

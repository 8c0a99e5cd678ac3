"""Late boxes on large frames, and the time that odd stamps stand for."""

import itertools

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elm_sparse_tracker import Detection
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.tracks.detection import Request
from elm_sparse_tracker.tracks.history import History, StoredFrame
from elm_sparse_tracker.tracks.settings import TrackSettings


def show_1080p(stage, index):
    """Show a frame of a walk, and return the walker's box."""
    image = cv2.resize(stage.draw({'red': (20 + 2 * index, 60)})[:180], (1920, 1080))
    stage.manager.step([StoredFrame(lambda: image, stage.stamp(index), index / 20, image.nbytes)])
    assert sum(it.nbytes for it in stage.manager.history.frames) <= 64e6
    return 120 + 12 * index, 360, 144, 240


@pytest.mark.slow
def test_at_1080p_a_pick_applies_to_its_frame_after_five_seconds(make_stage):
    stage = make_stage(catch_up_time=60)
    boxes = [show_1080p(stage, index) for index in range(101)]
    assert stage.manager.request(Request(boxes[1], stage.stamp(1)))
    assert overlap(stage.manager.in_sight[0].estimate.box, boxes[-1]) > 0.7


def test_at_1080p_a_late_detector_gets_a_track(make_stage):
    stage, boxes = make_stage(catch_up_time=60), []
    for index in range(21):
        boxes.append(show_1080p(stage, index))
        if index >= 12 and index % 4 == 0:
            stage.manager.detect([Detection(boxes[index - 12])], stage.stamp(index - 12))
    assert not stage.warnings
    assert overlap(stage.manager.in_sight[0].estimate.box, boxes[-1]) > 0.7


@pytest.mark.parametrize('stays', [False, True], ids=['one stamp', 'the clock'])
@pytest.mark.parametrize('jump', [3600, -3600])
def test_a_jump_of_the_stamps_drops_no_hidden_target(make_stage, jump, stays):
    stage = make_stage()
    for index in range(36):
        image = stage.draw({} if 8 < index < 24 else {'red': (140, 60)})
        seconds = 5000 + index / 20 + jump * (index == 18 or (stays and index > 18))
        stage.manager.step([StoredFrame(image.copy, round(seconds * 1e9), index / 20)])
        if index == 0:
            stage.manager.request(Request((140, 60, 24, 40)))
    assert [track.id for track in stage.manager.in_sight] == ['1']


def times_of(stamps):
    history, settings = History(), TrackSettings()
    for index, stamp in enumerate(stamps):
        history.add(StoredFrame(list, round(stamp * 1e9), index / 10), settings)
    return [frame.time for frame in history.frames]


@given(st.lists(st.sampled_from([0, 1, 1.05, 1.1, 4000]), min_size=2, max_size=12))
def test_time_neither_runs_back_nor_jumps_whatever_the_stamps(stamps):
    times = times_of(stamps)
    assert all(0 < later - earlier < 0.11 for earlier, later in itertools.pairwise(times))


def test_the_stamps_of_a_slow_camera_count_though_it_is_played_quickly():
    times = times_of(range(5, 50, 5))
    assert times[-1] - times[1] == pytest.approx(35)

"""Requests, selection, limits and refusals."""

import contextlib
import gc
import math
import weakref

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elm_sparse_tracker import Detection, Tracker
from elm_sparse_tracker.io.boxes import is_box
from elm_sparse_tracker.tracks.detection import MAX_DETECTIONS, Request
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager

THREE = {'red': (40, 60), 'green': (140, 60), 'yellow': (240, 60)}


def with_three(make_stage, **settings):
    stage = make_stage(**{'max_targets': 3, **settings})
    for _ in range(2):
        stage.show(THREE, every=1)
    return stage


def test_a_lone_target_has_its_tracker_s_own_estimates(make_stage):
    stage, tracker = make_stage(), Tracker()
    stage.show({'red': (40, 60)})
    stage.manager.request(Request(stage.box('red')))
    tracker.init(stage.draw(stage.shown[0]), stage.box('red'), 1.0)
    for index in range(1, 25):
        stage.show({} if 8 < index < 16 else {'red': (40 + 2 * index, 60)})
        own = tracker.update(stage.draw(stage.shown[-1]), stage.stamp(index) / 1e9)
        assert stage.manager.selected.estimate == own
        assert bool(stage.manager.in_sight) == own.measured


def test_a_box_replaces_the_one_target_or_adds_to_several(make_stage):
    for limit, expected in ((1, {'green': '2'}), (2, {'red': '1', 'green': '2'})):
        stage = make_stage(max_targets=limit)
        stage.show(THREE)
        for name in ('red', 'green'):
            assert stage.manager.request(Request(stage.box(name)))
        assert stage.ids() == expected
        assert stage.manager.in_sight[0] is stage.manager.selected
        assert stage.manager.selected.id == '2'


def test_a_box_on_a_tracked_object_selects_it(make_stage):
    stage = with_three(make_stage)
    before = stage.ids()
    stage.manager.request(Request(stage.box('green')))
    assert stage.ids() == before
    assert (stage.manager.selected.id, stage.manager.selected.class_id) == ('2', 'person')


def test_ids_never_clash(make_stage):
    stage = make_stage(max_targets=3)
    stage.show(THREE)
    stage.manager.request(Request(stage.box('red'), id='1'))
    stage.manager.request(Request(stage.box('green')))
    with pytest.raises(ValueError, match='another target'):
        stage.manager.request(Request(stage.box('yellow'), id='1'))
    assert stage.ids() == {'red': '1', 'green': '2'}


def test_a_late_box_is_carried_to_the_newest_frame(make_stage):
    stage = make_stage()
    for index in range(15):
        stage.show({'red': (40 + 4 * index, 60)})
    assert stage.manager.request(Request((40, 60, 24, 40), stage.stamp(0)))
    assert stage.ids() == {'red': '1'}
    with pytest.raises(ValueError, match='older than the oldest'):
        stage.manager.request(Request((40, 60, 24, 40), 1))
    assert stage.ids() == {'red': '1'}


def test_early_boxes_wait_for_their_frame(make_stage):
    stage = make_stage(max_targets=2, confirm_detections=1)
    stage.show(THREE)
    assert not stage.manager.request(Request(stage.box('red'), stage.stamp(1)))
    stage.manager.detect([Detection(stage.box('green'))], stage.stamp(1))
    assert not stage.ids()
    stage.show(THREE)
    assert stage.ids() == {'red': '1', 'green': '2'}


def test_only_the_operator_selects(make_stage):
    stage = with_three(make_stage)
    manager = stage.manager
    assert (manager.selected, manager.state) == (None, 'idle')
    assert not manager.select_at(100, 20)
    assert manager.select_at(150, 70)
    with pytest.raises(ValueError, match='there are: 2, 1, 3'):
        manager.select('9')
    assert manager.selected.id == '2'
    manager.remove('2')
    stage.show(THREE, every=1)
    assert manager.selected is None


def test_the_selected_target_is_never_the_one_dropped(make_stage):
    stage = with_three(make_stage, max_targets=2)
    assert stage.ids() == {'red': '1', 'green': '2'}
    stage.manager.select('1')
    for _ in range(30):
        stage.show({'green': THREE['green'], 'yellow': THREE['yellow']}, every=2)
    assert (stage.ids(), stage.manager.state) == ({'green': '2'}, 'lost')
    stage.configure(max_targets=1)
    assert [track.id for track in stage.manager.tracks] == ['1']


def test_a_long_lost_target_makes_room(make_stage):
    stage = with_three(make_stage, max_targets=2)
    for _ in range(36):
        stage.show({'green': THREE['green'], 'yellow': THREE['yellow']}, every=2)
    assert stage.ids() == {'green': '2', 'yellow': '3'}
    assert len(stage.manager.tracks) == 2


def test_classes_and_scores_are_filtered(make_stage):
    stage = make_stage(max_targets=3, classes='cat, dog', min_score=0.5, confirm_detections=1)
    stage.show(THREE)
    labels = zip(THREE, (0.9, 0.9, 0.4), ('dog', 'person', 'cat'), strict=True)
    stage.manager.detect([Detection(stage.box(name), *label) for name, *label in labels])
    assert stage.ids() == {'red': '1'}


@pytest.mark.parametrize(
    ('detections', 'cause'),
    [
        ([Detection((1, 1, 9, 9))] * (MAX_DETECTIONS + 1), 'the limit is'),
        ([Detection((math.nan, 1, 9, 9))], 'finite'),
        ([Detection((1, 1, 9, 9), math.nan)], 'finite'),
        ([Detection((1, 1, 0, 9))], 'empty'),
        ([Detection((900, 1, 9, 9))], 'outside'),
        ([Detection((0.1, 0.3, 0.1, 0.2))], 'candidates_size'),
    ],
)
def test_bad_detections_are_refused_and_lose_no_target(make_stage, detections, cause):
    stage = with_three(make_stage, max_targets=5)
    for _ in range(25):
        stage.show(THREE)
        stage.manager.detect(detections)
    assert all(cause in warning for warning in stage.warnings)
    assert len(stage.warnings) == 25
    assert len(stage.ids()) == len(stage.manager.tracks) == 3


@pytest.mark.parametrize(('stamp', 'arrival', 'kept'), [(60, 60, 0), (60, 0.1, 3), (1.1, 60, 3)])
def test_an_outage_on_both_clocks_ends_the_targets(make_stage, stamp, arrival, kept):
    stage = with_three(make_stage)
    stage.manager.step([StoredFrame(lambda: stage.draw(THREE), round(stamp * 1e9), arrival)])
    assert len(stage.manager.tracks) == kept


def test_a_retired_track_and_old_frames_are_freed(make_stage):
    stage = with_three(make_stage, lost_timeout=0.2, history_duration=0.2)
    gone = [weakref.ref(it) for it in (*stage.manager.tracks, stage.manager.history.frames[0])]
    for _ in range(20):
        stage.show({}, every=1)
    gc.collect()
    assert [reference() for reference in gone] == [None] * 4


places = st.tuples(*[st.floats(-40, 340)] * 2, *[st.floats(0.01, 400)] * 2)
lateness = st.integers(-2, 4)
events = st.one_of(
    st.tuples(st.just('frame'), st.sampled_from([0.05, 0.05, 2, 0, -0.5]), st.sampled_from([1, 2])),
    st.tuples(st.just('detections'), st.lists(places, max_size=3), lateness),
    st.tuples(st.just('request'), places, lateness),
    st.tuples(st.just('limit'), st.integers(1, 3)),
)


@settings(max_examples=15)
@given(events=st.lists(events, min_size=15, max_size=15))
def test_any_order_of_events_leaves_sound_tracks(make_stage, events):
    stage = with_three(make_stage, confirm_detections=1)
    manager, image, stamp, arrival = stage.manager, stage.draw(THREE), 20.0, 0.1
    for kind, *values in events:
        selected = manager.selected
        if kind == 'frame':
            stamp, arrival = stamp + values[0], arrival + 0.05
            view = image[:: values[1], :: values[1]]
            manager.step([StoredFrame(view.copy, round(stamp * 1e9), arrival)])
        elif kind == 'limit':
            stage.configure(max_targets=values[0], confirm_detections=1)
            assert manager.selected is selected
        elif kind == 'detections':
            manager.detect(list(map(Detection, values[0])), round((stamp - values[1] / 20) * 1e9))
            assert manager.selected in (selected, None)
        else:
            with contextlib.suppress(ValueError):
                manager.request(Request(values[0], round((stamp - values[1] / 20) * 1e9)))
        ids = [track.id for track in manager.tracks]
        assert len(set(ids)) == len(ids) <= manager.settings.max_targets
        assert all(track.frame is manager.history.newest for track in manager.tracks)
        assert all(is_box(track.estimate.box) for track in manager.tracks)


@pytest.mark.parametrize(
    ('pixel', 'small_class', 'width'),
    [((122, 70), 'person', 60), ((132, 70), 'person', 24), ((122, 70), 'cup', 24)],
)
def test_a_click_picks_the_person_in_front_and_not_the_nearest_centre(
    make_stage, pixel, small_class, width
):
    stage = make_stage(max_targets=5)
    large, small = Detection((76, 40, 60, 140), 0.9, 'person'), (114, 50, 24, 40)
    for _ in range(3):
        stage.show({'red': small[:2], 'green': (90, 130)})
        stage.manager.detect([large, Detection(small, 0.9, small_class)])
    assert stage.manager.track_at(*pixel).estimate.size[0] == pytest.approx(width, abs=2)


def test_a_pick_from_before_a_resize_selects_nobody(make_stage):
    stage = with_three(make_stage)
    manager, box, frame = stage.manager, stage.box('green'), stage.manager.history.newest
    larger = cv2.resize(stage.draw(THREE), None, fx=3, fy=1)  # Red is now where green was.
    manager.step([StoredFrame(lambda: larger, stage.stamp(2), 0.1)])
    for pick in (
        lambda: manager.select_at(152, 80, frame.stamp_ns),
        lambda: manager.request(Request(box, frame.stamp_ns)),
        lambda: manager.request(Request(box, frame=frame)),
    ):
        with pytest.raises(ValueError, match='resolution has changed'):
            pick()
    assert manager.selected is None
    assert manager.request(Request(box, stage.stamp(2)))


def test_a_pick_from_before_the_clock_went_back_does_not_wait_for_its_stamp(make_stage):
    stage = make_stage()
    for index in (200, 0):
        frame = StoredFrame(lambda: stage.draw(THREE), stage.stamp(index), 1 - index / 200)
        stage.manager.step([frame])
    with pytest.raises(ValueError, match='clock has gone back'):
        stage.manager.request(Request((40, 60, 24, 40), stage.stamp(200)))
    assert stage.manager.waiting is None
    assert not stage.manager.request(Request((40, 60, 24, 40), stage.stamp(4)))
    assert stage.manager.waiting  # In a bag's second pass too, a pick may overtake its image.


@pytest.mark.parametrize(('stamp', 'state'), [(11, 'tracking'), (1, 'idle')])
def test_a_pick_does_not_outlast_a_jump_back_of_the_clock(stamp, state):
    image, warnings = np.random.default_rng(0).integers(0, 255, (96, 128), np.uint8), []
    manager = TrackManager(print, warnings.append)
    manager.step([StoredFrame(lambda: image, 10 * 10**8, 0.0)])
    assert not manager.request(Request((40, 30, 30, 30), stamp_ns=12 * 10**8))
    manager.step([StoredFrame(lambda: image, stamp * 10**8, 0.1)])
    manager.step([StoredFrame(lambda: image, 12 * 10**8, 0.2)])
    assert manager.state == state
    assert any('the clock went back' in it for it in warnings) == (state == 'idle')

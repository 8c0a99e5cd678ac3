"""Scenes in which a target could lose its id."""

import itertools

import cv2
import pytest

from elm_sparse_tracker import Detection
from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.tracks.detection import Request
from elm_sparse_tracker.tracks.history import StoredFrame


def start(stage, places, every):
    """Start on every figure, by a detector or else by hand, with the first one selected."""
    for _ in range(2):
        stage.show(places, every=min(every, 1))
    for name in [] if every else places:
        stage.manager.request(Request(stage.box(name)))
    stage.manager.select('1')
    return stage.ids()


@pytest.mark.parametrize('front', ['green', 'red twin'])
@pytest.mark.parametrize(('every', 'late'), [(0, 0), (1, 0), (5, 0), (8, 6)])
def test_crossing_figures_keep_their_ids(make_stage, front, every, late):
    stage = make_stage(max_targets=4)
    before = start(stage, {'red': (90, 60), front: (210, 62)}, every)
    for index in range(60):
        stage.show({'red': (90 + 2 * index, 60), front: (210 - 2 * index, 62)}, every, late)
        boxes = [track.estimate.box for track in stage.manager.in_sight]
        assert all(overlaps(*pair) < 0.7 for pair in itertools.combinations(boxes, 2))
    assert stage.ids() == before
    assert len(stage.manager.tracks) == 2


@pytest.mark.parametrize('every', [0, 5])
def test_a_hidden_target_does_not_leave_with_whoever_hid_it(make_stage, every):
    stage = make_stage(max_targets=4)
    before = start(stage, {'red': (150, 60), 'green': (90, 60)}, every)
    for x in [*range(90, 150, 3), *[150] * 40, *range(150, 220, 3)]:
        stage.show({'red': (150, 60), 'green': (x, 60)}, every)
        if x == 150:
            assert not stage.manager.selected.in_sight
    assert stage.ids() == before


def test_a_detected_target_does_not_give_way_to_an_older_track_on_the_same_object(make_stage):
    stage, places = make_stage(), {'red': (150, 60)}
    for index in range(24):
        stage.show(places)
        boxes = [(150, 60, 24, 40 if index < 12 else 50)]
        if index >= 8:  # At first, the two boxes share too little to be one object.
            boxes.append((150, 60, 24, 84 if index < 12 else 70))
        stage.manager.detect(list(map(Detection, boxes, (0.9, 0.9), ('person', 'bicycle'))))
        if index == 10:
            assert stage.manager.select_at(160, 140)
        assert index < 10 or stage.manager.selected.in_sight


def test_a_covered_target_learns_nothing(make_stage, monkeypatch):
    stage, learned = make_stage(max_targets=4), {}
    start(stage, {'red': (150, 60), 'green': (100, 60)}, every=1)
    tracker = stage.manager.selected.tracker
    conclude = tracker.conclude

    def spy(accept, learn):
        estimate = conclude(accept=accept, learn=learn)
        learned[stage.shown[-1]['green'][0]] = learn and estimate.measured
        return estimate

    monkeypatch.setattr(tracker, 'conclude', spy)
    for x in range(100, 152, 2):
        stage.show({'red': (150, 60), 'green': (x, 60)})
    assert learned[110]
    assert not any(learned[x] for x in range(136, 152, 2))


@pytest.mark.parametrize(('limit', 'late'), [(1, 0), (4, 0), (4, 4)])
def test_who_comes_back_from_outside_gets_the_old_id_and_a_stranger_does_not(
    make_stage, limit, late
):
    stage = make_stage(max_targets=limit)
    start(stage, {'red': (260, 60)}, every=1)
    for x in range(260, 340, 4):
        stage.show({'red': (x, 60)}, 4, late)
    for x in range(330, 210, -4):
        stage.show({'green': (x, 60)}, 4, late)
        assert stage.ids().get('green') != '1'
    for x in range(330, 240, -4):
        stage.show({'green': (214, 60), 'red': (x, 100)}, 4, late)
    assert stage.ids()['red'] == stage.manager.selected.id == '1'


def test_who_has_just_left_is_not_in_the_middle_of_the_image(make_stage):
    stage = make_stage(max_targets=4)
    start(stage, {'red': (280, 60)}, every=1)
    for x in range(280, 340, 4):
        stage.show({'red': (x, 60)}, every=1)
    for _ in range(40):
        stage.show({'red twin': (110, 80)}, every=1)
    assert stage.ids() == {'red twin': '2'}


def test_an_unselected_target_that_left_is_forgotten_sooner(make_stage):
    stage = make_stage(max_targets=4, exit_timeout=0.3)
    start(stage, {'red': (280, 20), 'green': (280, 100)}, every=1)
    for x in range(280, 390, 4):
        stage.show({'red': (x, 20), 'green': (x, 100)}, every=2)
    assert [track.id for track in stage.manager.tracks] == ['1']


@pytest.mark.parametrize('limit', [1, 2])
def test_the_selection_does_not_pass_to_a_look_alike(make_stage, limit):
    stage = make_stage(max_targets=limit)
    start(stage, {'red': (270, 60), 'red twin': (150, 60)}, every=1)
    for index in range(90):
        stage.show({'red': (min(270 + 4 * index, 340), 60), 'red twin': (150, 60)}, every=3)
        assert stage.ids().get('red twin') != '1'
    assert stage.manager.state == 'lost'


@pytest.mark.parametrize('hidden_at', [300, 110], ids=['it left', 'it is behind a wall'])
@pytest.mark.parametrize('silent', [False, True])
def test_a_twin_who_enters_from_the_other_side_does_not_get_the_selection(
    make_stage, hidden_at, silent
):
    stage = make_stage(detector_timeout=1)
    start(stage, {'red': (hidden_at - 40, 60)}, every=1)
    for x in range(hidden_at - 40, hidden_at, 2):
        stage.show({'red': (x, 60)}, every=3)
    for _ in range(40):
        stage.show({}, every=0 if silent else 3)
    for step in range(-20, 30, 2):
        stage.show({'red twin': (step if hidden_at > 160 else 296 - step, 60)}, every=3)
        assert not stage.manager.selected.in_sight
    assert len(stage.manager.objects) == 1


@pytest.mark.parametrize(
    ('last', 'speed', 'hidden', 'first', 'twin_speed'),
    [
        pytest.param((150, 60), 0, 0, (240, 60), 0, id='far away in the next frame'),
        pytest.param((150, 60), 0, 60, (210, 60), 0, id='two steps from where it vanished'),
        pytest.param((150, 20), 2, 40, (190, 90), 0, id='beside its path'),
        pytest.param((120, 60), 2, 60, (60, 60), 0, id='behind where it went'),
        pytest.param((322, 60), 3, 30, (210, 60), 0, id='in the open after it left'),
        pytest.param((250, 8), 0, 30, (318, 60), -2, id='in by another edge'),
        pytest.param((255, 60), 0, 4, (318, 60), -2, id='in by the edge while it is predicted'),
    ],
)
def test_a_lone_twin_off_the_targets_path_does_not_get_the_selection(
    make_stage, last, speed, hidden, first, twin_speed
):
    stage = make_stage()
    path = [{'red': (last[0] - speed * step, last[1])} for step in range(25, -1, -1)]
    start(stage, path[0], every=1)
    for places in path[1:] + [{}] * hidden:
        stage.show(places, every=4)
    for step in range(30):
        stage.show({'red twin': (first[0] + twin_speed * step, first[1])}, every=4)
        assert stage.ids(least=0.3).get('red twin') != '1'
    assert stage.manager.state == 'lost'


@pytest.mark.parametrize('first_found', [0, 40], ids=['now and then', 'only lately'])
def test_a_twin_does_not_get_the_selection_of_a_target_that_is_seldom_detected(
    make_stage, first_found
):
    stage = make_stage()
    stage.show({'red': (30, 120)})
    stage.manager.request(Request(stage.box('red')))
    for index in range(60):
        stage.show(places := {'red': (30 + index // 2, 120)})
        is_found = index >= first_found if first_found else index % 5 < 2
        stage.manager.detect(stage.detect(places) if is_found else [])
    for places in [{}] * 20 + [{'red twin': (250, 30)}] * 40:
        stage.show(places, every=4)
        assert stage.ids(least=0.3).get('red twin') != '1'


@pytest.mark.parametrize('start', [190, 250])
@pytest.mark.parametrize('detected_from', [0, 140], ids=['never', 'on the path'])
def test_an_undetected_twin_who_walks_onto_the_targets_path_does_not_get_the_selection(
    make_stage, start, detected_from
):
    stage = make_stage()
    stage.show({'red': (100, 80)})
    stage.manager.request(Request(stage.box('red')))
    for index in range(40):
        stage.show(places := {'red': (100, 80)})
        stage.manager.detect(stage.detect(places) if index < 4 else [])
    for places in [{}] * 5 + [{'red twin': (x, 80)} for x in range(start, 80, -2)]:
        stage.show(places)
        stage.manager.detect([it for it in stage.detect(places) if it.box[0] < detected_from])
        assert not stage.manager.selected.in_sight


def test_a_target_that_is_picked_at_its_first_detection_keeps_to_its_path(make_stage):
    stage = make_stage()
    stage.show({'red': (30, 120)}, every=1)
    stage.manager.request(Request(stage.box('red')))
    for places in [{}] * 20 + [{'red twin': (250, 30)}] * 40:
        stage.show(places, every=20)
        assert not stage.manager.selected.in_sight


@pytest.mark.parametrize('timeout', [0.5, 3])
def test_a_known_twin_does_not_get_the_selection_once_the_detector_has_stopped(make_stage, timeout):
    stage = make_stage(detector_timeout=timeout)
    start(stage, {'red': (150, 60), 'red twin': (250, 60)}, every=1)
    for _ in range(10):
        stage.show({'red': (150, 60), 'red twin': (250, 60)}, every=2)
    for step in range(90):
        stage.show({'red twin': (250 - 1.5 * step, 60)})
        assert stage.ids(least=0.3).get('red twin') != '1'


def test_a_slow_detector_does_not_widen_the_path_of_a_hidden_target(make_stage):
    stage = make_stage()
    for index in range(120):
        stage.show({'red': (150, 60)} if index < 45 else {'red twin': (220, 60)}, every=20)
        if index == 20:
            stage.manager.select('1')
        assert stage.ids().get('red twin') != '1'


def test_who_left_may_be_well_inside_before_a_slow_detector_sees_the_return(make_stage):
    stage = make_stage()
    start(stage, {'red': (200, 60)}, every=1)
    for x in [*range(200, 390, 4), *range(390, 60, -4)]:
        stage.show({'red': (x, 60)}, every=20)
    assert stage.ids() == {'red': '1'}


@pytest.mark.parametrize('pause', [0, 40])
def test_a_target_returns_on_the_other_side_of_a_wall(make_stage, pause):
    stage = make_stage()
    start(stage, {'red': (40, 60)}, every=1)
    for x in [*range(42, 130, 2), *[130] * pause, *range(130, 210, 2)]:
        stage.show({} if 90 < x < 170 else {'red': (x, 60)}, every=4)
    assert stage.ids() == {'red': '1'}


@pytest.mark.parametrize('late', [0, 10])
def test_a_steady_walker_returns_behind_a_long_wall(make_stage, late):
    stage = make_stage()
    start(stage, {'red': (10, 60)}, every=1)
    for x in range(12, 290, 2):
        stage.show({} if 80 < x < 220 else {'red': (x, 60)}, 4, late)
    assert stage.ids() == {'red': '1'}


def vanish(stage, frames):
    """Select a figure, and hide it for some frames."""
    start(stage, {'red': (150, 60)}, every=1)
    for places in [{'red': (150, 60)}] * 20 + [{}] * frames:
        stage.show(places, every=2)


@pytest.mark.parametrize('hidden', [8, 30])
def test_a_target_returns_where_it_vanished(make_stage, hidden):
    vanish(stage := make_stage(), hidden)
    for _ in range(8):
        stage.show({'red': (150, 60)}, every=2)
    assert stage.ids() == {'red': '1'}


@pytest.mark.parametrize('silent', [False, True])
@pytest.mark.parametrize('speed', [0, 3], ids=['where it vanished', 'by the edge that it left by'])
@pytest.mark.parametrize(('timeout', 'returns'), [({}, False), ({'return_timeout': 10}, True)])
def test_a_twin_who_comes_the_targets_own_way_too_late_does_not_get_the_selection(
    make_stage, silent, speed, timeout, returns
):
    stage = make_stage(**timeout)
    path = [(250 + speed * step, 60) for step in range(25)]
    start(stage, {'red': path[0]}, every=1)
    for place in path:
        stage.show({'red': place}, every=4)
    for _ in range(120):
        stage.show({}, every=0 if silent else 4)
    for place in path[::-1]:
        stage.show({'red twin': place}, every=4)
        assert returns or not stage.manager.selected.in_sight
    assert stage.manager.selected.in_sight == returns


@pytest.mark.parametrize('hidden', [8, 30])
@pytest.mark.parametrize('size', [(12, 18), (52, 88)], ids=['far behind', 'far in front'])
def test_a_twin_of_another_size_does_not_get_the_selection(make_stage, hidden, size):
    vanish(stage := make_stage(), hidden)
    (width, height), image = size, stage.draw({})
    x, y = 162 - width // 2, 80 - height // 2
    image[y : y + height, x : x + width] = cv2.resize(stage.draw({'red': (0, 0)})[:40, :24], size)
    for index in range(len(stage.shown), len(stage.shown) + 80):
        stage.manager.step([StoredFrame(image.copy, stage.stamp(index), index / 20)])
        if index % 2 == 0:
            stage.manager.detect([Detection((x, y, *size), 0.9, 'person')])
        assert not stage.manager.selected.in_sight


def test_of_two_twins_who_appear_where_the_target_vanished_neither_gets_the_selection(make_stage):
    vanish(stage := make_stage(), 30)
    for index in range(40):
        places = {'red twin': (165, 60)} | ({'red': (135, 60)} if index < 20 else {})
        stage.show(places, every=2)
        assert not stage.manager.selected.in_sight


def test_a_twin_who_was_seen_since_the_target_vanished_does_not_get_the_selection(make_stage):
    vanish(stage := make_stage(), 10)
    for places in [{'red twin': (290, 60)}] * 10 + [{}] * 140 + [{'red twin': (150, 60)}] * 20:
        stage.show(places, every=2)
        assert not stage.manager.selected.in_sight


def test_a_target_that_came_out_of_a_crossing_on_the_wrong_figure_is_put_right(make_stage):
    stage = make_stage(
        appearance_weight=0
    )  # So that only the check afterwards can tell them apart.
    start(stage, {'red': (110, 60), 'yellow': (190, 60)}, every=1)
    for apart in [*range(40, 0, -2), *range(0, 50, 2)]:  # Both turn back where they meet.
        stage.show({'red': (150 - apart, 60), 'yellow': (150 + apart, 60)}, every=2)
    assert stage.ids() == {'red': '1'}


def test_without_a_detector_a_lost_target_passes_over_a_tracked_look_alike(make_stage):
    stage = make_stage(max_targets=2)
    before = start(stage, {'red': (250, 60), 'red twin': (150, 60)}, every=0)
    for index in range(60):
        stage.show({'red twin': (150, 60)} | ({'red': (50, 90)} if index >= 20 else {}))
        assert stage.ids()['red twin'] == before['red twin']
    assert stage.ids() == before


def test_a_detector_brings_back_a_target_whose_tracker_slipped(make_stage):
    stage, places = make_stage(), {'red': (40, 60)}
    start(stage, places, every=1)
    stage.manager.selected.tracker.init(stage.draw(places), (200, 60, 24, 40))
    for _ in range(12):
        stage.show(places, every=2)
    assert stage.ids() == {'red': '1'}


def test_a_false_detection_is_never_published(make_stage):
    stage = make_stage(max_targets=4)
    stage.show({'red': (40, 60)}, every=1)
    for _ in range(5):
        assert not stage.manager.tracks
        stage.show({'red': (40, 60)})
        stage.manager.detect([])


def test_what_the_detector_no_longer_sees_is_retired_unless_it_was_selected(make_stage):
    stage, places = (
        make_stage(max_targets=4, lost_timeout=0.3),
        {'red': (40, 60), 'green': (140, 60)},
    )
    start(stage, places, every=1)
    for _ in range(32):
        stage.show(places)
        stage.manager.detect([])
    assert stage.ids() == {'red': '1'}
    assert len(stage.manager.tracks) == 1


@pytest.mark.parametrize('late', [0, 6])
def test_a_detector_corrects_the_one_target(make_stage, late):
    stage = make_stage()
    stage.show({'red': (40, 60)})
    stage.manager.request(Request((45, 66, 24, 34), id='mine'))
    for index in range(1, 21):
        stage.show({'red': (40 + 4 * index, 60)}, 3, late)
    assert stage.ids(least=0.85) == {'red': 'mine'}


def test_a_late_detection_starts_on_the_frame_of_its_stamp(make_stage):
    stage = make_stage(max_targets=2, confirm_detections=1)
    for index in range(12):
        stage.show({'red': (40 + 4 * index, 60)})
    stage.manager.detect([Detection((40, 60, 24, 40))], stage.stamp(0))
    assert stage.ids(least=0.8) == {'red': '1'}


def test_further_threads_give_the_same_boxes(make_stage):
    results = []
    for threads in (1, 3):
        stage = make_stage(max_targets=4, threads=threads)
        results.append([])
        for index in range(20):
            places = {'red': (90 + 3 * index, 60), 'green': (160 - 2 * index, 62), 'yellow': (9, 9)}
            stage.show(places, every=3)
            results[-1] += [(track.id, track.estimate) for track in stage.manager.tracks]
    assert len(results[0]) > 40
    assert results[0] == results[1]

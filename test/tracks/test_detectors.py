"""Detectors as they really behave, and the bystanders that they reveal."""

import dataclasses
import itertools

import numpy as np
import pytest

from elm_sparse_tracker import Detection, MultiTracker, Tracker, TrackerConfig
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.io.mot import read_mot
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.tracks.detection import Request
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager
from elm_sparse_tracker.tracks.settings import TrackSettings

THREE = {'red': (40, 60), 'green': (140, 60), 'yellow': (240, 60)}
SCATTERED = {'red': (90, 30), 'green': (170, 110), 'yellow': (220, 50)}


def walking(index):
    return {
        'red': (150 + 3 * index, 20),
        'green': (250 - 3 * index, 70),
        'yellow': (2 * index, 130),
    }


@pytest.mark.parametrize(('classes', 'count'), [('Person', 1), ('0', 1), ('cat, person', 0)])
def test_classes_that_the_detector_never_reports_get_one_warning(classes, count):
    warnings, image = [], np.zeros((120, 160), np.uint8)
    manager = TrackManager(print, warnings.append)
    manager.configure(TrackSettings(classes=classes), TrackerConfig.preset())
    for index in range(20):
        manager.step([StoredFrame(image.view, 0, index / 30, image.nbytes)])
        manager.detect([Detection((40, 30, 20, 50), 1.0, 'person' if index < 9 else 'car')])
    assert [f'{classes!r}, only of person' in it for it in warnings] == [True] * count


def test_bystanders_are_followed_without_a_tracker_and_one_click_picks_one(make_stage):
    stage, made = make_stage(), []
    stage.manager = TrackManager(print, print, lambda it: made.append(it) or Tracker(it))
    for index in range(20):
        stage.show(walking(index), every=6)
    assert (len(stage.manager.in_sight), len(made)) == (1, 1)
    for track, name in zip(stage.manager.objects, walking(0), strict=True):
        assert overlap(track.estimate.box, stage.box(name)) > 0.8
    assert not stage.manager.select_at(25, 135)
    assert stage.manager.select_at(25, 135, stage.stamp(7))
    stage.show(walking(20))
    assert stage.ids(least=0.8) == {'yellow': stage.manager.selected.id}
    assert len(stage.manager.objects) == 3


@pytest.mark.parametrize('picked_in', [0, 12], ids=['before its first detection', 'after it'])
def test_a_late_box_on_a_bystander_makes_it_the_target(make_stage, picked_in):
    stage = make_stage()
    for index in range(24):
        stage.show(walking(index), every=3 if index > 4 else 0)
    stage.manager.request(Request((*walking(picked_in)['green'], 24, 40), stage.stamp(picked_in)))
    for index in range(24, 34):
        stage.show(walking(index), every=3)
        assert stage.ids() == {'green': stage.manager.selected.id}
    assert len(stage.manager.objects) == 3


def test_boxes_may_share_an_id_and_one_bad_box_spoils_no_other(make_stage):
    tracker, image = MultiTracker(), make_stage.draw(THREE)
    found = [dataclasses.replace(it, id='15') for it in make_stage.detect(THREE)]
    found += [Detection((5, 5, 0, 9)), Detection((900, 5, 9, 9)), Detection((np.nan, 5, 9, 9))]
    assert [len(tracker.update(image, found)) for _ in range(12)] == [0] + [3] * 11


def test_the_class_is_the_one_reported_most_often(make_stage):
    tracker, image = MultiTracker(), make_stage.draw(THREE)
    for name in ['person', *['car'] * 9, 'truck']:
        assert list(tracker.update(image, [Detection((40, 60, 24, 40), 0.9, name)])) in ([], ['1'])
    assert tracker.class_of('1') == 'car'


@pytest.mark.parametrize('second', [(54, 60, 24, 40), (45, 78, 14, 24)], ids=['beside', 'child'])
def test_people_who_overlap_both_get_a_track(make_stage, second):
    tracker = MultiTracker()
    for index in range(25):
        x, y, width, height = second
        image = make_stage.draw({'red': (40 + index, 60)})
        figure = make_stage.draw({'yellow': (0, 0)})[:height, :width]
        image[y : y + height, x + index : x + index + width] = figure
        boxes = [(40 + index, 60, 24, 40), (x + index, y, width, height)]
        found = tracker.update(image, list(map(Detection, boxes, (0.9, 0.6), ['person'] * 2)))
        assert index < 1 or list(found) == ['1', '2']
    assert all(overlap(it.box, box) > 0.7 for it, box in zip(found.values(), boxes, strict=True))


def test_a_far_weaker_box_on_a_part_gets_no_id_at_once(make_stage):
    stage = make_stage(max_targets=4)
    for _ in range(10):
        stage.show({'red': (40, 60)})
        stage.manager.detect([Detection((40, 60, 24, 40), 0.9), Detection((40, 60, 24, 16), 0.45)])
    assert len(stage.manager.tracks) == 1


def test_what_a_silent_detector_no_longer_reports_is_retired_unless_selected(make_stage):
    stage = make_stage(max_targets=4, detector_timeout=0.5, lost_timeout=0.3)
    for _ in range(2):
        stage.show(THREE, every=1)
    stage.manager.select('2')
    for _ in range(20):
        stage.show(THREE)
    assert [track.id for track in stage.manager.tracks] == ['2'] == list(stage.ids().values())


def test_a_slow_detector_is_no_silent_one(make_stage):
    stage = make_stage(detector_timeout=0.5)
    for index in range(60):
        stage.show({'red': (40 + index, 60)}, every=16)
        assert index < 16 or stage.ids() == {'red': '1'}


def test_the_rare_false_detections_of_a_silent_detector_are_no_slow_rate(make_stage):
    stage = make_stage(detector_timeout=0.2, exit_timeout=0.3)
    for _ in range(100):
        stage.show({'red': (40, 60)}, every=30)
        assert not stage.manager.in_sight


def test_a_false_detection_that_is_sent_twice_gets_no_id(make_stage):
    stage = make_stage(max_targets=4)
    stage.show({'red': (40, 60)}, every=1)
    stage.manager.detect([Detection((41, 60, 24, 40), 0.9, 'person')])
    assert not stage.manager.objects
    stage.show({'red': (40, 60)}, every=1)
    assert stage.ids() == {'red': '1'}


def test_a_frame_that_is_answered_twice_is_one_miss(make_stage):
    stage = make_stage(max_targets=4)
    for _ in range(2):
        stage.show(THREE, every=1)
    for count in (1, 2):
        stage.show(THREE)
        for _ in range(2):
            stage.manager.detect(stage.detect(THREE)[:2])
        assert [(it.hits, it.misses) for it in stage.manager.tracks][1:] == [
            (2 + count, 0),
            (2, count),
        ]


@pytest.mark.parametrize(('every', 'late'), [(2, 0), (2, 3), (6, 0), (6, 5)])
def test_two_detectors_do_not_miss_each_others_objects(make_stage, every, late):
    stage, places = make_stage(max_targets=4), {'red': (60, 60), 'green': (294, 60)}
    red, green = stage.detect(places)
    for index in range(80):
        stage.show(places)
        if index % 2 == 0:
            stage.manager.detect([red])
        assert index < 30 or stage.ids() == {'red': '1', 'green': '2'}
        if index >= late and (index - late) % every == 0:
            stage.manager.detect([green], stage.stamp(index - late))
    for _ in range(30):  # The second detector has ended, so the first one's misses count again.
        stage.show(places)
        stage.manager.detect([red])
    assert stage.ids() == {'red': '1'}


def test_a_target_returns_through_the_second_of_two_detectors(make_stage):
    stage = make_stage()
    for index in range(60):
        stage.show(places := {} if 10 < index < 50 else {'red': (150, 60)})
        stage.manager.detect([])
        stage.manager.detect(stage.detect(places))
        if index == 5:
            stage.manager.select('1')
    assert stage.ids() == {'red': '1'}


def in_other_pixels(detections, size, fit):
    scale = np.divide(size, (320, 200))
    scale = scale if fit == 'stretch' else np.full(2, scale.min())
    border = (size - scale * (320, 200)) / 2
    return [Detection((*it.box[:2] * scale + border, *it.box[2:] * scale)) for it in detections]


@pytest.mark.parametrize('told', [True, False])
@pytest.mark.parametrize(
    ('side', 'fit'), [(1, 'stretch'), (256, 'stretch'), (256, 'letterbox'), (960, 'letterbox')]
)
def test_boxes_in_other_pixels_are_mapped_or_else_refused(make_stage, side, fit, told):
    told = {'candidates_size': f'{side}x{side}', 'candidates_fit': fit} if told else {}
    stage = make_stage(max_targets=4, **told)
    for index in range(48 if told else 60):
        stage.show(walking(index))
        if index % 3 == 0:
            stage.manager.detect(in_other_pixels(stage.detect(walking(index)), (side, side), fit))
    assert len(stage.ids(least=0.8)) == len(stage.manager.objects) == (3 if told else 0)
    assert not stage.warnings if told else 'candidates_size' in stage.warnings[-1]


@pytest.mark.parametrize(
    ('side', 'fit'), [(256, 'stretch'), (256, 'letterbox'), (400, 'letterbox')]
)
def test_boxes_in_other_pixels_are_refused_in_a_still_scene(make_stage, side, fit):
    stage = make_stage(max_targets=4)
    for _ in range(4):
        stage.show(SCATTERED)
        stage.manager.detect(in_other_pixels(stage.detect(SCATTERED), (side, side), fit))
        assert not stage.manager.objects
    assert 'candidates_size' in stage.warnings[-1]


@pytest.mark.parametrize('size', [None, (640, 640), (300, 300)])
def test_boxes_in_other_pixels_are_refused_from_a_camera_that_drives_forward(shared, size):
    folder = shared / 'people' / 'ETH-Sunnyday'
    warnings, detections = [], read_mot(folder / 'det.txt')
    manager, scale = TrackManager(print, warnings.append), np.divide(size or (640, 480), (640, 480))
    with open_source(folder / 'video.mp4') as source:
        for frame in itertools.islice(source.frames(), 0, 210, 3):
            manager.step([StoredFrame(frame.image.view, 10**9 + frame.time_ns, frame.index / 14)])
            boxes = [np.tile(scale, 2) * it.box for it in detections[frame.index]]
            manager.detect([Detection(tuple(box)) for box in boxes])
    assert bool(manager.objects) == (size is None)
    assert 'candidates_size' in warnings[-1] if size else not warnings


@pytest.mark.parametrize('every', [1, 4])
@pytest.mark.parametrize('size', [(256, 256), (200, 200), (380, 280)])
def test_a_lone_box_in_other_pixels_is_refused_once_it_slips_over_the_ground(
    make_stage, size, every
):
    stage = make_stage(pixels_max_gain=1000)  # So that the contrasts cannot tell.
    for index in range(80):
        stage.show(places := {'red': (90 + 2 * index, 100)})
        if index % every == 0:
            stage.manager.detect(in_other_pixels(stage.detect(places), size, 'stretch'))
    assert not stage.manager.objects
    assert 'candidates_size' in stage.warnings[-1]


@pytest.mark.parametrize(
    'boxes',
    [[(100, 60, 24, 40), (115, 60, 24, 40)], [(100, 60, 24, 40), (100, 60, 39, 40)]],
    ids=['two neighbours', 'one of them and both'],
)
def test_a_lone_box_that_flickers_between_objects_has_not_slipped(make_stage, boxes):
    stage = make_stage()
    for index in range(30):
        stage.show({'red': (100, 60), 'green': (115, 60)})
        stage.manager.detect([Detection(boxes[index % 2])])
    assert not stage.warnings


@pytest.mark.parametrize('names', [['red'], ['red', 'green']])
def test_a_refusal_for_slipping_ends_with_boxes_that_are_right(make_stage, names):
    stage = make_stage(max_targets=4, pixels_max_gain=1000)
    for x in range(20, 200, 10):
        stage.show({})
        stage.manager.detect([Detection((x, 140, 24, 40))])
    assert stage.warnings
    for step in range(4):
        stage.show({name: walking(step)[name] for name in names}, every=1)
    assert stage.ids().keys() == set(names)


def test_a_refusal_ends_if_only_the_first_boxes_were_on_nothing(make_stage):
    stage = make_stage(max_targets=4)
    stage.show(SCATTERED)
    stage.manager.detect(in_other_pixels(stage.detect(SCATTERED), (256, 256), 'stretch'))
    assert stage.warnings
    for index in range(20):
        stage.show(walking(index), every=1)
    assert len(stage.ids()) == 3


def test_a_size_that_cannot_be_read_is_refused():
    with pytest.raises(ValueError, match='such as 640x640'):
        MultiTracker(candidates_size='640')


@pytest.mark.parametrize('limit', [1, 3])
def test_look_alikes_keep_their_ids_when_the_camera_steps_by_their_distance(make_stage, limit):
    stage = make_stage(max_targets=limit)
    places = {'red': (90, 60), 'red twin': (150, 60), 'red triplet': (210, 60)}
    for index in range(30):
        left = 60 * (index // 7 % 2)
        view = stage.draw(places)[:, left : left + 260]
        stage.manager.step([StoredFrame(view.copy, stage.stamp(index), index / 20)])
        seen = {name: (x - left, y) for name, (x, y) in places.items()}
        if index % 3 == 0:
            stage.manager.detect(stage.detect(seen))
        for track, place in zip(stage.manager.objects, seen.values(), strict=index >= 3):
            assert overlap(track.estimate.box, (*place, 24, 40)) > 0.7
    assert [track.id for track in stage.manager.tracks] == ['1', '2', '3'][:limit]


def test_unclipped_boxes_of_someone_who_leaves_are_not_taken_for_other_pixels(make_stage):
    stage = make_stage(max_targets=4)
    for x in range(296, 316):
        stage.show(places := {'red': (60, 60), 'green': (x, 60)})
        stage.manager.detect([Detection((*it, 24, 40), 0.9, 'person') for it in places.values()])
    assert not stage.warnings
    assert stage.ids()['red'] == '1'

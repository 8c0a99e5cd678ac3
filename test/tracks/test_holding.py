"""A detector must not cost a selected target that its tracker alone would hold."""

import cv2
import pytest

from elm_sparse_tracker import Detection
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.tracks.detection import Request
from elm_sparse_tracker.tracks.history import StoredFrame

FIGURE = (150, 60, 24, 40)
CAR = Detection((135, 70, 70, 40), 0.9, 'car')


def person(box=FIGURE):
    return Detection(box, 0.9, 'person')


def show(stage, places, detections, light=1.0, mark=FIGURE):
    """Show a frame, and every fourth time its detections. Return the target's box, if in sight."""
    index, image = len(stage.shown), stage.draw(places, light)
    stage.shown.append(places)
    stage.manager.step([StoredFrame(image.copy, stage.stamp(index), index / 20)])
    if index == 0:
        stage.manager.request(Request(mark))
    if index % 4 == 0:
        stage.manager.detect(detections)
    target = stage.manager.selected
    return target.estimate.box if target.in_sight else (0, 0, 1, 1)


def dusk(frames):
    """Return a light that fades to a third."""
    return [1.0] * 20 + [3 ** (-index / frames) for index in range(frames + 1)]


@pytest.mark.parametrize('limit', [1, 4])
def test_a_rider_who_turns_back_is_not_hidden_by_the_bicycle(make_stage, limit):
    stage = make_stage(max_targets=limit)
    for x in [*range(150, 230, 4), *range(230, 130, -4), *range(130, 200, 4)]:
        rider, bicycle = (x, 60, 24, 40), Detection((x - 12, 80, 48, 30), 0.9, 'bicycle')
        assert overlap(show(stage, {'red': (x, 60)}, [person(rider), bicycle]), rider) > 0.6


def test_a_target_returns_in_the_light_that_fell_on_it_before_a_car(make_stage):
    stage = make_stage()
    for light in dusk(100) + [1 / 3] * 100:
        show(stage, {'red': (150, 60)}, [person(), CAR], light=light)
    for _ in range(30):
        show(stage, {}, [CAR], light=1 / 3)
    assert stage.manager.state == 'lost'
    for _ in range(12):
        box = show(stage, {'red': (150, 60)}, [person(), CAR], light=1 / 3)
    assert overlap(box, FIGURE) > 0.6


@pytest.mark.parametrize(
    'seen_in', [range(100), [4], range(22)], ids=['always detected', 'once', 'until dusk']
)
def test_a_target_is_held_while_the_light_fades(make_stage, seen_in):
    stage = make_stage()
    for index, light in enumerate(dusk(20) + [1 / 3] * 40):
        box = show(stage, {'red': (150, 60)}, [person()] * (index in seen_in), light=light)
        assert overlap(box, FIGURE) > 0.6


def test_a_wide_detection_does_not_make_the_tracker_forget(make_stage):
    stage = make_stage()
    show(stage, {'red': (150, 60)}, [])
    learned = stage.manager.selected.tracker.stages
    for index in range(1, 30):
        stride = (140, 60, 44, 40) if index % 8 else FIGURE
        assert overlap(show(stage, {'red': (150, 60)}, [person(stride)]), FIGURE) > 0.5
    assert stage.manager.selected.hits == 7
    assert stage.manager.selected.tracker.stages is learned


def test_a_marked_part_does_not_become_the_whole(make_stage):
    stage, whole = make_stage(), person((138, 52, 56, 64))
    for _ in range(30):
        assert overlap(show(stage, {'red': (150, 60)}, [whole]), FIGURE) > 0.7


def test_a_marked_upper_part_does_not_select_the_bystander_that_it_is_on(make_stage):
    stage, part = make_stage(), (150, 60, 24, 18)
    for _ in range(10):
        stage.show({'red': (150, 60)}, every=2)
    stage.manager.request(Request(part))
    assert stage.manager.selected.estimate.box == pytest.approx(part)


def test_a_loose_mark_gives_way_to_the_first_detection(make_stage):
    stage = make_stage()
    show(stage, {'red': (150, 60)}, [person()], mark=(140, 53, 44, 56))
    for x in range(152, 220, 2):
        assert overlap(show(stage, {'red': (x, 60)}, []), (x, 60, 24, 40)) > 0.8


def test_a_stray_detection_does_not_reshape_a_target_that_was_marked_long_before(make_stage):
    stage = make_stage()
    for index in range(70):
        strays = [person((142, 50, 40, 60))] * (index > 50)
        assert overlap(show(stage, {'red': (150, 60)}, strays), FIGURE) > 0.8


@pytest.mark.parametrize('first', [100, 128], ids=['from afar', 'from beside it'])
def test_an_undetected_target_learns_nothing_behind_a_passer_by(make_stage, first):
    stage, before = make_stage(), None
    for x in [*[first] * 8, *range(first, 146)]:
        show(stage, {'red': (150, 60), 'green': (x, 60)}, [person((x, 60, 24, 40))])
        if x == 133:
            before = stage.manager.selected.appearance.mean
    assert (stage.manager.selected.appearance.mean == before).all()


def test_a_target_is_held_while_the_detector_gives_it_two_classes(make_stage):
    stage = make_stage()
    for index in range(80):
        car, truck = Detection(FIGURE, 0.8, 'car'), Detection((149, 58, 26, 42), 0.9, 'truck')
        passing = Detection((174, 60, 24, 40), 0.9, 'truck')  # Its track is left over.
        found = [[car, passing], [car, truck], [truck]][min(index // 16, 2)]
        places = {'red': (150, 60)} | ({'red twin': (174, 60)} if index < 16 else {})
        assert overlap(show(stage, places, found), FIGURE) > 0.6


@pytest.mark.parametrize(('later', 'returns'), [('dog', True), ('fire hydrant', False)])
def test_a_target_returns_only_under_a_class_that_it_was_given(make_stage, later, returns):
    stage = make_stage()
    for name in ['cat'] * 14 + ['dog'] * 6:
        show(stage, {'red': (150, 60)}, [Detection(FIGURE, 0.9, name)])
    for _ in range(10):
        show(stage, {}, [])
    for _ in range(12):
        box = show(stage, {'red': (150, 60)}, [Detection(FIGURE, 0.9, later)])
    assert (overlap(box, FIGURE) > 0.6) == returns


def test_a_rider_whom_the_detector_misses_is_not_lost_to_the_bicycle(make_stage):
    stage, bicycle = make_stage(), Detection((130, 66, 64, 44), 0.9, 'bicycle')
    for index in range(80):
        box = show(stage, {'red': (150, 60)}, [bicycle, *[person()] * (index < 50)])
        assert overlap(box, FIGURE) > 0.6


def test_an_undetected_target_is_found_again_in_front_of_a_detected_object(make_stage):
    stage, sofa = make_stage(), Detection((20, 90, 110, 100), 0.9, 'couch')
    for places in [{'red': (150, 60)}] * 20 + [{}] * 30 + [{'red': (60, 120)}] * 40:
        box = show(stage, places, [sofa])
    assert overlap(box, (60, 120, 24, 40)) > 0.5


def test_a_missed_target_is_not_pulled_to_the_detection_of_a_twin(make_stage):
    stage, twin = make_stage(), person((176, 60, 24, 40))
    for index in range(40):
        places = {'red': (150, 60)} | ({'red twin': (176, 60)} if index >= 32 else {})
        box = show(stage, places, [twin if index >= 32 else person()])
        assert overlap(box, FIGURE) > 0.6


@pytest.mark.parametrize('name', ['person', 'car'])
def test_a_twin_that_has_always_overlapped_the_target_does_not_carry_it_off(make_stage, name):
    stage = make_stage()
    for index in range(66):
        twin = 165 + max(index - 34, 0), 60
        places = {'red': (150 + max(index - 14, 0), 60)} if index < 29 else {}
        found = [person((*it, 24, 40)) for it in places.values() if it[0] < 158]
        box = show(
            stage, places | {'red twin': twin}, [*found, Detection((*twin, 24, 40), 0.9, name)]
        )
        assert index < 40 or not overlap(box, (*twin, 24, 40))


def test_a_shadow_after_a_crossing_does_not_give_the_target_to_a_known_twin(make_stage):
    stage = make_stage()
    for index in range(90):
        twin = 90 + 2 * index, 80
        stage.shown.append(places := {'red twin': twin, 'red': (150, 60)})
        image = stage.draw(places)
        image[60:70, 150:174] //= 1 + (index > 36)
        stage.manager.step([StoredFrame(image.copy, stage.stamp(index), index / 20)])
        if index == 0:
            stage.manager.request(Request(FIGURE))
        if index % 4 == 0:
            stage.manager.detect([person(), person((*twin, 24, 40))])
    assert stage.ids() == {'red': '1'}


def test_a_target_that_is_never_missed_is_held_when_a_shadow_falls_on_it(make_stage):
    stage = make_stage()
    for index in range(60):
        image = stage.draw({'red': (150, 60)})
        image[40:120, 130:194] //= 1 + 2 * (index > 20)
        stage.manager.step([StoredFrame(image.copy, stage.stamp(index), index / 20)])
        if index == 0:
            stage.manager.request(Request(FIGURE))
        if index % 4 == 0:
            stage.manager.detect([person()])
    assert stage.manager.selected.in_sight
    assert overlap(stage.manager.selected.estimate.box, FIGURE) > 0.6


def test_a_target_that_comes_too_near_to_fit_the_image_returns_as_its_visible_part(make_stage):
    stage, found = make_stage(), []
    figure = stage.draw({'red': (0, 0)})[:40, :24]
    for index in range(110):
        width, height = (round(it * 1.035 ** min(max(index - 10, 0), 58)) for it in (24, 40))
        image, left = stage.draw({}), 160 - width // 2
        image[60:, left : left + width][:height] = cv2.resize(figure, (width, height))[:140]
        found.append(person((left, 60, width, min(height, 140))))
        stage.manager.step([StoredFrame(image.copy, stage.stamp(index), index / 20)])
        if index == 0:
            stage.manager.request(Request(FIGURE))
        if index % 4 == 0 and index >= 8:
            stage.manager.detect([found[index - 8]], stage.stamp(index - 8))
    assert stage.manager.selected.in_sight
    assert overlap(stage.manager.selected.estimate.box, found[-1].box) > 0.4


def test_someone_who_was_hidden_with_the_target_does_not_claim_its_return(make_stage):
    stage, both = make_stage(), {'red': (150, 60), 'rose': (184, 60)}
    for places in [both] * 30 + [{}] * 27 + [{'red': (184, 60)}] * 40:
        box = show(stage, places, stage.detect(places))
    assert overlap(box, stage.box('red')) > 0.6


def test_a_change_of_light_in_a_crossing_does_not_give_the_target_to_paler_clothes(make_stage):
    stage = make_stage()
    for index in range(90):
        other = 90 + 2 * index, 86
        dim, image = stage.draw({'red': (150, 60)}), stage.draw({'red twin': other})
        image[60:100, 150:174] = dim[60:100, 150:174] * 0.7
        image = (image * (0.7 if index > 36 else 1)).astype('uint8')
        stage.manager.step([StoredFrame(image.copy, stage.stamp(index), index / 20)])
        if index == 0:
            stage.manager.request(Request(FIGURE))
        if index % 4 == 0:
            stage.manager.detect([person(), person((*other, 24, 40))])
    assert overlap(stage.manager.selected.estimate.box, FIGURE) > 0.6
    assert stage.manager.selected.in_sight


@pytest.mark.parametrize('heights', [(18, 26), (18, 70), (90, 22), (90, 60)])
def test_a_track_that_closes_in_on_a_missed_target_is_not_published_beside_it(make_stage, heights):
    stage = make_stage(max_targets=4)
    first, later = (Detection((150, 60, 24, height), 0.9, 'coat') for height in heights)
    for index in range(80):
        show(stage, {'red': (150, 60)}, [person(), first] if index < 30 else [later])
        target, *others = stage.manager.in_sight
        assert target.id == '1'
        assert all(overlap(target.estimate.box, it.estimate.box) <= 0.5 for it in others)

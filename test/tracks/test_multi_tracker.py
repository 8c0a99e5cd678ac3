import cv2
import pytest

from elm_sparse_tracker import Detection, MultiTracker, TrackerConfig

PLACES = {'red': (40, 60), 'green': (140, 60)}


@pytest.mark.parametrize('preset', ['default', 'paper'])
def test_detections_and_boxes_start_targets(make_stage, preset):
    tracker, image = MultiTracker(TrackerConfig.preset(preset)), make_stage.draw(PLACES)
    person = [Detection((40, 60, 24, 40), 0.9, 'person')]
    assert tracker.update(image, person) == {}
    assert list(tracker.update(image, person)) == ['1']
    assert tracker.add((140, 60, 24, 40)) == '2'
    found = tracker.update(image)
    assert found['1'].box == pytest.approx((40, 60, 24, 40), abs=3)
    assert found['2'].box == pytest.approx((140, 60, 24, 40), abs=3)
    assert tracker.class_of('1') == 'person'
    tracker.remove('1')
    assert list(tracker.update(image)) == ['2']


def test_targets_outlast_a_grey_camera_s_change_of_resolution(make_stage):
    tracker, image = MultiTracker(), cv2.cvtColor(make_stage.draw(PLACES), cv2.COLOR_BGR2GRAY)
    for _ in range(3):
        tracker.update(image, make_stage.detect(PLACES))
    found = tracker.update(cv2.resize(image, None, fx=2, fy=2))
    assert found['2'].box == pytest.approx((280, 120, 48, 80), abs=5)


def test_targets_outlast_a_step_in_exposure(make_stage):
    tracker, found = MultiTracker(), []
    for index in range(30):
        places = {name: (x + 2 * index, y) for name, (x, y) in PLACES.items()}
        image = cv2.convertScaleAbs(make_stage.draw(places), alpha=1 if index < 12 else 0.55)
        found.append(list(tracker.update(image, None if index % 4 else make_stage.detect(places))))
    assert found[-10:] == [['1', '2']] * 10


@pytest.mark.parametrize(('classes', 'count'), [('0', 1), ('2, 0, ', 1), ('2', 0), (' ', 1)])
def test_a_class_may_be_a_number(make_stage, classes, count):
    tracker = MultiTracker(classes=classes, confirm_detections=1)
    found = tracker.update(make_stage.draw(PLACES), [Detection((40, 60, 24, 40), 0.9, 0)])
    assert len(found) == count


def test_bad_input_is_named_and_changes_nothing(make_stage):
    with pytest.raises(ValueError, match='max_targets must be'):
        MultiTracker(max_targets=0)
    tracker, image = MultiTracker(confirm_detections=1), make_stage.draw(PLACES)
    with pytest.raises(ValueError, match='call update first'):
        tracker.add((1, 1, 9, 9))
    tracker.update(image, make_stage.detect(PLACES))
    for arguments, cause in [
        ((None,), 'numpy array'),
        ((image, [(1, 1, 9, 9)]), 'must be a Detection'),
        ((image, Detection((1, 1, 9, 9))), 'must be a list'),
        ((image, [Detection((1, 1, 9))]), 'four finite numbers'),
        ((image, [Detection((1, 1, 9, 9), 'person')]), 'score'),
        ((image, None, 'noon'), 'stamp'),
    ]:
        with pytest.raises(ValueError, match=cause):
            tracker.update(*arguments)
    with pytest.raises(ValueError, match='no target has the id 1;'):
        tracker.remove(1)
    assert list(tracker.update(image)) == ['1', '2']


def test_blanking_a_large_target_for_another_s_search_is_no_cut(make_stage):
    def view(shows):
        image = make_stage.draw({'red': (250, 80)} if shows else {})
        image[20:180, 60:130] //= 4
        image[20:180, 130:200] += 90
        return image

    tracker = MultiTracker()
    tracker.update(view(True))
    tracker.add((60, 20, 140, 160))
    small = tracker.add((250, 80, 24, 40))
    seen = [small in tracker.update(view(not 5 <= it < 10)) for it in range(30)]
    assert not seen[9] and all(seen[18:])

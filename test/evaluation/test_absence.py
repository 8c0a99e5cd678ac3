import cv2
import numpy as np
import pytest

from elm_sparse_tracker.evaluation.benchmarks.absence import grade_run
from elm_sparse_tracker.evaluation.benchmarks.absence_cases import (
    KINDS,
    LEAVE,
    LENGTH,
    RETURN,
    Case,
    Footage,
)
from elm_sparse_tracker.evaluation.metrics import center_error


@pytest.fixture(scope='module')
def footage():
    """The only red thing is the target, so its place can be measured in every image."""
    scene = np.random.default_rng(0).integers(0, 100, (90, 120, 3), np.uint8)
    boxes = np.array([(30 + index // 5, 40, 12, 10) for index in range(LENGTH)])
    images = [cv2.rectangle(scene.copy(), box.tolist(), (0, 0, 255), -1) for box in boxes]
    return Footage('red', images, boxes.astype(float), np.ones(LENGTH, bool))


@pytest.mark.parametrize('kind', KINDS)
def test_the_labels_describe_the_pixels(footage, kind):
    case = Case(footage, kind, [])
    for index, image in enumerate(case.images()):
        red = cv2.boundingRect((image[..., 2] > 200).astype(np.uint8))
        assert image.shape == (90, 120, 3)
        if case.absent[index]:
            assert red == (0, 0, 0, 0)
        elif case.in_view[index]:
            assert red == pytest.approx(case.boxes[index], abs=1)
    assert case.in_view[-30:].all()
    assert center_error(case.boxes[LEAVE - 20], case.boxes[RETURN + 20]) > 25


@pytest.mark.parametrize('kind', KINDS)
def test_a_case_is_the_same_every_time(footage, kind):
    first, second = (list(Case(footage, kind, []).images()) for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_grades_on_known_behaviour(footage):
    case = Case(footage, 'cover', [])
    index = np.arange(LENGTH)
    late = grade_run(case, case.boxes, (index >= LEAVE + 15) & (index < RETURN + 29))
    assert (late.absent, late.absent_flagged, late.delay, late.found) == (35, 30, 29, True)
    assert (late.well_tracked, late.well_tracked_flagged, late.held_before) == (105, 29, True)
    assert not grade_run(case, case.boxes, index < RETURN + 30).found
    stuck = grade_run(case, case.boxes[np.minimum(index, LEAVE - 1)], np.zeros(LENGTH, bool))
    assert (stuck.absent_flagged, stuck.delay) == (0, None)

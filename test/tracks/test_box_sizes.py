"""Which object a drawn box means behind a detector, and what the detector may do to its size."""

import numpy as np
import pytest

from elm_sparse_tracker import Detection
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.tracks.detection import Request

FIGURE, RED = (150, 60, 24, 40), {'red': (150, 60)}


def watch(stage, places, box, frames):
    """Show frames, and in every fourth one a detection at a box, if there is one."""
    for _ in range(frames):
        stage.show(places)
        if box and len(stage.shown) % 4 == 1:
            stage.manager.detect([Detection(box, 0.9, 'person')])
    return stage.manager.selected


def scaled(share):
    return 162 - 12 * share, 80 - 20 * share, 24 * share, 40 * share


@pytest.mark.parametrize('share', [0.75, 1.3, 1.6])
@pytest.mark.parametrize(('every', 'late'), [(1, 0), (4, 0), (4, 2)])
def test_a_rough_mark_changes_its_size_in_the_frame_of_its_refit_and_by_that(
    make_stage, share, every, late
):
    stage, size, refits = make_stage(), np.array(scaled(share)[2:]), 0
    stage.manager.request(Request(scaled(share)))
    for _ in range(20):
        stage.show(RED, every, late)
        if (factors := stage.manager.selected.take_refit()) is not None:
            size, refits = size * factors, refits + 1
        assert stage.manager.selected.estimate.size == pytest.approx(size, rel=0.04)
    assert refits == 1 and size == pytest.approx(FIGURE[2:], rel=0.04)


def test_the_first_detection_after_a_long_silence_is_a_refit(make_stage):
    stage = make_stage()
    stage.manager.request(Request(FIGURE))
    watch(stage, RED, FIGURE, 12).take_refit()
    size = watch(stage, RED, None, 68).estimate.size
    factors = watch(stage, RED, scaled(0.8), 2).take_refit()
    assert size * factors == pytest.approx(scaled(0.8)[2:], rel=0.02)


@pytest.mark.parametrize(('share', 'factor'), [(1.2, 1 / 1.2), (0.85, 1)])
def test_a_mark_that_is_first_detected_on_its_return_is_not_taken_to_be_farther(
    make_stage, share, factor
):
    stage = make_stage()
    stage.manager.request(Request(scaled(share)))
    watch(stage, RED, None, 8)
    assert not watch(stage, {}, None, 4).in_sight
    factors = watch(stage, RED, FIGURE, 1).take_refit()
    assert stage.manager.selected.estimate.size == pytest.approx(FIGURE[2:])
    assert (1 if factors is None else factors) == pytest.approx(factor, rel=0.04)


@pytest.mark.parametrize('part', [(150, 60, 24, 28), (150, 60, 17, 28), (150, 72, 24, 28)])
def test_a_detection_of_the_upper_or_lower_part_does_not_shorten_the_target(make_stage, part):
    stage = make_stage()
    stage.manager.request(Request(FIGURE))
    watch(stage, RED, FIGURE, 12)
    target = watch(stage, RED, part, 40)
    assert target.misses == 0 and target.estimate.box[1::2] == pytest.approx((60, 40), abs=2)


def test_detections_that_shrink_at_both_ends_do_shorten_it(make_stage):
    stage = make_stage()
    stage.manager.request(Request(FIGURE))
    watch(stage, RED, FIGURE, 12)
    assert watch(stage, RED, scaled(0.75), 40).estimate.size == pytest.approx((18, 30), abs=1)


@pytest.mark.parametrize(
    ('other', 'detected'),
    [((150, 40), (150, 40, 24, 60)), ((170, 60), (150, 60, 44, 40))],
    ids=['a child before an adult', 'one of a group'],
)
def test_a_mark_on_someone_else_within_a_detection_stays_on_them(make_stage, other, detected):
    stage, places = make_stage(), {'green': other} | RED
    watch(stage, places, detected, 10)
    known = stage.manager.tracks[0].id
    stage.manager.request(Request(FIGURE))
    target = watch(stage, places, detected, 60)
    assert target.id != known and overlap(target.estimate.box, FIGURE) > 0.85

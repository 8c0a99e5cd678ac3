"""Two figures in the same clothes meet, and only their ways tell them apart."""

import numpy as np
import pytest

from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.core.frames import prepare
from elm_sparse_tracker.tracks.appearance import Appearance, signature
from elm_sparse_tracker.tracks.detection import Request
from elm_sparse_tracker.tracks.settings import TrackSettings

SHADE = np.interp(np.arange(320), [140, 165], [1, 0.6])[:, None]


def meet(stage, scenes, late, light=1):
    """Click on the red figure, and check that its box never goes to the twin.

    Return whether it is held in the end.
    """
    for index, places in enumerate(scenes):
        stage.show(places, every=4, late=late, light=light)
        if index == 10:
            assert stage.manager.select_at(*np.add(places['red'], (12, 20)))
        if index >= 10 and stage.manager.selected.in_sight:
            box = stage.manager.selected.estimate.box
            assert overlap(box, stage.box('red')) > 0.1 or overlap(box, stage.box('red twin')) < 0.5
    return 'red' in stage.ids(least=0.3)


@pytest.mark.parametrize('late', [0, 3])
@pytest.mark.parametrize(('gap', 'pause'), [(2, 0), (5, 8), (8, 16)])
@pytest.mark.parametrize('speed', [1.3, 2.4])
def test_a_twin_who_hides_the_target_and_turns_back_does_not_take_it_along(
    make_stage, speed, gap, pause, late
):
    ways = speed * np.r_[np.arange(30, 0, -1), np.zeros(pause), np.arange(30)]
    scenes = [{'red': (140 - way, 70), 'red twin': (140 + gap + way, 73)} for way in ways]
    assert meet(make_stage(), scenes, late) or pause  # After a pause together it may stay lost.


@pytest.mark.parametrize(('speed', 'late'), [(1.3, 0), (1.8, 3), (2.4, 3)])
@pytest.mark.parametrize('heading', [-1, 0], ids=['it comes the other way', 'it stands'])
@pytest.mark.parametrize('front', ['red', 'red twin'])
def test_a_twin_at_the_edge_of_a_shadow_does_not_get_the_target_that_enters_it(
    make_stage, front, heading, speed, late
):
    scenes = []
    for way in speed * np.arange(-40, 30):
        target, x = {'red': (140 + way, 70)}, 140 + heading * way
        is_hidden = front != 'red'
        scenes.append(
            target | {'red twin': (x, 73)} if is_hidden else {'red twin': (x, 67)} | target
        )
    assert meet(make_stage(), scenes, late, SHADE)


def test_a_shadow_is_allowed_for_but_darker_clothes_on_the_same_ground_are_not(make_stage):
    image, box = make_stage.draw({'red': (150, 60)}), (150, 60, 24, 40)
    darker = image.copy()
    darker[60:100, 150:174] //= 2
    lit, shaded, other = (signature(prepare(it), box) for it in (image, image // 2, darker))
    appearance = Appearance(lit, TrackSettings(neutral_similarity=1))
    assert appearance.similarity(shaded, in_any_light=True) > 0.95
    assert appearance.similarity(shaded, in_any_light=False) < 0.5
    assert appearance.similarity(other, in_any_light=True) < 0.5


@pytest.mark.parametrize('is_detected', [False, True])
def test_only_a_target_that_the_detector_reports_is_allowed_a_shadow(make_stage, is_detected):
    stage, places = make_stage(), {'red': (150, 60)}
    stage.show(places)
    stage.manager.request(Request(stage.box('red')))
    for _ in range(4):
        stage.show(places, every=int(is_detected))
    target = stage.manager.selected
    target.appearance.distractors = 1.0
    shaded = signature(prepare(stage.draw(places, light=0.5)), stage.box('red'))
    assert (target.similarity(shaded) > 0.8) == is_detected

"""Two figures in the same clothes meet, and only their ways tell them apart."""

import numpy as np
import pytest

from elm_sparse_tracker.core.boxes import overlap


def meet(stage, scenes, late):
    """Click on the red figure, and check that its box never goes to the twin."""
    for index, places in enumerate(scenes):
        stage.show(places, every=4, late=late)
        if index == 10:
            assert stage.manager.select_at(*np.add(places['red'], (12, 20)))
        if index >= 10 and stage.manager.selected.in_sight:
            box = stage.manager.selected.estimate.box
            assert overlap(box, stage.box('red')) > 0.1 or overlap(box, stage.box('red twin')) < 0.5


@pytest.mark.parametrize('late', [0, 3])
@pytest.mark.parametrize(('gap', 'pause'), [(2, 0), (5, 8), (8, 16)])
@pytest.mark.parametrize('speed', [1.3, 2.4])
def test_a_twin_who_hides_the_target_and_turns_back_does_not_take_it_along(
    make_stage, speed, gap, pause, late
):
    ways = speed * np.r_[np.arange(30, 0, -1), np.zeros(pause), np.arange(30)]
    scenes = [{'red': (140 - way, 70), 'red twin': (140 + gap + way, 73)} for way in ways]
    meet(make_stage(), scenes, late)

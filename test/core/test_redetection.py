"""What moves on its own, and how a find is weighed against its look-alikes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.decision import confirmation
from elm_sparse_tracker.core.decision.fitted import fitted_for
from elm_sparse_tracker.core.decision.motion import Motion, MotionSettings
from elm_sparse_tracker.core.decision.state import Box, Hypothesis, State
from elm_sparse_tracker.core.decision.survey import Find
from elm_sparse_tracker.core.decision.transition import PresenceSettings
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.stages import Choice, Status

HERE, THERE = geometry.upright((170, 220, 60, 40)), geometry.upright((420, 100, 60, 40))
LEFT, RIGHT = geometry.upright((0, 220, 60, 40)), geometry.upright((570, 100, 60, 40))
SETTINGS = PresenceSettings()


def motion_after(image):
    motion = Motion(MotionSettings(), frame := PreparedFrame(image))
    motion.learn(frame, Choice(HERE), Status.LOST)
    return motion


@settings(max_examples=10)
@given(st.tuples(st.integers(-24, 24), st.integers(-24, 24)))
def test_only_what_moves_against_the_scene_stands_out(world, pan):
    def scene(x, pan):
        return world.scene((x, 240), pan=pan, over=world.scene((450, 120), pan=pan, target=3))

    motion, frame = motion_after(scene(192, (0, 0))), PreparedFrame(scene(200, pan))
    shift, differences = np.pad(pan, (0, 4)), motion.differences(frame)
    assert motion.camera_shift(frame) == pytest.approx(shift, abs=3)
    assert motion.contrast(differences, frame, HERE + shift) > 2
    assert abs(motion.contrast(differences, frame, THERE + shift)) < 0.3


@pytest.mark.parametrize('shape', [(1, 1), (480, 640), (9, 2000, 3)])
def test_nothing_moves_in_a_blank_picture(shape):
    frame = PreparedFrame(image := np.full(shape, 90, np.uint8))
    motion, corner = motion_after(image), geometry.confined(HERE, frame)
    assert not motion.camera_shift(frame).any()
    assert motion.contrast(motion.differences(frame), frame, corner) == 0


def find(pose, probability):
    hypothesis = Hypothesis(Box(pose, np.zeros(6)), [], {}, np.zeros(1), probability, True)
    return Find(hypothesis, None, None, True)


@pytest.fixture(params=[False, True], ids=['default', 'hybrid'])
def score(request, world):
    """Confirm a find that goes along a path, after a loss in the same view or in another."""
    model = fitted_for('', with_network=request.param).confirmation

    def score(path, lost_at=HERE, look_alike=0.0, pan=(0, 0), match=0.6):
        view = PreparedFrame(world.scene(world.START)).pattern
        frame = PreparedFrame(world.scene(world.START, pan=pan))
        state = State(Box(lost_at, np.zeros(6)), lost_at, lost_at, lost_at, np.zeros(1), {}, view)
        state = state._replace(status=Status.LOST)
        for pose in path:
            best, other = find(pose, match), find(RIGHT, look_alike)
            standing = confirmation.standing(state, frame, best, [best, other], memory=32)
            state, look_alike = state._replace(standing=standing), 0.0
        return model.probability(confirmation.inputs(best.hypothesis.probability, standing, 3))

    return score


@pytest.mark.parametrize('frames', [1, 6])
def test_a_look_alike_lowers_the_score_of_a_find(score, frames):
    path = [THERE] * frames
    assert score(path, look_alike=0.55) < score(path, look_alike=0.05) - 0.1
    among, alone = (score(path, look_alike=it, match=0.7) for it in (0.65, 0.05))
    assert among < SETTINGS.resume_above < alone


def test_a_lone_find_gains_as_it_lasts(score):
    assert score([THERE] * 10) > score([THERE]) + 0.03


def test_a_target_that_left_at_the_edge_is_not_replaced_by_one_in_the_middle(score):
    assert score([HERE] * 30, lost_at=LEFT) < SETTINGS.lost_below
    assert score([HERE] * 30, lost_at=THERE) > SETTINGS.lost_below


def test_a_find_at_another_edge_is_a_stranger_too(score):
    assert score([RIGHT] * 30, lost_at=LEFT) < SETTINGS.lost_below


def test_a_stranger_stays_one_while_the_view_changes(world):
    first, later = (PreparedFrame(world.scene(pan=it)) for it in ((0, 0), (90, 60)))
    state = State(Box(LEFT, np.zeros(6)), LEFT, LEFT, LEFT, np.zeros(1), {}, first.pattern)
    state, best = state._replace(status=Status.LOST), find(HERE, 0.6)
    for frame in (first, later):
        state = state._replace(standing=confirmation.standing(state, frame, best, [best], 32))
    assert state.standing.stranger == pytest.approx(1)


def test_a_target_that_left_may_come_back_at_an_edge_or_in_another_view(score):
    assert score([LEFT] + [HERE] * 29, lost_at=LEFT) > SETTINGS.lost_below
    assert score([HERE] * 30, lost_at=LEFT, pan=(90, 60)) > SETTINGS.lost_below

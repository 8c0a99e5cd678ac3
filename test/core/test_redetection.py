"""What moves on its own, and how a find is weighed against its look-alikes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.decision import confirmation
from elm_sparse_tracker.core.decision.fitted import fitted_for
from elm_sparse_tracker.core.decision.motion import STILL, Motion, MotionSettings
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
    assert motion.cues(differences, frame, HERE + shift)['moving'] > 2
    assert abs(motion.cues(differences, frame, THERE + shift)['moving']) < 0.3


@pytest.mark.parametrize('shape', [(1, 1), (480, 640), (9, 2000, 3)])
def test_nothing_moves_in_a_blank_picture(shape):
    frame = PreparedFrame(image := np.full(shape, 90, np.uint8))
    motion, corner = motion_after(image), geometry.confined(HERE, frame)
    assert not motion.camera_shift(frame).any()
    assert motion.cues(motion.differences(frame), frame, corner) == STILL


def test_a_mover_stands_out_less_among_others(world):
    def cues(step):
        def scene(x, other):
            return world.scene((x, 240), over=world.scene((other, 120), target=3))

        motion, frame = motion_after(scene(192, 450)), PreparedFrame(scene(200, 450 + step))
        return motion.cues(motion.differences(frame), frame, HERE)

    assert cues(8)['moving'] == pytest.approx(cues(0)['moving'], rel=0.1)
    assert cues(8)['moving_most'] < 0.8 < 0.9 < cues(0)['moving_most']


def find(pose, probability, **cues):
    usual = {'confidence': 0.5, 'moving_most': 0.3, 'outside': 0.0, 'jump': 1.0}
    cues = usual | {'upright': 0.0, 'marked_stripes': 1.0} | cues
    hypothesis = Hypothesis(Box(pose, np.zeros(6)), [], cues, np.zeros(1), probability, True)
    return Find(hypothesis, None, None, True)


def lost_state(pose, frame):
    state = State(Box(pose, np.zeros(6)), pose, pose, pose, np.zeros(1), {}, frame.pattern)
    return state._replace(status=Status.LOST)


def after(state, frame, best, *others, lead=None):
    """Return the state after a frame, in which the last find has moved with the view to `lead`."""
    lead = best.hypothesis.box.pose if lead is None else lead
    standing = confirmation.standing(state, frame, best, [best, *others], lead, memory=32)
    return state._replace(standing=standing)


@pytest.fixture(params=[False, True], ids=['default', 'hybrid'])
def score(request, world):
    """Confirm a find that goes along a path, after a loss in the same view or in another."""
    model = fitted_for('', with_network=request.param).confirmation

    def score(path, lost_at=HERE, look_alike=0.0, pan=(0, 0), match=0.6, step=0, **cues):
        state = lost_state(lost_at, PreparedFrame(world.scene(world.START)))
        frame = PreparedFrame(world.scene(world.START, pan=pan))
        for pose in path:
            best, lead = find(pose, match, **cues), pose - (step, 0, 0, 0, 0, 0)
            state, look_alike = after(state, frame, best, find(RIGHT, look_alike), lead=lead), 0.0
        inputs = confirmation.inputs(best.hypothesis, state.standing)
        return special.expit(model(np.append(special.logit(match), inputs)).item())

    return score


@pytest.mark.parametrize('frames', [1, 6])
def test_a_look_alike_lowers_the_score_of_a_find(score, frames):
    path = [THERE] * frames
    assert score(path, look_alike=0.55) < score(path, look_alike=0.05) - 0.1
    among, alone = (score(path, look_alike=it, match=0.7) for it in (0.65, 0.05))
    assert among < SETTINGS.resume_above < alone


def test_other_colours_count_against_an_upright_find_only(score):
    same = score([THERE], upright=1.0)
    assert score([THERE], upright=1.0, marked_stripes=0.5) < same - 0.1
    assert score([THERE], marked_stripes=0.5) == same


def test_a_fair_find_ends_a_loss_only_if_it_travels_and_has_no_look_alike(score):
    def fair(**changes):
        return score([THERE] * 20, match=0.3, **{'look_alike': 0.05} | changes)

    assert max(fair(), fair(step=8, look_alike=0.9)) < SETTINGS.resume_above < fair(step=8)


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=1, max_size=20))
def test_travel_is_the_fading_sum_of_a_finds_steps_and_its_jump_is_the_first(world, steps):
    state = lost_state(HERE, frame := PreparedFrame(world.scene()))
    state = after(state, frame, find(THERE, 0.5, jump=0.25))
    for step in steps:
        state = after(state, frame, find(THERE, 0.5), lead=THERE - np.pad(step, (0, 4)))
    travel = (31 / 32) ** np.arange(len(steps))[::-1] @ np.array(steps) / np.sqrt(60 * 40)
    assert state.standing.travel == pytest.approx(travel)
    assert state.standing.jump == 0.25
    other = after(state, frame, find(LEFT, 0.5)._replace(on_lead=False)).standing
    assert not other.travel.any() and other.jump == 1


def test_a_sure_find_ends_a_loss_though_it_stands_still(score):
    assert score([THERE] * 10, match=0.85) > SETTINGS.trusted_above - 0.2


@pytest.mark.parametrize('step', [0, 8])
def test_a_target_that_left_at_the_edge_is_not_replaced_by_one_in_the_middle(score, step):
    assert score([HERE] * 30, lost_at=LEFT, step=step) < SETTINGS.resume_above
    assert score([HERE] * 30, lost_at=THERE) > SETTINGS.lost_below


def test_a_find_at_another_edge_is_a_stranger_too(score):
    assert score([RIGHT] * 30, lost_at=LEFT) < SETTINGS.lost_below


def test_a_stranger_stays_one_while_the_view_changes(world):
    first, later = (PreparedFrame(world.scene(pan=it)) for it in ((0, 0), (90, 60)))
    state = lost_state(LEFT, first)
    for frame in (first, later):
        state = after(state, frame, find(HERE, 0.6))
    assert state.standing.stranger == pytest.approx(1)


def test_a_target_that_left_may_come_back_at_an_edge_or_in_another_view(score):
    assert score([LEFT] + [HERE] * 29, lost_at=LEFT) > SETTINGS.lost_below
    assert score([HERE] * 30, lost_at=LEFT, pan=(90, 60)) > SETTINGS.lost_below

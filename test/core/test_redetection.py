"""What moves on its own, and how a find is weighed against its look-alikes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.decision.confirmation import Confirmation
from elm_sparse_tracker.core.decision.fitted import fitted_for
from elm_sparse_tracker.core.decision.motion import Motion, MotionSettings
from elm_sparse_tracker.core.decision.state import Box, Hypothesis, State
from elm_sparse_tracker.core.decision.transition import PresenceSettings
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.stages import Choice, Status

HERE, THERE = geometry.upright((170, 220, 60, 40)), geometry.upright((420, 100, 60, 40))
LOST = State(Box(HERE, np.zeros(6)), HERE, HERE, HERE, np.zeros(1), {}, status=Status.LOST)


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


def find(pose, probability, is_new=True):
    return Hypothesis(Box(pose, np.zeros(6)), [], {'jump': 0}, np.zeros(1), probability, is_new)


@pytest.mark.parametrize('with_network', [False, True])
@pytest.mark.parametrize('frames_ago', [0, 5])
def test_a_look_alike_lowers_the_score_of_a_find(with_network, frames_ago):
    def score(look_alike):
        confirmation = Confirmation(fitted_for('', with_network).confirmation)
        others = [[find(THERE, look_alike)]] + [[]] * frames_ago
        return [
            confirmation.probability(PresenceSettings(), LOST, find(HERE, 0.7), True, it)
            for it in others
        ][-1]

    assert score(0.65) < PresenceSettings().resume_above < score(0.05)


@pytest.mark.parametrize('best', [find(HERE, 0.6, is_new=False), find(HERE, 0)])
def test_a_followed_or_a_refused_box_keeps_its_score(best):
    confirmation, others = Confirmation(fitted_for('', False).confirmation), [find(THERE, 0)]
    assert (
        confirmation.probability(PresenceSettings(), LOST, best, True, others) == best.probability
    )

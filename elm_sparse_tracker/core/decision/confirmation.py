"""Weigh a new find by where it came from, how it moves, and against the other objects in view.

A fair match is probably the target if it travels through the scene and nothing else does, since
most false finds are background. Among look-alikes, even a good match says little.
"""

import math

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.decision.state import Hypothesis, Standing, State
from elm_sparse_tracker.core.decision.survey import Find
from elm_sparse_tracker.core.frames import PreparedFrame

_SUREST = 1e-3


def standing(
    state: State, frame: PreparedFrame, best: Find, finds: list[Find], lead: Array, memory: int
) -> Standing | None:
    """Return how a frame's best find stands if it is new. The past fades over ``memory`` frames.

    ``lead`` is the pose that the last frame's find would have now, if it were part of the scene.
    """
    if not best.hypothesis.is_new:
        return None
    pose, before, kept = best.hypothesis.box.pose, state.standing, 1 - 1 / memory
    others = (it for it, *_ in finds if geometry.distance(pose, it.box.pose) > 1)
    runner_up = max((it.probability for it in others), default=0.0)
    # What has left a view at its edge can only come back there, unless the view changes.
    left = _at_edges(state.box.pose, frame, 2)
    stranger = left.max() * (1 - _at_edges(pose, frame, 3)[left.argmax()])
    if not (best.on_lead and state.status.lost and before):
        stranger *= max(float(state.view @ frame.pattern), 0) ** 4
        return Standing(np.zeros(2), best.hypothesis.cues['jump'], runner_up, stranger)
    travel = kept * before.travel + (pose - lead)[geometry.CENTER] / geometry.side(pose)
    runner_up = max(runner_up, kept * before.runner_up)
    return Standing(travel, before.jump, runner_up, min(before.stranger, stranger))


def inputs(find: Hypothesis, standing: Standing) -> Array:
    """Return the CONFIRMATION_INPUTS numbers beside the find's log odds. Each speaks for it."""
    (travel, jump, runner_up, stranger), cues = standing, find.cues
    travelled = math.log1p(np.linalg.norm(travel)) * (1 - runner_up) ** 2
    alone = math.log((1 - runner_up + _SUREST) / (runner_up + _SUREST))
    # Motion says that a find is an object, which does not make a stranger the target.
    moving, travelled = (1 - stranger) * cues['moving_most'], (1 - stranger) * travelled
    # What stands upright, as a person does, has the most look-alikes but keeps its colours.
    against = cues['outside'], jump, cues['upright'] * (1 - cues['marked_stripes']), stranger
    return np.array([cues['confidence'], moving, travelled, alone, *np.negative(against)])


def _at_edges(pose: Array, frame: PreparedFrame, span: int) -> Array:
    """For each edge (4,), 0 if ``span`` sizes of a pose are inside, and 1 if a quarter is not."""
    margins = np.abs(pose[geometry.CENTER] - [(0, 0), geometry.extent(frame)]) / geometry.size(pose)
    return (2 - 4 * margins.ravel() / span).clip(0, 1)

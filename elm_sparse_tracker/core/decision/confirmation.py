"""Weigh a new find by where it came from, and against the other objects that the search has seen.

A fair match is probably the target if it lasts, and nothing else in view resembles it. Among
look-alikes, even a good match says little.
"""

import math

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.decision.state import Standing, State
from elm_sparse_tracker.core.decision.survey import Find
from elm_sparse_tracker.core.frames import PreparedFrame

_SUREST = 1e-3


def standing(
    state: State, frame: PreparedFrame, best: Find, finds: list[Find], memory: int
) -> Standing:
    """Return how a frame's best find stands, with rivals fading over ``memory`` frames."""
    if not best.hypothesis.is_new:
        return Standing()
    pose, before = best.hypothesis.box.pose, state.standing
    others = (it for it, *_ in finds if geometry.distance(pose, it.box.pose) > 1)
    runner_up = max((it.probability for it in others), default=0.0)
    # What has left a view at its edge can only come back there, unless the view changes.
    left = _at_edges(state.box.pose, frame, 2)
    stranger = left.max() * (1 - _at_edges(pose, frame, 3)[left.argmax()])
    if not (best.on_lead and state.status.lost and before.frames):
        return Standing(1, runner_up, stranger * max(float(state.view @ frame.pattern), 0) ** 4)
    runner_up = max(runner_up, before.runner_up * (1 - 1 / memory))
    return Standing(before.frames + 1, runner_up, min(before.stranger, stranger))


def inputs(probability: float, standing: Standing, patience: int) -> Array:
    """Return what the fitted confirmation reads (4,). ``patience`` frames count half."""
    frames, runner_up, stranger = standing
    log_odds = math.log((probability + _SUREST) / (1 - probability + _SUREST))
    persistence = (1 - runner_up) * frames / (frames + patience)
    return np.array([log_odds, persistence, -runner_up, -stranger])


def _at_edges(pose: Array, frame: PreparedFrame, span: int) -> Array:
    """For each edge (4,), 0 if ``span`` sizes of a pose are inside, and 1 if a quarter is not."""
    margins = np.abs(pose[geometry.CENTER] - [(0, 0), geometry.extent(frame)]) / geometry.size(pose)
    return (2 - 4 * margins.ravel() / span).clip(0, 1)

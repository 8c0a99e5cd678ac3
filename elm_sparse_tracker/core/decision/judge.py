"""From the cues to the probability that a box is on the target."""

import math

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.decision.fitted import Fitted
from elm_sparse_tracker.core.decision.state import Cues, State
from elm_sparse_tracker.core.decision.transition import PresenceSettings
from elm_sparse_tracker.core.frames import PreparedFrame

USUAL = 'confidence', 'as_target', 'first'
"""The cues whose usual levels are kept."""


def motion_cues(frame: PreparedFrame, expected: Array, pose: Array) -> Cues:
    """Say how well a pose agrees with the motion model."""
    return {
        'jump': math.log1p(geometry.distance(expected, pose)),
        'outside': geometry.share_outside(pose, frame),
    }


def drop_cues(usual: Cues, cues: Cues) -> Cues:
    """Say how far some cues lie below their usual levels on this target."""
    shape, first = (max(usual.get(it, 0) - cues[it], 0) for it in ('as_target', 'first'))
    # A blur or a turn changes the shape or the colours, and another object changes both.
    replaced = (shape + 2 * first) * cues['stripes_drop']
    return {'shape_drop': shape, 'first_drop': first, 'replaced': replaced}


def in_order(cues: Cues, fitted: Fitted) -> Array:
    """Return the cues (n,) that the fitted models read."""
    try:
        return np.array([cues[name] for name in fitted.cues])
    except KeyError as error:
        raise ValueError(f'presence.model is for another preset: it needs {error}') from None


def features(
    settings: PresenceSettings, fitted: Fitted, state: State, cues: Cues, on_lead: bool
) -> Array:
    """Return (2 n,): the cues, and their running means on the same object."""
    now = recent = in_order(cues, fitted)
    if on_lead:
        recent = state.recent + settings.cue_rate * (now - state.recent)
    return np.concatenate([now, recent])


def probability(
    settings: PresenceSettings, fitted: Fitted, is_new: bool, cues: Cues, features: Array
) -> float:
    """Return the probability that the box with these features is on the target."""
    if is_new and cues['distractor']:  # It was seen while the target was elsewhere.
        return 0.0
    if cues['replaced'] > settings.replaced_above:  # This is too rare for the fit to weigh.
        return 0.0
    return (1 + math.tanh(fitted.judge(features).item() / 2)) / 2

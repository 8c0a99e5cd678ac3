"""From the cues to the probability that a box is on the target."""

import math

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import TINY, Array, clamp
from elm_sparse_tracker.core.decision.fitted import Fitted
from elm_sparse_tracker.core.decision.state import Cues, Hypothesis, State
from elm_sparse_tracker.core.decision.transition import PresenceSettings
from elm_sparse_tracker.core.frames import PreparedFrame

USUAL = 'confidence', 'as_target', 'first', 'shape'
"""The cues whose usual levels are kept."""
_BLANK = 1e-4
_FAR = 20  # box sizes; a speck could otherwise never be believed on the other side of the picture


def motion_cues(frame: PreparedFrame, places: list[Array], pose: Array) -> Cues:
    """Say how well a pose agrees with the nearest of the places where the target is expected."""
    jump = math.log1p(min(_FAR, *(geometry.distance(it, pose) for it in places)))
    return {'jump': jump, 'outside': geometry.share_outside(pose, frame)}


def drop_cues(settings: PresenceSettings, state: State, cues: Cues) -> Cues:
    """Say how far some cues lie below their usual levels on this target."""
    usual, shape = state.usual, cues['as_target'] + 2 * cues['first']
    shape_drop = max(usual.get('as_target', 0) - cues['as_target'], 0)
    # How much a new target varies is not yet known. But it cannot lose all its shape or colours,
    # or come to look as much like its surroundings as like itself.
    blending = cues['as_surroundings'] / max(cues['as_target'], TINY)
    changed = max(cues['stripes_drop'], shape_drop, blending)
    known = min(max(state.frames_seen / settings.new_frames, changed), 1)
    steadiness = (usual.get('as_target', 0) * known) ** 4  # Near 0 for a target that bends.
    # A blur or a shadow changes the shape or the colours, and another object changes both.
    recoloured = min(cues['stripes_drop'] / settings.recoloured_above, 1)
    reshaped = max((1 - settings.shape_jitter) * usual.get('shape', 0) - shape, 0)
    return {
        'shape': shape,
        'shape_drop': shape_drop,
        'first_drop': max(usual.get('first', 0) - cues['first'], 0),
        'replaced': reshaped * recoloured * steadiness,
    }


def next_usual(state: State, cues: Cues, rate: float, trusted: bool) -> Cues:
    """Move the usual levels. That of the shape waits for trust, or a slow occluder would set it."""
    return {
        name: level + rate * (cues[name] - level) * (trusted or name != 'shape')
        for name, level in state.usual.items()
    }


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
    settings: PresenceSettings, fitted: Fitted, box: Hypothesis, inputs: Array | None = None
) -> float:
    """Return the probability that a box is on the target. `inputs` are the confirmation's."""
    cues, features, is_new = box.cues, box.features, box.is_new
    if cues['strayed'] and cues['distractor']:  # It was seen while the target was elsewhere.
        return 0.0
    if abs(cues['colour_contrast']) + cues['edge_contrast'] < _BLANK:
        return 0.0
    # A slow occluder is too rare in the videos for the fit to weigh it fully.
    same = clamp(2 - 2 * cues['replaced'] / settings.replaced_above, 0.0, 1.0)
    if is_new and cues['jump'] > 1:  # What replaced the target is where that was.
        same = 1
    log_odds = (fitted.redetection if is_new else fitted.judge)(features)
    if inputs is not None:
        log_odds = fitted.confirmation(np.append(log_odds, inputs))
    score = same * (1 + math.tanh(log_odds.item() / 2)) / 2
    # Someone in other clothes has come out of a crossing. They are followed, but not published.
    most = min(settings.learn_above, math.nextafter(settings.lost_below, 0))
    return min(score, most) if mismatch(fitted, cues, features) > settings.stripes_margin else score


def mismatch(fitted: Fitted, cues: Cues, features: Array) -> float:
    """Return the lasting drop in an upright box's stripes, as far as it may be a stranger's."""
    lasting = features.item(len(fitted.cues) + fitted.cues.index('upright_drop'))
    return lasting * cues['crossed'] * cues['same_light']

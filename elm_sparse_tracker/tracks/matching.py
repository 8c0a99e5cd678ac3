"""Assign a frame's detections to the tracks that are expected there."""

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.tracks import marks
from elm_sparse_tracker.tracks.association import assign, evidence, occlusion
from elm_sparse_tracker.tracks.comparison import Comparison, Matches
from elm_sparse_tracker.tracks.returns import could_have_height, could_return
from elm_sparse_tracker.tracks.track import Track


def match(compared: Comparison) -> Matches:
    """Return the pairs with the most evidence, among those that are allowed."""
    settings, tracks, states = compared.settings, list(compared.states), compared.states.values()
    shape = len(tracks), len(compared.boxes)
    similarity = np.reshape([_usable_similarity(compared, it) for it in tracks], shape)
    anchors, variances = [it.anchor for it in states], [it.variance(settings) for it in states]
    gains = evidence(anchors, variances, compared.boxes, similarity, settings)
    for row, track in zip(gains, tracks, strict=True):
        row -= settings.class_penalty * ~compared.fits_class(track)
        row *= _allowed(compared, track)
        if track.estimate.lost:
            row *= could_have_height(track, [box[3] for box in compared.boxes], compared.frame.time)
        if not track.was_selected:  # A young track must not take an older one's detection.
            row *= (track.hits + 1) / (track.hits + 1 + settings.young_hits)
    return {tracks[row]: column for row, column in assign(gains)}


def _allowed(compared: Comparison, track: Track) -> Array | bool:
    """Tell which detections (M,) a track may take. A selected target is held to more."""
    settings, state = compared.settings, compared.states[track]
    if not track.was_selected:
        return ~_awaited(compared, track)
    if track.lost_seconds > settings.max_coast_time:
        return False  # Only re-identification brings it back.
    if track.estimate.lost:
        alike = compared.similarity[track] > settings.neutral_similarity
        origins = (compared.origin(track, it) for it in range(len(compared.boxes)))
        on_path = [it and could_return(track, it, compared.period) for it in origins]
        on_look_alike = _ambiguous(compared, track) & _on_companion(compared, track)
        return (alike | _continues(compared, track)) & np.array(on_path, bool) & ~on_look_alike
    if not track.detectable:
        return marks.outlines(track, compared.frame, compared.boxes)
    if track.in_sight:  # A neighbour's detection must not pull it off its own object.
        return overlaps([state.expected, state.anchor], compared.boxes).any(axis=0)
    return True


def _usable_similarity(compared: Comparison, track: Track) -> Array:
    """Return a track's similarities (M,), limited where they are unreliable or ambiguous."""
    settings, similarity = compared.settings, compared.similarity[track]
    neutral = settings.neutral_similarity
    if not track.confirmed:  # It may have been seen only in part.
        return similarity.clip(min=(settings.min_similarity + neutral) / 2)
    if track.was_selected and (track.estimate.lost or track.misses):
        similarity = np.where(_ambiguous(compared, track), similarity.clip(max=neutral), similarity)
    return np.where(_continues(compared, track), similarity.clip(min=neutral), similarity)


def _ambiguous(compared: Comparison, track: Track) -> Array:
    """Tell which detections look no more like a track than a known distractor does."""
    return compared.similarity[track] < track.appearance.distractors + compared.settings.reid_margin


def _on_companion(compared: Comparison, track: Track) -> Array:
    """Tell which detections lie on a companion that is in sight and detected."""
    companions = [
        state.expected
        for other, state in compared.states.items()
        if other in track.companions and state.seen and not other.misses
    ]
    return (overlaps(compared.boxes, companions) > compared.settings.duplicate_iou).any(axis=1)


def _continues(compared: Comparison, track: Track) -> Array:
    """Tell which detections stand alone where a selected target was detected just before.

    Other colours are then the doing of the light.
    """
    settings, boxes, states = compared.settings, compared.boxes, compared.states
    if not (track.was_selected and track.hits and track.misses < settings.max_misses):
        return np.zeros(len(boxes), bool)
    others = [state.expected for it, state in states.items() if it.is_present and it is not track]
    alone = (occlusion(boxes, others, settings) <= settings.occlusion_share).all(axis=1)
    ious = overlaps(track.inside(states[track].expected), boxes)[0]
    return alone & (ious > settings.duplicate_iou)


def _awaited(compared: Comparison, track: Track) -> Array:
    """Tell which detections look more like a lost selected companion than like a missed track.

    The two may be hidden together, and the stale prediction must not claim who comes out.
    """
    settings, awaited = compared.settings, np.zeros(len(compared.boxes), bool)
    least = (compared.similarity[track] + settings.reid_margin).clip(settings.neutral_similarity)
    for target, similarity in compared.similarity.items() if track.misses else []:
        if target.was_selected and target.estimate.lost and track in target.companions:
            awaited |= similarity > least
    return awaited

"""Find the missing targets among the detections by their looks, wherever they could have got to."""

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.tracks.appearance import signature
from elm_sparse_tracker.tracks.association import assign
from elm_sparse_tracker.tracks.comparison import Comparison, Matches
from elm_sparse_tracker.tracks.returns import could_have_height, could_return
from elm_sparse_tracker.tracks.state import State
from elm_sparse_tracker.tracks.track import Track


def reidentify(compared: Comparison, matches: Matches) -> Matches:
    """Match the targets that are left over. Their detections may belong to new tracks already.

    A detection must look more like the target than like any other missing track.
    """
    owners = {column: track for track, column in matches.items()}
    missing = [it for it in compared.states if it.confirmed and it not in matches]
    similarity = np.array([compared.similarity[it] for it in missing])
    # A mean of several detections is less noisy than the last.
    means = np.array([it.appearance.mean for it in owners.values()])
    for own, track in zip(similarity, missing, strict=True):
        if owners and not track.was_selected:
            own[list(owners)] = track.similarity(means)
    gains = np.zeros((len(missing), len(compared.boxes)))
    for row, track in enumerate(missing):
        origins = _candidates(compared, track, similarity[row], owners) if track.id else {}
        least = _least_similarity(compared, track) if origins else 0
        for column, origin in origins.items():
            heights = origin.estimate.size[1], compared.boxes[column][3]  # One may show a part.
            if could_have_height(track, heights, origin.time).any():
                rival = np.delete(similarity[:, column], row).max(initial=least)
                gains[row, column] = similarity[row, column] - rival - compared.settings.reid_margin
    return {missing[row]: column for row, column in assign(gains)}


def _candidates(
    compared: Comparison, track: Track, similarity: Array, owners: dict[int, Track]
) -> dict[int, State]:
    """Return where each detection that may be a target first appeared.

    At most one of those that look like a selected target is it, so the others become distractors.
    """
    alike = np.flatnonzero(similarity > compared.settings.reid_similarity).tolist()
    origins = {
        column: origin
        for column in alike
        if (origin := compared.origin(track, column, owners.get(column)))
        and could_return(track, origin, compared.period)
    }
    if track.was_selected:
        best = max(origins, key=similarity.__getitem__, default=None)
        others = [it for it in alike if best is None or compared.apart[best, it]]
        track.appearance.distractors = similarity[others].max(initial=track.appearance.distractors)
    return origins


def _least_similarity(compared: Comparison, track: Track) -> float:
    """Return the similarity to beat: a selected target's distractors', and its own box's.

    One that is not lost may have drifted, if a detection looks more like it than that box does.
    """
    least = track.appearance.distractors if track.was_selected else 0
    if track.estimate.lost:
        return least
    own = track.similarity(signature(compared.image, compared.states[track].expected))
    return max(least, float(own) + compared.settings.reid_margin)

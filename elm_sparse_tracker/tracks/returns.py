"""Where, when and at what height a missing object can show again."""

import numpy as np
from numpy.typing import ArrayLike

from elm_sparse_tracker.core.arrays import TINY, Array
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.tracks.state import State
from elm_sparse_tracker.tracks.track import Track


def could_reach(track: Track, found: State) -> bool:
    """Tell whether a track could have moved, in the time, to where an object was found."""
    seconds = max(found.time - track.last_seen, 0)
    return _distance(track, found) <= 1 + track.settings.max_target_speed * seconds


def could_return(track: Track, found: State, period: float = 0.0) -> bool:
    """Tell whether a missing track could first show again where an object did.

    That object may have been in view for `period` seconds before it was found.
    """
    settings, size, limit = track.settings, track.estimate.size, track.settings.edge_margin
    own = np.array([track.margins(place, size) for place in track.places])
    margins = track.margins(found.place, found.estimate.size)
    # One that was hidden away from an edge does not come in by it.
    enters = (margins < 2 * limit) & (own.min(axis=0) >= np.maximum(margins + limit, 2 * limit))
    # One that went out by an edge does not turn up in the open.
    exits = (own[0] < limit) & (own[1] < 0)
    unseen = settings.max_target_speed * period * found.side / np.tile(found.estimate.size, 2)
    is_inside = exits.any() and (margins > 2 * limit + unseen)[exits].all()
    is_near = _distance(track, found) <= settings.reid_radius
    if track.was_selected:  # A stranger can have its looks, but is seldom on its path too.
        reach = max(settings.path_radius, settings.max_target_speed * period * exits.any())
        is_soon = found.time - track.last_seen <= settings.return_timeout + period
        is_near = is_near and is_soon and _distance_from_path(track, found) <= reach
        is_near = is_near and not _is_stranger(track, found)
    return is_near and could_reach(track, found) and not (enters.any() or is_inside)


def could_have_height(track: Track, heights: ArrayLike, time: float) -> Array:
    """Tell for each box height whether a missing track could have it at `time`.

    A detector reports only what is inside the image.
    """
    growth = track.settings.reid_growth * max(time - track.last_seen, 0)
    box = track.estimate.box
    change = np.abs(np.log(heights / np.clip(heights, track.inside(box)[3], box[3])))
    return change <= 2 * track.settings.height_deviation + growth


def _is_stranger(track: Track, found: State) -> bool:
    """Tell whether an object is the one that a lost track's tracker has just had to pass over."""
    known = track.stranger
    if known is None or found.time - known.time > track.settings.max_coast_time:
        return False
    return overlap(known.expected, found.expected) > 0


def _distance(track: Track, found: State) -> float:
    return min(abs(found.place - place) for place in track.places) / track.state.side


def _distance_from_path(track: Track, found: State) -> float:
    """Return the sizes to the lines from its last places to its predicted one, or straight on.

    The prediction slows down, most of all if the tracker has stuck at an occluder's edge.
    """
    last, predicted, detected = track.places
    straight = track.detected_velocity * (found.time - track.last_detected)
    ways = np.array([predicted - last, predicted - detected, straight])
    offset = found.place - np.array([last, detected, detected])
    along = ((offset * ways.conj()).real / (np.abs(ways) ** 2 + TINY)).clip(0, 1)
    return np.abs(offset - along * ways).min() / track.state.side

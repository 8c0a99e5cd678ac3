"""Check who came out of a target's crossings, and undo a swap."""

from elm_sparse_tracker.tracks.association import occlusion
from elm_sparse_tracker.tracks.comparison import Comparison, Matches
from elm_sparse_tracker.tracks.track import Crossing, Track


def undo_swaps(compared: Comparison, matches: Matches, known: int) -> None:
    """Note each target's crossings, and exchange two matches where the looks speak for that.

    The first `known` detections have been tested before.
    """
    settings, now = compared.settings, compared.frame.time
    for track in compared.states:
        track.rivals = {
            rival: crossing
            for rival, crossing in track.rivals.items()
            if now - crossing.time < settings.reid_time and rival in compared.states
        }
    for track in [it for it in matches if it.id and matches[it] >= known]:
        state = compared.states[track]
        boxes = [compared.boxes[column] for column in matches.values()]
        shares = occlusion(state.expected, boxes, settings)[0]
        for rival, share in zip(list(matches), shares, strict=True):
            if rival is track or rival.was_selected:
                continue
            distance = abs(rival.origin.place - track.state.place)
            has_appeared = rival.hits == 1 and distance < settings.rival_radius * state.side
            if share > settings.occlusion_share or has_appeared:
                first = track.rivals.get(rival) or Crossing(now, _look_alike(track, rival))
                track.rivals[rival] = Crossing(now, first.look_alike)
            columns = [matches[track], matches[rival]]
            if rival in track.rivals and not compared.occluded[columns].any():
                _test_for_swap(compared, matches, track, rival)


def _test_for_swap(compared: Comparison, matches: Matches, track: Track, rival: Track) -> None:
    """Take one step of a CUSUM test on how much more the rival's detection looks like the track.

    A change of light can cause that too, so a rival whose looks are known must also gain.
    """
    settings, own, other = compared.settings, matches[track], matches[rival]
    ours, theirs = compared.similarity[track], compared.similarity[rival]
    gain = ours[other] - ours[own]
    if rival in track.companions:
        gain = min(gain, theirs[own] - theirs[other])
    time, look_alike, lead = track.rivals[rival]
    lead = max(lead + gain - settings.reid_margin, 0)
    track.rivals[rival] = Crossing(time, look_alike, lead)
    least = max(settings.reid_similarity, look_alike + settings.reid_margin)
    if lead > settings.swap_threshold and ours[other] > least:
        matches[track], matches[rival] = other, own
        track.rivals[rival] = rival.rivals[track] = Crossing(time, look_alike)


def _look_alike(track: Track, rival: Track) -> float:
    """Return how like a selected target a rival may look without being it."""
    known = track.appearance.distractors * track.was_selected
    own = float(track.appearance.similarity(rival.appearance.mean, in_any_light=True))
    return min(known, own) if rival in track.companions else known

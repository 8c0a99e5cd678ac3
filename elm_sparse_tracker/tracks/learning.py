"""What the matched detections teach each track, about its own object and about the others."""

from elm_sparse_tracker.core.boxes import coverage
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.tracks import marks
from elm_sparse_tracker.tracks.appearance import Appearance
from elm_sparse_tracker.tracks.comparison import Comparison, Matches
from elm_sparse_tracker.tracks.track import Track


def apply_detection(compared: Comparison, matches: Matches, track: Track, support: float) -> bool:
    """Give a track its detection, and return whether its tracker should start afresh."""
    settings, frame, column = compared.settings, compared.frame, matches[track]
    box, signature = compared.boxes[column], compared.signatures[column]
    is_clear = _is_clear(compared, matches, track)
    is_loose = is_clear and marks.is_loose(track, frame, box)
    track.count_hit(compared.detections[column], support, signature if is_clear else None)
    may_learn = bool(is_clear and compared.similarity[track][column] > settings.neutral_similarity)
    if track.was_selected and not track.is_marked:
        box = _completed(box, compared.states[track].expected, settings.cut_share)
    if not track.has_followed(frame, box):
        track.relocate(frame, compared.image, box, may_learn)
        return False
    weight = settings.merged_weight if compared.is_merged(track, column) else 1.0
    is_off = track.correct(frame, box, weight)
    if is_loose:  # What was learned from the mark is mostly background.
        track.appearance = Appearance(signature, settings)
        return True
    # A selected target's tracker keeps what it has learned, for the next occlusion.
    return is_off and may_learn and not track.was_selected


def note_distractors(compared: Comparison, matches: Matches) -> None:
    """Let each matched track remember the objects that were detected beside it."""
    for track, column in matches.items():
        apart = compared.apart[column]
        track.companions.update(it for it, its in matches.items() if apart[its])
        faded = track.appearance.distractors * compared.settings.distractor_memory
        others = compared.similarity[track][apart]
        if track.was_selected:  # A twin in the shade will look like it on coming out.
            others = track.appearance.similarity(compared.signatures[apart], in_any_light=True)
        track.appearance.distractors = others.max(initial=faded if track.hits > 1 else 0)


def note_neighbours(compared: Comparison, matches: Matches) -> None:
    """Let each track in sight remember the matched tracks that leave its corrected box uncovered.

    If both are detected, it is enough that neither box lies mostly within the other.
    """
    settings = compared.settings
    beside = compared.nesting < settings.hidden_share
    for track, column in matches.items():
        others = (it for it, its in matches.items() if beside[column, its])
        track.neighbours.update(it for it in others if it.confirmed)
    for track in compared.states:
        if (state := track.state_at(compared.frame)).seen:
            free = coverage(state.expected, compared.boxes)[0] <= settings.occlusion_share
            track.neighbours.update(it for it, its in matches.items() if free[its])


def _completed(box: Box, whole: Box, cut_share: float) -> Box:
    """Give a detection the height of a whole box, if it shows only the upper or the lower part.

    Someone whose legs are hidden, or who crouches, would otherwise seem to be farther away.
    """
    (x, y, width, height), (_, top, _, full) = box, whole
    above, below = (y - top) / full, (top + full - y - height) / full
    if below > cut_share and abs(above) < below / 2:
        return x, y, width, full
    if above > cut_share and abs(below) < above / 2:
        return x, y + height - full, width, full
    return box


def _is_clear(compared: Comparison, matches: Matches, track: Track) -> bool:
    """Tell whether a track's detection shows its object and no other."""
    in_doubt = any(it in matches and not track.includes(it) for it in track.rivals)
    occluders = compared.occluded[matches[track]]
    if track.was_selected:
        occluders = occluders[[its for it, its in matches.items() if not track.includes(it)]]
    return not (in_doubt or occluders.any() or compared.is_merged(track, matches[track]))

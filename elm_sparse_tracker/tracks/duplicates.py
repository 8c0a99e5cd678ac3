"""Where several tracks are on one object, decide which of them keeps it."""

from collections.abc import Callable

from elm_sparse_tracker.core.boxes import overlap, overlaps
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.tracks.association import occlusion
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.track import Track


def one_for_each_object(
    boxes: dict[Track, Box],
    taken: list[Box],
    evidence: Callable[[Track, Box], float],
    settings: TrackSettings,
) -> dict[Track, Box]:
    """Return those of the boxes found in a frame that stay. Other tracks have `taken` theirs.

    An object goes to a confirmed track before a new one, and then to the best evidence.
    A selected target comes before the tracks that it includes, and after any in front of it.
    """
    limit, every = settings.duplicate_iou, list(boxes.values())
    counts = (overlaps(every, every + taken) > limit).sum(axis=1)
    rivals = [track for track, count in zip(boxes, counts, strict=True) if count > 1]
    kept = {track: box for track, box in boxes.items() if track not in rivals}
    parts = _parts_among(rivals)

    def rank(it: Track) -> tuple[bool, bool, bool, float]:
        return it in parts, not it.confirmed, _is_behind(it, rivals), -evidence(it, boxes[it])

    for track in sorted(rivals, key=rank):
        if not (overlaps(boxes[track], [*kept.values(), *taken]) > limit).any():
            kept[track] = boxes[track]
    return kept


def lose_duplicates(tracks: list[Track], settings: TrackSettings) -> None:
    """After a detector's frame, lose all tracks on one object but the one that the detector saw.

    A selected target stays if the detector saw it too, or if it includes the other track.
    """
    kept: list[Box] = []
    parts = _parts_among(tracks)

    def rank(it: Track) -> tuple[bool, bool, int, bool, int]:
        return it in parts, not it.confirmed, it.misses, not it.was_selected, -it.hits

    for track in sorted(tracks, key=rank):
        box = track.estimate.box
        hidden = occlusion(box, kept, settings).sum() > settings.hidden_share
        duplicate = (overlaps(box, kept) > settings.duplicate_iou).any()
        if duplicate or (hidden and track.detectable and track.misses):
            track.lose()
        else:
            kept.append(box)


def _parts_among(tracks: list[Track]) -> set[Track]:
    """Return the tracks that a selected target among them includes."""
    selected = [it for it in tracks if it.was_selected]
    return {it for one in selected for it in tracks if it is not one and one.includes(it)}


def _is_behind(track: Track, others: list[Track]) -> bool:
    """Tell whether a detected object overlaps a selected target, and stands lower in the image."""
    own = track.state
    states = [it.state for it in others if it in track.companions and not it.misses]
    return track.was_selected and any(
        overlap(it.expected, own.expected) and it.bottom > own.bottom for it in states
    )

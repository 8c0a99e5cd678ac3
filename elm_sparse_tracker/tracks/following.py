"""Follow several targets through one frame, so that no two of them end on one object."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.boxes import coverage, overlaps
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.frames import PreparedFrame, prepare
from elm_sparse_tracker.tracks.appearance import LIKE, UNLIKE, signature
from elm_sparse_tracker.tracks.association import COVERED, SAME_OBJECT, evidence
from elm_sparse_tracker.tracks.track import Track, is_sighting

_JUMP = 2.0
"""The most, in variances, that a covered target's find may lie from where its motion leads."""


@dataclass(frozen=True)
class _Find:
    """Where a track's tracker sees its target."""

    track: Track
    box: Box
    likeness: float

    @property
    def evidence(self) -> float:
        state = self.track.state
        return evidence(state.expected, state.variance, self.box, np.array(self.likeness)).item()


def follow(
    image: PreparedFrame, tracks: list[Track], guided: list[Track], taken: list[Box]
) -> None:
    """Run the trackers of `tracks`, which were advanced to `image`.

    The `guided` among them look only where their motion leads. Other tracks hold `taken` boxes.
    """
    if len(tracks) == 1 and not (guided or taken or tracks[0].hits):
        tracks[0].aligned.update(image, tracks[0].frame.seconds)
        tracks[0].take_estimate(image, learn=True)
        return
    held = {it: it.state.expected for it in tracks if it.id and not it.estimate.lost}
    # A tracker that searches the whole image would find a tracked look-alike again and again.
    sweeping = [track for track in tracks if track.estimate.lost and track not in guided]
    rest = _blanked(image, [*held.values(), *taken]) if sweeping else image
    for track in guided:
        track.aligned.move(image, track.state.expected)
    finds = _locate({track: rest if track in sweeping else image for track in tracks})
    plausible = [find for find in finds.values() if _is_plausible(find, find.track in guided, held)]
    kept = _one_for_each_object(plausible, taken)
    boxes = [find.box for find in kept]
    covers = (coverage(boxes, boxes + taken) > COVERED).sum(axis=1) - 1
    learns = {
        find.track: not count and (find.likeness > LIKE or not find.track.hits)
        for find, count in zip(kept, covers, strict=True)
    }
    refused = {*finds, *guided} - learns.keys()
    answers = {it: it.aligned.conclude(it not in refused, learns.get(it, True)) for it in tracks}
    for track in _own_first(tracks):
        answers[track]()
        if track in refused:
            track.lose()
        else:
            track.take_estimate(image, learns.get(track, True))


def _locate(images: dict[Track, PreparedFrame]) -> dict[Track, _Find]:
    """Return what each track's tracker finds in its image, in the order of the tracks."""
    answers = {it: it.aligned.locate(image, it.frame.seconds) for it, image in images.items()}
    finds = {}
    for track in _own_first(images):
        if is_sighting(found := answers[track]()):
            seen = signature(images[track], found.box)
            finds[track] = _Find(track, found.box, track.appearance.likeness(seen))
    return {track: finds[track] for track in images if track in finds}


def _own_first(tracks: Iterable[Track]) -> list[Track]:
    """Order tracks so that this process runs its trackers while the workers run theirs."""
    return sorted(tracks, key=lambda track: track.worker is not None)


def _blanked(image: PreparedFrame, boxes: list[Box]) -> PreparedFrame:
    pixels = image.pixels.copy()
    blank = pixels[::16, ::16].mean(axis=(0, 1))
    for x, y, width, height in boxes:
        left, top, right, bottom = (max(round(it), 0) for it in (x, y, x + width, y + height))
        pixels[top:bottom, left:right] = blank
    return prepare(pixels)


def _is_plausible(find: _Find, guided: bool, held: dict[Track, Box]) -> bool:
    """Check a find against what the tracker does not know, such as the boxes that others hold."""
    track, state = find.track, find.track.state
    others = [box for holder, box in held.items() if holder is not track]
    if state.estimate.lost and (overlaps(find.box, others) > SAME_OBJECT).any():
        return False  # Even if the holder is in doubt for a frame.
    jump = math.dist(Estimate.from_box(find.box).center, state.motion.center) ** 2 / state.variance
    if jump > _JUMP and (coverage(state.expected, others) > COVERED).any():
        return False
    if guided:  # A tracker that was put somewhere believes too much.
        return find.evidence > 0 and find.likeness > UNLIKE
    # A change of light makes a target unlike itself too, but then the detector still reports it.
    return find.likeness > UNLIKE or not (track.hits and track.misses)


def _one_for_each_object(finds: list[_Find], taken: list[Box]) -> list[_Find]:
    """Give each object to a confirmed track before a new one, and then to the best evidence."""
    boxes = [find.box for find in finds]
    contested = (overlaps(boxes, boxes + taken) > SAME_OBJECT).sum(axis=1) > 1
    kept = list(itertools.compress(finds, ~contested))
    rivals = itertools.compress(finds, contested)
    for find in sorted(rivals, key=lambda find: (not find.track.id, -find.evidence)):
        if not (overlaps(find.box, [it.box for it in kept] + taken) > SAME_OBJECT).any():
            kept.append(find)
    return kept

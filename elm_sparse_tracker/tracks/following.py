"""Follow several objects through one frame, so that no two tracks end on one object."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.frames import PreparedFrame, prepare
from elm_sparse_tracker.core.tracker import Tracker
from elm_sparse_tracker.tracks.appearance import signature
from elm_sparse_tracker.tracks.association import evidence, is_occluded, occlusion
from elm_sparse_tracker.tracks.duplicates import one_for_each_object
from elm_sparse_tracker.tracks.flow import View
from elm_sparse_tracker.tracks.returns import could_reach, could_return
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.state import State
from elm_sparse_tracker.tracks.track import Track


def carry_bystanders(
    before: View, after: View, previous: dict[Track, State]
) -> dict[Track, Estimate]:
    """Find the bystanders by optical flow. One whose flow is of no use keeps to its prediction.

    `previous` has the states in `before` of all tracks that are not lost.
    """
    tracks = [track for track in previous if track.tracker is None]
    boxes = [previous[track].expected for track in tracks]
    guesses = [track.state.place - previous[track].place for track in tracks]
    obstacles = [state.expected for track, state in previous.items() if track.confirmed]
    found, shifts = {}, before.box_shifts(after, boxes, guesses, obstacles)
    for track, shift in zip(tracks, shifts, strict=True):
        place = track.state.place if shift is None else previous[track].place + shift
        center = place.real, place.imag
        inside = (np.clip(center, 0, after.extent) == center).all()
        found[track] = replace(
            track.estimate, center=center, measured=shift is not None, lost=not inside
        )
    return found


def _may_mistake(track: Track, other: Track) -> bool:
    """Tell whether a track's tracker may take another track's object for its own."""
    return not track.includes(other) and (not track.was_selected or track.resembles(other))


@dataclass(frozen=True)
class FrameUpdate:
    """Locates the tracks that were predicted into one frame, and resolves their conflicts."""

    image: PreparedFrame
    tracks: list[Track]
    others: dict[Track, State]
    """The tracks that are not updated, as they were in this frame."""
    settings: TrackSettings
    each: Callable[..., dict]
    """Calls a function for each of some tracks, perhaps in threads, and returns the results."""

    @functools.cached_property
    def taken(self) -> list[Box]:
        """The boxes at which the other tracks were seen."""
        return [state.estimate.box for state in self.others.values() if state.seen]

    def run(
        self, trackers: dict[Track, Tracker], guided: list[Track], carried: dict[Track, Estimate]
    ) -> None:
        """Run the trackers, and accept or lose each track.

        The `guided` tracks are lost, and search only at their predicted place. `carried` has the
        bystanders' estimates from optical flow.
        """
        held = {
            track: carried[track].box if track in carried else track.state.expected
            for track in (*trackers, *carried)
            if track.confirmed and not track.estimate.lost
        }
        # A tracker that searches the whole image would find a tracked look-alike again and again.
        searching = [it for it in trackers if it.estimate.lost and it not in guided]
        alike = [held[it] for it in held if any(_may_mistake(one, it) for one in searching)]
        rest = self._blanked(alike + self.taken) if searching else self.image

        def locate(track: Track) -> Estimate:
            if track in guided:
                track.move_tracker(self.image, track.state.expected)
            image = rest if track in searching else self.image
            return trackers[track].locate(image, track.tracker_stamp())

        located = self.each(locate, trackers)
        found = {track: it for track, it in located.items() if track.is_sighting(it)}
        boxes = {
            track: it.box
            for track, it in found.items()
            if self._is_plausible(track, it.box, track in guided, held)
            and self._has_its_colours(track, it, track in guided, held)
        }
        boxes |= {track: it.box for track, it in carried.items() if not it.lost}
        boxes = one_for_each_object(boxes, self.taken, self._evidence, self.settings)
        refused = {*found, *guided, *carried} - boxes.keys()
        learning = set()

        def conclude(track: Track) -> Estimate:
            if track not in found or self._may_learn(track, boxes):
                learning.add(track)
            return trackers[track].conclude(accept=track not in refused, learn=track in learning)

        concluded = self.each(conclude, trackers)
        crossing = self._crossing()
        for track, estimate in (concluded | carried).items():
            if track in refused:
                track.lose()
            else:
                track.accept(estimate, track in crossing)
            if track in learning:
                track.learn_undetected(self.image)

    def _crossing(self) -> set[Track]:
        """Return the tracks whose predicted boxes share much with another's, unless in front.

        Of two, the one that the detector still reports while it misses the other is in front.
        """
        settings, tracks = self.settings, [it for it in self.tracks if it.is_present]
        boxes = [track.state.expected for track in tracks]
        shares = occlusion(boxes, boxes, settings)
        pairs = np.argwhere(np.minimum(shares, shares.T) > settings.merged_share).tolist()
        return {
            one
            for one, other in ((tracks[row], tracks[column]) for row, column in pairs)
            if not one.includes(other) and (one.misses or not other.misses)
        }

    def _similarity(self, track: Track, box: Box) -> np.ndarray:
        return track.similarity(signature(self.image, box))

    def _evidence(self, track: Track, box: Box) -> float:
        state, similarity = track.state, self._similarity(track, box)
        variance = state.variance(self.settings)
        return evidence(state.expected, variance, box, similarity, self.settings).item()

    def _blanked(self, boxes: list[Box]) -> PreparedFrame:
        pixels = self.image.pixels.copy()
        blank = pixels[::16, ::16].mean(axis=(0, 1))
        for x, y, width, height in boxes:
            left, top, right, bottom = (max(round(it), 0) for it in (x, y, x + width, y + height))
            pixels[top:bottom, left:right] = blank
        frame = prepare(pixels)
        frame.preview = self.image.preview  # Otherwise the blanks would look like a scene cut.
        return frame

    def _is_plausible(self, track: Track, box: Box, guided: bool, held: dict[Track, Box]) -> bool:
        """Check a tracker's box against what the tracker does not know, such as other tracks."""
        state, settings = track.state, self.settings
        found = State(state.time, Estimate.from_box(box), state.motion)
        others = track.other_boxes(held)
        if state.estimate.lost and (overlaps(box, others) > settings.duplicate_iou).any():
            return False
        if state.estimate.lost and track.keeps_to_path and not could_return(track, found):
            track.stranger = found
            return False
        if track.was_selected and track.keeps_to_path and not could_reach(track, found):
            return False  # A tracker may jump to a look-alike as soon as it is hidden.
        if state.estimate.lost and track.has_look_alike and not track.is_present:
            return False  # Only the detector can keep the two apart.
        is_strict = guided and track.was_selected and track.detectable
        if is_strict and occlusion(box, others, settings).sum() > settings.hidden_share:
            return False  # It has found the occluder.
        jump = abs(found.place - state.place) ** 2 / state.variance(settings)
        if jump > settings.motion_gate and self._may_have_swapped(track, box, held):
            return False
        return not guided or self._evidence(track, box) > 0  # Its own score is too high.

    def _has_its_colours(
        self, track: Track, found: Estimate, guided: bool, held: dict[Track, Box]
    ) -> bool:
        """Check the colours of a guided track, or of one that the detector has begun to miss.

        A change of light can alter them and blind the detector at once. So a selected target needs
        neither while its tracker is sure, has not lost it, and has nobody to mistake for it.
        """
        if not (guided or (track.detectable and track.misses)):
            return True
        settings, is_unbroken = self.settings, track.was_selected and not track.estimate.lost
        is_sure = is_unbroken and found.score > settings.sure_score
        if is_sure and not is_occluded(found.box, track.other_boxes(held), settings):
            return True
        is_overdue = track.state.time - track.last_detected > settings.max_coast_time
        is_strict = track.detectable and is_overdue
        least = settings.neutral_similarity if is_strict else settings.min_similarity
        return bool(self._similarity(track, found.box) > least)

    def _may_have_swapped(self, track: Track, box: Box, held: dict[Track, Box]) -> bool:
        """Tell whether a tracker that jumped to a box may have gone to another track's object.

        For a selected target, those count too that were lost a moment ago or are not updated.
        """
        settings = self.settings
        if track.was_selected:
            states = self.others | {it: it.state for it in self.tracks}
            held = {it: its.expected for it, its in states.items() if it.is_present} | held
        boxes = [its for it, its in held.items() if _may_mistake(track, it)]
        is_on_one = track.was_selected and (overlaps(box, boxes) > settings.duplicate_iou).any()
        return bool(is_on_one) or is_occluded(track.state.expected, boxes, settings)

    def _may_learn(self, track: Track, boxes: dict[Track, Box]) -> bool:
        others = track.other_boxes({it: box for it, box in boxes.items() if it.confirmed})
        if track not in boxes or is_occluded(boxes[track], others + self.taken, self.settings):
            return False
        if track.was_selected or not track.hits:  # Its tracker must keep up with the light.
            return True
        return bool(self._similarity(track, boxes[track]) > self.settings.neutral_similarity)

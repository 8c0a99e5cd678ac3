"""Assign a frame's detections to known tracks, to re-identified ones, or to new ones."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import coverage, overlaps
from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.tracks import marks
from elm_sparse_tracker.tracks.appearance import Appearance, signature
from elm_sparse_tracker.tracks.association import assign, evidence, occlusion
from elm_sparse_tracker.tracks.detection import Detection
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.returns import could_have_height, could_return
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.state import State
from elm_sparse_tracker.tracks.track import Crossing, Track


class Matching:
    """The evidence between N tracks and M detections, as of the detections' frame."""

    def __init__(
        self,
        tracks: Sequence[Track],
        frame: StoredFrame,
        image: PreparedFrame,
        detections: Sequence[Detection],
        settings: TrackSettings,
        period: float,
    ) -> None:
        """`period` is the seconds between the detector's frames."""
        self._period = period = min(period, settings.max_coast_time)
        self._rows = {track: row for row, track in enumerate(tracks)}
        self._detections, self._frame, self._settings = detections, frame, settings
        self._image, self._boxes = image, [detection.box for detection in detections]
        self._apart = overlaps(self._boxes, self._boxes) == 0
        self._histograms = np.array([signature(image, box) for box in self._boxes])
        self._similarity = np.zeros((len(tracks), len(detections)))
        for track, row in self._rows.items() if detections else []:
            self._similarity[row] = track.similarity(self._histograms)
        states = [track.state_at(frame) for track in tracks]
        expected = [state.expected for state in states]
        covers = occlusion(expected, self._boxes, settings) > settings.merged_share
        self._covers = covers.T * [it.is_present for it in tracks]
        shares = occlusion(self._boxes, self._boxes, settings)
        self._hides = (shares > settings.occlusion_share) & ~np.eye(len(detections), dtype=bool)

        variances = [state.variance(settings) for state in states]
        similarity = np.reshape([self._usable(it) for it in tracks], self._similarity.shape)
        gains = evidence([it.anchor for it in states], variances, self._boxes, similarity, settings)
        for row, track in zip(gains, tracks, strict=True):
            row -= settings.class_penalty * self._other_class(track)
            if track.estimate.lost:
                row *= could_have_height(track, [box[3] for box in self._boxes], frame.time)
            if not track.was_selected:  # A young track must not take an older one's detection.
                row *= (track.hits + 1) / (track.hits + 1 + settings.young_hits)
                row *= ~self._awaited(track)
            elif track.lost_seconds > settings.max_coast_time:
                row[:] = 0  # Only re-identification brings a selected target back.
            elif track.estimate.lost:
                alike = self._similarity[self._rows[track]] > settings.neutral_similarity
                row *= alike | self._continues(track)
                origins = (self._origin(track, it, None) for it in range(len(detections)))
                row *= [bool(it and could_return(track, it, period)) for it in origins]
                row *= ~(self._ambiguous(track) & self._under_companion(track))
            elif not track.detectable:
                row *= marks.outlines(track, frame, self._boxes)
            elif track.in_sight:  # A neighbour's detection must not pull it off its own object.
                state = states[self._rows[track]]
                row *= overlaps([state.expected, state.anchor], self._boxes).any(axis=0)
        self.matches = {tracks[row]: column for row, column in assign(gains)}
        """The index of each matched track's detection."""

    def apply(self, track: Track, support: float) -> bool:
        """Give a track its detection, and return whether its tracker should start afresh."""
        settings, frame, column = self._settings, self._frame, self.matches[track]
        box, is_clear = self._boxes[column], self._is_clear(track, column)
        histograms = self._histograms[column]
        is_loose = is_clear and marks.is_loose(track, frame, box)
        track.count_hit(self._detections[column], support, histograms if is_clear else None)
        is_similar = self._similarity[self._rows[track], column] > settings.neutral_similarity
        may_learn = bool(is_clear and is_similar)
        if not track.has_followed(frame, box):
            track.relocate(frame, self._image, box, may_learn)
            return False
        weight = settings.merged_weight if self._is_merged(track, column) else 1.0
        is_off = track.correct(frame, box, weight)
        if is_loose:  # What was learned from the mark is mostly background.
            track.appearance = Appearance(histograms, settings)
            return True
        # A selected target's tracker keeps what it has learned, for the next occlusion.
        return is_off and may_learn and not track.was_selected

    def weights(self, weak_score: float) -> list[float]:
        """Return what each detection counts toward an id: less if it may be false, or a part."""
        scores = np.array([it.score for it in self._detections])
        classes = np.array([it.class_id for it in self._detections])
        shares = coverage(self._boxes, self._boxes)
        nested = np.maximum(shares, shares.T) > self._settings.hidden_share
        nested &= classes[:, None] == classes
        nested &= scores[:, None] < self._settings.part_score * scores
        weak = nested.any(axis=1) | (scores < weak_score)
        return np.where(weak, self._settings.weak_weight, 1.0).tolist()

    def undo_swaps(self, known: int) -> None:
        """Check who came out of each target's crossings, by a CUSUM test on appearance.

        The first `known` detections have been tested before.
        """
        settings, now, matches = self._settings, self._frame.time, self.matches
        for track in self._rows:
            track.rivals = {
                rival: crossing
                for rival, crossing in track.rivals.items()
                if now - crossing.time < settings.reid_time and rival in self._rows
            }
        for track in [it for it in matches if it.id and matches[it] >= known]:
            state, similarity = track.state_at(self._frame), self._similarity[self._rows[track]]
            boxes = [self._boxes[column] for column in matches.values()]
            shares = occlusion(state.expected, boxes, settings)[0]
            for rival, share in zip(list(matches), shares, strict=True):
                apart = abs(rival.origin.place - track.state.place)
                is_near = apart < settings.rival_radius * state.side
                if rival is track or rival.was_selected:
                    continue
                if share > settings.occlusion_share or (is_near and rival.hits == 1):
                    first = track.rivals.get(rival) or Crossing(now, _look_alike(track, rival))
                    track.rivals[rival] = Crossing(now, first.look_alike)
                own, other = matches[track], matches[rival]
                if rival in track.rivals and not self._hides[[own, other]].any():
                    met, bar, lead = track.rivals[rival]
                    lead = max(lead + self._swap_gain(track, rival) - settings.reid_margin, 0)
                    track.rivals[rival] = Crossing(met, bar, lead)
                    least = max(settings.reid_similarity, bar + settings.reid_margin)
                    if lead > settings.swap_threshold and similarity[other] > least:
                        matches[track], matches[rival] = other, own
                        track.rivals[rival] = rival.rivals[track] = Crossing(met, bar)

    def note_distractors(self) -> None:
        """Let each matched track remember the objects that were detected beside it."""
        for track, column in self.matches.items():
            apart = self._apart[column]
            track.companions.update(it for it, its in self.matches.items() if apart[its])
            faded = track.appearance.distractors * self._settings.distractor_memory
            others = self._similarity[self._rows[track], apart]
            if track.was_selected:  # A twin in the shade will look like it on coming out.
                others = track.appearance.similarity(self._histograms[apart], in_any_light=True)
            track.appearance.distractors = others.max(initial=faded if track.hits > 1 else 0)

    def note_neighbours(self) -> None:
        """Let each track in sight remember the matched tracks that leave it uncovered.

        If both are detected, it is enough that neither box lies mostly within the other.
        """
        shares = coverage(self._boxes, self._boxes)
        beside = np.maximum(shares, shares.T) < self._settings.hidden_share
        for track, column in self.matches.items():
            others = (it for it, its in self.matches.items() if beside[column, its])
            track.neighbours.update(it for it in others if it.confirmed)
        for track in self._rows:
            if (state := track.state_at(self._frame)).seen:
                free = coverage(state.expected, self._boxes)[0] <= self._settings.occlusion_share
                track.neighbours.update(it for it, its in self.matches.items() if free[its])

    def returning(self) -> dict[Track, int]:
        """Match the targets that are left over by their appearance (re-identification).

        One that is not lost may have drifted, if a detection looks more like it than its own box.
        """
        settings, owners = self._settings, {its: it for it, its in self.matches.items()}
        missing = [it for it in self._rows if it.confirmed and it not in self.matches]
        similarity = self._similarity[[self._rows[track] for track in missing]]
        # A mean of several detections is less noisy than the last.
        means = np.array([it.appearance.mean for it in owners.values()])
        for row, track in zip(similarity, missing, strict=True):
            if owners and not track.was_selected:
                row[list(owners)] = track.similarity(means)
        gains = np.zeros_like(similarity)
        for row, (track, own) in enumerate(zip(missing, similarity, strict=True)):
            alike = np.flatnonzero(own > settings.reid_similarity).tolist() if track.id else []
            origins = {it: self._origin(track, it, owners.get(it)) for it in alike}
            possible = {
                it: its
                for it, its in origins.items()
                if its and could_return(track, its, self._period)
            }
            if track.was_selected:
                # At most one of them is the target, so the others are distractors.
                best = max(possible, key=own.__getitem__, default=None)
                others = [it for it in alike if best is None or self._apart[best, it]]
                track.appearance.distractors = own[others].max(initial=track.appearance.distractors)
            rival = track.appearance.distractors if track.was_selected else 0
            if possible and not track.estimate.lost:
                held = signature(self._image, track.state_at(self._frame).expected)
                rival = max(rival, float(track.similarity(held)) + settings.reid_margin)
            for column, origin in possible.items():
                heights = origin.estimate.size[1], self._boxes[column][3]  # One may show a part.
                if could_have_height(track, heights, origin.time).any():
                    highest = np.delete(similarity[:, column], row).max(initial=rival)
                    gains[row, column] = own[column] - highest - settings.reid_margin
        return {missing[row]: column for row, column in assign(gains)}

    def newcomers(self) -> list[int]:
        """Return the indices of the detections that are new objects, the best first."""
        known = [self._boxes[column] for column in self.matches.values()]
        columns = []
        for column in np.argsort([-it.score for it in self._detections], kind='stable').tolist():
            if not (overlaps(self._boxes[column], known) > self._settings.duplicate_iou).any():
                columns.append(column)
                known.append(self._boxes[column])
        return columns

    def _is_merged(self, track: Track, column: int) -> bool:
        """Tell whether a detection also covers much of another track."""
        return not all(map(track.includes, compress(self._rows, self._covers[column])))

    def _is_clear(self, track: Track, column: int) -> bool:
        """Tell whether a detection shows a track's object and no other."""
        in_doubt = any(it in self.matches and not track.includes(it) for it in track.rivals)
        crowd = self._hides[column]
        if track.was_selected:
            crowd = crowd[[its for it, its in self.matches.items() if not track.includes(it)]]
        return not (in_doubt or crowd.any() or self._is_merged(track, column))

    def _origin(self, track: Track, column: int, owner: Track | None) -> State | None:
        """Return where a detected object first appeared, unless it cannot be a missing track.

        The place is in the newest view. `owner` is the track that has the detection now.
        It may be a new track on the same object.
        """
        if self._other_class(track)[column]:
            return None
        if owner is None:
            box = Estimate.from_box(self._boxes[column])
            found = State(self._frame.time, box, track.state.motion)
            return found.moved(track.scene_shift(self._frame, found.place))
        is_young = owner.is_new_in(self._frame)
        is_later = owner.origin.time >= track.last_detected and owner not in track.companions
        is_free = not owner.was_selected and (is_young or not owner.id or track.was_selected)
        return owner.origin if is_later and is_free else None

    def _usable(self, track: Track) -> Array:
        """Return a track's similarities, limited where they are unreliable or ambiguous."""
        similarity, settings = self._similarity[self._rows[track]].copy(), self._settings
        neutral = settings.neutral_similarity
        if not track.confirmed:  # It may have been seen only in part.
            return similarity.clip(min=(settings.min_similarity + neutral) / 2)
        if track.was_selected and (track.estimate.lost or track.misses):
            ambiguous = self._ambiguous(track)
            similarity[ambiguous] = similarity[ambiguous].clip(max=neutral)
        return np.where(self._continues(track), similarity.clip(neutral), similarity)

    def _ambiguous(self, track: Track) -> Array:
        """Tell which detections look no more like a track than a known distractor does."""
        least = track.appearance.distractors + self._settings.reid_margin
        return self._similarity[self._rows[track]] < least

    def _under_companion(self, track: Track) -> Array:
        """Tell which detections lie on a companion that is in sight and detected."""
        detected = (it for it in track.companions if it in self._rows and not it.misses)
        states = (it.state_at(self._frame) for it in detected)
        ious = overlaps(self._boxes, [it.expected for it in states if it.seen])
        return (ious > self._settings.duplicate_iou).any(axis=1)

    def _swap_gain(self, track: Track, rival: Track) -> float:
        """Return how much more like a track its rival's detection looks than its own.

        A change of light can cause that too, so a rival whose looks are known must also gain.
        """
        own, other = self.matches[track], self.matches[rival]
        ours, theirs = (self._similarity[self._rows[it]] for it in (track, rival))
        gain = ours[other] - ours[own]
        return min(gain, theirs[own] - theirs[other]) if rival in track.companions else gain

    def _continues(self, track: Track) -> Array:
        """Tell which detections stand alone where a selected target was detected just before.

        Other colours are then the doing of the light.
        """
        settings, boxes = self._settings, self._boxes
        if not (track.was_selected and track.hits and track.misses < settings.max_misses):
            return np.zeros(len(boxes), bool)
        present = (it for it in self._rows if it.is_present and it is not track)
        others = [it.state_at(self._frame).expected for it in present]
        alone = (occlusion(boxes, others, settings) <= settings.occlusion_share).all(axis=1)
        ious = overlaps(track.inside(track.state_at(self._frame).expected), boxes)[0]
        return alone & (ious > settings.duplicate_iou)

    def _awaited(self, track: Track) -> Array:
        """Tell which detections look more like a lost selected companion than like a missed track.

        The two may be hidden together, and the stale prediction must not claim who comes out.
        """
        settings, awaited = self._settings, np.zeros(len(self._boxes), bool)
        own = self._similarity[self._rows[track]] + settings.reid_margin
        for target, row in self._rows.items() if track.misses else []:
            if target.was_selected and target.estimate.lost and track in target.companions:
                awaited |= self._similarity[row] > own.clip(settings.neutral_similarity)
        return awaited

    def _other_class(self, track: Track) -> Array:
        return np.array([not track.may_be(it.class_id) for it in self._detections])


def _look_alike(track: Track, rival: Track) -> float:
    """Return how like a selected target a rival may look without being it."""
    known = track.appearance.distractors * track.was_selected
    own = float(track.appearance.similarity(rival.appearance.mean, in_any_light=True))
    return min(known, own) if rival in track.companions else known

"""Decide whose a frame's detections are: a known track's, a returning one's, or nobody's yet."""

from collections.abc import Sequence

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import coverage, overlaps
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.tracks.appearance import LIKE, SAME_LOOK, signature
from elm_sparse_tracker.tracks.association import COVERED, SAME_OBJECT, assign, evidence
from elm_sparse_tracker.tracks.detection import DEFAULT_CLASS, Detection
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.track import Track

_OTHER_CLASS = 4.0
"""The evidence against a match of different classes; detectors do confuse them."""
_NOVICE_HITS = 3
"""Evidence counts half for a track with about so few detections, so that it steals none."""
_YOUNG_SECONDS = 2.0
"""A track up to this age may yet turn out to be a lost one that has come back."""
_MARGIN = 0.03
"""The likeness by which a returning target must stand out from its look-alikes."""
_NEW_LIKE = 0.7
"""The least likeness granted to an unconfirmed track, which may have been seen only in part."""
_SLIPPED = 0.1
"""The further margin that takes a track away from a box that its tracker believes in."""
_SHARED = 0.4
"""A detection that covers more of another track's box may span two objects."""
_RECENT_SECONDS = 1.0
"""For so long after it was last seen, a track still occupies the place where it is expected."""
_PART = 0.35
"""A detection that shares more with the tracks in sight is a part or a group of their objects."""


class Matching:
    """The evidence between N tracks and M detections, as of the detections' frame."""

    def __init__(
        self,
        tracks: Sequence[Track],
        frame: StoredFrame,
        image: PreparedFrame,
        detections: Sequence[Detection],
    ) -> None:
        self._tracks, self._detections, self._image = list(tracks), detections, image
        self._frame, self._boxes = frame, [detection.box for detection in detections]
        self.signatures = [signature(image, box) for box in self._boxes]
        self._likeness = np.array([self._likeness_of(track) for track in tracks])
        self._likeness = self._likeness.reshape(len(tracks), len(detections))
        self._crowded = (coverage(self._boxes, self._boxes) > COVERED).sum(axis=1) > 1
        states = [track.state_at(frame) for track in tracks]
        expected = [state.expected for state in states]
        recent = np.array([bool(it.id) and it.unseen_seconds < _RECENT_SECONDS for it in tracks])
        self._covered = (coverage(expected, self._boxes) > _SHARED) * recent[:, None]

        gains = evidence(expected, [it.variance for it in states], self._boxes, self._likeness)
        for row, track in zip(gains, tracks, strict=True):
            row -= _OTHER_CLASS * self._other_class(track)
            row *= (track.hits + 1) / (track.hits + 1 + _NOVICE_HITS) if not track.chosen else 1
        self.matches = {tracks[row]: column for row, column in assign(gains)}
        """The place of each matched track's detection."""

    def is_shared(self, track: Track, place: int) -> bool:
        """Tell whether a detection takes in much of another track."""
        return bool(np.delete(self._covered[:, place], self._tracks.index(track)).any())

    def is_clear(self, track: Track, place: int) -> bool:
        """Tell whether a detection shows a track's object and no other."""
        return not (self._crowded[place] or self.is_shared(track, place))

    def is_like(self, track: Track, place: int) -> bool:
        """Tell whether a detection looks much as the track usually does."""
        return bool(self._likeness[self._tracks.index(track), place] > LIKE)

    def returning(self) -> dict[Track, int]:
        """Match the tracks that are left over by appearance alone, wherever they were.

        One that is not lost may have slipped, if a detection looks more like it than its own box.
        """
        owners = {place: track for track, place in self.matches.items()}
        left = [track for track in self._tracks if track.id and track not in self.matches]
        likeness = self._likeness[[self._tracks.index(track) for track in left]]
        gains = np.zeros_like(likeness)
        for row, column in np.argwhere(likeness > SAME_LOOK):
            track, owner = left[row], owners.get(column)
            free = owner is None or (
                not owner.chosen and owner.age < min(_YOUNG_SECONDS, track.undetected_seconds)
            )
            appeared = (owner.first_box, owner.age) if owner else (self._boxes[column], 0.0)
            if free and track.could_reach(*appeared) and not self._other_class(track)[column]:
                rival = np.delete(likeness[:, column], row).max(initial=0)
                if not track.estimate.lost:
                    own = signature(self._image, track.state_at(self._frame).expected)
                    rival = max(rival, track.appearance.likeness(own), LIKE) + _SLIPPED
                gains[row, column] = likeness[row, column] - rival - _MARGIN
        return {left[row]: column for row, column in assign(gains)}

    def newcomers(self) -> list[int]:
        """Return the places of the detections that are new objects, the best first."""
        known = []
        for track in self._tracks:
            if track.unseen_seconds < _RECENT_SECONDS:
                box = track.state_at(self._frame).expected
                known.append(Detection(box, class_id=track.class_id))
            elif track in self.matches:
                known.append(self._detections[self.matches[track]])
        places = []
        for place, detection in sorted(enumerate(self._detections), key=lambda it: -it[1].score):
            if place not in self.matches.values() and _stands_apart(detection, known):
                places.append(place)
                known.append(detection)
        return places

    def _likeness_of(self, track: Track) -> Array:
        """A missing target is not known by a likeness that an untracked bystander reached too."""
        likeness = np.array([track.appearance.likeness(seen) for seen in self.signatures])
        if not track.id:
            likeness = likeness.clip(min=_NEW_LIKE)
        elif track.estimate.lost or track.misses:
            ambiguous = likeness < track.appearance.bystanders + _MARGIN
            likeness[ambiguous] = likeness[ambiguous].clip(max=LIKE)
        return likeness

    def _other_class(self, track: Track) -> Array:
        return np.array([_differ(track.class_id, it.class_id) for it in self._detections])


def _stands_apart(detection: Detection, known: Sequence[Detection]) -> bool:
    """An object of another class may lie within a known one, as a person before a car does."""
    box, kin = (
        detection.box,
        [it.box for it in known if not _differ(it.class_id, detection.class_id)],
    )
    shared = max(coverage(box, kin).sum(), coverage(kin, box).max(initial=0))
    return shared <= _PART and not (overlaps(box, [it.box for it in known]) > SAME_OBJECT).any()


def _differ(first: str, second: str) -> bool:
    return first != second and DEFAULT_CLASS not in (first, second)

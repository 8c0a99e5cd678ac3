"""How the tracks and a frame's detections lie to each other, and how alike they look."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import coverage, overlaps
from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.tracks.appearance import signature
from elm_sparse_tracker.tracks.association import occlusion
from elm_sparse_tracker.tracks.detection import Detection
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.state import State
from elm_sparse_tracker.tracks.track import Track

Matches = dict[Track, int]
"""The index of each matched track's detection."""


class Comparison:
    """The tracks and M detections, as of the detections' frame and before any is applied."""

    def __init__(
        self,
        tracks: Sequence[Track],
        frame: StoredFrame,
        image: PreparedFrame,
        detections: Sequence[Detection],
        settings: TrackSettings,
        period: float,
    ) -> None:
        self.frame, self.image, self.detections, self.settings = frame, image, detections, settings
        self.period = min(period, settings.max_coast_time)
        """The seconds between the detector's frames."""
        self.states = {track: track.state_at(frame) for track in tracks}
        self.boxes = boxes = [detection.box for detection in detections]
        self.signatures = np.array([signature(image, box) for box in boxes])
        self.similarity = {
            track: track.similarity(self.signatures) if boxes else np.zeros(0) for track in tracks
        }
        """How much (M,) the detections look like each track."""
        self.apart = overlaps(boxes, boxes) == 0
        """Which pairs (M, M) of detections do not touch."""
        shares = coverage(boxes, boxes)
        self.nesting = np.maximum(shares, shares.T)
        """For each pair (M, M) of detections, the share of the smaller that lies in the other."""
        self.occluded = occlusion(boxes, boxes, settings) > settings.occlusion_share
        """Whether (M, M) the detection of a row may be hidden by that of a column."""
        np.fill_diagonal(self.occluded, False)
        present = {it: state.expected for it, state in self.states.items() if it.is_present}
        shares = occlusion(list(present.values()), boxes, settings)
        self.covered = [list(compress(present, it)) for it in settings.merged_share < shares.T]
        """For each detection, the tracks of which it covers much."""

    def fits_class(self, track: Track) -> Array:
        """Tell which detections (M,) have a class that a track may have."""
        return np.array([track.may_be(it.class_id) for it in self.detections], bool)

    def is_merged(self, track: Track, column: int) -> bool:
        """Tell whether a detection also covers much of another track."""
        return not all(map(track.includes, self.covered[column]))

    def origin(self, track: Track, column: int, owner: Track | None = None) -> State | None:
        """Return where a detected object first appeared, unless it cannot be a missing track.

        The place is in the newest view. `owner` is the track that has the detection now.
        It may be a new track on the same object.
        """
        if not track.may_be(self.detections[column].class_id):
            return None
        if owner is None:
            box = Estimate.from_box(self.boxes[column])
            found = State(self.frame.time, box, track.state.motion)
            return found.moved(track.trajectory.scene_shift(self.frame.time, found.place))
        is_young = owner.is_new_in(self.frame)
        is_later = owner.origin.time >= track.last_detected and owner not in track.companions
        is_free = not owner.was_selected and (is_young or not owner.id or track.was_selected)
        return owner.origin if is_later and is_free else None

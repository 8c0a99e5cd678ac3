"""Compare identities with trackers that only match a detector's boxes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.evaluation.identities import Boxes, IdentityScores, Truth, score
from elm_sparse_tracker.tracks.detection import Detection

Detections = Mapping[int, Sequence[Detection]]
Peer = Callable[[Detections, range, int], Iterator[Boxes]]
"""Takes detections, the frames to track and the detector's period; yields a run a setting."""


def detector_frames(period: int) -> range:
    """Return every `period`th frame, starting midway so as not to favour annotated frames."""
    return range(period // 2, 2**31, period)


def best_of(peer: Peer, detections: Detections, period: int, truth: Truth) -> IdentityScores:
    """Return a peer's scores under the setting that gives it the best IDF1."""
    seen = {index: found for index, found in detections.items() if index in detector_frames(period)}
    runs = peer(seen, range(max(truth) + 1), period)
    return max((score(truth, boxes) for boxes in runs), key=lambda scores: scores.idf1)


def _norfair(detections: Detections, frames: range, period: int) -> Iterator[Boxes]:
    import norfair

    sweep = itertools.product((0.7, 0.9), ((2, 1), (4, 2), (8, 4), (15, 4)), (0, 0.9))
    for distance, (patience, delay), least_score in sweep:
        tracker = norfair.Tracker('iou', distance, patience * period, delay * period)
        boxes = {}
        for index in frames:
            found = [it for it in detections.get(index, []) if it.score >= least_score]
            tracked = tracker.update([norfair.Detection(_corners(it.box)) for it in found], period)
            boxes[index] = {str(it.id): _box(it.estimate) for it in tracked}
        yield boxes


def _bytetrack(detections: Detections, frames: range, period: int) -> Iterator[Boxes]:
    """It has boxes only where the detector ran, so they are extrapolated in between."""
    import supervision
    import trackers

    for patience, least_score, delay in itertools.product((10, 30), (0.7, 0.9), (1, 2, 3)):
        tracker = trackers.ByteTrackTracker(
            lost_track_buffer=patience,
            track_activation_threshold=least_score,
            minimum_consecutive_frames=delay,
        )
        boxes: dict[int, dict[str, Box]] = {}
        last: dict[str, np.ndarray] = {}
        earlier, since = last, 0
        for index in frames:
            if found := detections.get(index):
                corners = np.array([_corners(it.box).ravel() for it in found])
                scores = np.array([it.score for it in found])
                tracked = tracker.update(supervision.Detections(corners, confidence=scores))
                pairs = zip(tracked.tracker_id, tracked.xyxy, strict=True)
                earlier, last = last, {str(name): xyxy for name, xyxy in pairs if name >= 0}
                since = index
            boxes[index] = {}
            for name, corners in last.items():
                move = (corners - earlier.get(name, corners)).reshape(2, 2).mean(axis=0)
                boxes[index][name] = _box(corners.reshape(2, 2) + move * (index - since) / period)
        yield boxes


def _corners(box: Box) -> np.ndarray:
    x, y, width, height = box
    return np.array([[x, y], [x + width, y + height]])


def _box(corners: np.ndarray) -> Box:
    (left, top), (right, bottom) = corners.tolist()
    return left, top, right - left, bottom - top


PEERS: dict[str, tuple[Peer, str]] = {
    'norfair': (_norfair, 'norfair'),
    'ByteTrack': (_bytetrack, 'trackers'),
}
"""Each peer, and the package that has it."""

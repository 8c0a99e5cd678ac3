"""Keep small pictures of the frames where a tracker fails."""

from __future__ import annotations

from dataclasses import dataclass

import cv2

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.evaluation.metrics import overlap
from elm_sparse_tracker.io.frame import Frame

FAILED_OVERLAP = 0.2
RECOVERED_OVERLAP = 0.5
MAX_FAILURES = 4

_LONGER_SIDE = 360
_JPEG_QUALITY = 70


@dataclass(frozen=True)
class Snapshot:
    """A frame as a small JPEG, with the boxes in the pixels of the full-size frame."""

    index: int
    reason: str
    jpeg: bytes
    size: tuple[int, int]
    box: Box
    truth: Box | None


class SnapshotTaker:
    """Takes the first frame, and then the frame at which each of the first few failures begins."""

    def __init__(self) -> None:
        self.snapshots: list[Snapshot] = []
        self._failing = False

    def consider(self, frame: Frame, estimate: Estimate, truth: Box | None, absent: bool) -> None:
        """Look at the next frame of a run."""
        shared = None if truth is None else float(overlap(estimate.box, truth))
        if not self.snapshots:
            self._take(frame, estimate, truth, 'start')
        elif self._failing:
            is_back = shared > RECOVERED_OVERLAP if shared is not None else not self._has_truth
            self._failing = estimate.lost or not is_back
        elif reason := _failure(estimate, shared, absent):
            self._failing = True
            if len(self.snapshots) <= MAX_FAILURES:
                self._take(frame, estimate, truth, reason)

    @property
    def _has_truth(self) -> bool:
        return any(snapshot.truth for snapshot in self.snapshots)

    def _take(self, frame: Frame, estimate: Estimate, truth: Box | None, reason: str) -> None:
        height, width = frame.image.shape[:2]
        scale = min(1, _LONGER_SIDE / max(width, height))
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        small = cv2.resize(to_bgr(frame.image), size, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode('.jpg', small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
        self.snapshots.append(
            Snapshot(frame.index, reason, jpeg, (width, height), estimate.box, truth)
        )


def _failure(estimate: Estimate, shared: float | None, absent: bool) -> str | None:
    if absent:
        return None if estimate.lost else 'tracks an absent target'
    if estimate.lost:
        return 'reports lost'
    if shared is not None and shared < FAILED_OVERLAP:
        return 'off the target'
    return None

"""Which detections start a track, and what each counts toward an id."""

from collections.abc import Collection, Sequence

import numpy as np

from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.tracks.comparison import Comparison
from elm_sparse_tracker.tracks.detection import Detection
from elm_sparse_tracker.tracks.settings import TrackSettings


def new_objects(
    detections: Sequence[Detection], matched: Collection[int], settings: TrackSettings
) -> list[int]:
    """Return the indices of the detections that repeat no matched or better one, the best first."""
    known, columns = [detections[it].box for it in matched], []
    for column in np.argsort([-it.score for it in detections], kind='stable').tolist():
        if not (overlaps(detections[column].box, known) > settings.duplicate_iou).any():
            columns.append(column)
            known.append(detections[column].box)
    return columns


def supports(compared: Comparison, usual_scores: Collection[float]) -> list[float]:
    """Return what each detection counts toward an id: less if it may be false, or a part."""
    settings, scores = compared.settings, np.array([it.score for it in compared.detections])
    classes = np.array([it.class_id for it in compared.detections])
    nested = (compared.nesting > settings.hidden_share) & (classes[:, None] == classes)
    nested &= scores[:, None] < settings.part_score * scores
    weak = nested.any(axis=1) | (scores < np.quantile(list(usual_scores), settings.weak_quantile))
    return np.where(weak, settings.weak_weight, 1.0).tolist()

"""Boxes that come from outside: a detector's, and an operator's."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from elm_sparse_tracker.core.estimate import Box

DEFAULT_CLASS = 'target'

MAX_DETECTIONS = 1000
"""Most detections for one frame."""


@dataclass(frozen=True)
class Detection:
    """An object that a detector found, as (x, y, w, h) in 0-based pixels."""

    box: Box
    score: float = 1.0
    class_id: str = DEFAULT_CLASS
    id: str = ''
    """The detector's own, if it gives any. It never becomes a track's."""


@dataclass(frozen=True)
class Request:
    """A box to follow and select. Without a stamp it lies in the newest frame."""

    box: Box
    stamp_ns: int = 0
    id: str = ''
    class_id: str = DEFAULT_CLASS


def check_count(count: int) -> None:
    """Raise ValueError for a flood of detections."""
    if count > MAX_DETECTIONS:
        raise ValueError(f'{count} detections in one frame; the limit is {MAX_DETECTIONS}')


def faults(detections: Sequence[Detection]) -> list[str]:
    """Say for each detection what makes it unusable, or '' if nothing does."""
    ids = Counter(detection.id for detection in detections)
    return [_fault(detection, ids[detection.id]) for detection in detections]


def _fault(detection: Detection, namesakes: int) -> str:
    box = ', '.join(f'{value:g}' for value in detection.box)
    if not all(map(math.isfinite, detection.box)):
        return f'the box ({box}) is not finite'
    if min(detection.box[2:]) <= 0:
        return f'the box ({box}) is empty'
    if not math.isfinite(detection.score):
        return f'the score {detection.score} is not finite'
    if detection.id and namesakes > 1:
        return f'the id {detection.id!r} is repeated'
    return ''

"""Boxes that come from outside: a detector's, and an operator's."""

import math
import numbers
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Image
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.tracks.settings import TrackSettings

DEFAULT_CLASS = 'target'

MAX_DETECTIONS = 300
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


def screen(
    detections: Sequence[Detection], image: Image, settings: TrackSettings
) -> tuple[list[Detection], list[str]]:
    """Return the wanted detections, clipped to the image, and the faults of the unusable ones."""
    classes = {name.strip() for name in settings.classes.split(',')} - {''}
    ids = Counter(detection.id for detection in detections)
    wanted: list[Detection] = []
    faults = []
    for detection in detections:
        if classes and detection.class_id not in classes:
            continue
        try:
            if not (isinstance(detection.score, numbers.Real) and math.isfinite(detection.score)):
                raise ValueError(f'the score must be a finite number, not {detection.score!r}')
            if detection.score < settings.min_score:
                continue
            if detection.id and ids[detection.id] > 1:
                raise ValueError(f'the id {detection.id[:40]!r} is repeated')
            clipped = geometry.to_estimate(geometry.from_box(detection.box, image), 1.0)
            wanted.append(replace(detection, box=clipped.box))
        except ValueError as error:
            faults.append(str(error))
    return wanted, faults


def split_names(names: str | Sequence[str]) -> list[str]:
    """Return a list of names, which may be given as one text with commas between them."""
    return [it.strip() for it in (names.split(',') if isinstance(names, str) else names) if it]

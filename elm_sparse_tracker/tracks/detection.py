"""Boxes that come from outside: a detector's, and an operator's."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from elm_sparse_tracker.core.arrays import Image, Pair
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.settings import TrackSettings

DEFAULT_CLASS = 'target'

MAX_DETECTIONS = 300
"""Most detections for one frame."""

_MOST_UNWANTED = 5  # frames that show only other classes, before a warning

OTHER_PIXELS = 'if the detector uses other pixels, set candidates_size (such as 640x640 or 1x1)'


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
    frame: StoredFrame | None = None
    """A frame of the history, in place of the stamp."""


class ClassCheck:
    """Notices a `classes` that names nothing which the detector reports, as after a misspelling."""

    def __init__(self) -> None:
        self._settled, self._unwanted = '', 0

    def doubt(self, detections: Sequence[Detection], classes: str) -> str:
        """Take one frame's detections, and return a warning once for a value of `classes`."""
        if classes == self._settled or not detections or not (wanted := split_names(classes)):
            return ''
        names = {str(it.class_id) for it in detections}
        self._unwanted = self._unwanted + 1 if names.isdisjoint(wanted) else 0
        if 0 < self._unwanted < _MOST_UNWANTED:
            return ''
        self._settled, self._unwanted = classes, 0
        found = ', '.join(sorted(names))[:200]
        text = f'no detection has yet been of the classes {classes[:200]!r}, only of {found}'
        return text if names.isdisjoint(wanted) else ''


def square(center: Pair, side: float) -> Box:
    """Return the square around a point."""
    return center[0] - side / 2, center[1] - side / 2, side, side


def check_count(count: int) -> None:
    """Raise ValueError for a flood of detections."""
    if count > MAX_DETECTIONS:
        raise ValueError(f'{count} detections in one frame; the limit is {MAX_DETECTIONS}')


def parse_size(text: str) -> tuple[float, float] | None:
    """Read `candidates_size`. Raises ValueError unless it is empty or such as 640x640."""
    if not text:
        return None
    if not (sides := re.fullmatch(r'\s*([1-9]\d{0,5})\s*[xX]\s*([1-9]\d{0,5})\s*', text)):
        raise ValueError(f'candidates_size must be such as 640x640 or 1x1, not {text[:40]!r}')
    return float(sides[1]), float(sides[2])


def filter_detections(
    detections: Sequence[Detection], image: Image, settings: TrackSettings
) -> tuple[list[Detection], list[str]]:
    """Return the wanted detections in the image's pixels, and the faults of the unusable ones."""
    classes, wanted, faults = split_names(settings.classes), [], []
    extent = np.array(image.shape[1::-1])
    size = np.array(parse_size(settings.candidates_size) or extent)
    scale = extent / size if settings.candidates_fit == 'stretch' else max(extent / size)
    for detection in detections:
        box, score = detection.box, detection.score
        if classes and str(detection.class_id) not in classes:
            continue
        if not math.isfinite(score):
            faults.append(f'the score must be a finite number, not {score!r}')
        elif not all(map(math.isfinite, box)):
            faults.append(f'the box must be four finite numbers (x, y, w, h), not {box!r}')
        elif score >= settings.min_score:
            start = np.multiply(box[:2], scale) + (extent - size * scale) / 2
            end = start + np.multiply(box[2:], scale)
            if min(box[2:]) <= 0:
                faults.append(f'the box {box!r} is empty: its width and height must be positive')
            elif (end - start).max() <= 1:
                faults.append(f'the box {box!r} is smaller than a pixel; {OTHER_PIXELS}')
            elif (start >= extent).any() or (end <= 0).any():
                faults.append(f'the box {box!r} is outside the image; {OTHER_PIXELS}')
            else:
                start, end = start.clip(0), np.minimum(end, extent)
                clipped = *start.tolist(), *(end - start).clip(1).tolist()
                wanted.append(replace(detection, box=clipped))
    return wanted, faults


def split_names(names: str | Sequence[str]) -> list[str]:
    """Return a list of names, which may be given as one text with commas between them."""
    names = names.split(',') if isinstance(names, str) else names
    return [name.strip() for name in names if name.strip()]

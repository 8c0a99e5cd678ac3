"""A test of whether a lone box takes its pixels along as it moves, or slips over the ground."""

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Image
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.matching import best_match
from elm_sparse_tracker.tracks.settings import TrackSettings

_SIDE = 16
"""Pixels across a box, as it is compared."""


class SlipCheck:
    """Keeps the pixels of a box, and looks for them around the later boxes."""

    def __init__(self) -> None:
        self._slip = np.zeros(2)
        """The way, in box sizes, since the box last took its pixels along. To and fro cancels."""
        self._carried = 0
        self._last: Box | None = None

    def passes(self, frame: PreparedFrame, boxes: list[Box], settings: TrackSettings) -> bool:
        """Take a message's boxes, and tell whether to believe them. Several boxes start afresh."""
        if len(boxes) > 1:
            self._slip[:], self._last = 0, None
        elif boxes and self._carried < settings.pixels_boxes:
            box, last, self._last = boxes[0], self._last, boxes[0]
            # A detector may pass to another object, or to a part of the same one.
            is_same = last and overlap(last, box) and self._has_kept_size(box, settings)
            self._slip *= bool(is_same)
            if not is_same or self._follow(frame, box, settings):
                self._box, self._pixels = box, _sample(frame, box, 1)
        return bool(np.linalg.norm(self._slip) < settings.max_slip)

    def _has_kept_size(self, box: Box, settings: TrackSettings) -> bool:
        change = np.abs(np.log(np.divide(box[2:], self._box[2:]))).max()
        return bool(change < 2 * settings.height_deviation)

    def _follow(self, frame: PreparedFrame, box: Box, settings: TrackSettings) -> bool:
        """Look for the kept pixels around a box, and tell whether they are out of date."""
        size = np.array(self._box[2:])
        corner = np.add(box[:2], (box[2:] - size) / 2)
        region = _sample(frame, (corner[0], corner[1], size[0], size[1]), 3)
        match, place = best_match(region, self._pixels)
        is_found = match > settings.slip_correlation and bool(self._pixels.std() > 1)
        slip, move = 1 - np.divide(place, _SIDE), (corner - self._box[:2]) / size
        if np.linalg.norm(slip) > settings.slip_distance:
            self._slip += slip * is_found
        elif np.linalg.norm(move) > settings.slip_distance:
            self._slip[:], self._carried = 0, self._carried + 1
        else:
            return not is_found
        return True


def _sample(frame: PreparedFrame, box: Box, span: int) -> Image:
    pose = geometry.upright(box)
    return to_grey(geometry.sample_around(frame, pose, (span, span), span * _SIDE))

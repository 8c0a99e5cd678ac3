"""A test of whether a lone box takes its pixels along as it moves, or slips over the ground."""

import math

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
        self.lead = 0
        """How much more often the box has left its pixels behind than taken them along."""
        self._votes = 0
        self._last: Box | None = None

    def see(self, frame: PreparedFrame, box: Box, settings: TrackSettings) -> None:
        """Take the only box of a message, until `pixels_boxes` votes have settled the matter."""
        if self._votes >= settings.pixels_boxes:
            return
        last, self._last = self._last, box
        # A detector may report two objects in turn, or an object and a part of it.
        if last and overlap(last, box) and self._has_kept_size(box, settings):
            if (vote := self._vote(frame, box, settings)) is None:
                return
            self.lead, self._votes = self.lead + vote, self._votes + abs(vote)
        self._box, self._pixels = box, _sample(frame, box, 1)

    def _has_kept_size(self, box: Box, settings: TrackSettings) -> bool:
        change = np.abs(np.log(np.divide(box[2:], self._box[2:]))).max()
        return bool(change < 2 * settings.height_deviation)

    def _vote(self, frame: PreparedFrame, box: Box, settings: TrackSettings) -> int | None:
        """Return 1 for a slip, -1 for none, 0 if the pixels are gone, and None if nothing moved."""
        size = np.array(self._box[2:])
        corner = np.add(box[:2], (box[2:] - size) / 2)
        region = _sample(frame, (corner[0], corner[1], size[0], size[1]), 3)
        match, place = best_match(region, self._pixels)
        is_found = match > settings.slip_correlation and self._pixels.std() > 1
        if math.dist(place, (_SIDE, _SIDE)) > settings.slip_distance * _SIDE:
            return int(is_found)
        if np.linalg.norm((corner - self._box[:2]) / size) > settings.slip_distance:
            return -1
        return None if is_found else 0


def _sample(frame: PreparedFrame, box: Box, span: int) -> Image:
    pose = geometry.upright(box)
    return to_grey(geometry.sample_around(frame, pose, (span, span), span * _SIDE))

"""The appearance model for re-identification: colour histograms of a box's horizontal stripes."""

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance import stripes
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.tracks.settings import TrackSettings


def signature(frame: PreparedFrame, box: Box) -> Array:
    """Return the colour histograms of a box's stripes. The box may reach beyond the frame."""
    return stripes.signature(frame, geometry.upright(box))


class Appearance:
    """The running mean of a track's colour histograms."""

    def __init__(self, first: Array, settings: TrackSettings) -> None:
        self.mean, self._roots, self._count = first, np.sqrt(first), 1
        self._baseline = settings.neutral_similarity
        self.distractors = 0.0
        """The highest similarity that another object has lately reached."""

    def similarity(self, seen: Array) -> Array:
        """Return the Bhattacharyya coefficients with histograms (..., D), over the usual one."""
        return np.sqrt(seen) @ self._roots / self._baseline

    def learn(self, seen: Array, settings: TrackSettings) -> None:
        """Average the first histograms, and then forget slowly."""
        self._count += 1
        rate = max(settings.appearance_rate, 1 / self._count)
        self._baseline += rate * (float(np.sqrt(seen) @ self._roots) - self._baseline)
        self.mean = self.mean + rate * (seen - self.mean)
        self._roots = np.sqrt(self.mean)

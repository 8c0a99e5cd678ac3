"""The appearance model for re-identification: colour histograms of a box's horizontal stripes."""

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance import stripes
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.tracks.settings import TrackSettings

_DARKEST_GROUND = 16
"""A darker grey level is mostly noise, and says little about the light."""


def signature(frame: PreparedFrame, box: Box) -> Array:
    """Return the colour histograms (2, D) of a box's stripes: as seen, and without any shadow.

    The box may reach beyond the frame.
    """
    pose = geometry.upright(box)
    return np.array([stripes.signature(it, pose) for it in (frame, _relit(frame, pose))])


def _relit(frame: PreparedFrame, pose: Array) -> PreparedFrame:
    """Scale a frame's light so that the ground to the left and right of a box is mid-grey."""
    beside = to_grey(geometry.sample_around(frame, pose, (2, 1), 16))[:, [0, 1, 2, -3, -2, -1]]
    gain = 128 / max(float(np.median(beside)), _DARKEST_GROUND)
    return frame.with_levels((gain * np.arange(256)).clip(max=255).round().astype(np.uint8))


class Appearance:
    """The running mean of a track's colour histograms."""

    def __init__(self, first: Array, settings: TrackSettings) -> None:
        self.mean, self._roots, self._count = first, np.sqrt(first), 1
        self._baseline = np.full(len(first), settings.neutral_similarity)
        self.distractors = 0.0
        """The highest similarity that another object has lately reached."""

    def similarity(self, seen: Array, in_any_light: bool) -> Array:
        """Return the Bhattacharyya coefficients with signatures (..., 2, D), over the usual one.

        Allowing for a shadow tells fewer objects apart, since the ground's own colour changes too.
        """
        both = self._coefficients(seen) / self._baseline
        return both.max(axis=-1) if in_any_light else both[..., 0]

    def learn(self, seen: Array, settings: TrackSettings) -> None:
        """Average the first histograms, and then forget slowly."""
        self._count += 1
        rate = max(settings.appearance_rate, 1 / self._count)
        self._baseline += rate * (self._coefficients(seen) - self._baseline)
        self.mean = self.mean + rate * (seen - self.mean)
        self._roots = np.sqrt(self.mean)

    def _coefficients(self, seen: Array) -> Array:
        return np.einsum('...ij,ij->...i', np.sqrt(seen), self._roots)

"""What tells one target from another, whichever way it faces: its colours from top to bottom."""

import functools
from collections.abc import Sequence

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import PreparedFrame, to_bgr
from elm_sparse_tracker.core.kernels import kernel
from elm_sparse_tracker.core.learning import RunningMean

UNLIKE, LIKE, SAME_LOOK = 0.55, 0.8, 0.95
"""Likenesses that rule a target out, speak neither for nor against it, and identify it."""

_COLUMNS, _ROWS, _STRIPES = 32, 48, 4
_LEVELS = 7
"""Of brightness and of two chromas. It is odd, so that grey lies in the middle of a bin."""
_DARK = 60
"""Added to B + G + R under the chromas, which are mostly noise in the dark."""
_RATE = 0.05
_BYSTANDER_MEMORY = 0.999
"""The share of a bystander's likeness that outlasts one of the detector's frames."""
_FIRST_LIKENESS = 0.8

_FROM_MIDDLE = np.abs(np.linspace(-1, 1, 2 * _COLUMNS + 1)[1::2])  # in box widths
_INSIDE = np.tile(np.maximum(1 - (_FROM_MIDDLE / 0.45) ** 2, 0), _ROWS)
_BESIDE = np.tile(_FROM_MIDDLE > 0.55, _ROWS)
_WEIGHTS = np.array([_INSIDE / _INSIDE.sum(), _BESIDE / _BESIDE.sum()], np.float32)
_PLACE_VALUES = np.array([64**2, 64, 1])


def signature(frame: PreparedFrame, box: Box) -> Array:
    """Return colour histograms of a box's stripes, as one vector that sums to 1.

    A colour with the shares a inside the box and b beside it counts a (a / (a + b))^2, so that
    the background, which changes as the target moves, hardly counts.
    """
    x, y, width, height = box
    corners = (x - width / 2, y), (x + 1.5 * width, y + height)
    patch = to_bgr(geometry.resample(frame, geometry.PIXELS, *corners, (_COLUMNS, _ROWS)))
    return stripe_histograms(patch, _colour_bins(), _WEIGHTS, _STRIPES, _LEVELS**3)


@kernel
def stripe_histograms(patch: Image, bins: Array, weights: Array, stripes: int, count: int) -> Array:
    """Return a signature (stripes count,), given weights (2, H W) inside the box and beside it.

    ``bins`` (64^3,) puts each colour into one of ``count`` bins.
    """
    colours = bins.take((patch >> 2).reshape(-1, 3) @ _PLACE_VALUES)
    places = colours + np.arange(stripes).repeat(len(colours) // stripes) * count
    inside, beside = (np.bincount(places, it, stripes * count) for it in weights)
    counts = (inside * (inside / (inside + beside + 1e-9)) ** 2).reshape(stripes, -1)
    return (counts / (stripes * counts.sum(axis=1, keepdims=True))).ravel().astype(np.float32)


@functools.cache
def _colour_bins() -> Array:
    """Return the bin of each colour, by the upper six bits of its blue, green and red."""
    ticks = np.arange(1.5, 256, 4, dtype=np.float32)
    blue, green, red = np.ix_(ticks, ticks, ticks)
    total = blue + green + red
    chromas = (0.5 + 2 * it / (total + _DARK) for it in (red - blue, 2 * green - blue - red))
    bins = np.zeros(total.shape, np.uint16)
    for value in (np.sqrt(total / 768), *chromas):
        bins = bins * _LEVELS + (value * _LEVELS).clip(0, _LEVELS - 1).astype(np.uint16)
    return bins.ravel()


class Appearance:
    """The running mean of a target's signatures."""

    def __init__(self, first: Array) -> None:
        self._mean, self._roots, self._count = first, np.sqrt(first), 1
        self._usual = RunningMean(_FIRST_LIKENESS)
        self.bystanders = 0.0
        """The highest likeness that an object without a track lately reached."""

    def likeness(self, seen: Array) -> float:
        """Return the Bhattacharyya coefficient with a signature, over its usual value."""
        return float(np.sqrt(seen) @ self._roots) / self._usual.level

    def note_bystanders(self, signatures: Sequence[Array]) -> None:
        """Take note of the untracked objects that were seen together with the target."""
        self.bystanders = max(
            [self.bystanders * _BYSTANDER_MEMORY, *map(self.likeness, signatures)]
        )

    def learn(self, seen: Array) -> None:
        """Average the first signatures, and then forget slowly."""
        self._usual.follow(self.likeness(seen) * self._usual.level, _RATE)
        self._count += 1
        self._mean = self._mean + max(_RATE, 1 / self._count) * (seen - self._mean)
        self._roots = np.sqrt(self._mean)

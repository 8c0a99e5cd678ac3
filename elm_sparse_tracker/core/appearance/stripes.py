"""Colour stripes: what tells one person from another, whichever way they face."""

import functools

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import TINY, Array, Image
from elm_sparse_tracker.core.frames import PreparedFrame, to_bgr
from elm_sparse_tracker.core.kernels import kernel

_COLUMNS, _ROWS, _STRIPES = 32, 48, 4
_LEVELS = 7
"""Of brightness and of two chromas. It is odd, so that grey lies in the middle of a bin."""
_DARK = 60
"""Added to B + G + R under the chromas, which are mostly noise in the dark."""

# The sample is two boxes wide. The column on either side of the box's edge counts for neither.
_HALF_SPAN = np.array([2, 1]) / 2
_FROM_MIDDLE = np.abs(np.arange(_COLUMNS) - (_COLUMNS - 1) / 2)
_INSIDE = np.tile(np.maximum(1 - (_FROM_MIDDLE / (_COLUMNS / 4 - 1)) ** 2, 0), _ROWS)
_BESIDE = np.tile(_FROM_MIDDLE > _COLUMNS / 4 + 1, _ROWS)
_WEIGHTS = np.array([_INSIDE / _INSIDE.sum(), _BESIDE / _BESIDE.sum()], np.float32)


def signature(frame: PreparedFrame, pose: Array) -> Array:
    """Return the colour histograms of a box's horizontal stripes, as one vector that sums to 1.

    A colour with the shares a inside the box and b beside it counts a (a / (a + b))^2, so that
    the background, which changes as the target moves, hardly counts.
    """
    patch = geometry.resample(frame, pose, -_HALF_SPAN, _HALF_SPAN, (_COLUMNS, _ROWS))
    return stripe_histograms(to_bgr(patch), _colour_bins(), _WEIGHTS, _STRIPES, _LEVELS**3)


@kernel
def stripe_histograms(patch: Image, bins: Array, weights: Array, stripes: int, count: int) -> Array:
    """Return a signature (stripes count,), given weights (2, H W) inside the box and beside it.

    ``bins`` (64^3,) puts each colour into one of ``count`` bins.
    """
    colours = bins.take((patch >> 2).reshape(-1, 3) @ np.array([64**2, 64, 1]))
    places = colours + np.arange(stripes).repeat(len(colours) // stripes) * count
    inside, beside = (np.bincount(places, it, stripes * count) for it in weights)
    counts = (inside * (inside / (inside + beside + TINY)) ** 2).reshape(stripes, -1)
    return (counts / (stripes * counts.sum(axis=1, keepdims=True))).ravel().astype(np.float32)


@functools.cache
def _colour_bins() -> Array:
    """Return the bin of each colour, by the upper six bits of its blue, green and red."""
    ticks = np.arange(256, dtype=np.float32).reshape(-1, 4).mean(axis=1)
    blue, green, red = np.ix_(ticks, ticks, ticks)
    total = blue + green + red
    chromas = (1 / 2 + 2 * it / (total + _DARK) for it in (red - blue, 2 * green - blue - red))
    bins = np.zeros(total.shape, np.uint16)
    for value in (np.sqrt(total / 768), *chromas):
        bins = bins * _LEVELS + (value * _LEVELS).clip(0, _LEVELS - 1).astype(np.uint16)
    return bins.ravel()

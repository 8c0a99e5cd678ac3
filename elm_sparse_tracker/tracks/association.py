"""Match detections to tracks. Pure functions on arrays of boxes (x, y, w, h).

Each cue is a log-likelihood ratio of "this track's object" to "some other object", so cues add
up, and a pair whose sum is not positive is no match.
"""

import numpy as np
from numpy.typing import ArrayLike

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.tracks.appearance import LIKE

SAME_OBJECT = 0.5
"""Two boxes that overlap by more are on one object."""
COVERED = 0.2
"""A box of which another covers a larger share shows too much of that one to be learned."""

_VIEW = 100.0
"""The area, in target areas, over which other objects are spread."""
_TAIL = 4.0
"""Degrees of freedom of the Student's t around the expected centre: targets turn and stop."""
_HEIGHT_DEVIATION = 0.2
_OVERLAP_WEIGHT = 3.0
_LIKENESS_WEIGHT = 15.0
_LIKENESS_BOUNDS = (-7.0, 3.0)


def evidence(expected: ArrayLike, variances: ArrayLike, boxes: ArrayLike, likeness: Array) -> Array:
    """Return how strongly (N, M) motion, size, overlap and appearance speak for each pair.

    N tracks are `expected` at boxes (N, 4), whose centres have `variances` (N,) along each axis.
    `likeness` (N, M) is about 1 where one of `boxes` (M, 4) looks as the track usually does.
    """
    a, b = np.reshape(expected, (-1, 1, 4)), np.reshape(boxes, (1, -1, 4))
    variance, area = np.reshape(variances, (-1, 1)), a[..., 2:].prod(axis=-1)
    squared = ((a[..., :2] - b[..., :2] + (a[..., 2:] - b[..., 2:]) / 2) ** 2).sum(axis=-1)
    motion = np.log(_VIEW * area / (2 * np.pi * variance))
    motion = motion - (_TAIL / 2 + 1) * np.log1p(squared / variance / _TAIL)
    size = -np.log1p((np.log(b[..., 3] / a[..., 3]) / _HEIGHT_DEVIATION) ** 2)
    looks = np.clip(_LIKENESS_WEIGHT * (likeness - LIKE), *_LIKENESS_BOUNDS)
    return motion + size + _OVERLAP_WEIGHT * (overlaps(expected, boxes) - 0.5) + looks


def assign(gains: Array) -> list[tuple[int, int]]:
    """Return the pairs (row, column) with the greatest sum of gains (N, M), all positive."""
    # Imported here because it costs 13 MB, which a node without a detector can do without.
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(gains.clip(0), maximize=True)
    return [(int(i), int(j)) for i, j in zip(rows, columns, strict=True) if gains[i, j] > 0]

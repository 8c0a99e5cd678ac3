"""How much upright boxes (x, y, w, h) share."""

import numpy as np
from numpy.typing import ArrayLike

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.estimate import Box


def overlap(box: Box, other: Box) -> float:
    """Return the intersection over union of two boxes, far faster than ``overlaps``."""
    width = min(box[0] + box[2], other[0] + other[2]) - max(box[0], other[0])
    height = min(box[1] + box[3], other[1] + other[3]) - max(box[1], other[1])
    shared = max(width, 0) * max(height, 0)
    return shared / (box[2] * box[3] + other[2] * other[3] - shared)


def overlaps(first: ArrayLike, second: ArrayLike) -> Array:
    """Return the intersection over union (N, M) of boxes (N, 4) and (M, 4)."""
    shared, a, b = areas(first, second)
    return shared / (a + b - shared)


def coverage(first: ArrayLike, second: ArrayLike) -> Array:
    """Return the share (N, M) of each of the boxes (N, 4) that each of (M, 4) covers."""
    shared, a, _ = areas(first, second)
    return shared / a


def areas(first: ArrayLike, second: ArrayLike) -> tuple[Array, Array, Array]:
    """Return the shared areas (N, M) of boxes (N, 4) and (M, 4), and their own (N, 1), (1, M)."""
    a, b = np.asarray(first).reshape(-1, 1, 4).T, np.asarray(second).reshape(-1, 1, 4).T
    a = a.swapaxes(1, 2)
    sides = np.maximum(np.minimum(a[:2] + a[2:], b[:2] + b[2:]) - np.maximum(a[:2], b[:2]), 0)
    return sides[0] * sides[1], a[2] * a[3], b[2] * b[3]

"""Match detections to tracks. Pure functions on arrays of boxes (x, y, w, h)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from elm_sparse_tracker.core.arrays import Array


def overlaps(first: ArrayLike, second: ArrayLike) -> Array:
    """Return the intersection over union (N, M) of boxes (N, 4) and (M, 4)."""
    a, b = np.reshape(first, (-1, 1, 4)), np.reshape(second, (1, -1, 4))
    end = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = (end - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(axis=-1)
    return shared / (a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared)


def assign(gains: Array) -> list[tuple[int, int]]:
    """Return the pairs (row, column) with the greatest sum of gains (N, M), all positive."""
    rows, columns = linear_sum_assignment(gains.clip(0), maximize=True)
    return [(int(i), int(j)) for i, j in zip(rows, columns, strict=True) if gains[i, j] > 0]

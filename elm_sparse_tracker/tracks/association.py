"""Score and assign pairs of tracks and boxes (x, y, w, h). Pure functions on arrays.

Each cue is a log-likelihood ratio of "this track's object" to "some other object", so cues add
up, and a pair whose sum is not positive is no match.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import areas, overlaps
from elm_sparse_tracker.tracks.settings import TrackSettings


def evidence(
    expected: ArrayLike,
    variances: ArrayLike,
    boxes: ArrayLike,
    similarity: Array,
    settings: TrackSettings,
) -> Array:
    """Return the log-likelihood ratio (N, M) of each pair, by motion, size, IoU and appearance.

    N tracks are `expected` at boxes (N, 4), whose centres have `variances` (N,) along each axis.
    `similarity` (N, M) is about 1 where one of `boxes` (M, 4) looks as the track usually does.
    """
    a, b = np.reshape(expected, (-1, 1, 4)), np.reshape(boxes, (1, -1, 4))
    variance, area = np.reshape(variances, (-1, 1)), a[..., 2:].prod(axis=-1)
    squared = ((a[..., :2] - b[..., :2] + (a[..., 2:] - b[..., 2:]) / 2) ** 2).sum(axis=-1)
    tail = settings.tail_freedom
    motion = np.log(settings.clutter_area * area / (2 * np.pi * variance))
    motion = motion - (tail / 2 + 1) * np.log1p(squared / variance / tail)
    size = -np.log1p((np.log(b[..., 3] / a[..., 3]) / settings.height_deviation) ** 2)
    iou = settings.iou_weight * (overlaps(expected, boxes) - settings.duplicate_iou)
    looks = settings.appearance_weight * (similarity - settings.neutral_similarity)
    looks = np.clip(looks, -settings.appearance_max_loss, settings.appearance_max_gain)
    return motion + size + iou + looks


def occlusion(boxes: ArrayLike, others: ArrayLike, settings: TrackSettings) -> Array:
    """Return the share (N, M) of each of `boxes` (N, 4) that each of `others` (M, 4) may hide.

    A far larger box counts as background, such as a bus behind a person.
    """
    shared, own, other = areas(boxes, others)
    return shared / own * (other <= settings.background_ratio * own)


def is_occluded(box: ArrayLike, others: ArrayLike, settings: TrackSettings) -> bool:
    """Tell whether one of `others` (M, 4) may hide too much of a box for it to be trusted."""
    return bool((occlusion(box, others, settings) > settings.occlusion_share).any())


def assign(gains: Array) -> list[tuple[int, int]]:
    """Return the pairs (row, column) with the greatest sum of gains (N, M), all positive."""
    rows, columns = linear_sum_assignment(gains.clip(0), maximize=True)
    return [(int(i), int(j)) for i, j in zip(rows, columns, strict=True) if gains[i, j] > 0]

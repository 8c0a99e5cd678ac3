"""Score boxes against the ground truth: OTB's one-pass metrics, trust, and VOT-LT's F-score.

A row of NaN in `truth` is a frame that is not annotated, or whose target is absent.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
ERROR_THRESHOLDS = np.arange(51)
PRECISION_PIXELS = 20
FALSE_OVERLAP = 0.1
HELD_OVERLAP = 0.3
SCORE_THRESHOLDS = np.arange(101) / 100
SCORE_BINS = np.arange(11) / 10


def overlap(boxes: ArrayLike, others: ArrayLike) -> np.ndarray:
    """Intersection over union of (..., 4) boxes; NaN where either is NaN."""
    first, second = np.asarray(boxes, float), np.asarray(others, float)
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    shared = np.maximum(high - low, 0).prod(axis=-1)
    union = first[..., 2:].prod(axis=-1) + second[..., 2:].prod(axis=-1) - shared
    return np.clip(shared / np.maximum(union, np.finfo(float).tiny), 0, 1)


def center(boxes: ArrayLike) -> np.ndarray:
    """The (..., 2) centres of (..., 4) boxes."""
    array = np.asarray(boxes, float)
    return array[..., :2] + array[..., 2:] / 2


class Accuracy(NamedTuple):
    """How well the boxes of one run match the ground truth."""

    auc: float
    """The area under the success curve; 20/21 for a perfect tracker."""
    precision: float
    """The share of frames within PRECISION_PIXELS."""
    overlap: float
    center_error: float
    success_curve: np.ndarray
    """The share of frames whose overlap is strictly above each of OVERLAP_THRESHOLDS."""
    precision_curve: np.ndarray
    """The share of frames whose centre error is at most each of ERROR_THRESHOLDS."""


def measure(boxes: np.ndarray, truth: np.ndarray) -> Accuracy | None:
    """Score (N, 4) boxes on the frames whose truth is not NaN; None if there are none."""
    annotated = ~np.isnan(truth).any(axis=1)
    if not annotated.any():
        return None
    overlaps = overlap(boxes[annotated], truth[annotated])
    errors = np.linalg.norm(center(boxes[annotated]) - center(truth[annotated]), axis=-1)
    success = (overlaps[:, None] > OVERLAP_THRESHOLDS).mean(axis=0)
    precision = (errors[:, None] <= ERROR_THRESHOLDS).mean(axis=0)
    means = success.mean(), precision[PRECISION_PIXELS], overlaps.mean(), errors.mean()
    return Accuracy(*means, success, precision)


class Trust(NamedTuple):
    """How reliable the published boxes of one run are. NaN where no frame counts."""

    false_boxes: float
    """Of the annotated frames after the first, those not lost and with overlap under 0.1."""
    held: float
    """Of the same frames, those not lost and with overlap of 0.3 or more."""
    absent_flagged: float
    """Of the frames marked absent, those reported as lost."""


def trust(overlaps: np.ndarray, lost: np.ndarray, absent: np.ndarray) -> Trust:
    """Score a run from its (N,) overlaps and flags."""
    counted = ~np.isnan(overlaps) & (np.arange(len(overlaps)) > 0)
    return Trust(
        false_boxes=share((~lost & (overlaps < FALSE_OVERLAP))[counted]),
        held=share((~lost & (overlaps >= HELD_OVERLAP))[counted]),
        absent_flagged=share(lost[absent]),
    )


def share(flags: np.ndarray) -> float:
    """The share of true flags; NaN if there are no flags."""
    return float(flags.mean()) if flags.size else math.nan


def long_term_curves(
    overlaps: np.ndarray, scores: np.ndarray, lost: np.ndarray, absent: np.ndarray
) -> np.ndarray:
    """Return VOT-LT's precision and recall (Lukezic et al.) at SCORE_THRESHOLDS, as (2, 101).

    Both sum the overlaps of the published boxes whose score reaches the threshold. Precision
    divides by the number of those boxes, and recall by that of the frames that show the target.
    """
    published, scores = _published(overlaps, scores, lost, absent)
    bins = np.append(SCORE_THRESHOLDS, np.inf)
    counts, sums = (
        np.histogram(scores, bins, weights=weights)[0][::-1].cumsum()[::-1]
        for weights in (None, published)
    )
    precision = np.where(counts, sums / np.maximum(counts, 1), 1.0)
    return np.array([precision, sums / max(np.isfinite(overlaps[1:]).sum(), 1)])


def f_score(curves: np.ndarray) -> float:
    """The greatest 2 P R / (P + R) along (2, n) curves of precision and recall."""
    precision, recall = curves
    return float(np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12)))


def score_counts(
    overlaps: np.ndarray, scores: np.ndarray, lost: np.ndarray, absent: np.ndarray
) -> np.ndarray:
    """Count the published boxes, and those of them on the target, in SCORE_BINS, as (2, 10)."""
    published, scores = _published(overlaps, scores, lost, absent)
    groups = scores, scores[published >= HELD_OVERLAP]
    return np.array([np.histogram(group, SCORE_BINS)[0] for group in groups])


def _published(
    overlaps: np.ndarray, scores: np.ndarray, lost: np.ndarray, absent: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the overlap and score of each box, after the first, that has ground truth."""
    judged = ~lost & (absent | ~np.isnan(overlaps)) & (np.arange(len(overlaps)) > 0)
    return np.nan_to_num(overlaps[judged]), scores[judged]


def roc_area(values: ArrayLike, positive: ArrayLike) -> float:
    """The chance that a positive case has a higher value than a negative one; a tie counts half."""
    values, positive = np.asarray(values, float), np.asarray(positive, bool)
    return share((np.sign(values[positive, None] - values[~positive]) + 1) / 2)

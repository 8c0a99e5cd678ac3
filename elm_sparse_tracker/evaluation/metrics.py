"""The one-pass metrics of the Object Tracking Benchmark (Wu, Lim and Yang)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
ERROR_THRESHOLDS = np.arange(51)
PRECISION_PIXELS = 20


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


def center_error(boxes: ArrayLike, others: ArrayLike) -> np.ndarray:
    """The distance in pixels between the centres of (..., 4) boxes."""
    return np.linalg.norm(center(boxes) - center(others), axis=-1)


@dataclass(frozen=True)
class Accuracy:
    """How well the boxes of one run match the ground truth."""

    overlap: float
    center_error: float
    success_curve: np.ndarray
    """The share of frames whose overlap is strictly above each of OVERLAP_THRESHOLDS."""
    precision_curve: np.ndarray
    """The share of frames whose centre error is at most each of ERROR_THRESHOLDS."""

    @property
    def auc(self) -> float:
        """The area under the success curve; 20/21 for a perfect tracker."""
        return float(self.success_curve.mean())

    @property
    def precision(self) -> float:
        """The share of frames within 20 pixels."""
        return float(self.precision_curve[PRECISION_PIXELS])


def measure(boxes: np.ndarray, truth: np.ndarray) -> Accuracy | None:
    """Score (N, 4) boxes on the frames whose truth is not NaN; None if there are none."""
    annotated = ~np.isnan(truth).any(axis=1)
    if not annotated.any():
        return None
    overlaps = overlap(boxes[annotated], truth[annotated])
    errors = center_error(boxes[annotated], truth[annotated])
    return Accuracy(
        overlap=float(overlaps.mean()),
        center_error=float(errors.mean()),
        success_curve=(overlaps[:, None] > OVERLAP_THRESHOLDS).mean(axis=0),
        precision_curve=(errors[:, None] <= ERROR_THRESHOLDS).mean(axis=0),
    )

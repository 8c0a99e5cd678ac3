"""Draw estimates on frames."""

from __future__ import annotations

import math

import cv2
import numpy as np

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.core.frames import to_bgr

Colour = tuple[int, int, int]

TRACKING: Colour = (80, 220, 60)
LOST: Colour = (60, 60, 240)
WHITE: Colour = (255, 255, 255)

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4
_FAR_OUTSIDE = 1e6  # keeps fixed-point coordinates within 32 bits


def annotate(frame: np.ndarray, estimate: Estimate | None, label: str = '') -> np.ndarray:
    """Return a BGR copy of `frame` with the oriented rectangle, the score and `label` on it."""
    canvas = to_bgr(frame).copy()
    caption = label
    if estimate is not None:
        draw_rectangle(canvas, estimate, LOST if estimate.lost else TRACKING)
        caption = f'{label}  {"lost" if estimate.lost else "score"} {estimate.score:.2f}'.strip()
    if caption:
        _draw_caption(canvas, caption)
    return canvas


def draw_rectangle(canvas: np.ndarray, estimate: Estimate, colour: Colour) -> None:
    """Outline the estimate's oriented rectangle in place."""
    cosine, sine = math.cos(estimate.angle), math.sin(estimate.angle)
    offsets = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.array(estimate.size) / 2
    # OpenCV puts a pixel's centre at its index, half a pixel before ours.
    corners = offsets @ np.array([(cosine, -sine), (sine, cosine)]) + estimate.center - 0.5
    points = np.round(corners.clip(-_FAR_OUTSIDE, _FAR_OUTSIDE) * 2**_SUBPIXEL_BITS)
    thickness = max(2, round(max(canvas.shape) / 500))
    cv2.polylines(
        canvas, [points.astype(np.int32)], True, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS
    )


def _draw_caption(canvas: np.ndarray, text: str) -> None:
    scale = max(0.35, canvas.shape[1] / 1280)
    thickness = max(1, round(scale * 1.5))
    (width, height), margin = cv2.getTextSize(text, _FONT, scale, thickness)
    canvas[: height + 3 * margin, : width + 2 * margin] //= 3
    origin = (margin, height + margin)
    cv2.putText(canvas, text, origin, _FONT, scale, WHITE, thickness, cv2.LINE_AA)

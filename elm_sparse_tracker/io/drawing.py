"""Draw estimates on frames."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.tracks.track import Track

Colour = tuple[int, int, int]

TRACKING: Colour = (80, 220, 60)
LOST: Colour = (60, 60, 240)
UNSELECTED: Colour = (240, 200, 60)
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


def annotate_tracks(
    frame: np.ndarray, tracks: Sequence[Track], selected: Track | None, label: str = ''
) -> np.ndarray:
    """Return a BGR copy of `frame` with the tracks in sight, and the selected one even if lost."""
    if selected is None:
        status = 'none selected' if tracks else 'no target'
    else:
        status = f'{selected.class_id} {selected.id}'
    shown = {track.id: track.estimate for track in tracks if track.in_sight or track is selected}
    return annotate_ids(frame, shown, selected.id if selected else '', f'{label}  {status}'.strip())


def annotate_ids(
    frame: np.ndarray, estimates: Mapping[str, Estimate], selected_id: str, label: str
) -> np.ndarray:
    """Return a BGR copy of `frame` with each rectangle under its id; unselected ones are blue."""
    canvas = annotate(frame, estimates.get(selected_id), label)
    for name, estimate in estimates.items():
        colour = LOST if estimate.lost else TRACKING
        if name != selected_id:
            colour = UNSELECTED
            draw_rectangle(canvas, estimate, colour)
        _draw_id(canvas, name, estimate, colour)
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


def _draw_id(canvas: np.ndarray, name: str, estimate: Estimate, colour: Colour) -> None:
    """Write the id on a tag above the box, or as near to there as the image allows."""
    scale, thickness = _lettering(canvas)
    (width, height), margin = cv2.getTextSize(name, _FONT, scale, thickness)
    left, top = estimate.box[:2]
    x = round(max(0, min(left, canvas.shape[1] - width)))
    y = round(max(height + margin, min(top, canvas.shape[0])))
    cv2.rectangle(canvas, (x, y - height - margin), (x + width, y), colour, cv2.FILLED)
    cv2.putText(canvas, name, (x, y - margin // 2), _FONT, scale, (0, 0, 0), thickness)


def _lettering(canvas: np.ndarray) -> tuple[float, int]:
    """Return the font's scale and thickness."""
    scale = max(0.35, canvas.shape[1] / 1280)
    return scale, max(1, round(scale * 1.5))


def _draw_caption(canvas: np.ndarray, text: str) -> None:
    scale, thickness = _lettering(canvas)
    (width, height), margin = cv2.getTextSize(text, _FONT, scale, thickness)
    canvas[: height + 3 * margin, : width + 2 * margin] //= 3
    origin = (margin, height + margin)
    cv2.putText(canvas, text, origin, _FONT, scale, WHITE, thickness, cv2.LINE_AA)

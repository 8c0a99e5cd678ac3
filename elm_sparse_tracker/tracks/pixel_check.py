"""A sequential test of whether a detector's boxes are in the image's pixels."""

import math

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.slip_check import SlipCheck

_UNSCALED = 40
_SCALES = 4 ** np.linspace(-1, 1, 2 * _UNSCALED + 1)[:, None]
"""The scales at which the boxes are tried. That with the index `_UNSCALED` is 1."""
_COLUMNS, _ROWS = np.array([-8, 0, 5, 15, 20, 28]) / 20, np.array([-4, 0, 5, 10, 15, 20, 24]) / 20
"""The edges of cells in and around a unit box."""


def contrast(image: Image, boxes: Array) -> Array:
    """Return how much boxes (..., 4) stand out from the image, or NaN where they reach its edge.

    That is the least difference in mean colour: to the left, to the right, or above and below.
    """
    xs = (boxes[..., :1] + boxes[..., 2:3] * _COLUMNS).clip(0, image.shape[1]).round()[..., None, :]
    ys = (boxes[..., 1:2] + boxes[..., 3:] * _ROWS).clip(0, image.shape[0]).round()[..., None]
    sums = np.atleast_3d(cv2.integral(image))[ys.astype(int), xs.astype(int)]
    areas = np.diff(xs) * np.diff(ys, axis=-2)
    cells = np.diff(np.diff(sums, axis=-2), axis=-3) / np.where(areas, areas, np.nan)[..., None]
    sides = np.abs(cells[..., 1:5, ::4, :] - cells[..., 1:5, 2:3, :]).mean(axis=(-3, -1))
    ends = np.abs(cells[..., [0, 5], 2, :] - cells[..., [1, 4], 2, :]).mean(axis=(-2, -1))
    return np.minimum(sides.min(axis=-1), ends)


class PixelCheck:
    """Refuses boxes that lie beyond the image, fit it better in other pixels, or slip over it."""

    def __init__(self) -> None:
        self._outside, self._misfit, self._slips = 0, False, SlipCheck()
        self._tried: list[Box] = []
        self._fits = np.zeros(4 * len(_SCALES))

    def passes(
        self, given: list[Box], wanted: list[Box], frame: PreparedFrame, settings: TrackSettings
    ) -> bool:
        """Take all of a message's boxes and the wanted ones, and tell whether to believe them."""
        if settings.candidates_size:
            return True
        if len(self._tried) < settings.pixels_boxes and self._outside < settings.pixels_votes:
            boxes = np.reshape(given, (-1, 4))
            beyond = (boxes[:, :2] + boxes[:, 2:] / 2 > frame.shape[1::-1]).any(axis=1)
            # One such box may be that of an object that is leaving, if it was not clipped.
            self._outside += beyond.sum() >= max(len(boxes) / 2, 2)
            self._weigh(np.reshape(wanted, (-1, 4)), frame.pixels, settings)
        holds = self._slips.passes(frame, wanted, settings)  # A lone box gives too few contrasts.
        return holds and not self._misfit and self._outside < settings.pixels_votes

    def _weigh(self, boxes: Array, image: Image, settings: TrackSettings) -> None:
        """Test whether new boxes stand out more if scaled, or taken from a square network input.

        The statistic is the gain in summed log contrast, over the root of the number of boxes.
        """
        # A lone box may run along an edge by chance, so it must move farther to count again.
        same = settings.duplicate_iou if len(boxes) > 1 else settings.match_iou
        boxes = boxes[(overlaps(boxes, self._tried) < same).all(axis=1)]
        boxes = boxes[boxes[:, 2:].min(axis=1) >= settings.pixels_min_side][: settings.pixels_boxes]
        if not len(boxes):
            return
        extent, scaled = np.array(image.shape[1::-1]), boxes * _SCALES[..., None]
        letterbox, crop = (
            scaled + np.r_[(extent - it) / 2, 0, 0] for it in (max(extent), min(extent))
        )
        stretch = scaled * np.tile(extent / max(extent), 2)
        found = contrast(image, np.vstack([scaled, stretch, letterbox, crop]))
        inside = np.isfinite(found[_UNSCALED])
        self._tried += boxes[inside].tolist()
        self._fits += np.log(np.nan_to_num(found[:, inside]) + settings.pixels_noise).sum(axis=1)
        as_given = self._fits[_UNSCALED - 1 : _UNSCALED + 2].max()  # Boxes may be a bit off.
        gain = self._fits.max() - as_given
        # The first boxes may have been false ones, so a refusal ends once the boxes fit best.
        limit = 0 if self._misfit else settings.pixels_max_gain
        self._misfit = gain / math.sqrt(len(self._tried) + 1) > limit

"""Optical flow between two images: that of the scene, and that of the pixels in some boxes."""

import functools

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.matching import phase_shift
from elm_sparse_tracker.tracks.settings import TrackSettings

_SMALL = (256, 192)
_GRID = np.array([(x, y) for x in (3, 4, 5) for y in (2, 3, 4, 5)]) / 8
"""Points in the middle of a unit box, where little is background."""
_SCENE_GRID = np.array([(x, y) for x in range(1, 8) for y in range(1, 8)]) / 8
_MIN_POINTS = 3


class View:
    """An image, with the small grey copies in which motion is measured."""

    def __init__(self, image: PreparedFrame, settings: TrackSettings) -> None:
        self.image, self._settings = image, settings
        self.extent = np.array(image.shape[1::-1])

    @functools.cached_property
    def _grey(self) -> Image:
        size = np.ceil(self.extent * min(self._settings.flow_side / self.extent.max(), 1))
        return cv2.resize(to_grey(self.image.pixels), size.astype(int).tolist())

    @functools.cached_property
    def _small(self) -> Image:
        # Equalised, since optical flow takes a step in exposure for motion.
        return cv2.equalizeHist(cv2.resize(self._grey, _SMALL))

    @functools.cached_property
    def tiny(self) -> Image:
        """The equalised grey image at 128x96 pixels."""
        return cv2.pyrDown(self._small)

    def scene_flow(self, later: 'View') -> tuple[Array, Array]:
        """Return where the points (N, 2) of a grid start and end, in a later view's pixels.

        Phase correlation finds a step of any length, but moving objects pull its peak aside by
        several pixels. So it only starts the optical flow. N is 0 if too few points were found.
        """
        size = np.array(_SMALL)
        shift = phase_shift(self.tiny, later.tiny, self._settings.camera_min_response)
        guess = size * (0 if shift is None else shift)
        flows, found = self._flow(self._small, later._small, _SCENE_GRID * size, guess)
        found &= found.sum() >= _MIN_POINTS
        return _SCENE_GRID[found] * later.extent, (_SCENE_GRID + flows / size)[found] * later.extent

    def box_shifts(
        self, later: 'View', boxes: list[Box], guesses: list[complex], obstacles: list[Box]
    ) -> list[complex | None]:
        """Return the median Lucas-Kanade flow in each box, or None where it cannot be measured.

        The search starts at `guesses`. Points within `obstacles` that stand in front are left out:
        on level ground, those are the boxes that end lower in the image.
        """
        if not boxes or self._grey.shape != later._grey.shape:
            return [None] * len(boxes)
        scale = self._grey.shape[::-1] / self.extent
        own, others = np.reshape(boxes, (-1, 1, 4)), np.reshape(obstacles, (-1, 4))
        points = own[..., :2] + own[..., 2:] * _GRID
        guessed = np.array(guesses, complex).view(float).reshape(-1, 1, 2)
        flows, found = self._flow(self._grey, later._grey, points * scale, guessed * scale)
        ends = others[:, :2] + others[:, 2:]
        within = ((points[:, :, None] > others[:, :2]) & (points[:, :, None] < ends)).all(axis=-1)
        in_front = ends[:, 1] > own[..., 1:2] + own[..., 3:]
        usable = found & ~(within & in_front).any(axis=-1)
        ordered = np.sort(np.where(usable[..., None], flows / scale, np.inf), axis=1)
        return [
            complex(*values[count // 2]) if count >= _MIN_POINTS else None
            for values, count in zip(ordered, usable.sum(axis=1), strict=True)
        ]

    def _flow(
        self, first: Image, second: Image, points: Array, guess: Array
    ) -> tuple[Array, Array]:
        """Return the Lucas-Kanade flow (..., 2) of points (..., 2), and where it was found."""
        start, end = (it.reshape(-1, 2).astype(np.float32) for it in (points, points + guess))
        window = (self._settings.flow_window,) * 2
        end, found, _ = cv2.calcOpticalFlowPyrLK(
            first, second, start, end, None, None, window, 2, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
        )
        return (end - start).reshape(points.shape), found.reshape(points.shape[:-1]).astype(bool)

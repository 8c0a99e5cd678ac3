"""Motion between two images: that of the camera, and that of the pixels in some boxes."""

import functools

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.matching import best_match, phase_shift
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

    def camera_shift(self, later: 'View') -> complex:
        """Return how far the scene has moved in a later view, as x + iy.

        Phase correlation finds a step of any length, but moving objects pull its peak aside by
        several pixels. So it only starts the optical flow of a grid, whose median ignores them.
        """
        thumbnails = cv2.pyrDown(self._small), cv2.pyrDown(later._small)
        if (shift := phase_shift(*thumbnails, self._settings.camera_min_response)) is None:
            return 0j
        size = np.array(_SMALL)
        points = _SCENE_GRID * size
        flows, found = self._flow(self._small, later._small, points, size * shift)
        if found.sum() < _MIN_POINTS:
            return 0j
        shift = np.median(flows[found], axis=0) / size
        # Across a cut, one object that is in both views would pass for the scene.
        if _correlation(*thumbnails, shift) < self._settings.camera_min_correlation:
            return 0j
        return complex(*(later.extent * shift))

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


def _correlation(before: Image, after: Image, shift: Array) -> float:
    """Return the correlation of what two pictures share, given their shift (2,) in their sizes."""
    x, y = np.round(shift * after.shape[::-1]).astype(int).tolist()
    height, width = after.shape[0] - abs(y), after.shape[1] - abs(x)
    if min(height, width) < 1:
        return 0
    first, second = before[max(-y, 0) :, max(-x, 0) :], after[max(y, 0) :, max(x, 0) :]
    return best_match(first[:height, :width], second[:height, :width])[0]

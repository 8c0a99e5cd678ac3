"""Find the target among the holes, the background and the occluders in a box of a depth image."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.spatial.poses import NotYet

MAX_BYTES = 128 * 2**20
"""The limit for the depth images that wait for their detections."""

_SAMPLES = 48  # along a side of the box, whatever its size
_THICKNESS = (0.15, 0.04)  # half that of one surface: metres, and a share of its depth
_MIN_COVER = 0.1
_MAX_DEPTH = 1e6
_CELL = 6  # samples along a side of the cells in which depths must agree
_BLIND = 0.4  # of the nearest surface's share of agreeing depths; a cell with fewer is blind
_MAX_NOISE = 0.25  # of the box


@dataclass(frozen=True)
class DepthImage:
    """Depth along the optical axis: (H, W) integers in millimetres, or floats in metres."""

    pixels: np.ndarray
    stamp_ns: int
    arrival: float = 0.0
    frame_id: str = ''


@dataclass(frozen=True)
class Surface:
    """Samples at about one depth: their median and their deviation, in metres."""

    depth: float
    spread: float


def surfaces_in(image: DepthImage, box: Box) -> list[Surface]:
    """Return what may be the target in a box of the depth image's pixels, the likelier first.

    Samples count more toward the middle. The first surface is the nearest that is at least half
    as large as the largest, since background lies behind. The largest follows if it is another,
    since the first may be an occluder. Raises ValueError if there is too little depth.
    """
    grid, grid_weights = _samples(image, box)
    valid, least = np.isfinite(grid), _MIN_COVER * grid_weights.sum()
    order = np.argsort(grid[valid])
    depths, weights = grid[valid][order], grid_weights[valid][order]

    found: list[Surface] = []
    while len(depths) and len(found) < 2:
        reach = _thickness(depths)
        first, end = np.searchsorted(depths, [depths - reach, depths + reach])
        totals = np.append(0, np.cumsum(weights))
        covers = totals[end] - totals[first]
        peak = int(covers.argmax())
        if covers[peak] < least:
            break
        members = depths[first[peak] : end[peak]]
        found.insert(0, Surface(float(np.median(members)), float(members.std())))
        depths, weights = depths[: first[peak]], weights[: first[peak]]
        least = max(least, covers[peak] / 2)
    if not found:
        raise ValueError('no valid depth: no surface covers a tenth of the box')
    _check_depth_on_target(grid, grid_weights, found[0].depth)
    return found


def _check_depth_on_target(depths: np.ndarray, weights: np.ndarray, nearest: float) -> None:
    """Raise ValueError if the nearest surface may be only what shows around the target.

    A target that is too near, dark or shiny gives holes, often with random depths among them. The
    sky gives holes too, but not in the middle of the box, and foliage gives depths that lie behind.
    """
    depths, weights = (_cells(it) for it in (depths, weights))
    agreeing = (np.abs(depths[:, None] - depths[..., None]) < _thickness(depths[:, None])).sum(-1)
    most, valid, weight = agreeing.max(axis=1), np.isfinite(depths).sum(axis=1), weights.sum(axis=1)
    usual = np.median(agreeing[np.abs(depths - nearest) <= 2 * _thickness(nearest)])
    blind = most < _BLIND * usual
    nearer = (depths < nearest - 2 * _thickness(nearest)).any(axis=1)
    sparse = (most < valid) & (valid < _CELL**2 / 3)
    noisy = weight[blind & (nearer | sparse)].sum() / weight.sum()
    if blind[weight >= 0.7 * weight.max()].mean() >= 0.5 or noisy > _MAX_NOISE:
        raise ValueError('no valid depth on the target; is it nearer than the camera can measure?')


def _cells(grid: np.ndarray) -> np.ndarray:
    """Return a row for each square cell of the samples."""
    count = _SAMPLES // _CELL
    return grid.reshape(count, _CELL, count, _CELL).swapaxes(1, 2).reshape(count**2, _CELL**2)


def _thickness(depth: np.ndarray | float) -> np.ndarray | float:
    return _THICKNESS[0] + _THICKNESS[1] * depth


def _samples(image: DepthImage, box: Box) -> tuple[np.ndarray, np.ndarray]:
    """Return metres, or NaN, on a grid over the box's part in the image, and their weights."""
    corner, size, limit = np.array(box[:2]), np.array(box[2:]), image.pixels.shape[::-1]
    low, high = np.maximum(corner, 0), np.minimum(corner + size, limit)
    if (high <= low).any():
        raise ValueError('no valid depth: the box lies outside the depth image')
    places = low + np.outer((np.arange(_SAMPLES) + 0.5) / _SAMPLES, high - low)
    across, down = np.exp(-0.5 * (((places - corner) / size - 0.5) / 0.3) ** 2).T
    columns, rows = np.minimum(places.astype(int), np.subtract(limit, 1)).T
    depths = image.pixels[np.ix_(rows, columns)]
    if depths.dtype.kind != 'f':  # The greatest integer means "too far".
        depths = 1e-3 * np.where(depths < np.iinfo(depths.dtype).max, depths, 0)
    valid = (depths > 0) & (depths < _MAX_DEPTH)
    return np.where(valid, depths, np.nan).astype(float), np.outer(down, across)


class DepthHistory:
    """Recent depth images, which may come at another rate than the colour images."""

    def __init__(self) -> None:
        self._images: deque[DepthImage] = deque()

    def add(self, image: DepthImage) -> None:
        """Keep an image. Where time has run back, the images from then on are forgotten."""
        while self._images and self._images[-1].stamp_ns >= image.stamp_ns:
            self._images.pop()
        self._images.append(image)
        while len(self._images) > 1 and sum(it.pixels.nbytes for it in self._images) > MAX_BYTES:
            self._images.popleft()

    def forget(self, arrived_before: float) -> None:
        """Drop the images that arrived before a time."""
        while self._images and self._images[0].arrival < arrived_before:
            self._images.popleft()

    def nearest(self, stamp_ns: int, tolerance: float, patient: bool) -> DepthImage:
        """Return the image nearest to a stamp and within `tolerance` seconds, or raise ValueError.

        While `patient`, raise NotYet if the next image is likely to be nearer.
        """
        if not self._images:
            raise NotYet('no depth image has arrived')
        best = min(self._images, key=lambda image: abs(image.stamp_ns - stamp_ns))
        gap, newest = abs(best.stamp_ns - stamp_ns), self._images[-1].stamp_ns
        if gap > tolerance * 1e9:
            error = NotYet if newest < stamp_ns else ValueError
            raise error(f'the nearest depth image is {gap / 1e9:.2f} s away; see depth_tolerance')
        period = newest - self._images[-2].stamp_ns if len(self._images) > 1 else 0
        if patient and stamp_ns - newest > period / 2:
            raise NotYet('a nearer depth image is due')
        return best

"""Find the target among the holes, the background and the occluders in a box of a depth image."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.spatial.poses import NotYet

MOST_BYTES = 128 * 2**20
"""Of the depth images that wait for their detections."""

_SAMPLES = 48  # along a side of the box, whatever its size
_THICKNESS = (0.15, 0.04)  # half that of one surface: metres, and a share of its depth
_LEAST_COVER = 0.1
_DEEPEST = 1e4


@dataclass(frozen=True)
class DepthImage:
    """Depth along the optical axis: (H, W) integers in millimetres, or floats in metres."""

    pixels: np.ndarray
    stamp_ns: int
    arrival: float = 0.0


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
    depths, weights = _samples(image, box)
    valid = (depths > 0) & (depths < _DEEPEST)
    least = _LEAST_COVER * weights.sum()
    middle = weights >= 0.7 * weights.max()
    if valid[middle].mean() < _LEAST_COVER:  # What is left around a hole is background.
        raise ValueError('no valid depth in the middle of the box')
    order = np.argsort(depths[valid])
    depths, weights = depths[valid][order], weights[valid][order]

    found: list[Surface] = []
    while len(depths) and len(found) < 2:
        reach = _THICKNESS[0] + _THICKNESS[1] * depths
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
    return found


def _samples(image: DepthImage, box: Box) -> tuple[np.ndarray, np.ndarray]:
    """Return the depths in metres on a grid over the box, and their weights."""
    shares = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    bell = np.exp(-0.5 * ((shares - 0.5) / 0.3) ** 2)
    columns, rows = box[0] + shares * box[2], box[1] + shares * box[3]
    height, width = image.pixels.shape
    across, down = (columns >= 0) & (columns < width), (rows >= 0) & (rows < height)
    if not (across.any() and down.any()):
        raise ValueError('no valid depth: the box lies outside the depth image')
    depths = image.pixels[np.ix_(rows[down].astype(int), columns[across].astype(int))]
    if depths.dtype.kind != 'f':  # The greatest integer means "too far".
        depths = 1e-3 * np.where(depths < np.iinfo(depths.dtype).max, depths, 0)
    return depths.astype(float), np.outer(bell[down], bell[across])


class DepthHistory:
    """Recent depth images, which may come at another rate than the colour images."""

    def __init__(self) -> None:
        self._images: deque[DepthImage] = deque()

    def add(self, image: DepthImage) -> None:
        """Keep an image. Where time has run back, the images from then on are forgotten."""
        while self._images and self._images[-1].stamp_ns >= image.stamp_ns:
            self._images.pop()
        self._images.append(image)
        while len(self._images) > 1 and sum(it.pixels.nbytes for it in self._images) > MOST_BYTES:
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

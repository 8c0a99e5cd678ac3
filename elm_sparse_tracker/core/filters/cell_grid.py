"""The cells of the dense ELM's window, over which the target always has the same size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Point, clamp
from elm_sparse_tracker.core.filters.dense_elm import offsets
from elm_sparse_tracker.core.settings import setting

_LONGEST_LOG_ASPECT = 1.2
_FEWEST_TARGET_CELLS = 4
_SPOT = 0.25
"""Deviation, in box sizes, of the bonus in the middle of a window."""


@dataclass(frozen=True)
class WindowSettings:
    """The geometry of a window. Lengths are in box sizes."""

    cells: int = setting(36, 32, 48)
    """Side of the window in cells."""
    span: float = setting(4.1, 3.5, 10.0)
    """Side of the window. Wider survives faster motion."""
    smallest_cell: float = setting(1.7, 0.1, 10.0)
    """Fewest pixels of the frame to a cell; this widens the window of a small target."""
    elongation: float = setting(0.67, 0.0, 1.0)
    """How much of the box's shape its cells keep: 0 makes it square, 1 keeps all."""
    taper: float = setting(0.7, 0.0, 2.0)
    """Power of the Hann taper of a focused window."""
    motion_deviation: float = setting(1.55, 0.1, 10.0)
    """How far from the middle of a focused window the target is expected."""
    label_deviation: float = setting(0.06, 0.01, 1.0)
    """Width of the Gaussian training label."""
    support: float = setting(1.05, 0.5, 1.6)
    """Side of the region that has output weights."""


class CellGrid:
    """The maps (n, n) that depend only on the marked box, and conversions to and from cells."""

    def __init__(self, settings: WindowSettings, pose: Array) -> None:
        self.cells = cells = settings.cells
        side = min(cells / settings.span, math.exp(pose[geometry.SCALE]) / settings.smallest_cell)
        side = max(side, _FEWEST_TARGET_CELLS)
        aspect = pose[geometry.ASPECT] * settings.elongation
        aspect = clamp(aspect, -_LONGEST_LOG_ASPECT, _LONGEST_LOG_ASPECT)
        self.target = side * np.exp([aspect / 2, -aspect / 2])
        """The box's width and height in cells."""
        self.span = cells / self.target
        """The window's width and height in box sizes."""
        self.middle = np.full(2, (cells - 1) / 2)

        # Around cell (0, 0), as the output weights are.
        across, down = np.meshgrid(offsets(cells), offsets(cells))
        self.offsets = across / self.target[0], down / self.target[1]
        self.labels = np.exp(-(across**2 + down**2) / (2 * (settings.label_deviation * side) ** 2))
        reach = settings.support * self.target / 2 + 0.5
        support = (reach[0] - np.abs(across)).clip(0, 1) * (reach[1] - np.abs(down)).clip(0, 1)
        self.support = support.astype(np.float32)
        self.supported = support > 0
        self.supported_offsets = np.stack([*self.offsets, np.ones_like(support)])[
            :, support > 0
        ].copy()

        # Around the middle, as a window is.
        ticks = np.abs(np.arange(cells) - self.middle[0])
        across, down = np.meshgrid(ticks / self.target[0], ticks / self.target[1])
        self.prior = np.exp(-(across**2 + down**2) / (2 * settings.motion_deviation**2))
        self.spot = np.exp(-(across**2 + down**2) / (2 * _SPOT**2))
        self._ticks = np.arange(cells)[:, None]
        self.inside = (across < (self.span[0] - 1) / 2) & (down < (self.span[1] - 1) / 2)
        hann = np.hanning(cells + 2)[1:-1] ** settings.taper
        self.taper = np.outer(hann, hann).astype(np.float32)

    def squared_distances(self, cell: Point) -> Array:
        """Return each cell's squared distance (n, n) from ``cell`` (x, y), in box sizes."""
        squares = (((self._ticks - cell) / self.target) ** 2).astype(np.float32)
        return squares[:, 1:] + squares[:, 0]

    def place_of(self, window: Array, cell: Point) -> tuple[float, float]:
        """Return where a window's cell (x, y) lies in the frame."""
        across, down = ((cell - self.middle) / self.target).tolist()
        x, y = (a * across + b * down + c for a, b, c in geometry.matrix(window)[:2].tolist())
        return x, y

    def cell_of(self, window: Array, pose: Array) -> Array:
        """Return the cell (x, y) of a window where a pose's centre lies."""
        inverse = cv2.invertAffineTransform(geometry.matrix(window)[:2])
        return inverse @ (*pose[geometry.CENTER], 1) * self.target + self.middle

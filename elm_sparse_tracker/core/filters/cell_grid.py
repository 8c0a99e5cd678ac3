"""The cells of the dense ELM's window, over which the target always has the same size."""

import math
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Pair, clamp
from elm_sparse_tracker.core.filters.dense_elm import offsets
from elm_sparse_tracker.core.settings import setting

_FEWEST_TARGET_CELLS = 4


@dataclass(frozen=True)
class WindowSettings:
    """The geometry of a window. Lengths are in box sizes."""

    # fmt: off
    cells: int = setting(36, 32, 48, doc='Side of the window in cells.')
    span: float = setting(4.1, 3.5, 10.0, doc='Side of the window. Wider survives faster motion.')
    smallest_cell: float = setting(1.7, 0.1, 10.0,
        doc='Fewest pixels of the frame to a cell; this widens the window of a small target.')
    elongation: float = setting(0.67, 0.0, 1.0,
        doc="How much of the box's shape its cells keep: 0 makes it square, 1 keeps all.")
    motion_deviation: float = setting(1.7, 0.1, 10.0,
        doc='How far from the middle of a window the target is expected.')
    label_deviation: float = setting(0.064, 0.01, 1.0, doc='Width of the Gaussian training label.')
    support: float = setting(1.1, 0.5, 1.6, doc='Side of the region that has output weights.')


class CellGrid:
    """The maps (n, n) that depend only on the marked box, and conversions to and from cells."""

    def __init__(self, settings: WindowSettings, pose: Array) -> None:
        self.cells = cells = settings.cells
        side = min(cells / settings.span, math.exp(pose[geometry.SCALE]) / settings.smallest_cell)
        side = max(side, _FEWEST_TARGET_CELLS)
        aspect = pose[geometry.ASPECT] * settings.elongation
        longest = 2 * math.log(cells / (2 * side))  # The box takes at most half the window.
        aspect = clamp(aspect, -longest, longest)
        self.target = side * math.exp(aspect / 2), side * math.exp(-aspect / 2)
        """The box's width and height in cells."""
        self.span = cells / self.target[0], cells / self.target[1]
        """The window's width and height in box sizes."""
        self.middle = ((cells - 1) / 2,) * 2

        # Around cell (0, 0), as the output weights are.
        across, down = np.meshgrid(offsets(cells), offsets(cells))
        self.offsets = np.stack([across / self.target[0], down / self.target[1]])
        self.labels = np.exp(-(across**2 + down**2) / (2 * (settings.label_deviation * side) ** 2))
        reach = (settings.support * np.array(self.target) + 1) / 2
        support = (reach[0] - np.abs(across)).clip(0, 1) * (reach[1] - np.abs(down)).clip(0, 1)
        self.support = support.astype(np.float32)
        self.supported = np.flatnonzero(support)
        homogeneous = np.vstack([self.offsets.reshape(2, -1), np.ones(cells**2)])
        self.supported_offsets = homogeneous.take(self.supported, axis=1)

        # Around the middle, as a window is.
        ticks = np.abs(np.arange(cells) - self.middle[0])
        across, down = np.meshgrid(ticks / self.target[0], ticks / self.target[1])
        prior = np.exp(-(across**2 + down**2) / (2 * settings.motion_deviation**2))
        hann = np.hanning(cells + 2)[1:-1]
        self.taper = np.outer(hann, hann).astype(np.float32)
        self.maps = np.array([prior, 1 / self.taper.clip(1 / 2)], np.float32)
        """Each cell's prior, and its gain against the taper."""

    def place_of(self, window: Array, cell: Pair) -> Pair:
        """Return where a window's cell (x, y) lies in the frame."""
        (width, height), middle = self.target, self.middle[0]
        return geometry.to_frame(window, ((cell[0] - middle) / width, (cell[1] - middle) / height))

    def cell_of(self, window: Array, pose: Array) -> Pair:
        """Return the cell (x, y) of a window where a pose's centre lies."""
        (width, height), middle = self.target, self.middle[0]
        across, down = geometry.to_square(window, geometry.center(pose))
        return across * width + middle, down * height + middle


def squared_distances(cells: int, cell: Pair, unit: Pair) -> Array:
    """Return each cell's squared distance (n, n) from ``cell``, in units of so many cells."""
    squares = (((np.arange(cells)[:, None] - cell) / unit) ** 2).astype(np.float32)
    return squares[:, 1:] + squares[:, 0]

"""Ask whether a box holds something that lay beside the target a moment ago, as an occluder did."""

import math
from collections import deque

import numpy as np

from elm_sparse_tracker.core.arrays import Array, Point
from elm_sparse_tracker.core.filters.cell_grid import CellGrid
from elm_sparse_tracker.core.filters.dense_elm import centered, everywhere
from elm_sparse_tracker.core.fourier import irfft2, rfft2
from elm_sparse_tracker.core.learning import Schedule

_INTERVAL = 5
_CORE = 0.3
"""Deviation, in box sizes, of the Gaussian part of a box that is compared."""
_BESIDE = 0.5
_ENERGY_FLOOR = 0.05
"""Share of the target's energy that is added everywhere, so that blank ground matches nothing."""


class Surroundings:
    """Keeps a window from 5 to 10 trusted frames ago, centred on the target."""

    def __init__(self, grid: CellGrid, spectrum: Array, hidden: Array) -> None:
        self._grid = grid
        squares = grid.offsets[0] ** 2 + grid.offsets[1] ** 2
        self._core = rfft2(_gaussian(squares))
        self._on_target, self._beside = squares < _CORE**2, squares > _BESIDE**2
        self._schedule = Schedule()
        self._windows: deque[tuple[Array, Array]] = deque(maxlen=2)
        self._keep(spectrum, hidden, grid.middle)

    def observe(self, spectrum: Array, hidden: Array, cell: Point) -> None:
        """Take in a window that has the target at ``cell``."""
        if self._schedule.due(_INTERVAL, True):
            self._keep(spectrum, hidden, cell)

    def likeness(self, hidden: Array, cell: Point) -> tuple[float, float]:
        """Return the best cosine between the box at ``cell`` and the old target, and beside it."""
        core = hidden * _gaussian(self._grid.squared_distances(cell))
        window, lengths = self._windows[0]
        cosines = everywhere(window, centered(rfft2(core), cell))
        cosines /= lengths * (math.sqrt(np.vdot(core, hidden)) + 1e-6)
        return float(cosines[self._on_target].max()), float(cosines[self._beside].max())

    def _keep(self, spectrum: Array, hidden: Array, cell: Point) -> None:
        """Store the centred spectrum, and the length (n, n) of the core around each cell."""
        squares = rfft2(np.einsum('cij,cij->ij', hidden, hidden)) * self._core
        energies = irfft2(centered(squares[None], cell))[0].clip(0)
        lengths = np.sqrt(energies + _ENERGY_FLOOR * energies[0, 0] + 1e-6)
        self._windows.append((centered(spectrum, cell), lengths))


def _gaussian(squares: Array) -> Array:
    return np.exp(squares / (-2 * _CORE**2), dtype=np.float32)

"""Ask whether a box holds something that lay beside the target a moment ago, as an occluder did."""

import math
from collections import deque

import numpy as np

from elm_sparse_tracker.core.arrays import TINY, Array, Pair
from elm_sparse_tracker.core.filters.cell_grid import CellGrid, squared_distances
from elm_sparse_tracker.core.filters.dense_elm import centered, everywhere
from elm_sparse_tracker.core.fourier import even_spectrum, irfft2, phases, rfft2
from elm_sparse_tracker.core.kernels import kernel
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
        squares = (grid.offsets**2).sum(axis=0)
        self._deviation = _CORE * grid.target[0], _CORE * grid.target[1]
        self._core = even_spectrum(np.exp(squares / (-2 * _CORE**2)))
        self._regions = np.array([squares < _CORE**2, squares > _BESIDE**2], np.float32)
        self._schedule = Schedule()
        self._windows: deque[tuple[Array, Array]] = deque(maxlen=2)
        self._keep(spectrum, hidden, grid.middle)

    def observe(self, spectrum: Array, hidden: Array, cell: Pair) -> None:
        """Take in a window that has the target at ``cell``."""
        if self._schedule.due(_INTERVAL, True):
            self._keep(spectrum, hidden, cell)

    def likeness(self, hidden: Array, cell: Pair) -> Pair:
        """Return the best cosine between the box at ``cell`` and the old target, and beside it."""
        window, lengths = self._windows[0]
        return cosines_around(hidden, cell, self._deviation, window, lengths, self._regions)

    def _keep(self, spectrum: Array, hidden: Array, cell: Pair) -> None:
        lengths = core_lengths(hidden, self._core, cell, _ENERGY_FLOOR)
        self._windows.append((centered(spectrum, cell), lengths))


@kernel
def core_lengths(hidden: Array, core: Array, cell: Pair, floor: float) -> Array:
    """Return the length (n, n) of the core around each cell, with ``cell`` shifted to (0, 0).

    ``core`` is the spectrum of its weights.
    """
    squares = np.fft.rfft2(np.einsum('ijc,ijc->ij', hidden, hidden), axes=(1, 0))
    energies = irfft2(squares * core * phases(len(hidden), cell)).clip(0)
    return np.sqrt(energies + floor * energies[0, 0] + TINY, dtype=np.float32)


@kernel
def cosines_around(
    hidden: Array, cell: Pair, deviation: Pair, window: Array, lengths: Array, regions: Array
) -> Pair:
    """Return the best cosine of the core around ``cell`` with each of two regions (2, n, n).

    The regions are of another window, given as its centred spectrum and its ``core_lengths``.
    """
    weights = np.exp(-squared_distances(len(hidden), cell, deviation).clip(max=72) / 2)
    core = hidden * weights[..., None]
    spectrum = rfft2(core)
    spectrum *= phases(len(hidden), cell)[..., None]
    cosines = everywhere(window, (spectrum,))[0]
    cosines /= lengths * (math.sqrt(np.vdot(core, hidden)) + TINY)
    on, beside = np.where(regions, cosines, -1).max(axis=(1, 2)).tolist()
    return on, beside

"""Fourier transforms of square windows, with the channels last. Only numpy forms load scipy."""

import numpy as np

from elm_sparse_tracker.core.arrays import Array, Point
from elm_sparse_tracker.core.kernels import kernel

LANES = 8
"""The compiled kernels take channels in groups of this many."""


@kernel
def rfft2(planes: Array) -> Array:
    """Return the spectra (n/2 + 1, n, channels) of float32 planes (n, n, channels)."""
    from scipy import fft

    return fft.rfft2(planes, axes=(1, 0))


def irfft2(spectra: Array) -> Array:
    """Return the planes (n, n, ...) of complex64 spectra (n/2 + 1, n, ...)."""
    from scipy import fft

    return fft.irfft2(spectra, (spectra.shape[1],) * 2, axes=(1, 0))


def even_spectrum(plane: Array) -> Array:
    """Return the real spectrum (n/2 + 1, n) of a plane (n, n) that is symmetric about (0, 0)."""
    return np.ascontiguousarray(np.fft.rfft2(plane, axes=(1, 0)).real, np.float32)


def phases(cells: int, cell: Point) -> Array:
    """Return the factors (n/2 + 1, n) on a spectrum that shift ``cell`` (x, y) to (0, 0)."""
    across = np.exp(2j * np.pi * cell[0] * np.fft.fftfreq(cells))
    down = np.exp(2j * np.pi * cell[1] * np.fft.rfftfreq(cells))
    return np.outer(down, across).astype(np.complex64)

"""Fourier transforms of square planes. Only their numpy forms load scipy."""

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.kernels import kernel


@kernel
def rfft2(planes: Array) -> Array:
    """Return the spectra (..., n, n/2 + 1) of float32 planes (..., n, n)."""
    from scipy import fft

    return fft.rfft2(planes)


@kernel
def irfft2(spectra: Array) -> Array:
    """Return the planes (..., n, n) of complex64 spectra (..., n, n/2 + 1)."""
    from scipy import fft

    return fft.irfft2(spectra, (spectra.shape[-2],) * 2)

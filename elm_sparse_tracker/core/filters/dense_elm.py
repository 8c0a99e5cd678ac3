"""An ELM's output weights, trained on every shift of a window and evaluated at every shift.

With the same hidden nodes at each cell, the confidence (20) of the box at cell t is the correlation
p(t) = sum_u beta(u) . h(t + u), and the ridge problem (10) separates by frequency.
"""

import math

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Point
from elm_sparse_tracker.core.fourier import irfft2, rfft2
from elm_sparse_tracker.core.kernels import kernel


def offsets(cells: int) -> Array:
    """Return each cell's signed distance (cells,) from cell 0, in a window that wraps around."""
    return (np.arange(cells) + cells // 2) % cells - cells // 2


class DenseElm:
    """Holds beta (channels, n, n), which is centred on cell (0, 0) and wraps around."""

    def __init__(self, labels: Array, channels: int) -> None:
        """``labels`` (n, n) is the wanted p around a centred target; it must be symmetric."""
        self._labels = rfft2(labels).real.astype(np.float32)
        self._dual = np.zeros((channels, *self._labels.shape), np.complex64)
        self.spectrum = self._dual
        """The rfft2 of beta."""

    def train(self, sample: Array, support: Array, penalty: float, steps: int) -> None:
        """Take ADMM steps on |labels - p|^2 + penalty sum (1 / support - 1) beta^2.

        ``sample`` is a centred spectrum, and ``support`` (n, n), in [0, 1], confines beta to the
        target. The steps go on from the last ones: started afresh, a few learn the background.
        """
        for _ in range(steps):
            self._dual = ridge_step(sample, self.spectrum, self._dual, self._labels, penalty)
            self.beta = irfft2(self._dual)
            self.beta *= support
            self.spectrum = rfft2(self.beta)
            self._dual -= self.spectrum


def everywhere(spectrum: Array, weights: Array) -> Array:
    """Return p (n, n) at every cell, from the rfft2 of hidden outputs and of beta."""
    return irfft2(correlate(spectrum, weights))


def centered(spectrum: Array, cell: Point) -> Array:
    """Return the rfft2 of a window (channels, n, n), shifted so that ``cell`` lies at (0, 0)."""
    shifted = np.zeros_like(spectrum)
    blend_centered(shifted, spectrum, cell, 1.0)
    return shifted


@kernel
def correlate(spectrum: Array, weights: Array) -> Array:
    """Return the sum over the channels of spectrum * conj(weights), both (channels, n, n/2 + 1)."""
    return (spectrum * weights.conj()).sum(axis=0)


@kernel
def blend_centered(mean: Array, spectrum: Array, cell: Point, rate: float) -> None:
    """Move ``mean`` toward the rfft2 of a window, shifted so that ``cell`` lies at (0, 0)."""
    cells, (x, y) = spectrum.shape[1], cell
    down = np.exp(1j * math.tau * y * np.fft.fftfreq(cells))
    across = np.exp(1j * math.tau * x * np.fft.rfftfreq(cells))
    mean *= 1 - rate
    mean += spectrum * np.outer(rate * down, across).astype(np.complex64)


@kernel
def ridge_step(sample: Array, weights: Array, dual: Array, labels: Array, penalty: float) -> Array:
    """Return dual + argmin over b of |labels - sample' b|^2 + penalty |b - weights + dual|^2.

    Each frequency's problem has rank one, so Sherman and Morrison's formula solves it.
    """
    conjugate = sample.conj()
    errors = labels - (conjugate * (weights - dual)).sum(axis=0)
    return weights + sample * (errors / ((sample * conjugate).real.sum(axis=0) + penalty))


@kernel
def confidences_under(
    weights: Array,
    offsets: Array,
    hidden: Array,
    window: Array,
    poses: Array,
    width: float,
    height: float,
) -> Array:
    """Return p (r,) for poses (r, 6) that are turned, stretched or between cells.

    ``weights`` (k, channels) are the cells of beta at homogeneous ``offsets`` (3, k) in box sizes.
    In ``hidden`` (channels, n, n), the pose ``window`` covers width x height cells. Each weight is
    multiplied with the cells nearby once, and those products are interpolated.
    """
    last = hidden.shape[-1] - 1
    places = geometry.relative(window, poses) @ offsets * [[width], [height]] + last / 2
    places = places.clip(1, last - 1).astype(np.float32)
    left, top = (int(places[:, axis].min()) - 1 for axis in (0, 1))
    right, bottom = (int(places[:, axis].max()) + 2 for axis in (0, 1))
    nearby = hidden[:, top : bottom + 1, left : right + 1]
    channels, rows, columns = nearby.shape
    products = (weights @ nearby.reshape(channels, -1)).reshape(-1, columns)
    down = places[:, 1] - top + rows * np.arange(len(weights), dtype=np.float32)
    return cv2.remap(products, places[:, 0] - left, down, cv2.INTER_CUBIC).sum(axis=1)

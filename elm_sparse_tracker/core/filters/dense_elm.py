"""An ELM's output weights, trained on every shift of a window and evaluated at every shift.

With the same hidden nodes at each cell, the confidence (20) of the box at cell t is the correlation
p(t) = sum_u beta(u) . h(t + u), and the ridge problem (10) separates by frequency.
"""

import math

import cv2
import numpy as np
from scipy import fft

from elm_sparse_tracker.core.arrays import Array, clamp


def offsets(cells: int) -> Array:
    """Return each cell's signed distance (cells,) from cell 0, in a window that wraps around."""
    return (np.arange(cells) + cells // 2) % cells - cells // 2


def centered(spectrum: Array, center: Array) -> Array:
    """Shift the rfft2 of a window (channels, n, n) so that cell ``center`` (x, y) is at (0, 0)."""
    cells = spectrum.shape[1]
    down = np.exp(1j * math.tau * center[1] * fft.fftfreq(cells))
    across = np.exp(1j * math.tau * center[0] * fft.rfftfreq(cells))
    return spectrum * np.outer(down, across).astype(spectrum.dtype)


class DenseElm:
    """Holds beta (channels, n, n), which is centred on cell (0, 0) and wraps around."""

    def __init__(self, labels: Array) -> None:
        """``labels`` (n, n) is the wanted p around a centred target; it must be symmetric."""
        self._shape = labels.shape
        self._labels = fft.rfft2(labels).real.astype(np.float32)
        self._spectrum = self._dual = np.zeros(self._labels.shape, np.complex64)

    def train(self, sample: Array, support: Array, penalty: float, steps: int) -> None:
        """Take ADMM steps on |labels - p|^2 + penalty sum (1 / support - 1) beta^2.

        ``sample`` is a centred spectrum, and ``support`` (n, n), in [0, 1], confines beta to the
        target. The steps go on from the last ones: started afresh, a few learn the background.
        """
        conjugate = sample.conj()
        gain = 1 / ((sample * conjugate).real.sum(axis=0) + np.float32(penalty))
        for _ in range(steps):
            # Sherman and Morrison's formula solves each frequency's rank-one ridge problem.
            errors = self._labels - (conjugate * (self._spectrum - self._dual)).sum(axis=0)
            self._dual = self._spectrum + sample * (errors * gain)
            self.beta = fft.irfft2(self._dual, self._shape)
            self.beta *= support
            self._spectrum = fft.rfft2(self.beta)
            self._dual -= self._spectrum
        self._correlator = self._spectrum.conj()

    def everywhere(self, spectrum: Array) -> Array:
        """Return p (n, n) at every cell, from the rfft2 of hidden outputs."""
        return fft.irfft2((spectrum * self._correlator).sum(axis=0), self._shape)


def confidences_under(weights: Array, places: Array, hidden: Array) -> Array:
    """Return p (r,) for boxes that are turned, stretched or between cells.

    ``weights`` (k, channels) are k cells of beta, and ``places`` (r, 2, k) says where each box puts
    them in ``hidden`` (channels, n, n). Each is multiplied with the cells nearby once, and those
    products are interpolated, rather than every channel for every box.
    """
    places, last = places.astype(np.float32), hidden.shape[-1] - 1
    left, top = (int(clamp(places[:, axis].min() - 1, 0, last)) for axis in (0, 1))
    right, bottom = (int(clamp(places[:, axis].max() + 2, 0, last)) for axis in (0, 1))
    nearby = hidden[:, top : bottom + 1, left : right + 1]
    channels, height, width = nearby.shape
    products = (weights @ nearby.reshape(channels, -1)).reshape(-1, width)
    rows = (places[:, 1] - top).clip(0, height - 1)
    rows += height * np.arange(len(weights))
    return cv2.remap(products, places[:, 0] - left, rows, cv2.INTER_CUBIC).sum(axis=1)

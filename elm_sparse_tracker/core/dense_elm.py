"""An ELM's output weights, trained on every shift of a window and evaluated at every shift.

With the same hidden nodes at each cell, the confidence (20) of the box at cell t is the correlation
p(t) = sum_u beta(u) . h(t + u), and the ridge problem (10) separates by frequency.
"""

import math

import cv2
import numpy as np
from scipy import fft

from elm_sparse_tracker.core.arrays import Array


def offsets(cells: int) -> Array:
    """Return each cell's signed distance (cells,) from cell 0, in a window that wraps around."""
    return (np.arange(cells) + cells // 2) % cells - cells // 2


class DenseElm:
    """Holds beta (channels, n, n), which is centred on cell (0, 0) and wraps around."""

    def __init__(self, labels: Array, spectrum: Array, center: Array) -> None:
        """Begin with symmetric labels (n, n) and one sample, as ``remember`` takes it."""
        self._shape = labels.shape
        self._labels = fft.rfft2(labels).real.astype(np.float32)
        self._sample = np.zeros_like(spectrum)
        self._beta_spectrum = np.zeros_like(spectrum)
        self._dual = np.zeros_like(spectrum)
        self.remember(spectrum, center, 1.0)

    def remember(self, spectrum: Array, center: Array, rate: float) -> None:
        """Blend the rfft2 of hidden outputs, with the target at cell (x, y), into the sample."""
        across, down = fft.rfftfreq(self._shape[1]), fft.fftfreq(self._shape[0])
        shift = np.outer(
            np.exp(1j * math.tau * down * center[1]),
            np.exp(1j * math.tau * across * center[0]) * rate,
        )
        self._sample *= 1 - rate
        self._sample += spectrum * shift.astype(spectrum.dtype)

    def train(self, support: Array, penalty: float, steps: int) -> None:
        """Take ADMM steps on |labels - p|^2 + penalty sum (1 / support - 1) beta^2.

        ``support`` (n, n), in [0, 1], confines beta to the target. The steps go on from the last
        ones: started afresh, a few would learn the background.
        """
        conjugate = self._sample.conj()
        gain = 1 / ((self._sample * conjugate).real.sum(axis=0) + np.float32(penalty))
        for _ in range(steps):
            # Sherman and Morrison's formula solves each frequency's rank-one ridge problem.
            errors = self._labels - (conjugate * (self._beta_spectrum - self._dual)).sum(axis=0)
            self._dual = self._beta_spectrum + self._sample * (errors * gain)
            self.beta = fft.irfft2(self._dual, self._shape)
            self.beta *= support
            self._beta_spectrum = fft.rfft2(self.beta)
            self._dual -= self._beta_spectrum
        self._correlator = self._beta_spectrum.conj()
        rows, columns = np.nonzero(support)
        signed = offsets(len(support))
        self._taps = self.beta[:, rows, columns].T
        self._tap_places = np.stack([signed[columns], signed[rows], np.ones(len(rows))])

    def everywhere(self, spectrum: Array) -> Array:
        """Return p (n, n) at every cell, from the rfft2 of hidden outputs."""
        return fft.irfft2((spectrum * self._correlator).sum(axis=0), self._shape)

    def under(self, hidden: Array, maps: Array) -> Array:
        """Return p (r,) under affine maps (r, 2, 3) from beta's cells into hidden (channels, n, n).

        Each of beta's cells is multiplied with the cells nearby once, and those products are
        interpolated, rather than every channel for every map.
        """
        places = (maps @ self._tap_places).astype(np.float32)
        last = hidden.shape[-1] - 1
        left, top = np.clip(places.min(axis=(0, 2)) - 1, 0, last).astype(int)
        right, bottom = np.clip(places.max(axis=(0, 2)) + 2, 0, last).astype(int)
        nearby = hidden[:, top : bottom + 1, left : right + 1]
        channels, height, width = nearby.shape
        products = (self._taps @ nearby.reshape(channels, -1)).reshape(-1, width)
        rows = (places[:, 1] - int(top)).clip(0, height - 1)
        rows += height * np.arange(len(self._taps))
        return cv2.remap(products, places[:, 0] - int(left), rows, cv2.INTER_CUBIC).sum(axis=1)

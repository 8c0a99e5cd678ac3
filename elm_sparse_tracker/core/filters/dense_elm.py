"""An ELM's output weights, trained on every shift of a window and evaluated at every shift.

With the same hidden nodes at each cell, the confidence (20) of the box at cell t is the correlation
p(t) = sum_u beta(u) . h(t + u), and the ridge problem (10) separates by frequency.
"""

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Pair
from elm_sparse_tracker.core.fourier import even_spectrum, irfft2, phases, rfft2
from elm_sparse_tracker.core.kernels import kernel


def offsets(cells: int) -> Array:
    """Return each cell's signed distance (cells,) from cell 0, in a window that wraps around."""
    return (np.arange(cells) + cells // 2) % cells - cells // 2


class DenseElm:
    """Holds beta (n, n, channels), which is centred on cell (0, 0) and wraps around."""

    def __init__(self, labels: Array, channels: int) -> None:
        """``labels`` (n, n) is the wanted p around a centred target; it must be symmetric."""
        self._labels = even_spectrum(labels)
        self._dual = np.zeros((*self._labels.shape, channels), np.complex64)
        self.spectrum = self._dual
        """The rfft2 of beta."""

    def train(self, sample: Array, support: Array, penalty: float, steps: int) -> Array:
        """Take ADMM steps on |labels - p|^2 + penalty sum (1 / support - 1) beta^2; return beta.

        ``sample`` is a centred spectrum, and ``support`` (n, n), in [0, 1], confines beta to the
        target. The steps go on from the last ones: started afresh, a few learn the background.
        """
        for _ in range(steps):
            beta, self.spectrum, self._dual = admm_step(
                sample, self.spectrum, self._dual, self._labels, support, penalty
            )
        return beta


@kernel
def everywhere(spectrum: Array, weights: tuple[Array, ...]) -> Array:
    """Return p (k, n, n) at every cell, from the rfft2 of hidden outputs and of k betas."""
    conjugate = spectrum.conj()
    return np.array([irfft2(_sum_of_products(conjugate, it).conj()) for it in weights])


@kernel
def blended(mean: Array, spectrum: Array, cell: Pair, rate: float) -> Array:
    """Return ``mean`` moved toward the rfft2 of a window, shifted so that ``cell`` is at (0, 0)."""
    result = spectrum * (rate * phases(mean.shape[1], cell)[..., None] if any(cell) else rate)
    result += (1 - rate) * mean
    return result


def centered(spectrum: Array, cell: Pair) -> Array:
    """Return the rfft2 of a window, shifted so that ``cell`` lies at (0, 0)."""
    return blended(spectrum, spectrum, cell, 1.0)


@kernel
def admm_step(
    sample: Array, weights: Array, dual: Array, labels: Array, support: Array, penalty: float
) -> tuple[Array, Array, Array]:
    """Return the next beta, its spectrum and the next dual.

    First b minimises |labels - sample' b|^2 + penalty |b - weights + dual|^2. Each frequency's
    problem has rank one, so Sherman and Morrison's formula solves it. Then b + dual is confined.
    """
    conjugate = sample.conj()
    errors = labels - _sum_of_products(conjugate, weights - dual)
    steps = errors / (_sum_of_products(conjugate, sample).real + penalty)
    free = weights + sample * steps[..., None]
    beta = irfft2(free)
    beta *= support[..., None]
    spectrum = rfft2(beta)
    return beta, spectrum, free - spectrum


@kernel
def confidences_under(
    weights: Array, offsets: Array, hidden: Array, window: Array, poses: Array, target: Pair
) -> Array:
    """Return p (r,) for poses (r, 6) that are turned, stretched or between cells.

    ``weights`` (k, channels) are the cells of beta at homogeneous ``offsets`` (3, k) in box sizes.
    In ``hidden`` (n, n, channels), the pose ``window`` covers ``target`` cells. Each weight is
    multiplied with the cells nearby once, and those products are interpolated.
    """
    last = len(hidden) - 1
    places = geometry.relative(window, poses) @ offsets * np.reshape(target, (2, 1)) + last / 2
    places = places.clip(1, last - 1).astype(np.float32)
    left, top = (int(places[:, axis].min()) - 1 for axis in (0, 1))
    right, bottom = (int(places[:, axis].max()) + 2 for axis in (0, 1))
    nearby = hidden[top : bottom + 1, left : right + 1]
    rows, columns, channels = nearby.shape
    products = (weights @ nearby.reshape(-1, channels).T).reshape(-1, columns)
    down = places[:, 1] - top + rows * np.arange(len(weights), dtype=np.float32)
    return cv2.remap(products, places[:, 0] - left, down, cv2.INTER_CUBIC).sum(axis=1)


def _sum_of_products(first: Array, second: Array) -> Array:
    """Sum over the channels; a matrix product does it several times as fast as ``sum``."""
    return (first * second) @ np.ones(first.shape[-1], first.dtype)

"""The Gaussian-kernel SVM and LS-SVM that section 5.4.1 puts in place of the ELM."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.libraries import pip_command

Trainer = Callable[[Array, Array, float], tuple[Array, float]]
"""From a kernel matrix (N, N), signs (N,) and the cost, to coefficients (N,) and a bias."""


@dataclass(frozen=True)
class SvmSettings:
    """The kernel machines of the filters svm and lssvm."""

    # fmt: off
    kernel_width: float = setting(1.0, 0.01, 100.0,
        doc='Deviation of the Gaussian kernel; patches have length 1.')
    cost: float = setting(1.0, 1e-3, 1e3, symbol='C',
        doc='Weight of the training error. Higher fits the samples more closely.')
    memory: int = setting(1000, 4, 5000,
        doc='Most samples kept. Of each class, half are the first and half the newest.')


class KernelMachine:
    """A classifier that is retrained on a bounded memory of samples."""

    def __init__(self, settings: SvmSettings, train: Trainer) -> None:
        self.settings = settings
        self._train = train

    def fit(self, samples: Array, labels: Array) -> None:
        """Train from nothing on samples (N, d) and labels (N,) of 0 and 1."""
        kept = np.concatenate([self._ends(np.flatnonzero(labels == label)) for label in (0, 1)])
        self.samples, self.labels = samples[kept], labels[kept]
        kernel = gaussian_kernel(self.samples, self.samples, self.settings.kernel_width)
        coefficients, self._bias = self._train(
            kernel.astype(np.float64), 2 * self.labels - 1, self.settings.cost
        )
        self._support = self.samples[coefficients != 0]
        self._coefficients = coefficients[coefficients != 0].astype(np.float32)

    def update(self, samples: Array, labels: Array) -> None:
        """Retrain with more samples."""
        self.fit(np.concatenate([self.samples, samples]), np.concatenate([self.labels, labels]))

    def confidences(self, samples: Array) -> Array:
        """Return the decision values (N,), moved from [-1, 1] to the ELM's [0, 1]."""
        kernel = gaussian_kernel(samples, self._support, self.settings.kernel_width)
        return (kernel @ self._coefficients + (self._bias + 1)) / 2

    def _ends(self, indices: Array) -> Array:
        quarter = self.settings.memory // 4
        return np.delete(indices, slice(quarter, -quarter))


def gaussian_kernel(first: Array, second: Array, width: float) -> Array:
    """Return exp(-|a - b|^2 / 2 width^2), (N, M), for rows a of (N, d) and b of (M, d)."""
    exponents: Array = first @ second.T
    exponents -= np.einsum('ij,ij->i', first, first)[:, None] / 2
    exponents -= np.einsum('ij,ij->i', second, second) / 2
    exponents /= width**2
    return np.exp(exponents, out=exponents)


def train_lssvm(kernel: Array, signs: Array, cost: float) -> tuple[Array, float]:
    """Solve (K + I / C) alpha + b = y with sum(alpha) = 0."""
    sides = np.column_stack([signs, np.ones(len(signs))])
    for_signs, for_ones = np.linalg.solve(kernel + np.eye(len(signs)) / cost, sides).T
    bias = float(for_signs.sum() / for_ones.sum())
    return for_signs - bias * for_ones, bias


def train_svm(kernel: Array, signs: Array, cost: float) -> tuple[Array, float]:
    """Solve the soft-margin problem with scikit-learn."""
    try:
        from sklearn.svm import SVC
    except ImportError:
        raise ValueError(
            'the svm filter needs scikit-learn. Run: sudo apt-get install python3-sklearn; '
            f'or, in a venv: {pip_command("scikit-learn")}'
        ) from None

    machine = SVC(C=cost, kernel='precomputed').fit(kernel, signs)
    coefficients = np.zeros(len(signs))
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients, float(machine.intercept_[0])

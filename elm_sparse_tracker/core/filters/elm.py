"""The extreme learning machine of sections 2.3 and 3.1."""

from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.kernels import kernel
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.runtime import scipy_linalg


@dataclass(frozen=True)
class ElmSettings:
    """The random hidden layer, and the ridge regression on top of it."""

    # fmt: off
    hidden_nodes: int = setting(1000, 10, 4000, symbol='L',
        doc='Sigmoid nodes. More separate the target better and cost more.')
    regularization: float = setting(0.1, 1e-6, 1e4, symbol='mu',
        doc='Weight of the training error. Higher fits the samples more closely.')
    weight_deviation: float = setting(2.0, 0.01, 100.0, symbol='w',
        doc='Deviation of the random input weights. Higher makes the nodes less linear.')
    bias_deviation: float = setting(1.0, 0.0, 100.0, symbol='b',
        doc='Deviation of the random biases.')


class Elm:
    """One layer of fixed random nodes, with output weights beta that are solved for."""

    def __init__(self, settings: ElmSettings, inputs: int, random: np.random.Generator) -> None:
        self.settings = settings
        nodes = settings.hidden_nodes
        self.weights = random.normal(0, settings.weight_deviation, (inputs, nodes)).astype('f4')
        self.biases = random.normal(0, settings.bias_deviation, nodes).astype('f4')
        self._largest_weight = float(np.abs(self.weights).max())
        self.beta = np.zeros(nodes)
        self._inverse = np.empty((0, 0))

    def hidden(self, samples: Array) -> Array:
        """Return H (N, L) of (11) for float32 samples (N, d)."""
        return self._activated(samples @ self.weights)

    def confidences(self, samples: Array) -> Array:
        """Return p (N,) of (20)."""
        products = rounded_product(samples, self.weights, self._largest_weight)
        return self._activated(products) @ self.beta.astype(np.float32)

    def fit(self, samples: Array, labels: Array) -> None:
        """Train from nothing on labels (N,) of 0 and 1, by the smaller system of (12)."""
        hidden = self.hidden(samples).astype(np.float64)
        train = train_dual if len(samples) < hidden.shape[1] else train_primal
        self.beta, inverse = train(hidden, labels, self.settings.regularization)
        self._inverse = np.asfortranarray(inverse)

    def update(self, samples: Array, labels: Array) -> None:
        """Add samples by (19), as if retraining on everything so far.

        Woodbury's identity keeps P^-1 up to date (in its upper triangle) without an L x L solve.
        """
        linalg, hidden = scipy_linalg(), self.hidden(samples).astype(np.float64)
        spread = linalg.blas.dsymm(1.0, self._inverse, hidden.T)
        factor = linalg.cholesky(np.eye(len(hidden)) + hidden @ spread, check_finite=False)
        gain = linalg.blas.dtrsm(1.0, factor, spread, side=1, overwrite_b=True)
        errors = labels - hidden @ self.beta
        self.beta += gain @ linalg.solve_triangular(factor, errors, trans='T', check_finite=False)
        self._inverse = linalg.blas.dsyrk(-1.0, gain, 1.0, self._inverse, overwrite_c=True)

    def _activated(self, products: Array) -> Array:
        """Add the biases to (N, L) and apply the sigmoid, in place."""
        np.subtract(-self.biases, products, out=products)
        # OpenCV's exp is vectorised on every processor; expit and tanh are several times slower.
        cv2.exp(products, products)
        products += 1
        return np.divide(1, products, out=products)


@kernel
def rounded_product(samples: Array, weights: Array, largest_weight: float) -> Array:
    """Return samples (N, d) times weights (d, L).

    The compiled form first rounds both to eight bits. That changes the product by under 2%, which
    does no harm to weights that are random.
    """
    return samples @ weights


def train_dual(hidden: Array, labels: Array, mu: float) -> tuple[Array, Array]:
    """Return beta (L,) of (13) and P^-1 (L, L), by an N x N solve on H (N, L)."""
    linalg, (count, nodes) = scipy_linalg(), hidden.shape
    solved = linalg.cho_solve(linalg.cho_factor(np.eye(count) / mu + hidden @ hidden.T), hidden)
    return labels @ solved, mu * (np.eye(nodes) - hidden.T @ solved)


def train_primal(hidden: Array, labels: Array, mu: float) -> tuple[Array, Array]:
    """Return beta (L,) of (15) and the upper triangle of P^-1, by an L x L solve on H (N, L)."""
    linalg = scipy_linalg()
    factor = linalg.cholesky(np.eye(hidden.shape[1]) / mu + hidden.T @ hidden, check_finite=False)
    beta = linalg.cho_solve((factor, False), hidden.T @ labels, check_finite=False)
    return beta, linalg.lapack.dpotri(factor, overwrite_c=True)[0]

"""An ELM whose hidden layer is the network's backbone. It tells the target from others of its kind.

An anchor's output is p = sum_u beta(u) . h(anchor + u), over the 4 x 4 cells that a target covers.
"""

import functools
import math

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import TINY, Array
from elm_sparse_tracker.core.networks.nanotrack import Anchors

SUPPORT = 4
SAMPLES = 7
_FIRST_STEPS, _STEPS = 10, 2


class OnlineClassifier:
    """Minimises sum_k w_k |labels_k - p_k|^2 + ridge |beta|^2 over a few runs of the network."""

    def __init__(
        self, anchors: Anchors, pose: Array, ridge: float, deviation: float, marked_weight: float
    ) -> None:
        """Train on the run that shows the marked ``pose``, which stays among the samples."""
        self._ridge, self._deviation, self._learned = ridge, deviation, 0
        self._weights = np.full(SAMPLES, (1 - marked_weight) / (SAMPLES - 1), np.float32)
        self._weights[0] = marked_weight
        self._hidden = _hidden(anchors)[None].repeat(SAMPLES, axis=0)
        self._errors = self._labels(anchors, pose)[None].repeat(SAMPLES, axis=0)
        self._beta = np.zeros((len(anchors.features), SUPPORT**2), np.float32)
        self.train(_FIRST_STEPS)

    def confidences(self, anchors: Anchors) -> Array:
        """Return p (a,): about 0.5 on the target, and 0.1 on an object that was beside it."""
        return _outputs(_hidden(anchors)[None], self._beta)[0]

    def learn(self, anchors: Anchors, pose: Array) -> None:
        """Take in a run, of the marked one's size, with the target at ``pose``.

        Each sample is replaced half as often as the one before, so a few span a long time.
        """
        self._learned += 1
        slot = min((self._learned & -self._learned).bit_length(), SAMPLES - 1)
        self._hidden[slot] = hidden = _hidden(anchors)
        self._errors[slot] = self._labels(anchors, pose) - _outputs(hidden[None], self._beta)[0]
        self.train(_STEPS)

    def train(self, steps: int) -> None:
        """Take conjugate gradient steps from the present beta."""
        direction, last_length = np.zeros_like(self._beta), 1.0
        for _ in range(steps):
            descent = self._correlated_errors() - self._ridge * self._beta
            if (length := float(np.vdot(descent, descent))) < TINY:
                return
            direction, last_length = descent + length / last_length * direction, length
            outputs = _outputs(self._hidden, direction)
            curvature = self._weights @ (outputs**2).sum(axis=1)
            step = length / float(curvature + self._ridge * np.vdot(direction, direction))
            self._beta += step * direction
            self._errors -= step * outputs

    def _correlated_errors(self) -> Array:
        """Return sum_k w_k H_k' (labels_k - p_k), as (channels, 16)."""
        cells = self._hidden.shape[1]
        terms = np.zeros((SAMPLES, cells * SUPPORT**2), np.float32)
        terms[:, _terms(cells)] = (self._weights[:, None] * self._errors)[:, None]
        return self._hidden.reshape(SAMPLES * cells, -1).T @ terms.reshape(-1, SUPPORT**2)

    def _labels(self, anchors: Anchors, pose: Array) -> Array:
        offsets = (anchors.places - pose[geometry.CENTER]) / (self._deviation * geometry.size(pose))
        return np.exp(-(offsets**2).sum(axis=1) / 2).astype(np.float32)


def _hidden(anchors: Anchors) -> Array:
    """Return h (cells, channels): centred, padded, and of unit length under an average anchor."""
    channels, side, _ = anchors.features.shape
    hidden = np.zeros((side + 2, side + 2, channels), np.float32)
    features = anchors.features.reshape(channels, -1).T
    centred = features - np.full(side**2, side**-2, np.float32) @ features
    centred /= SUPPORT * np.linalg.norm(centred) / side + TINY
    hidden[1:-1, 1:-1] = centred.reshape(side, side, channels)
    return hidden.reshape(-1, channels)


@functools.cache
def _terms(cells: int) -> Array:
    """Among the products of every cell with every u, return those (16, a) that each anchor sums."""
    side = math.isqrt(cells)
    shape = (side - SUPPORT + 1,) * 2
    under = np.lib.stride_tricks.sliding_window_view(np.arange(cells).reshape(side, side), shape)
    return under.reshape(SUPPORT**2, -1) * SUPPORT**2 + np.arange(SUPPORT**2)[:, None]


def _outputs(hidden: Array, beta: Array) -> Array:
    """Return p (samples, a) for hidden outputs (samples, cells, channels)."""
    products = hidden.reshape(-1, len(beta)) @ beta
    return products.reshape(len(hidden), -1).take(_terms(hidden.shape[1]), axis=1).sum(axis=1)

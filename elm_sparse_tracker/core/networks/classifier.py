"""An ELM whose hidden layer is the network's backbone. It tells the target from others of its kind.

An anchor's output is p = sum_u beta(u) . h(anchor + u), over the 4 x 4 cells that a target covers.
"""

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.networks.nanotrack import ANCHORS_A_SIDE, Anchors

SUPPORT = 4
SAMPLES = 7
MARKED_WEIGHT = 0.24
RIDGE = 0.17
LABEL_DEVIATION = 0.25
"""In the target's widths and heights."""
_FIRST_STEPS, _STEPS = 10, 2

_SIDE = ANCHORS_A_SIDE + SUPPORT - 1
_CELLS = np.lib.stride_tricks.sliding_window_view(
    np.arange(_SIDE**2).reshape(_SIDE, _SIDE), (ANCHORS_A_SIDE, ANCHORS_A_SIDE)
).reshape(SUPPORT**2, -1)
_TERMS = _CELLS + _SIDE**2 * np.arange(SUPPORT**2)[:, None]
"""Among the products of every u with every cell, those (16, 225) that each anchor sums."""
_WEIGHTS = np.array([MARKED_WEIGHT] + [(1 - MARKED_WEIGHT) / (SAMPLES - 1)] * (SAMPLES - 1), 'f4')


class OnlineClassifier:
    """Minimises sum_k w_k |labels_k - p_k|^2 + ridge |beta|^2 over a few runs of the network."""

    def __init__(self, anchors: Anchors, pose: Array) -> None:
        """Train on the run that shows the marked ``pose``, which stays among the samples."""
        self._hidden = _hidden(anchors)[None].repeat(SAMPLES, axis=0)
        self._labels = _labels(anchors, pose)[None].repeat(SAMPLES, axis=0)
        self._beta = np.zeros((SUPPORT**2, len(anchors.features)), np.float32)
        self._learned = 0
        self.train(_FIRST_STEPS)

    def confidences(self, anchors: Anchors) -> Array:
        """Return p (225,): about 0.5 on the target, and 0.1 on an object that was beside it."""
        return _outputs(_hidden(anchors)[None], self._beta)[0]

    def learn(self, anchors: Anchors, pose: Array) -> None:
        """Take in a run with the target at ``pose``.

        Each sample is replaced half as often as the one before, so a few span a long time.
        """
        self._learned += 1
        slot = min((self._learned & -self._learned).bit_length(), SAMPLES - 1)
        self._hidden[slot], self._labels[slot] = _hidden(anchors), _labels(anchors, pose)
        self.train(_STEPS)

    def train(self, steps: int) -> None:
        """Take conjugate gradient steps from the present beta."""
        errors = self._labels - _outputs(self._hidden, self._beta)
        direction = residual = self._correlate(errors) - RIDGE * self._beta
        for _ in range(steps):
            if (length := np.vdot(residual, residual)) < 1e-12:
                return
            bent = self._correlate(_outputs(self._hidden, direction)) + RIDGE * direction
            step = length / np.vdot(direction, bent)
            self._beta = self._beta + step * direction
            residual = residual - step * bent
            direction = residual + np.vdot(residual, residual) / length * direction

    def _correlate(self, values: Array) -> Array:
        """Return sum_k w_k H_k' values_k (16, channels), for values (samples, 225)."""
        terms = np.zeros((SAMPLES, SUPPORT**2 * _SIDE**2), np.float32)
        terms[:, _TERMS] = (_WEIGHTS[:, None] * values)[:, None]
        return (terms.reshape(SAMPLES, SUPPORT**2, -1) @ self._hidden).sum(axis=0)


def _hidden(anchors: Anchors) -> Array:
    """Return h (18 * 18, channels): centred, padded, and of unit length under an average anchor."""
    features = anchors.features - anchors.features.mean(axis=(1, 2), keepdims=True)
    hidden = np.zeros((_SIDE, _SIDE, len(features)), np.float32)
    length = features.std() * SUPPORT * len(features) ** 0.5
    hidden[1:-1, 1:-1] = features.transpose(1, 2, 0) / (length + 1e-6)
    return hidden.reshape(_SIDE**2, -1)


def _labels(anchors: Anchors, pose: Array) -> Array:
    offsets = (anchors.places - pose[geometry.CENTER]) / (LABEL_DEVIATION * geometry.size(pose))
    return np.exp(-(offsets**2).sum(axis=1) / 2).astype(np.float32)


def _outputs(hidden: Array, beta: Array) -> Array:
    """Return p (samples, 225) for hidden outputs (samples, 18 * 18, channels)."""
    products = beta @ hidden.transpose(0, 2, 1)
    return products.reshape(len(hidden), -1).take(_TERMS, axis=1).sum(axis=1)

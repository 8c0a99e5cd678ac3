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
_TERMS = _CELLS * SUPPORT**2 + np.arange(SUPPORT**2)[:, None]
"""Among the products of every cell with every u, those (16, 225) that each anchor sums."""
_ANCHOR_OF_TERM = np.full(_SIDE**2 * SUPPORT**2, ANCHORS_A_SIDE**2)
_ANCHOR_OF_TERM[_TERMS] = np.arange(ANCHORS_A_SIDE**2)
_WEIGHTS = np.array([MARKED_WEIGHT] + [(1 - MARKED_WEIGHT) / (SAMPLES - 1)] * (SAMPLES - 1), 'f4')


class OnlineClassifier:
    """Minimises sum_k w_k |labels_k - p_k|^2 + ridge |beta|^2 over a few runs of the network."""

    def __init__(self, anchors: Anchors, pose: Array) -> None:
        """Train on the run that shows the marked ``pose``, which stays among the samples."""
        self._hidden = _hidden(anchors)[None].repeat(SAMPLES, axis=0)
        self._errors = _labels(anchors, pose)[None].repeat(SAMPLES, axis=0)
        self._beta = np.zeros((len(anchors.features), SUPPORT**2), np.float32)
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
        self._hidden[slot] = hidden = _hidden(anchors)
        self._errors[slot] = _labels(anchors, pose) - _outputs(hidden[None], self._beta)[0]
        self.train(_STEPS)

    def train(self, steps: int) -> None:
        """Take conjugate gradient steps from the present beta."""
        direction, last_length = np.zeros_like(self._beta), 1.0
        for _ in range(steps):
            descent = self._correlated_errors() - RIDGE * self._beta
            if (length := float(np.vdot(descent, descent))) < 1e-12:
                return
            direction, last_length = descent + length / last_length * direction, length
            outputs = _outputs(self._hidden, direction)
            curvature = _WEIGHTS @ (outputs**2).sum(axis=1) + RIDGE * np.vdot(direction, direction)
            step = length / float(curvature)
            self._beta += step * direction
            self._errors -= step * outputs

    def _correlated_errors(self) -> Array:
        """Return sum_k w_k H_k' (labels_k - p_k), as (channels, 16)."""
        errors = np.zeros((SAMPLES, ANCHORS_A_SIDE**2 + 1), np.float32)  # The last is no anchor's.
        errors[:, :-1] = _WEIGHTS[:, None] * self._errors
        terms = errors.take(_ANCHOR_OF_TERM, axis=1).reshape(-1, SUPPORT**2)
        return self._hidden.reshape(len(terms), -1).T @ terms


def _hidden(anchors: Anchors) -> Array:
    """Return h (18 * 18, channels): centred, padded, and of unit length under an average anchor."""
    features = anchors.features - anchors.features.mean(axis=(1, 2), keepdims=True)
    features /= SUPPORT * np.linalg.norm(features) / features.shape[1] + 1e-6
    hidden = np.zeros((_SIDE, _SIDE, len(features)), np.float32)
    hidden[1:-1, 1:-1] = features.transpose(1, 2, 0)
    return hidden.reshape(_SIDE**2, -1)


def _labels(anchors: Anchors, pose: Array) -> Array:
    offsets = (anchors.places - pose[geometry.CENTER]) / (LABEL_DEVIATION * geometry.size(pose))
    return np.exp(-(offsets**2).sum(axis=1) / 2).astype(np.float32)


def _outputs(hidden: Array, beta: Array) -> Array:
    """Return p (samples, 225) for hidden outputs (samples, 18 * 18, channels)."""
    products = hidden.reshape(-1, len(beta)) @ beta
    return products.reshape(len(hidden), -1).take(_TERMS, axis=1).sum(axis=1)

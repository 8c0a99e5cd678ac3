"""Fit a small model by L-BFGS, and the losses that the judges and the outline are fitted by."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize, special

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.decision.fitted import Model

Loss = Callable[[Array], tuple[Array, Array]]
"""From outputs (N, m) to each sample's loss (N,) and its gradient (N, m)."""


def fit_model(
    inputs: Array,
    weights: Array,
    loss: Loss,
    widths: Sequence[int],
    ridge: float,
    signs: Array | None = None,
) -> Model:
    """Minimise the weighted mean loss plus ridge |W|^2 / 2 on standardised inputs, by L-BFGS.

    Args:
        inputs: The samples (N, n).
        weights: Their weights (N,).
        loss: See Loss.
        widths: The outputs of each layer.
        ridge: The regularisation.
        signs: For a single layer, the sign (n,) that each input's weight must have, or 0.
    """
    weights = (weights / weights.sum()).astype(np.float32)
    mean = weights @ inputs
    deviation = np.sqrt(weights @ (inputs - mean) ** 2) + 1e-3
    standard = ((inputs - mean) / deviation).astype(np.float32)
    shapes = list(zip(np.add([inputs.shape[1], *widths[:-1]], 1), widths, strict=True))
    ends = np.cumsum([rows * columns for rows, columns in shapes])

    def unpacked(values: Array) -> list[Array]:
        return list(map(np.reshape, np.split(values.astype(np.float32), ends[:-1]), shapes))

    def objective(values: Array) -> tuple[float, Array]:
        layers, seen = unpacked(values), [standard]
        for layer in layers[:-1]:
            seen.append(np.maximum(seen[-1] @ layer[:-1] + layer[-1], 0))
        losses, slope = loss(seen[-1] @ layers[-1][:-1] + layers[-1][-1])
        slope = (slope * weights[:, None]).astype(np.float32)
        gradients: list[Array] = []
        for layer, below in zip(layers[::-1], seen[::-1], strict=True):
            gradients.insert(
                0, np.vstack([below.T @ slope + ridge * layer[:-1], slope.sum(axis=0)])
            )
            if below is not standard:
                slope = slope @ layer[:-1].T * (below > 0)
        penalty = ridge / 2 * sum(float((layer[:-1] ** 2).sum()) for layer in layers)
        return weights @ losses.astype(float) + penalty, np.concatenate(
            gradients, None, dtype=float
        )

    start = np.random.default_rng(0).normal(0, 0.1 * (len(widths) > 1), ends[-1])
    allowed = np.zeros(ends[-1]) if signs is None else np.append(signs, 0)
    bounds = optimize.Bounds(np.where(allowed > 0, 0, -np.inf), np.where(allowed < 0, 0, np.inf))
    best = optimize.minimize(
        objective, start, jac=True, method='L-BFGS-B', bounds=bounds, options={'maxiter': 150}
    )
    first, *others = (it.astype(float) for it in unpacked(best.x))
    first[:-1] /= deviation[:, None]
    first[-1] -= mean @ first[:-1]
    return Model([first, *others])


def logistic_loss(right: Array) -> Loss:
    """Return the cross-entropy of log odds (N, 1) against flags (N,)."""
    return lambda odds: (
        np.logaddexp(0, odds[:, 0]) - right * odds[:, 0],
        special.expit(odds) - right[:, None],
    )


def robust_loss(errors: Array) -> tuple[Array, Array]:
    """Return a smooth absolute value of errors (N, m) in box sizes, summed, and its gradient."""
    lengths = np.sqrt(errors**2 + 0.03**2)
    return lengths.sum(axis=1), errors / lengths

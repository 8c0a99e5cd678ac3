"""The accelerated proximal gradient method of Algorithm 1."""

import math
from collections.abc import Callable

import numpy as np

from elm_sparse_tracker.core.arrays import Array


def accelerate(
    step: Callable[[Array], Array], start: Array, iterations: int, tolerance: float = 0.0
) -> Array:
    """Iterate A <- step(M), where M extrapolates the last two matrices A.

    ``step`` is a proximal gradient step such as (29). It may add rows, which count as having been
    zero. The loop ends early once a step moves A by less than ``tolerance`` times its norm.
    """
    current, move = start, np.zeros_like(start)
    weight = last_weight = 1.0
    for _ in range(iterations):
        move *= (last_weight - 1) / weight
        move += current
        previous, current = current, step(move)
        last_weight, weight = weight, (1 + math.sqrt(1 + 4 * weight**2)) / 2
        move = current.copy()
        move[: len(previous)] -= previous
        if tolerance and np.linalg.norm(move) <= tolerance * np.linalg.norm(current):
            break
    return current

"""The accelerated proximal gradient method of Algorithm 1."""

import math
from collections.abc import Callable

import cv2

from elm_sparse_tracker.core.arrays import Array


def accelerate(
    step: Callable[[Array], Array], start: Array, iterations: int, tolerance: float = 0.0
) -> Array:
    """Iterate A <- step(M), where M extrapolates the last two matrices A.

    ``step`` is a proximal gradient step such as (29); it may overwrite its argument. The loop ends
    early once a step moves A by less than ``tolerance`` times its norm.
    """
    current = previous = start
    weight = last_weight = 1.0
    for _ in range(iterations):
        momentum = (last_weight - 1) / weight
        ahead = cv2.addWeighted(current, 1 + momentum, previous, -momentum, 0)
        previous, current = current, step(ahead)
        last_weight, weight = weight, (1 + math.sqrt(1 + 4 * weight**2)) / 2
        if tolerance and cv2.norm(current, previous) <= tolerance * cv2.norm(current):
            break
    return current

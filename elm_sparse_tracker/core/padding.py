"""Widen a tiny or thin box, so that the stages have something to look at."""

import math
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.settings import setting


@dataclass(frozen=True)
class BoxSettings:
    """A smaller box is tracked with its surroundings, and reported without them."""

    # fmt: off
    smallest_side: float = setting(8.0, 1.0, 200.0, doc='Shortest side that is tracked, in pixels.')
    longest_ratio: float = setting(5.0, 1.0, 100.0, doc='Most that one side exceeds the other by.')


def padding_for(pose: Array, settings: BoxSettings) -> Array:
    """Return what to add (6,) to a marked pose, and to take off each result."""
    sides = geometry.size(pose)
    least = max(settings.smallest_side, sides.max() / settings.longest_ratio)
    wider, taller = (math.log(max(least / side, 1.0)) for side in sides)
    padding = np.zeros(6)
    padding[geometry.SCALE], padding[geometry.ASPECT] = (wider + taller) / 2, wider - taller
    return padding

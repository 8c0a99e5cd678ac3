"""What the dense ELM makes of one window: its output at every cell, and the best peaks."""

from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.core.arrays import Array, Pair, clamp
from elm_sparse_tracker.core.filters.cell_grid import squared_distances
from elm_sparse_tracker.core.kernels import kernel
from elm_sparse_tracker.core.proposals.search import Window

APART = 0.7
"""Peaks this many box sizes apart are different objects."""


class Response(NamedTuple):
    """A window's hidden outputs (n, n, channels), their spectrum, and the ELM's outputs."""

    window: Window
    hidden: Array
    spectrum: Array
    outputs: Array
    """p (3, n, n) under the recent weights, the old ones, and those of the marked frame."""


class Peak(NamedTuple):
    """A local maximum in a window."""

    height: float
    """The confidence, as it would be without the window's taper, and the colours."""
    merit: float
    """Both, weighted by how likely the place was beforehand."""
    cell: Pair
    place: Pair
    """In the frame's pixels."""
    response: Response


@kernel
def find_summits(
    outputs: Array,
    colours: Array,
    maps: Array,
    old_share: float,
    colour_weight: float,
    bonus: float,
    apart: Pair,
    count: int,
) -> Array:
    """Return the height, merit and cell (count, 4) of the best peaks, the best first.

    ``maps`` are a CellGrid's. No peak lies within ``apart`` cells of a better one.
    """
    prior, spot, gains = maps
    confidences = outputs[0] + old_share * (outputs[1] - outputs[0])
    merits = (confidences + colour_weight * colours) * prior + bonus * spot
    summits, (across, down) = [], map(int, apart)
    for _ in range(count):
        at = y, x = divmod(int(merits.argmax()), len(merits))
        height = confidences[at] * gains[at] + colour_weight * colours[at]
        summits.append((height, merits[at], *_summit(confidences, x, y)))
        merits[max(y - down, 0) : y + down + 1, max(x - across, 0) : x + across + 1] = -1
    return np.array(summits)


@kernel
def best_outputs(
    outputs: Array, inside: Array, cell: Pair, target: Pair
) -> tuple[float, float, float, Pair]:
    """Read the older weights' part of a Response's outputs around ``cell``.

    Return the old weights' best there, and in the rest of the window; then the marked frame's best
    within half a box, and its own cell.
    """
    _, old, first = outputs
    squares = squared_distances(len(old), cell, target)
    on = old[squares <= max(0.25**2, squares.min())].max()
    beside = (old * inside)[squares > 0.6**2].max(initial=0)
    y, x = divmod(int((first - squares.clip(0.5**2)).argmax()), len(first))
    return float(on), float(beside), first.item(y, x), _summit(first, x, y)


def _summit(outputs: Array, x: int, y: int) -> Pair:
    return _vertex(outputs[y], x), _vertex(outputs[:, x], y)


def _vertex(values: Array, index: int) -> float:
    """Return where the parabola through three neighbours peaks, within half a cell."""
    before, at, after = (values.item(it % len(values)) for it in (index - 1, index, index + 1))
    return index + clamp((before - after) / (2 * min(before - 2 * at + after, -1e-6)), -0.5, 0.5)

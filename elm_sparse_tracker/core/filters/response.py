"""The dense ELM's response map in one window, and its peaks."""

from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.core.arrays import TINY, Array, Pair, clamp
from elm_sparse_tracker.core.filters.cell_grid import squared_distances
from elm_sparse_tracker.core.kernels import kernel


class Response(NamedTuple):
    """A window's pose, its hidden outputs (n, n, channels), their spectrum, and the outputs."""

    window: Array
    hidden: Array
    spectrum: Array
    outputs: Array
    """p (2, n, n) under the recent weights, and under those of the marked frame."""
    merits: Array
    """The map (n, n) in which the peaks are found: p, the colours and the prior of motion."""

    def peak_in_the_middle(self) -> 'Peak':
        """Return the middle of the window as a peak, whether or not it is one."""
        cells = len(self.merits)
        middle = slice((cells - 1) // 2, cells // 2 + 1)
        merit = float(self.merits[middle, middle].max())
        return Peak(merit, merit, ((cells - 1) / 2,) * 2, self.window, self)


class Peak(NamedTuple):
    """A local maximum in a window."""

    height: float
    """The confidence, as it would be without the window's taper, plus the colours."""
    merit: float
    """Both, weighted by how likely the place was beforehand."""
    cell: Pair
    pose: Array
    response: Response


@kernel
def find_peaks(
    outputs: Array,
    colours: Array,
    maps: Array,
    first_share: float,
    colour_weight: float,
    apart: Pair,
    count: int,
) -> tuple[Array, Array]:
    """Return the merits (n, n), and the height, merit and cell (count, 4) of their best peaks.

    ``maps`` are a CellGrid's. No peak lies within ``apart`` cells of a better one.
    """
    prior, gains = maps
    confidences = outputs[0] + first_share * (outputs[1] - outputs[0])
    merits = (confidences + colour_weight * colours) * prior
    peaks, left, (across, down) = [], merits.copy(), map(int, apart)
    for _ in range(count):
        at = y, x = divmod(int(left.argmax()), len(left))
        height = confidences[at] * gains[at] + colour_weight * colours[at]
        peaks.append((height, left[at], _vertex(confidences[y], x), _vertex(confidences[:, x], y)))
        left[max(y - down, 0) : y + down + 1, max(x - across, 0) : x + across + 1] = -1
    return merits, np.array(peaks)


@kernel
def best_near(outputs: Array, cell: Pair, target: Pair) -> float:
    """Return the best of some outputs (n, n) within about half a box of ``cell``."""
    squares = squared_distances(len(outputs), cell, target)
    return outputs.item((outputs - squares.clip(1 / 4)).argmax())


def _vertex(values: Array, index: int) -> float:
    """Return where the parabola through three neighbours peaks, within half a cell."""
    before, at, after = (values.item(it % len(values)) for it in (index - 1, index, index + 1))
    return index + clamp((before - after) / min(before - 2 * at + after, -TINY), -1, 1) / 2

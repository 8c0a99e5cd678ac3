"""What the dense ELM makes of one window: its output at every cell, and the best peaks."""

from dataclasses import dataclass

from elm_sparse_tracker.core.arrays import Array, Point, clamp
from elm_sparse_tracker.core.filters.cell_grid import CellGrid
from elm_sparse_tracker.core.proposals.search import Window

APART = 0.7
"""Peaks this many box sizes apart are different objects."""
_PEAKS = 3


@dataclass(frozen=True)
class Response:
    """A window's hidden outputs (channels, n, n), their spectrum, and the old weights' p (n, n)."""

    window: Window
    hidden: Array
    spectrum: Array
    old: Array


@dataclass(frozen=True)
class Peak:
    """A local maximum in a window."""

    height: float
    """The confidence, as it would be without the window's taper, and the colours."""
    merit: float
    """Both, weighted by how likely the place was beforehand."""
    cell: tuple[float, float]
    place: tuple[float, float]
    """In the frame's pixels."""
    response: Response


def find_peaks(
    grid: CellGrid, response: Response, confidences: Array, heights: Array, merits: Array
) -> list[Peak]:
    """Return the best peaks of ``merits`` (n, n), which is overwritten, the best first."""
    across, down = (round(APART * side) for side in grid.target.tolist())
    peaks = []
    for _ in range(_PEAKS):
        row, column = divmod(int(merits.argmax()), grid.cells)
        cell = _summits(confidences, row, column)
        place = grid.place_of(response.window.pose, cell)
        taper = grid.taper.item(row, column) if response.window.focused else 1.0
        height = heights.item(row, column) + confidences.item(row, column) * (
            1 / max(taper, 0.4) - 1
        )
        peaks.append(Peak(height, merits.item(row, column), cell, place, response))
        merits[
            max(row - down, 0) : row + down + 1, max(column - across, 0) : column + across + 1
        ] = -1
    return peaks


def outputs_at(grid: CellGrid, outputs: Array, cell: Point) -> tuple[float, float]:
    """Return the best of outputs (n, n) near ``cell``, and in the rest of the window."""
    squares = grid.squared_distances(cell)
    on, beside = squares <= max(0.25**2, squares.min()), (squares > 0.6**2) & grid.inside
    return float(outputs[on].max()), float(outputs[beside].max(initial=0))


def best_near(grid: CellGrid, outputs: Array, cell: Point) -> tuple[float, tuple[float, float]]:
    """Return the best of outputs (n, n) within half a box of ``cell``, and its own cell."""
    near = outputs - grid.squared_distances(cell).clip(0.5**2)
    row, column = divmod(int(near.argmax()), grid.cells)
    return outputs.item(row, column), _summits(outputs, row, column)


def _summits(outputs: Array, row: int, column: int) -> tuple[float, float]:
    return _summit(outputs[row], column), _summit(outputs[:, column], row)


def _summit(values: Array, index: int) -> float:
    """Return where the parabola through three neighbours peaks, within half a cell."""
    before, at, after = (values.item(it % len(values)) for it in (index - 1, index, index + 1))
    return index + clamp((before - after) / (2 * min(before - 2 * at + after, -1e-6)), -0.5, 0.5)

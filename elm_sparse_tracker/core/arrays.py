"""Names for the kinds of array that the stages exchange."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""Numbers; the docstring of each function gives the shape."""

Image: TypeAlias = NDArray[Any]
"""Eight-bit pixels: (H, W) for grey or (H, W, 3) for BGR."""

Pair: TypeAlias = tuple[float, float]
"""An x and a y."""

Point: TypeAlias = Array | Pair

TINY = 1e-9
"""Added to a divisor that may be zero."""


def clamp(value: float, low: float, high: float) -> float:
    """Limit one number; numpy's clip takes fifty times as long."""
    return low if value < low else high if value > high else value

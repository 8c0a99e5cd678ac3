"""Boxes as people type them, on a command line or in a parameter."""

import math
from collections.abc import Sequence

from elm_sparse_tracker.core.estimate import Box


def is_box(values: Sequence[float]) -> bool:
    """Tell whether x, y, width and height are finite and enclose an area."""
    return all(map(math.isfinite, values)) and values[2] > 0 and values[3] > 0


def parse_box(name: str, text: str) -> Box | None:
    """Read the value of `name`, which is empty or x,y,w,h; brackets and spaces will do too."""
    if not text.strip():
        return None
    try:
        x, y, width, height = map(float, text.strip('[]() ').replace(',', ' ').split())
    except ValueError:
        raise ValueError(f'{name} must be four numbers, x,y,w,h, not {text!r}') from None
    if not is_box((x, y, width, height)):
        raise ValueError(f'{name} {text} is empty or not finite')
    return x, y, width, height


def doubt_about(box: Box) -> str | None:
    """Warn of a box that looks like shares of the image, as some detectors give them."""
    if max(box) > 1:
        return None
    return (
        'the first box lies within one pixel; its numbers must be pixels, not shares of the image'
    )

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


def doubt_about(box: Box, shape: Sequence[int] = (), is_typed: bool = True) -> str | None:
    """Return a warning if a first box seems to be shares of the image, or two corners.

    Args:
        box: The box.
        shape: The image's height and width, if they are known.
        is_typed: False for an annotated box, which may well reach beyond the image.
    """
    if max(box) <= 1:
        return 'the first box lies within one pixel; its numbers must be pixels, not shares'
    (x, y, w, h), (height, width) = box, shape[:2] or (math.inf, math.inf)
    if x + w <= width + 1 and y + h <= height + 1:
        return None
    text = f'the first box {x:g},{y:g},{w:g},{h:g} reaches beyond the {width}x{height} image'
    if x < w <= width + 1 and y < h <= height + 1:
        return f'{text}. A box is x,y,w,h: for two corners, give {x:g},{y:g},{w - x:g},{h - y:g}'
    return text if is_typed else None

"""Tables in Markdown, which also reads well in a terminal."""

import math
from collections.abc import Iterable, Sequence

from tabulate import tabulate


def figure(value: float, style: str = '.3f') -> str:
    """Format a number, or a dash for an unknown one."""
    return '-' if math.isnan(value) else format(value, style)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """Lay a table out, with the first `labels` columns to the left and the rest to the right."""
    titles, *body = ([_escape(cell) for cell in row] for row in [header, *rows])
    sides = ['left' if place < labels else 'right' for place in range(len(titles))]
    return tabulate(body, titles, 'pipe', colalign=sides if body else None, disable_numparse=True)


def _escape(cell: str) -> str:
    return ''.join(letter if letter.isprintable() else '?' for letter in cell).replace('|', r'\|')

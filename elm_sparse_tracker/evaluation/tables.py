"""The one table writer: Markdown, which also reads well in a terminal."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence


def figure(value: float, style: str = '.3f') -> str:
    """Format a number, or a dash for an unknown one."""
    return '-' if math.isnan(value) else format(value, style)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """Lay a table out, with the first `labels` columns to the left and the rest to the right."""
    table = [[_escape(cell) for cell in row] for row in [header, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    rule = ['-' * (width - 1) + '-:'[place >= labels] for place, width in enumerate(widths)]
    table.insert(1, rule)

    def line(row: list[str]) -> str:
        cells = (
            cell.ljust(width) if place < labels else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        return f'| {" | ".join(cells)} |'

    return '\n'.join(map(line, table))


def _escape(cell: str) -> str:
    return ''.join(letter if letter.isprintable() else '?' for letter in cell).replace('|', r'\|')

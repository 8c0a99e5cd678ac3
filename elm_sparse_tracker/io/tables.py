"""Split a table of numbers into cells, however it was typed or saved."""

from __future__ import annotations

import csv
import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 64 * 2**20
MAX_LINE_LENGTH = 10_000

_MISSING = ('', 'na', 'n/a', '#n/a', 'null', 'none', '-')
_TRUTH_VALUES = {'true': 1.0, 'yes': 1.0, 'false': 0.0, 'no': 0.0}
_OPENING_QUOTE = re.compile(r'(^|[,;\t])"')
_NUMBER = re.compile(r'[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,3})?|[+-]?nan', re.IGNORECASE)


class Row(NamedTuple):
    """The cells of one line, with its number in the file."""

    line: int
    cells: list[str]


def read_text(path: Path, max_bytes: int) -> str:
    """Read a UTF-8 file of bounded size. Other characters can only be in titles and comments."""
    with path.open('rb') as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise ValueError(f'the file is larger than the limit of {max_bytes // 2**20} MB')
    if b'\0' in content:
        raise ValueError('this is not UTF-8 text; save it as UTF-8')
    return content.decode('utf-8-sig', errors='replace')


def read_rows(path: Path) -> list[Row]:
    """Return the rows that are not empty."""
    text = unicodedata.normalize('NFKC', read_text(path, MAX_BYTES)).replace('\N{MINUS SIGN}', '-')
    rows = (Row(number, _split(line)) for number, line in _lines(text))
    return [row for row in rows if any(row.cells)]


def is_number(cell: str) -> bool:
    """Tell whether a cell holds a number or NaN."""
    return _NUMBER.fullmatch(cell) is not None


def parse_number(cell: str) -> float:
    """Read a cell, which may have a decimal comma or a truth value. A missing value is NaN."""
    if is_number(cell):
        return float(cell.replace(',', '.'))
    if cell.lower() in _MISSING:
        return math.nan
    if cell.lower() in _TRUTH_VALUES:
        return _TRUTH_VALUES[cell.lower()]
    raise ValueError(f'{cell[:40]!r} is not a number')


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield numbered lines, joining those that a spreadsheet broke inside a quoted cell."""
    first, joined = 1, ''
    for number, line in enumerate(re.split(r'\r\n?|\n', text), 1):
        joined += line
        if len(joined) > MAX_LINE_LENGTH:
            raise ValueError(f'line {first} is longer than {MAX_LINE_LENGTH} characters')
        if joined.count('"') % 2 and _OPENING_QUOTE.search(joined):
            joined += ' '
        else:
            yield first, joined
            first, joined = number + 1, ''
    if joined:
        raise ValueError(f'line {first}: a quotation mark is never closed')


def _split(line: str) -> list[str]:
    """Split at a separator that gives enough cells. Commas come last: they may be decimal."""
    for separator in ';\t|,':
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        cells = [cell.strip() for cell in cells]
        if len(cells) >= 4 and not any(cell.endswith(',') for cell in cells):
            return cells
    cells = re.split('[,;]', line)
    return (
        [cell.strip() for cell in cells] if len(cells) > 1 else re.sub(r'^#\s+', '#', line).split()
    )

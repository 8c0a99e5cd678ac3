"""Split a table of numbers into cells, however it was typed or saved."""

from __future__ import annotations

import csv
import math
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

MAX_BYTES = 64 * 2**20
MAX_LINE_LENGTH = 10_000

# Spreadsheets spell their errors in each language: #N/A, #NV, #DIV/0!, #WERT!, #NAME?
_MISSING = re.compile(r'(?i:|[+-]?nan|n/?a|<na>|null|none|-|#n/?[abdv])|#[^\sa-z]{3,10}[!?]')
_GROUPED = re.compile(r'-?[1-9]\d{0,2}(,\d{3}(\.\d+)?|\.\d{3}(,\d+)?)')
_TRUTH_VALUES = {'true': 1.0, 'yes': 1.0, 'false': 0.0, 'no': 0.0}
_NUMBER = re.compile(r'[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,3})?|[+-]?nan', re.IGNORECASE)


class Row(NamedTuple):
    """The cells of one line, with its number in the file."""

    line: int
    cells: list[str]


def read_text(path: Path, max_bytes: int) -> str:
    """Read a UTF-8 file of bounded size. Other characters can only be in titles and comments."""
    with path.open(encoding='utf-8-sig', errors='replace') as file:
        text = file.read(max_bytes + 1)
    if len(text) > max_bytes:
        raise ValueError(f'the file is larger than the limit of {max_bytes // 2**20} MB')
    if '\0' in text:
        raise ValueError('this is not UTF-8 text; save it as UTF-8')
    return text


def read_rows(path: Path) -> list[Row]:
    """Return the rows that are not empty."""
    text = unicodedata.normalize('NFKC', read_text(path, MAX_BYTES)).replace('\N{MINUS SIGN}', '-')
    lines = text.split('\n')
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(f'line {number} is longer than {MAX_LINE_LENGTH} characters')
    separator = _separator(lines[:100])
    reader = _reader([*lines, ''], separator)  # Only an open quotation reaches the added line.
    rows, first = [], 1
    with suppress(csv.Error):
        for cells in reader:
            if reader.line_num > len(lines):
                break
            if not _is_split(cells) and reader.line_num == first:
                cells = _split_line(lines[first - 1])
            if any(cells := [cell.strip() for cell in cells]):
                rows.append(Row(first, cells))
            first = reader.line_num + 1
    if first <= len(lines):
        raise ValueError(f'line {first}: a quotation mark is never closed')
    _drop_thousands_marks(rows)
    return rows


def is_missing(cell: str) -> bool:
    """Tell whether a cell holds NaN, a word for no value or a spreadsheet's error."""
    return _MISSING.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Tell whether a cell holds a number or NaN."""
    return _NUMBER.fullmatch(cell) is not None


def parse_number(cell: str) -> float:
    """Read a cell, which may have a decimal comma or a truth value. A missing value is NaN."""
    if is_number(cell):
        return float(cell.replace(',', '.'))
    if is_missing(cell):
        return math.nan
    if cell.lower() in _TRUTH_VALUES:
        return _TRUTH_VALUES[cell.lower()]
    raise ValueError(f'{cell[:40]!r} is not a number')


def _drop_thousands_marks(rows: list[Row]) -> None:
    """Read 1,012 as a thousand where other cells have decimal points, and 1.012 where commas."""
    cells = (cell for row in rows for cell in row.cells if not _GROUPED.fullmatch(cell))
    marks = {mark for cell in cells for mark in '.,' if mark in cell and is_number(cell)}
    if len(marks) == 1:
        other = '.,'.replace(marks.pop(), '')
        for row in rows:
            row.cells[:] = (
                cell.replace(other, '') if other in cell[:5] and _GROUPED.fullmatch(cell) else cell
                for cell in row.cells
            )


def _reader(lines: list[str], separator: str) -> Any:
    return csv.reader((f'{line}\n' for line in lines), delimiter=separator, skipinitialspace=True)


def _is_split(cells: list[str]) -> bool:
    return len(cells) >= 4 and not any(cell.rstrip().endswith(',') for cell in cells)


def _separator(lines: list[str]) -> str:
    """Choose the separator that splits most lines. Commas come last: they may be decimal."""
    return max(';\t|,', key=lambda mark: sum(_is_split(*_reader([line], mark)) for line in lines))


def _split_line(line: str) -> list[str]:
    """Split a line that is separated by spaces, or unlike the rest of its file."""
    if _is_split(cells := next(_reader([line], _separator([line])))):
        return list(cells)
    cells = re.split('[,;]', line)
    return cells if len(cells) > 1 else re.sub(r'^#\s+', '#', line).split()

"""Split a text file into rows and numbers, however it was typed or saved."""

import csv
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

MAX_BYTES = 64 * 2**20
MAX_LINE_LENGTH = 10_000

# Spreadsheets spell their errors in each language: #N/A, #NV, #DIV/0!, #WERT!, #NAME?
_MISSING = re.compile(r'(?i:|[+-]?nan|n/?a|<na>|null|none|-|#n/?[abdv])|#[^\sa-z]{3,10}[!?]')
_NUMBER = re.compile(r'[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,3})?|[+-]?nan', re.IGNORECASE)
_GROUPED = re.compile(r'[+-]?([1-9]\d{0,2})([.,])\d{3}((?:\2\d{3})*(?:(?!\2)[.,]\d+)?)')
_SPACED = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")  # 1 003 and 1'003
_TRUTH_VALUES = {'true': 1.0, 'yes': 1.0, 'false': 0.0, 'no': 0.0}


def read_text(path: Path, max_bytes: int) -> str:
    """Read a UTF-8 file, or raise ValueError if it is larger than `max_bytes` or is no text."""
    with path.open(encoding='utf-8-sig', errors='replace') as file:
        text = file.read(max_bytes + 1)
    if len(text) > max_bytes:
        raise ValueError(f'the file is larger than the limit of {max_bytes // 2**20} MB')
    if '\0' in text:
        raise ValueError('this is not UTF-8 text; save it as UTF-8')
    return text


def is_missing(cell: str) -> bool:
    """Tell whether a cell is empty, or holds NaN, a word for no value or a spreadsheet's error."""
    return _MISSING.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Tell whether a cell holds a number or NaN."""
    return bool(_NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell))


def is_mostly_numbers(cells: list[str]) -> bool:
    """Tell a row of numbers, even a mistyped one, from a title that has a number in it."""
    numbers = sum(all(map(is_number, cell.split())) for cell in cells if cell)
    return numbers >= 2 and numbers * 2 > sum(map(bool, cells))


class Table:
    """A text file of cells. Its rows are split as they are read, so only its text is in memory."""

    def __init__(self, path: Path) -> None:
        self._text = read_text(path, MAX_BYTES)
        self.coordinate_columns: list[int] = []
        self._separator = _find_separator(list(itertools.islice(self._lines(), 100)))

    def rows(self) -> Iterator[tuple[int, list[str], bool]]:
        """Yield the line number and cells of each row, and whether only spaces separate them."""
        line, first = '', 1

        def lines() -> Iterator[str]:
            nonlocal line
            for text in self._lines():
                yield (line := text)
            raise EOFError

        reader = _reader(lines(), self._separator)
        with suppress(csv.Error, EOFError):
            for cells in reader:
                by_spaces = False
                if not _is_split(cells) and reader.line_num == first:
                    cells, by_spaces = _split_line(line)
                if any(cells := [cell.strip() for cell in cells]):
                    yield first, cells, by_spaces
                first = reader.line_num + 1
        if first <= reader.line_num:
            raise ValueError(f'line {first}: a quotation mark is never closed')

    def number(self, cell: str) -> float:
        """Read a cell, or raise ValueError. A missing value is NaN, and `true` or `yes` is 1."""
        return float(cell if cell.isdecimal() else self.plain_number(cell))

    def plain_number(self, cell: str) -> str:
        """Spell a cell's number with a decimal point and without marks between thousands."""
        cell = _SPACED.sub('', cell)
        if grouped := _GROUPED.fullmatch(cell):
            mark = grouped[2]
            if not grouped[3] and self._is_ambiguous(mark):
                raise ValueError(
                    f'{cell!r} may be a thousand or a fraction; write {cell.replace(mark, "")}, '
                    f'or {cell}0 for the fraction'
                )
            if grouped[3] or mark not in self._decimal_marks[0]:
                cell = cell.replace(mark, '')
        if _NUMBER.fullmatch(cell):
            return cell.replace(',', '.')
        if is_missing(cell) or cell.lower() in _TRUTH_VALUES:
            return str(_TRUTH_VALUES.get(cell.lower(), math.nan))
        raise ValueError(f'{cell[:40]!r} is not a number')

    def _is_ambiguous(self, mark: str) -> bool:
        """Tell whether `mark` before three digits may be decimal, and may also group thousands."""
        anywhere, in_coordinates = self._decimal_marks
        return len(anywhere) != 1 or (mark in anywhere and not in_coordinates)

    @cached_property
    def _decimal_marks(self) -> tuple[set[str], bool]:
        """The marks in numbers that can be read in only one way, and if a coordinate has one."""
        # Between commas or spaces a dot is a decimal point, unless quoted numbers have commas.
        if self._separator == ',' and not re.search(r'"\s*-?[\d.]+,[\d.]+\s*"', self._text):
            return {'.'}, True
        rows = (cells for _, cells, _ in self.rows() if is_mostly_numbers(cells))
        found = ((_decimal_mark(it, n > 0), n) for cells in rows for n, it in enumerate(cells))
        marks = list(itertools.islice((pair for pair in found if pair[0]), 1000))
        columns = self.coordinate_columns
        return {mark for mark, _ in marks}, any(place in columns for _, place in marks)

    def _lines(self) -> Iterator[str]:
        for number, match in enumerate(re.finditer('(?m)^.*', self._text), 1):
            if len(line := match[0]) > MAX_LINE_LENGTH:
                raise ValueError(f'line {number} is longer than {MAX_LINE_LENGTH} characters')
            yield unicodedata.normalize('NFKC', line).replace('\N{MINUS SIGN}', '-')


def _decimal_mark(cell: str, is_coordinate: bool) -> str:
    """Return the mark that a cell shows to be decimal, or ''."""
    if not (grouped := _GROUPED.fullmatch(cell)):
        return re.sub('[^.,]', '', cell) if _NUMBER.fullmatch(cell) else ''
    if grouped[3]:
        return '.,'.replace(grouped[2], '')
    # A first column may count frames beyond 10,000, but no coordinate is that large.
    return grouped[2] if is_coordinate and len(grouped[1]) > 1 else ''


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader((f'{line}\n' for line in lines), delimiter=separator, skipinitialspace=True)


def _is_split(cells: list[str]) -> bool:
    return len(cells) >= 4 and not any(cell.rstrip().endswith(',') for cell in cells)


def _find_separator(lines: list[str]) -> str:
    """Choose the separator that splits most lines. Commas come last: they may be decimal."""
    counts = {mark: sum(_is_split(*_reader([line], mark)) for line in lines) for mark in ';\t|,'}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ','


def _split_line(line: str) -> tuple[list[str], bool]:
    """Split a line that is separated by spaces, or unlike the rest of its file."""
    if not re.search('[,;\t|]', line):
        return re.sub(r'^#\s+', '#', line).replace('"', '').split(), True
    if _is_split(cells := next(_reader([line], _find_separator([line])))):
        return cells, False
    cells = re.split('[,;]', line)
    return (cells, False) if len(cells) > 1 else (line.split(), True)

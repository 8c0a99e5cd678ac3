"""Read ground truth from the text files of OTB, UAV123, VOT and TLP, and from CSV."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.frame import NANOSECONDS
from elm_sparse_tracker.io.ground_truth import GroundTruth
from elm_sparse_tracker.io.tables import Row, is_number, parse_number, read_rows

MAX_COORDINATE = 1e6

_RECTANGLE = ('x', 'y', 'w', 'h')
_CORNERS = ('x1', 'y1', 'x2', 'y2')
_POLYGON = (*_CORNERS, 'x3', 'y3', 'x4', 'y4')
_CENTERED = ('cx', 'cy', 'w', 'h')
_CORNER_AND_SIZE = ('x1', 'y1', 'w', 'h')
_SHAPES = (_POLYGON, _RECTANGLE, _CORNERS, _CENTERED, _CORNER_AND_SIZE)
_UNNAMED = {
    4: _RECTANGLE,
    5: ('frame', *_RECTANGLE),
    6: ('frame', *_RECTANGLE, 'lost'),
    8: _POLYGON,
}
_SYNONYMS = {
    'frame': ('frames', 'frameid', 'frameindex', 'framenumber', 'frameno'),
    'stamp': ('time', 'timestamp'),
    'w': ('width', 'sizex'),
    'h': ('height', 'sizey'),
    'x1': ('xmin', 'left'),
    'y1': ('ymin', 'top'),
    'x2': ('xmax', 'right'),
    'y2': ('ymax', 'bottom'),
    'cx': ('centerx', 'centrex', 'xcenter', 'xcentre'),
    'cy': ('centery', 'centrey', 'ycenter', 'ycentre'),
    'lost': ('islost', 'absent'),
}
_NAMES = {synonym: name for name, synonyms in _SYNONYMS.items() for synonym in synonyms}


@dataclass(frozen=True)
class _Columns:
    """What each column holds, and which of them make the box."""

    names: tuple[str, ...]
    shape: tuple[str, ...]
    named: bool

    @classmethod
    def from_header(cls, row: Row) -> _Columns | None:
        plain = (re.sub(r'\(.*?\)|\[.*?\]|[^a-z0-9]', '', cell.lower()) for cell in row.cells)
        names = tuple(_NAMES.get(name, name) for name in plain)
        shape = next((shape for shape in _SHAPES if set(shape) <= set(names)), None)
        if shape is None:
            return None
        if repeated := [name for name in shape if names.count(name) > 1]:
            raise ValueError(f'line {row.line}: two columns are called {repeated[0]}')
        return cls(names, shape, named=True)

    @classmethod
    def from_count(cls, row: Row) -> _Columns:
        count = max(4, *(place for place, cell in enumerate(row.cells, 1) if cell))
        # Five columns may just as well be a box followed by something else.
        if count not in _UNNAMED or (count == 5 and row.cells[0] not in ('0', '1')):
            raise ValueError(
                f'line {row.line}: {count} columns; expected x,y,w,h, or frame,x,y,w,h,lost, or '
                'the 8 coordinates of a polygon, or a header that names x, y, w and h'
            )
        return cls(_UNNAMED[count], _POLYGON if count == len(_POLYGON) else _RECTANGLE, named=False)

    @property
    def is_own_csv(self) -> bool:
        return {'frame', 'stamp', 'angle', 'score'} <= set(self.names)

    def cells_of(self, row: Row) -> dict[str, str]:
        if _is_all_nan(row):
            return dict.fromkeys(self.names, 'nan')
        needed = 1 + max(self.names.index(name) for name in self.shape)
        if len(row.cells) < needed or any(row.cells[len(self.names) :]):
            raise ValueError(f'{len(row.cells)} columns where there should be {len(self.names)}')
        return dict(zip(self.names, row.cells + [''] * len(self.names), strict=False))


def read_truth_file(path: Path, origin: int | None = None) -> GroundTruth:
    """Read a file whose first pixel is numbered `origin`, by default as is usual for its format."""
    try:
        columns, rows = _find_table(read_rows(path))
        if origin is None:
            is_csv = columns.is_own_csv or (columns.named and path.suffix.lower() == '.csv')
            origin = 0 if is_csv or columns.shape == _POLYGON else 1
        key = next((name for name in ('frame', 'stamp') if name in columns.names), None)
        labels, keys = _read_labels(columns, rows, key, origin)
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None
    name = str(path)
    if key == 'frame' and not columns.is_own_csv and min(keys, default=0) > 0:
        name += ' (frames counted from 1)'
        labels = {frame - 1: box for frame, box in labels.items()}
    has_every_frame = key is None or (key == 'frame' and max(keys, default=0) <= len(keys))
    row_count = len(keys) if has_every_frame else None
    return GroundTruth(name, labels, by_stamp=key == 'stamp', row_count=row_count)


def _find_table(rows: list[Row]) -> tuple[_Columns, list[Row]]:
    """Pass over titles and comments, to the header or else the first row of numbers."""
    for place, row in enumerate(rows):
        columns = _Columns.from_header(row)
        if columns is None and _is_data(row):
            columns = _Columns.from_count(row)
        if columns is not None:
            # A lone NaN is a frame too, though it does not show how many columns there are.
            blanks = [above for above in rows[:place] if _is_all_nan(above)]
            body = rows[place + 1 :] if columns.named else blanks + rows[place:]
            return columns, [row for row in body if not row.cells[0].startswith('#')]
    raise ValueError('no row of boxes was found; expected lines such as 120,75,40,60')


def _is_data(row: Row) -> bool:
    """Tell a row of numbers, even a mistyped one, from a title that has a number in it."""
    numbers = sum(all(map(is_number, cell.split())) for cell in row.cells if cell)
    if row.cells[0].startswith('#'):
        return False
    return numbers >= 2 and numbers * 2 > sum(map(bool, row.cells))


def _is_all_nan(row: Row) -> bool:
    return all(cell.lower() == 'nan' for cell in row.cells)


def _read_labels(
    columns: _Columns, rows: list[Row], key_name: str | None, origin: int
) -> tuple[dict[int, Box | None], set[int]]:
    """Return the labels, and the keys of all rows, annotated or not."""
    labels: dict[int, Box | None] = {}
    keys: set[int] = set()
    for place, row in enumerate(rows):
        try:
            cells = columns.cells_of(row)
            key = place if key_name is None else _parse_key(key_name, cells[key_name])
            if key in keys:
                raise ValueError(f'this {key_name} came before; the file must hold one target')
            keys.add(key)
            values = [parse_number(cells[name]) for name in columns.shape]
            if parse_number(cells.get('lost', '0')) > 0:
                labels[key] = None
            elif not any(map(math.isnan, values)):
                labels[key] = _to_box(values, columns.shape, origin)
            elif not all(map(math.isnan, values)):
                raise ValueError('part of the box is missing')
        except ValueError as error:
            raise ValueError(f'line {row.line}: {error}') from None
    return labels, keys


def _parse_key(name: str, cell: str) -> int:
    value = parse_number(cell)
    if name == 'stamp' and is_number(cell) and math.isfinite(value):
        return round(Decimal(cell.replace(',', '.')) * NANOSECONDS)
    if name == 'frame' and value >= 0 and value.is_integer():
        return int(value)
    raise ValueError(f'{cell[:40]!r} is not a {name} number')


def _to_box(values: list[float], shape: tuple[str, ...], origin: int) -> Box | None:
    """Return the upright 0-based box, or None for the empty one that stands for "absent"."""
    if max(map(abs, values)) > MAX_COORDINATE:
        raise ValueError(f'a coordinate is beyond {MAX_COORDINATE:.0f} pixels')
    x, y, width, height = values[:4]
    if shape in (_POLYGON, _CORNERS):
        x, y = min(values[::2]), min(values[1::2])
        width, height = max(values[::2]) - x, max(values[1::2]) - y
    elif shape == _CENTERED:
        x, y = x - width / 2, y - height / 2
    if width == 0 or height == 0 or set(values) == {-1}:
        return None
    if width < 0 or height < 0:
        raise ValueError(f'the size {width:g} x {height:g} is negative')
    return (x - origin, y - origin, width, height)

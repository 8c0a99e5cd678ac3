"""Read ground truth from the text files of OTB, LaSOT, VOT, MOT and their kin, and from CSV."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.frame import NANOSECONDS
from elm_sparse_tracker.io.ground_truth import GroundTruth
from elm_sparse_tracker.io.tables import (
    MAX_BYTES,
    Row,
    is_missing,
    is_number,
    parse_number,
    read_rows,
    read_text,
)

MAX_COORDINATE = 1e6
ABSENCE_FILES = ('out_of_view.txt', 'full_occlusion.txt', 'absence.label')
"""LaSOT's and GOT-10k's flags, one a frame, beside a groundtruth.txt."""

_RECTANGLE = ('x', 'y', 'w', 'h')
_CORNERS = ('x1', 'y1', 'x2', 'y2')
_POLYGON = (*_CORNERS, 'x3', 'y3', 'x4', 'y4')
_CENTERED = ('cx', 'cy', 'w', 'h')
_CORNER_AND_SIZE = ('x1', 'y1', 'w', 'h')
_SHAPES = (_POLYGON, _RECTANGLE, _CORNERS, _CENTERED, _CORNER_AND_SIZE)
_MOT = ('frame', 'id', *_RECTANGLE)
_UNNAMED = {
    4: _RECTANGLE,
    5: ('frame', *_RECTANGLE),
    6: ('frame', *_RECTANGLE, 'lost'),
    8: _POLYGON,
    **{count: (*_MOT, 'flag', '', '', '')[:count] for count in (9, 10)},
}
_SYNONYMS = {
    'frame': ('frames', 'frameid', 'frameindex', 'framenumber', 'frameno'),
    'id': ('trackid', 'targetid', 'objectid'),
    'stamp': ('time', 'timestamp'),
    'w': ('width', 'sizex', 'bbwidth'),
    'h': ('height', 'sizey', 'bbheight'),
    'x1': ('xmin', 'left', 'bbleft'),
    'y1': ('ymin', 'top', 'bbtop'),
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
    def from_count(cls, rows: list[Row]) -> _Columns:
        row = rows[0]
        count = max(4, *(place for place, cell in enumerate(row.cells, 1) if cell))
        # Five columns may just as well be a box followed by something else.
        if count not in _UNNAMED or (count == 5 and row.cells[0] not in ('0', '1')):
            raise ValueError(
                f'line {row.line}: {count} columns; expected x,y,w,h, or frame,x,y,w,h,lost, or '
                'frame,id,x,y,w,h, or the 8 coordinates of a polygon, or a header that names x, y, '
                'w and h'
            )
        last = (cell for each in rows for cell in each.cells[5:6] if is_number(cell))
        if count == len(_MOT) and any(parse_number(cell) > 1 for cell in last):  # so no lost flag
            return cls(_MOT, _RECTANGLE, named=False)
        return cls(_UNNAMED[count], _POLYGON if count == len(_POLYGON) else _RECTANGLE, named=False)

    @property
    def is_own_csv(self) -> bool:
        return {'frame', 'stamp', 'angle', 'score'} <= set(self.names)

    def cells_of(self, row: Row) -> dict[str, str]:
        if _is_unannotated(row):
            return dict.fromkeys(self.names, 'nan')
        needed = 1 + max(self.names.index(name) for name in self.shape)
        if len(row.cells) < needed or any(row.cells[len(self.names) :]):
            raise ValueError(f'{len(row.cells)} columns where there should be {len(self.names)}')
        return dict(zip(self.names, row.cells + [''] * len(self.names), strict=False))


def read_truth_file(path: Path, origin: int | None = None, frame_count: int = 0) -> GroundTruth:
    """Read a file whose first pixel is numbered `origin`, by default as is usual for its format.

    Empty lines between rows are frames without a box if that makes `frame_count` rows.
    """
    warnings: list[str] = []
    try:
        columns, rows = _find_table(read_rows(path))
        if origin is None:
            is_csv = columns.is_own_csv or (columns.named and path.suffix.lower() == '.csv')
            origin = 0 if is_csv or columns.shape == _POLYGON else 1
        key = next((name for name in ('frame', 'stamp') if name in columns.names), None)
        if key is not None:
            rows = [row for row in rows if not _is_unannotated(row)]
        elif rows and rows[-1].line - rows[0].line + 1 == frame_count:
            by_line = {row.line: row for row in rows}
            lines = range(rows[0].line, rows[-1].line + 1)
            rows = [by_line.get(line, Row(line, [''])) for line in lines]
        _check_one_target(columns, rows, key)
        labels, lines_by_key = _read_labels(columns, rows, key, origin)
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None
    if key is None and path.stem == 'groundtruth':
        for file in filter(Path.is_file, map(path.with_name, ABSENCE_FILES)):
            flags = _read_flags(file)
            labels.update({frame: None for frame, flag in enumerate(flags[: len(rows)]) if flag})
            if len(flags) != len(rows):
                warnings.append(f'{file} has {len(flags)} flags for {len(rows)} rows')
    if negative := [frame for frame, box in labels.items() if box and min(box[2:]) < 0]:
        warnings.append(
            f'{path}: line {lines_by_key[negative[0]]}: the size is negative; the {len(negative)} '
            'rows like it count as not annotated'
        )
        labels = {frame: labels[frame] for frame in sorted(labels.keys() - set(negative))}
    name, keys = str(path), lines_by_key.keys()
    if key == 'frame' and not columns.is_own_csv and min(keys, default=0) > 0:
        name += ' (frames counted from 1)'
        labels = {frame - 1: box for frame, box in labels.items()}
    has_every_frame = key is None or (key == 'frame' and max(keys, default=0) <= len(keys))
    row_count = len(keys) if has_every_frame else None
    return GroundTruth(
        name, labels, by_stamp=key == 'stamp', row_count=row_count, warnings=warnings
    )


def _read_flags(path: Path) -> list[bool]:
    try:
        flags = re.findall(r'[^\s,;]+', read_text(path, MAX_BYTES))
        return [parse_number(flag) > 0 for flag in flags]
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None


def _check_one_target(columns: _Columns, rows: list[Row], key: str | None) -> None:
    if key is None or 'id' not in columns.names:
        return
    ids, keys = (
        {cell for row in rows for cell in row.cells[place : place + 1]}
        for place in map(columns.names.index, ('id', key))
    )
    # A named id may just number the rows.
    if len(ids) > 1 and (len(keys) < len(rows) or not columns.named):
        raise ValueError(
            f'its frame,id,x,y,w,h rows (MOT format) hold several targets, {len(ids)} ids; keep '
            'the rows of one id'
        )


def _find_table(rows: list[Row]) -> tuple[_Columns, list[Row]]:
    """Pass over titles and comments, to the header or else the first row of numbers."""
    for place, row in enumerate(rows):
        columns = _Columns.from_header(row)
        if columns is None and _is_data(row):
            columns = _Columns.from_count(rows[place:])
        if columns is not None:
            # A lone NaN is a frame too, though it does not show how many columns there are.
            blanks = [above for above in rows[:place] if _is_unannotated(above)]
            body = rows[place + 1 :] if columns.named else blanks + rows[place:]
            return columns, [row for row in body if not _is_comment(row)]
    raise ValueError('no row of boxes was found; expected lines such as 120,75,40,60')


def _is_data(row: Row) -> bool:
    """Tell a row of numbers, even a mistyped one, from a title that has a number in it."""
    numbers = sum(all(map(is_number, cell.split())) for cell in row.cells if cell)
    return numbers >= 2 and numbers * 2 > sum(map(bool, row.cells)) and not _is_comment(row)


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith('#') and not is_missing(row.cells[0])


def _is_unannotated(row: Row) -> bool:
    return all(map(is_missing, row.cells))


def _read_labels(
    columns: _Columns, rows: list[Row], key_name: str | None, origin: int
) -> tuple[dict[int, Box | None], dict[int, int]]:
    """Return the labels, and the line of each row by its key, annotated or not."""
    labels: dict[int, Box | None] = {}
    keys: dict[int, int] = {}
    for place, row in enumerate(rows):
        try:
            cells = columns.cells_of(row)
            key = place if key_name is None else _parse_key(key_name, cells[key_name])
            if key in keys:
                raise ValueError(f'this {key_name} came before; the file must hold one target')
            keys[key] = row.line
            values = [parse_number(cells[name]) for name in columns.shape]
            if parse_number(cells.get('lost', '0')) > 0:
                labels[key] = None
            elif not columns.named and parse_number(cells.get('flag', '1')) == 0:
                continue  # MOT's mark of a row that is not to be scored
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
    if width == 0 or height == 0 or width == height == -1:
        return None
    return (x - origin, y - origin, width, height)

"""Find the table in a ground-truth file, and tell what its columns hold."""

from __future__ import annotations

import re
from dataclasses import dataclass

from elm_sparse_tracker.io.tables import Row, is_missing, is_number, parse_number

_RECTANGLE = ('x', 'y', 'w', 'h')
CORNERS = ('x1', 'y1', 'x2', 'y2')
POLYGON = (*CORNERS, 'x3', 'y3', 'x4', 'y4')
CENTERED = ('cx', 'cy', 'w', 'h')
_CORNER_AND_SIZE = ('x1', 'y1', 'w', 'h')
_SHAPES = (POLYGON, _RECTANGLE, CORNERS, CENTERED, _CORNER_AND_SIZE)
_MOT = ('frame', 'id', *_RECTANGLE)
_UNNAMED = {
    4: _RECTANGLE,
    5: ('frame', *_RECTANGLE),
    6: ('frame', *_RECTANGLE, 'lost'),
    8: POLYGON,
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
class Columns:
    """What each column holds, and which of them make the box."""

    names: tuple[str, ...]
    shape: tuple[str, ...]
    named: bool

    @classmethod
    def from_header(cls, row: Row) -> Columns | None:
        plain = (re.sub(r'\(.*?\)|\[.*?\]|[^a-z0-9]', '', cell.lower()) for cell in row.cells)
        names = tuple(_NAMES.get(name, name) for name in plain)
        shape = next((shape for shape in _SHAPES if set(shape) <= set(names)), None)
        if shape is None:
            return None
        if repeated := [name for name in shape if names.count(name) > 1]:
            raise ValueError(f'line {row.line}: two columns are called {repeated[0]}')
        return cls(names, shape, named=True)

    @classmethod
    def from_count(cls, rows: list[Row]) -> Columns:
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
        return cls(_UNNAMED[count], POLYGON if count == len(POLYGON) else _RECTANGLE, named=False)

    @property
    def is_own_csv(self) -> bool:
        return {'frame', 'stamp', 'angle', 'score'} <= set(self.names)

    def cells_of(self, row: Row) -> dict[str, str]:
        if is_unannotated(row):
            return dict.fromkeys(self.names, 'nan')
        needed = 1 + max(self.names.index(name) for name in self.shape)
        if len(row.cells) < needed or any(row.cells[len(self.names) :]):
            raise ValueError(f'{len(row.cells)} columns where there should be {len(self.names)}')
        return dict(zip(self.names, row.cells + [''] * len(self.names), strict=False))


def check_one_target(columns: Columns, rows: list[Row], key: str | None) -> None:
    """Raise ValueError if the rows are those of several targets."""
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


def find_table(rows: list[Row]) -> tuple[Columns, list[Row]]:
    """Pass over titles and comments, to the header or else the first row of numbers."""
    for place, row in enumerate(rows):
        columns = Columns.from_header(row)
        if columns is None and _is_data(row):
            columns = Columns.from_count(rows[place:])
        if columns is not None:
            # A lone NaN is a frame too, though it does not show how many columns there are.
            blanks = [above for above in rows[:place] if is_unannotated(above)]
            body = rows[place + 1 :] if columns.named else blanks + rows[place:]
            return columns, [row for row in body if not _is_comment(row)]
    raise ValueError('no row of boxes was found; expected lines such as 120,75,40,60')


def _is_data(row: Row) -> bool:
    """Tell a row of numbers, even a mistyped one, from a title that has a number in it."""
    numbers = sum(all(map(is_number, cell.split())) for cell in row.cells if cell)
    return numbers >= 2 and numbers * 2 > sum(map(bool, row.cells)) and not _is_comment(row)


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith('#') and not is_missing(row.cells[0])


def is_unannotated(row: Row) -> bool:
    """Tell whether no cell of a row has a value."""
    return all(map(is_missing, row.cells))

"""Read MOTChallenge files: rows of frame,id,x,y,w,h,score, with frames and pixels from 1."""

from array import array
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from elm_sparse_tracker.io.columns import KNOWN_NAMES, MOT, BoxTable
from elm_sparse_tracker.io.tables import is_number
from elm_sparse_tracker.tracks.detection import DEFAULT_CLASS, Detection


class MotFile(Mapping[int, list[Detection]]):
    """The boxes of a file by the index of their frame, both from 0. A negative id is none.

    In ground truth, a box's score is the flag that says whether it counts. A header may name the
    columns in any order. Raises a ValueError that names the line and the cause.
    """

    def __init__(self, path: Path, first_pixel: int | None = None) -> None:
        self.path, table = path, BoxTable(path, _guess_names)
        self.names_classes = table.has_header and 'class' in table.names
        first_frame = 0 if table.is_track_csv else 1
        origin = first_frame if first_pixel is None else first_pixel
        classes: dict[str, int] = {}
        values = array('d')
        with table.naming_errors():
            if 'frame' not in table.names:
                raise ValueError(f'no column is called frame: {KNOWN_NAMES}')
            for cells in filter(None, table.records()):
                if (frame := table.whole_number('frame', cells['frame'])) < first_frame:
                    raise ValueError(f'frames count from {first_frame}, but this is {frame}')
                x, y, width, height = table.box(cells, is_checked=False)  # Callers check it.
                name = classes.setdefault(_class(table, cells.get('class', '')), len(classes))
                number, score = table.number(cells.get('id', '')), _score(table, cells)
                if not table.is_absent(cells):
                    row = (frame - first_frame, number, x - origin, y - origin, width, height)
                    values.extend((*row, score, name))
            if not values:
                raise ValueError(f'no row of {",".join(MOT)},score was found')
        self._rows, self.classes = np.asarray(values).reshape(-1, 8), list(classes)
        self._order = np.argsort(self._rows[:, 0], kind='stable')
        self._frames = self._rows[self._order, 0]

    def __getitem__(self, index: int) -> list[Detection]:
        first, end = np.searchsorted(self._frames, (index, index + 1.0))
        if first == end:
            raise KeyError(index)
        return [
            Detection((x, y, w, h), score, self.classes[int(name)], f'{n:.0f}' if n >= 0 else '')
            for _, n, x, y, w, h, score, name in self._rows[self._order[first:end]].tolist()
        ]

    def __iter__(self) -> Iterator[int]:
        return map(int, np.unique(self._frames))

    def __len__(self) -> int:
        return len(np.unique(self._frames))


read_mot = MotFile


def _guess_names(rows: Iterator[list[str]]) -> tuple[str, ...]:
    first = next(rows)
    count = max(place for place, cell in enumerate(first, 1) if cell)
    if count < len(MOT):
        raise ValueError(f'{count} columns; expected {",".join(MOT)},score')
    if count == 8 and first[7].startswith(('0.', '0,')):
        raise ValueError(f'the last column may be the score; add a header: {KNOWN_NAMES}')
    # Since MOT16, ground truth has a class and a visibility in place of three world coordinates.
    has_class = count in (8, 9) and first[7] != '-1'
    return (*MOT, 'score', 'class' if has_class else '', *[''] * len(first))[: len(first)]


def _class(table: BoxTable, cell: str) -> str:
    return f'{table.number(cell):g}' if is_number(cell) else cell or DEFAULT_CLASS


def _score(table: BoxTable, cells: dict[str, str]) -> float:
    """Return 1 where no score is given. Refuse a column that may be the score by another name."""
    if 'score' not in cells:
        for name in cells.keys() - {*MOT, *table.shape, 'stamp', 'visibility', 'angle', ''}:
            if '%' in name or (cells[name].startswith(('0.', '0,')) and table.number(cells[name])):
                raise ValueError(f'if the column {name!r} is the score, call it so: {KNOWN_NAMES}')
    score = table.number(cells.get('score') or '1')
    return 1.0 if score == -1 else score

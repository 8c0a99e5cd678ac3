"""MOTChallenge files: rows of frame,id,x,y,w,h,score, with frames and pixels counted from 1."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.tables import Row, is_number, parse_number, read_rows
from elm_sparse_tracker.tracks.detection import Detection
from elm_sparse_tracker.tracks.track import Track

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

_FORMAT = 'frame,id,x,y,w,h,score'
_LEAST_COLUMNS = 6
_HEADINGS = (
    ('frame',),
    ('id', 'track', 'object', 'target'),
    ('x', 'left'),
    ('y', 'top'),
    ('w',),
    ('h',),
)
"""What the first columns' headings may contain, if the file has any."""


def read_mot(path: Path) -> dict[int, list[Detection]]:
    """Return the boxes by the index of their frame, both from 0. An id below 1 is none."""
    frames: dict[int, list[Detection]] = {}
    try:
        for row in read_rows(path):
            if row.cells[0].startswith('#') or (not frames and _precedes_the_table(row)):
                continue
            index, detection = _read_row(row)
            frames.setdefault(index, []).append(detection)
        if not frames:
            raise ValueError(f'no row of {_FORMAT} was found')
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None
    return frames


class MotWriter:
    """A row for each track in sight in each frame."""

    def __init__(self, file: SupportsWrite[str]) -> None:
        self._writer = csv.writer(file, lineterminator='\n')

    def write(self, frame: Frame, tracks: Iterable[Track]) -> None:
        """Append a frame's rows."""
        for track in tracks:
            x, y, width, height = track.estimate.box
            numbers = (
                f'{value:.3f}' for value in (x + 1, y + 1, width, height, track.estimate.score)
            )
            self._writer.writerow([frame.index + 1, track.id, *numbers, -1, -1, -1])


def _precedes_the_table(row: Row) -> bool:
    """Tell a title or a header from data, and refuse a header with the columns in another order."""
    if sum(map(is_number, row.cells)) * 2 > sum(map(bool, row.cells)):
        return False
    headings = [cell.lower() for cell in row.cells]
    if len(headings) >= _LEAST_COLUMNS and all(headings[:_LEAST_COLUMNS]):
        for heading, words in zip(headings, _HEADINGS, strict=False):
            if not any(word in heading for word in words):
                raise ValueError(f'line {row.line}: the columns must be {_FORMAT}, in this order')
    return True


def _read_row(row: Row) -> tuple[int, Detection]:
    try:
        if len(row.cells) < _LEAST_COLUMNS:
            raise ValueError(f'{len(row.cells)} columns; expected {_FORMAT}')
        frame, number, x, y, width, height = map(parse_number, row.cells[:_LEAST_COLUMNS])
        score = parse_number(row.cells[6]) if any(row.cells[6:7]) else 1.0
        if not (frame >= 1 and frame.is_integer()):
            raise ValueError(f'the frame must be a whole number from 1, not {row.cells[0][:40]!r}')
    except ValueError as error:
        raise ValueError(f'line {row.line}: {error}') from None
    identity = f'{number:.0f}' if 1 <= number < math.inf else ''
    score = 1.0 if score == -1 else score  # The format's word for "not given".
    return int(frame) - 1, Detection((x - 1, y - 1, width, height), score, id=identity)

"""Read where and when the target starts in each of many recordings."""

from __future__ import annotations

import dataclasses
import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from elm_sparse_tracker.io.boxes import is_box
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.tables import Row, is_number, parse_number, read_rows

COLUMNS = ('recording', 'start', 'x', 'y', 'w', 'h')

_SYNONYMS = {
    **dict.fromkeys(('name', 'path', 'file', 'bag', 'video', 'sequence'), 'recording'),
    **dict.fromkeys(('time', 'seconds', 'at'), 'start'),
    'width': 'w',
    'height': 'h',
}


def apply_starts(path: Path, recordings: Sequence[Recording]) -> tuple[list[Recording], list[str]]:
    """Give each listed recording its start and box. Return all, and warnings of unused rows."""
    names, files = defaultdict(set), {}
    for recording in recordings:
        files[_plain(os.path.realpath(recording.path))] = recording
        for name in (recording.name, recording.path.name, f'{recording.suite}/{recording.name}'):
            names[_plain(name)].add(recording)
    started: dict[Recording, Recording] = {}
    warnings = []
    try:
        for line, cells in _entries(read_rows(path)):
            name = cells['recording']
            places = (_plain(os.path.realpath(folder / name)) for folder in (path.parent, Path()))
            matches = names[name] or {files[place] for place in places if place in files}
            if not matches:
                warnings.append(f'{path}: line {line}: {name!r} is none of these recordings')
            elif len(matches) > 1:
                raise ValueError(f'line {line}: several recordings are {name!r}; give the path')
            elif (recording := next(iter(matches))) in started:
                raise ValueError(f'line {line}: {name!r} has a start already')
            else:
                started[recording] = _started(recording, line, cells)
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None
    if not started:
        raise ValueError(f'{path}: no row names one of these recordings')
    return [started.get(recording, recording) for recording in recordings], warnings


def _entries(rows: list[Row]) -> list[tuple[int, dict[str, str]]]:
    """Return each row's line and cells by column. Titles above the header are passed over."""
    columns: Sequence[str] = COLUMNS
    for place, row in enumerate(rows):
        words = (re.match(r'[#\s]*([a-z\d]*)', cell.lower()) for cell in row.cells)
        titles = [_SYNONYMS.get(word[1], word[1]) for word in words if word]
        if 'x' in titles and 'y' in titles:
            if unclear := [name for name in COLUMNS if titles.count(name) != 1]:
                raise ValueError(f'line {row.line}: the header needs one column {unclear[0]}')
            columns, rows = titles, rows[place + 1 :]
            break
    entries = []
    for line, cells in rows:
        if cells[0].startswith('#') and not any(map(is_number, cells[-2:])):
            continue
        if len(cells) <= max(map(columns.index, COLUMNS)) or any(cells[len(columns) :]):
            raise ValueError(f'line {line}: expected {",".join(columns)}')
        entries.append((line, dict(zip(columns, cells, strict=False))))
    return entries


def _started(recording: Recording, line: int, cells: dict[str, str]) -> Recording:
    start = cells['start']
    try:
        x, y, width, height = (parse_number(cells[name]) for name in 'xywh')
        if not is_box((x, y, width, height)):
            raise ValueError('the box is empty or incomplete')
        number = parse_number(re.sub(r'(?<=\d) ?[fs]$', '', start))
        if not 0 <= number < math.inf:
            raise ValueError(f'the start must be seconds (2.5) or a frame (75f), not {start!r}')
    except ValueError as error:
        raise ValueError(f'line {line}: {error}') from None
    frame, seconds = (number, 0.0) if start.endswith('f') else (0, number)
    return dataclasses.replace(
        recording,
        roi=(x, y, width, height),
        topic=cells.get('topic') or recording.topic,
        frame_range=dataclasses.replace(
            recording.frame_range, start_frame=frame, start_seconds=seconds
        ),
    )


def _plain(name: str) -> str:
    """Spell a name as `read_rows` does."""
    return unicodedata.normalize('NFKC', name)

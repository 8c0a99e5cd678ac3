"""Read where and when the target starts in each of many recordings."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from elm_sparse_tracker.io.boxes import is_box
from elm_sparse_tracker.io.columns import RECTANGLE, BoxTable
from elm_sparse_tracker.io.frame import NANOSECONDS
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.tables import is_number

_PATTERNS = {
    'recording': '(recording|file|bag|video|sequence)(name|path|file|id)?|name|path',
    'start': '(start)?(time|seconds|at)|start',
    'startframe': '(start|first)frame',
    'topic': '(image)?topic(name)?',
}


def apply_starts(path: Path, recordings: Sequence[Recording]) -> tuple[list[Recording], list[str]]:
    """Give each recording that the file lists its start and box.

    Returns:
        All recordings, and a warning for each row that names none of them.

    Raises:
        ValueError: A row cannot be used. The message has its line and the cause.
    """
    names, files = defaultdict(set), {}
    for recording in recordings:
        files[_as_read(os.path.realpath(recording.path))] = recording
        for name in (recording.name, recording.path.name, f'{recording.suite}/{recording.name}'):
            names[_as_read(name)].add(recording)
    table = BoxTable(path, lambda _: ('recording', 'start', *RECTANGLE), _PATTERNS)
    started: dict[Recording, Recording] = {}
    warnings = []
    with table.naming_errors():
        if 'recording' not in table.names or not {'start', 'startframe', 'frame'} & {*table.names}:
            raise ValueError('the header needs one column recording and one column start')
        for cells in filter(None, table.records()):
            name = cells['recording']
            places = (_as_read(os.path.realpath(folder / name)) for folder in (path.parent, Path()))
            matches = names[name] or {files[place] for place in places if place in files}
            if not matches:
                warnings.append(f'{path}: line {table.line}: {name!r} is none of these recordings')
            elif len(matches) > 1:
                raise ValueError(f'several recordings are {name!r}; give the path')
            elif (recording := next(iter(matches))) in started:
                raise ValueError(f'{name!r} has a start already')
            else:
                started[recording] = _started(recording, table, cells)
        if not started:
            raise ValueError('no row names one of these recordings')
    return [started.get(recording, recording) for recording in recordings], warnings


def _started(recording: Recording, table: BoxTable, cells: dict[str, str]) -> Recording:
    if not is_box(box := table.box(cells)):
        raise ValueError('the box is empty or incomplete')
    text = next(cells[name] for name in ('start', 'startframe', 'frame') if name in cells)
    number = re.sub(r'(?<=\d) ?[fs]$', '', text)
    if not is_number(number) or not table.number(number) >= 0:
        raise ValueError(f'the start must be seconds (2.5) or a frame (75f), not {text!r}')
    start = replace(recording.frame_range, start_frame=0, start_seconds=0)
    if text.endswith('f') or 'start' not in cells:
        start = replace(start, start_frame=table.whole_number('frame', number))
    else:
        start = replace(start, start_seconds=table.nanoseconds(number) / NANOSECONDS)
    topic = cells.get('topic') or recording.topic
    return replace(recording, roi=box, topic=topic, frame_range=start)


def _as_read(name: str) -> str:
    """Spell a file's name as it comes out of a table, even if it is not UTF-8."""
    return unicodedata.normalize('NFKC', os.fsencode(name).decode(errors='replace'))

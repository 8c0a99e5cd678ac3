"""Read one target's ground truth from the text files of OTB, LaSOT, VOT, MOT and from CSV."""

import itertools
import math
import re
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from elm_sparse_tracker.io.columns import MOT, POLYGON, RECTANGLE, BoxTable
from elm_sparse_tracker.io.ground_truth import ABSENT, GroundTruth
from elm_sparse_tracker.io.tables import MAX_BYTES, is_missing, read_text

ABSENCE_FILES = ('out_of_view.txt', 'full_occlusion.txt', 'absence.label')
"""LaSOT's and GOT-10k's flags, one a frame, beside a groundtruth.txt."""

_NOT_ANNOTATED = (math.nan,) * 4


class SeveralTargetsError(ValueError):
    """The file is the ground truth of several targets."""


def read_truth_file(path: Path, origin: int | None = None, frame_count: int = 0) -> GroundTruth:
    """Read a ground-truth file, or raise a ValueError that names the line and the cause.

    Args:
        path: The file.
        origin: The number of its first pixel. By default, what is usual for its format.
        frame_count: Empty lines between rows count as frames if that gives this many rows.
    """
    table = BoxTable(path, _guess_names)
    key = next((name for name in ('frame', 'stamp') if name in table.names), None)
    keys, lines, boxes = _read_rows(table, key)
    if key is None:
        has_blank_frames = len(lines) and lines[-1] - lines[0] + 1 == frame_count
        keys = lines - lines[0] if has_blank_frames else np.arange(len(lines))
    row_count = int(keys.max(initial=-1)) + 1 if key is None else len(keys)
    may_be_key = table.names[0] not in (*table.shape, 'class', 'score', 'lost', 'present')
    if key is None and may_be_key and frame_count not in (0, row_count):
        raise ValueError(
            f'{path}: its {row_count} rows cannot be matched to {frame_count} frames; if the '
            f'column {table.names[0]!r} tells which frame a row is for, call it frame or stamp'
        )
    if row_count > len(keys):
        given, boxes = boxes, np.full((row_count, 4), np.nan)
        boxes[keys], keys = given, np.arange(row_count)
        lines = keys + lines[0]
    sizes = boxes[:, 2:]
    boxes[(sizes == 0).any(axis=1) | (sizes == -1).all(axis=1)] = ABSENT
    has_flags = key is None and path.stem == 'groundtruth'
    warnings = _apply_absence_files(path, boxes) if has_flags else []
    if (negative := (sizes < 0).any(axis=1)).any():
        warnings.append(
            f'{path}: line {lines[negative][0]}: the size is negative; such rows '
            f'({negative.sum()} in all) count as not annotated'
        )
        boxes[negative] = _NOT_ANNOTATED
    if (sizes > 0).any() and not (boxes > 1).any():
        raise ValueError(f'{path}: every number is 1 or less; give pixels, not shares of the image')
    if origin is None:
        is_csv = table.is_track_csv or (table.has_header and path.suffix.lower() == '.csv')
        origin = 0 if is_csv or table.shape == POLYGON else 1
    boxes[:, :2] -= origin
    name, by_stamp = str(path), key == 'stamp'
    is_complete = not by_stamp and keys.max(initial=0) <= len(keys)
    if key == 'frame' and not table.is_track_csv and keys.all():
        name, keys = f'{path} (frames counted from 1)', keys - 1
    return GroundTruth(
        name, keys, boxes, by_stamp=by_stamp, is_complete=is_complete, warnings=warnings
    )


def _guess_names(rows: Iterator[list[str]]) -> tuple[str, ...]:
    first = next(rows)
    count = max(place for place, cell in enumerate(first, 1) if cell)

    def holds_flags(column: int) -> bool:
        cells = (
            cell for row in itertools.chain([first], rows) for cell in row[column : column + 1]
        )
        return all(
            re.fullmatch(r'(?i)-?[01]([.,]0*)?|[a-z]+', it) or is_missing(it) for it in cells
        )

    if count <= 4:
        return RECTANGLE
    if count == 5 and first[0] in ('0', '1'):  # Otherwise it may be a box and something else.
        return ('frame', *RECTANGLE)
    if count == 6:
        return ('frame', *RECTANGLE, 'lost') if holds_flags(5) else MOT
    if count == 8 and not holds_flags(6):
        return POLYGON
    if count in (8, 9, 10) or (count == 7 and holds_flags(6)):
        return (*MOT, 'score', *[''] * (count - 7))
    raise ValueError(
        f'{count} columns; expected x,y,w,h, or frame,x,y,w,h,lost, or frame,id,x,y,w,h, or the 8 '
        'coordinates of a polygon, or a header that names x, y, w and h'
    )


def _read_rows(table: BoxTable, key: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows' (N,) frames or stamps, their (N,) lines and their (N, 4) boxes."""
    keys, lines, boxes = array('q'), array('i'), array('d')
    first_id, has_several_ids = None, False
    has_mot_flag = {'id', 'score'} <= set(table.names) and not table.is_track_csv
    with table.naming_errors():
        for cells in table.records():
            if key and not cells:
                continue
            if key == 'stamp':
                keys.append(table.nanoseconds(cells[key]))
            elif key:
                keys.append(table.whole_number(key, cells[key]))
                if keys[-1] < 0:
                    raise ValueError('the frame must not be negative')
            first_id = first_id or cells.get('id')
            has_several_ids |= cells.get('id', first_id) != first_id
            lines.append(table.line)
            if table.is_absent(cells):
                boxes.extend(ABSENT)
            elif not cells or (has_mot_flag and table.number(cells['score']) == 0):
                boxes.extend(_NOT_ANNOTATED)
            else:
                boxes.extend(table.box(cells))
    order = np.argsort(keys, kind='stable')
    repeats = order[1:][np.diff(np.asarray(keys)[order]) == 0]
    # A column that a header calls id may just number the rows.
    if key and has_several_ids and (len(repeats) or not table.has_header):
        raise SeveralTargetsError(
            f'{table.path}: its frame,id,x,y,w,h rows (MOT format) hold several targets; keep the '
            'rows of one id, or score them all with evaluate --detections or --detector'
        )
    if len(repeats):
        raise ValueError(
            f'{table.path}: line {lines[repeats.min()]}: this {key} came before; the file must '
            'hold one target'
        )
    return np.asarray(keys), np.asarray(lines), np.asarray(boxes).reshape(-1, 4)


def _apply_absence_files(path: Path, boxes: np.ndarray) -> list[str]:
    """Mark the frames that the files beside `path` flag as absent, and return warnings."""
    warnings = []
    for file in filter(Path.is_file, map(path.with_name, ABSENCE_FILES)):
        try:
            words = re.finditer(r'[^\s,;]+', read_text(file, MAX_BYTES))
            flags = np.fromiter((float(word[0]) > 0 for word in words), bool)
        except ValueError as error:
            raise ValueError(f'{file}: {error}') from None
        boxes[np.flatnonzero(flags[: len(boxes)])] = ABSENT
        if len(flags) != len(boxes):
            warnings.append(f'{file} has {len(flags)} flags for {len(boxes)} rows')
    return warnings

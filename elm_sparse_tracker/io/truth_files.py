"""Read ground truth from the text files of OTB, LaSOT, VOT, MOT and their kin, and from CSV."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from pathlib import Path

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.frame import NANOSECONDS
from elm_sparse_tracker.io.ground_truth import GroundTruth
from elm_sparse_tracker.io.tables import (
    MAX_BYTES,
    Row,
    is_number,
    parse_number,
    read_rows,
    read_text,
)
from elm_sparse_tracker.io.truth_columns import (
    CENTERED,
    CORNERS,
    POLYGON,
    Columns,
    check_one_target,
    find_table,
    is_unannotated,
)

MAX_COORDINATE = 1e6
ABSENCE_FILES = ('out_of_view.txt', 'full_occlusion.txt', 'absence.label')
"""LaSOT's and GOT-10k's flags, one a frame, beside a groundtruth.txt."""


def read_truth_file(path: Path, origin: int | None = None, frame_count: int = 0) -> GroundTruth:
    """Read a file whose first pixel is numbered `origin`, by default as is usual for its format.

    Empty lines between rows are frames without a box if that makes `frame_count` rows.
    """
    try:
        columns, rows = find_table(read_rows(path))
        if origin is None:
            is_csv = columns.is_own_csv or (columns.named and path.suffix.lower() == '.csv')
            origin = 0 if is_csv or columns.shape == POLYGON else 1
        key = next((name for name in ('frame', 'stamp') if name in columns.names), None)
        if key is not None:
            rows = [row for row in rows if not is_unannotated(row)]
        elif rows and rows[-1].line - rows[0].line + 1 == frame_count:
            by_line = {row.line: row for row in rows}
            lines = range(rows[0].line, rows[-1].line + 1)
            rows = [by_line.get(line, Row(line, [''])) for line in lines]
        check_one_target(columns, rows, key)
        labels, lines_by_key = _read_labels(columns, rows, key, origin)
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None
    has_flags = key is None and path.stem == 'groundtruth'
    warnings = _apply_flags(path, labels, len(rows)) if has_flags else []
    if negative := [frame for frame, box in labels.items() if box and min(box[2:]) < 0]:
        warnings.append(
            f'{path}: line {lines_by_key[negative[0]]}: the size is negative; such rows '
            f'({len(negative)} in all) count as not annotated'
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


def _apply_flags(path: Path, labels: dict[int, Box | None], row_count: int) -> list[str]:
    """Mark the frames that the files beside `path` flag as absent, and return warnings."""
    warnings = []
    for file in filter(Path.is_file, map(path.with_name, ABSENCE_FILES)):
        try:
            flags = list(map(parse_number, re.findall(r'[^\s,;]+', read_text(file, MAX_BYTES))))
        except ValueError as error:
            raise ValueError(f'{file}: {error}') from None
        labels.update({frame: None for frame, flag in enumerate(flags[:row_count]) if flag > 0})
        if len(flags) != row_count:
            warnings.append(f'{file} has {len(flags)} flags for {row_count} rows')
    return warnings


def _read_labels(
    columns: Columns, rows: list[Row], key_name: str | None, origin: int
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
    if shape in (POLYGON, CORNERS):
        x, y = min(values[::2]), min(values[1::2])
        width, height = max(values[::2]) - x, max(values[1::2]) - y
    elif shape == CENTERED:
        x, y = x - width / 2, y - height / 2
    if width == 0 or height == 0 or width == height == -1:
        return None
    return (x - origin, y - origin, width, height)

"""Write boxes as CSV, or in MOTChallenge's format."""

import csv
import itertools
import re
from collections import defaultdict
from decimal import Decimal
from typing import TextIO

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame
from elm_sparse_tracker.io.outputs import FileWriter

HEADER = ('frame', 'stamp', 'x', 'y', 'w', 'h', 'angle', 'score', 'lost')


class CsvWriter:
    """A row for each estimate, with the exact stamp in seconds and, if wanted, the target's id."""

    def __init__(self, file: FileWriter | TextIO, with_ids: bool = False) -> None:
        self._writer, self._with_ids = csv.writer(file, lineterminator='\n'), with_ids
        self._writer.writerow(HEADER + ('id',) * with_ids)

    def write(self, frame: Frame, estimate: Estimate, target_id: str = '') -> None:
        """Append a row."""
        stamp = Decimal(frame.stamp_ns) / NANOSECONDS
        numbers = (f'{value:.6f}' for value in (*estimate.box, estimate.angle, estimate.score))
        row = [frame.index, f'{stamp:.9f}', *numbers, int(estimate.lost)]
        self._writer.writerow(row + [without_formula(target_id)] * self._with_ids)


class MotWriter:
    """Rows of frame,id,x,y,w,h,score,-1,-1,-1, with frames and pixels counted from 1.

    The format has only whole numbers as ids, so other ids are numbered from a million.
    """

    def __init__(self, file: FileWriter) -> None:
        self._writer = csv.writer(file, lineterminator='\n')
        self._numbers: dict[str, int] = defaultdict(itertools.count(10**6).__next__)

    def write(self, frame: Frame, estimate: Estimate, target_id: str) -> None:
        """Append a row."""
        x, y, width, height = estimate.box
        values = (f'{value:.3f}' for value in (x + 1, y + 1, width, height, estimate.score))
        number = target_id if re.fullmatch('[0-9]+', target_id) else self._numbers[target_id]
        self._writer.writerow([frame.index + 1, number, *values, -1, -1, -1])


def without_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(('=', '+', '-', '@'))
    return f"'{cell}" if is_formula else cell

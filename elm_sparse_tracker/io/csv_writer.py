"""Write estimates as CSV."""

from __future__ import annotations

import csv
from decimal import Decimal
from typing import TYPE_CHECKING

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

HEADER = ('frame', 'stamp', 'x', 'y', 'w', 'h', 'angle', 'score', 'lost')


class CsvWriter:
    """A row for each estimate, with the exact stamp in seconds and, if wanted, the target's id."""

    def __init__(self, file: SupportsWrite[str], with_ids: bool = False) -> None:
        self._writer, self._with_ids = csv.writer(file, lineterminator='\n'), with_ids
        self._writer.writerow(HEADER + ('id',) * with_ids)

    def write(self, frame: Frame, estimate: Estimate, target_id: str = '') -> None:
        """Append a row."""
        stamp = Decimal(frame.stamp_ns) / NANOSECONDS
        numbers = (f'{value:.6f}' for value in (*estimate.box, estimate.angle, estimate.score))
        row = [frame.index, f'{stamp:.9f}', *numbers, int(estimate.lost)]
        self._writer.writerow(row + [target_id] * self._with_ids)

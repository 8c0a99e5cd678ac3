"""Write estimates as CSV."""

from __future__ import annotations

from decimal import Decimal
from typing import TextIO

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame

HEADER = 'frame,stamp,x,y,w,h,angle,score,lost'


class CsvWriter:
    """One row a frame, with the exact stamp in seconds."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        print(HEADER, file=file)

    def write(self, frame: Frame, estimate: Estimate) -> None:
        """Append a row in one piece, so that even a killed run leaves only whole rows."""
        stamp = Decimal(frame.stamp_ns) / NANOSECONDS
        numbers = ','.join(
            f'{value:.6f}' for value in (*estimate.box, estimate.angle, estimate.score)
        )
        self._file.write(f'{frame.index},{stamp:.9f},{numbers},{estimate.lost:d}\n')
        self._file.flush()

"""Write boxes as CSV, or in MOTChallenge's format."""

import csv
from collections.abc import Iterable
from decimal import Decimal
from typing import TextIO

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame
from elm_sparse_tracker.io.outputs import FileWriter
from elm_sparse_tracker.tracks.track import Track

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
        self._writer.writerow(row + [target_id] * self._with_ids)


def write_mot(file: FileWriter | TextIO, frame: Frame, tracks: Iterable[Track]) -> None:
    """Append a row of frame,id,x,y,w,h,score,-1,-1,-1 for each track, counted from 1."""
    writer = csv.writer(file, lineterminator='\n')
    for track in tracks:
        x, y, width, height = track.estimate.box
        numbers = (f'{value:.3f}' for value in (x + 1, y + 1, width, height, track.estimate.score))
        writer.writerow([frame.index + 1, track.id, *numbers, -1, -1, -1])

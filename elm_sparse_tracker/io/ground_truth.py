"""Where the target really is, frame by frame."""

from __future__ import annotations

import bisect
from collections.abc import Sequence

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.frame import Frame

STAMP_TOLERANCE_NS = 1_000_000
"""Stamps that went through floating point or text are rarely exact."""


class GroundTruth:
    """Labels by frame index or by stamp: a box, or None where the target is known to be absent.

    A frame without a label is not annotated. `row_count` is given for a file whose rows stand
    for all frames in turn, and should therefore be as many.
    """

    def __init__(
        self,
        name: str,
        labels: dict[int, Box | None],
        *,
        by_stamp: bool = False,
        row_count: int | None = None,
        warnings: Sequence[str] = (),
    ) -> None:
        if not any(labels.values()):
            raise ValueError(f'{name}: the ground truth holds no box')
        self.name = name
        self.labels = labels
        self.warnings = warnings
        self._row_count = row_count
        self._stamps = sorted(labels) if by_stamp else None

    def box_at(self, frame: Frame) -> Box | None:
        """Return the target's box, or None if it is absent or the frame is not annotated."""
        return self.labels.get(self._key(frame))

    def is_absent(self, frame: Frame) -> bool:
        """Tell whether the target is known to be out of sight."""
        key = self._key(frame)
        return key in self.labels and self.labels[key] is None

    def mismatch(self, frame_count: int) -> str | None:
        """Describe how the number of labels disagrees with the number of frames, if it does."""
        if self._row_count is not None:
            count, consequence = self._row_count, 'rows are matched from the first frame on'
        elif self._stamps is None and max(self.labels) >= frame_count:
            count, consequence = max(self.labels) + 1, 'the rest are left out'
        else:
            count, consequence = len(self.labels), 'only frames with a match are scored'
        if count == frame_count:
            return None
        return f'{self.name} has rows for {count} frames but there are {frame_count}; {consequence}'

    def _key(self, frame: Frame) -> int:
        if self._stamps is None:
            return frame.index
        place = bisect.bisect(self._stamps, frame.stamp_ns)
        neighbours = self._stamps[max(0, place - 1) : place + 1]
        nearest = min(neighbours, key=lambda stamp: abs(stamp - frame.stamp_ns))
        return nearest if abs(nearest - frame.stamp_ns) <= STAMP_TOLERANCE_NS else frame.stamp_ns

"""Where one target really is, frame by frame."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.frame import Frame

ABSENT = (0.0, 0.0, 0.0, 0.0)
STAMP_TOLERANCE_NS = 1_000_000
"""Stamps that went through floating point or text are rarely exact."""


class GroundTruth:
    """A box for each annotated frame. Raises ValueError if there is none.

    Args:
        name: The file or topic, for messages.
        keys: (N,) frame indices, or with `by_stamp` stamps in nanoseconds.
        boxes: (N, 4) boxes. ABSENT means out of sight, and NaN means not annotated.
        is_complete: Whether there should be exactly one row for each frame.
    """

    def __init__(
        self,
        name: str,
        keys: ArrayLike,
        boxes: ArrayLike,
        *,
        by_stamp: bool = False,
        is_complete: bool = False,
        warnings: Sequence[str] = (),
    ) -> None:
        keys, boxes = np.asarray(keys, np.int64), np.reshape(boxes, (-1, 4))
        if not (boxes[:, 2] > 0).any():
            raise ValueError(f'{name}: the ground truth holds no box')
        self.name, self.warnings, self._by_stamp = name, warnings, by_stamp
        self._row_count = len(keys) if is_complete else None
        annotated = np.flatnonzero(boxes[:, 2] >= 0)
        self._rows = annotated[np.argsort(keys[annotated], kind='stable')]
        self._keys, self._boxes = keys[self._rows], boxes

    @cached_property
    def labels(self) -> dict[int, Box | None]:
        """Each annotated frame's box by its key, or None where the target is absent."""
        return {int(key): self._label(place) for place, key in enumerate(self._keys)}

    def box_at(self, frame: Frame) -> Box | None:
        """Return the target's box, or None if it is absent or the frame is not annotated."""
        return None if (place := self._find(frame)) is None else self._label(place)

    def is_absent(self, frame: Frame) -> bool:
        """Tell whether the target is known to be out of sight."""
        return (place := self._find(frame)) is not None and self._label(place) is None

    def mismatch(self, frame_count: int) -> str | None:
        """Describe how the number of labels disagrees with the number of frames, if it does."""
        if self._row_count is not None:
            count, consequence = self._row_count, 'rows are matched from the first frame on'
        elif not self._by_stamp and self._keys[-1] >= frame_count:
            count, consequence = self._keys[-1] + 1, 'the rest are left out'
        else:
            count, consequence = len(self._keys), 'only frames with a match are scored'
        if count == frame_count:
            return None
        return f'{self.name} has rows for {count} frames but there are {frame_count}; {consequence}'

    def _label(self, place: int) -> Box | None:
        x, y, width, height = self._boxes[self._rows[place]].tolist()
        return (x, y, width, height) if width else None

    def _find(self, frame: Frame) -> int | None:
        key = frame.stamp_ns if self._by_stamp else frame.index
        tolerance = STAMP_TOLERANCE_NS if self._by_stamp else 0
        first = max(0, int(np.searchsorted(self._keys, key)) - 1)
        distances = abs(self._keys[first : first + 2] - key)
        return first + int(distances.argmin()) if distances.min() <= tolerance else None

"""NanoTrack V3 alone, with its authors' settings, behind the same `init` and `update` as ours."""

import dataclasses
from pathlib import Path

import numpy as np
from scipy import special

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.networks.nanotrack import WIDE, load_network

_SIZE_RATE, _WINDOW_WEIGHT, _CHANGE_PENALTY = 0.348, 0.455, 0.138
_WINDOW = np.outer(*[np.hanning(WIDE - 1)] * 2).ravel()
_SMALLEST_SIDE = 10


class NanoTrackTracker:
    """Takes the best anchor in every frame, so it is never lost."""

    def __init__(self, weights: Path | None) -> None:
        self._network = load_network(str(weights or ''))

    def init(self, image: np.ndarray, box: Box, stamp: float | None = None) -> Estimate:
        """Take the template from `box`."""
        frame = PreparedFrame(image)
        self._last = geometry.to_estimate(geometry.from_box(box, frame), score=1.0)
        self._template = self._network.template(frame, self._last.center, self._last.size)
        return self._last

    def update(self, image: np.ndarray, stamp: float | None = None) -> Estimate:
        """Move to the best anchor, and part of the way to its size."""
        frame, last = PreparedFrame(image), self._last
        anchors = self._network.detect(self._template, frame, last.center, last.size)
        merits = anchors.merits(last.size, _CHANGE_PENALTY)
        best = int(np.argmax(merits + _WINDOW_WEIGHT * (_WINDOW - merits)))
        center, size = anchors.boxes[best].reshape(2, 2)
        size = last.size + _SIZE_RATE * merits[best] * (size - last.size)
        extent = geometry.extent(frame)
        self._last = dataclasses.replace(
            self._last,
            center=tuple(center.clip(0, extent).tolist()),
            size=tuple(size.clip(_SMALLEST_SIDE, extent).tolist()),
            score=float(special.expit(anchors.logits[best])),
        )
        return self._last

"""The tracker behind the methods of OpenCV's trackers."""

from collections.abc import Sequence

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.tracker import Tracker


class OpenCVTracker:
    """Takes the place of ``cv2.TrackerCSRT.create()``. Bad input raises ValueError."""

    def __init__(self, config: TrackerConfig | None = None) -> None:
        self._tracker = Tracker(config)
        self._score = 0.0

    def init(self, image: Array, box: Sequence[float]) -> None:
        """Start on ``box`` (x, y, w, h)."""
        self._score = self._tracker.init(image, box).score

    def update(self, image: Array) -> tuple[bool, tuple[int, int, int, int]]:
        """Return whether this image showed the target, and its last known box in whole pixels."""
        estimate = self._tracker.update(image)
        self._score = estimate.score
        x, y, width, height = map(round, estimate.box)
        return estimate.measured, (x, y, max(width, 1), max(height, 1))

    def getTrackingScore(self) -> float:
        """Return the last frame's score, in [0, 1]."""
        return self._score

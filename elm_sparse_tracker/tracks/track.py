"""One target: its id, its class, its state and its tracker."""

from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.tracker import Tracker
from elm_sparse_tracker.tracks.history import StoredFrame

LEAST_SCORE = 0.01
"""A lower score reads as 0.00: the tracker has no evidence for the box."""


def is_sighting(estimate: Estimate) -> bool:
    """Tell whether the frame showed the target at this box, so that it may be published."""
    return estimate.measured and estimate.score >= LEAST_SCORE


class Track:
    """Follows one target from the box that it started on."""

    def __init__(
        self,
        config: TrackerConfig,
        frame: StoredFrame,
        image: PreparedFrame,
        box: Box,
        class_id: str,
    ) -> None:
        self.tracker = Tracker(config)
        self.estimate = self.tracker.init(image, box, frame.seconds)
        self.id = ''
        """Empty until the track is confirmed."""
        self.class_id = class_id
        self.frame = frame
        """The frame that `estimate` speaks of."""
        self.lost_seconds = 0.0
        self.hits = 0

    @property
    def in_sight(self) -> bool:
        """Whether the track is confirmed and its last frame showed it."""
        return bool(self.id) and is_sighting(self.estimate)

    def advance(self, frame: StoredFrame) -> None:
        """Count the time until `frame`."""
        elapsed, self.frame = frame.seconds_since(self.frame), frame
        self.lost_seconds = self.lost_seconds + elapsed if self.estimate.lost else 0.0

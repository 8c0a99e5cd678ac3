"""The detectors' last messages by frame, so that each frame counts once."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.tracks.detection import Detection, check_count
from elm_sparse_tracker.tracks.settings import TrackSettings

_LEAST_REMEMBERED = 5


@dataclass
class _Answer:
    detections: list[Detection] = field(default_factory=list)
    messages: int = 0
    needed: int = 1
    """How many of the messages it took to report every object."""
    is_complete: bool = False


class Answers:
    """Merges the messages for one frame, which may be repeats or come from several detectors."""

    def __init__(self) -> None:
        self._by_time: dict[float, _Answer] = {}

    @property
    def last_time(self) -> float:
        """The time of the latest frame that was answered."""
        return max(self._by_time, default=-math.inf)

    @property
    def period(self) -> float:
        """The least time between the answered frames."""
        return min((b - a for a, b in itertools.pairwise(sorted(self._by_time))), default=0)

    def add(
        self, time: float, detections: list[Detection], settings: TrackSettings
    ) -> tuple[list[Detection], int, bool]:
        """Take a message for the frame of that time, or raise ValueError if it has too many boxes.

        Returns:
            All of the frame's detections; how many of the first ones were known before; and
            whether this message completes the frame, since the last frames needed no more.
        """
        for old in sorted(self._by_time)[:-_LEAST_REMEMBERED]:
            if old < time - settings.max_coast_time:
                del self._by_time[old]
        answer = self._by_time.setdefault(time, _Answer())
        known = [it.box for it in answer.detections]
        new = [it for it in detections if (overlaps(it.box, known) <= settings.duplicate_iou).all()]
        new = _one_class_each(new, settings.relabel_iou)
        check_count(len(known) + len(new))
        answer.detections, answer.messages = answer.detections + new, answer.messages + 1
        answer.needed = answer.messages if new else answer.needed
        expected = max(it.needed for it in self._by_time.values())
        completes = answer.messages >= expected and not answer.is_complete
        answer.is_complete |= completes
        return answer.detections, len(known), completes

    def max_silence(self, settings: TrackSettings) -> float:
        """Return the seconds of silence after which the detector counts as seeing nothing."""
        timeout = settings.detector_timeout or math.inf
        # The rare false detections of a silent detector must not pass for a very slow rate.
        return max(timeout, (settings.max_misses + 1) * min(self.period, timeout))


def _one_class_each(detections: list[Detection], iou: float) -> list[Detection]:
    """Leave out a detection that repeats a better one under another class, as truck for car."""
    boxes, scores = [it.box for it in detections], np.array([it.score for it in detections])
    classes = np.array([it.class_id for it in detections])
    repeats = (overlaps(boxes, boxes) > iou) & (classes[:, None] != classes)
    return list(itertools.compress(detections, ~(repeats & (scores[:, None] < scores)).any(axis=1)))

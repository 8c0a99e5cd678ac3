"""Play back what the node published during a flight, as if it were one more tracker."""

import math
from dataclasses import replace

import numpy as np

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.io.bags.boxes import read_boxes
from elm_sparse_tracker.io.bags.messages import DETECTION, DETECTIONS
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.boxes import is_box
from elm_sparse_tracker.io.clips import Clip
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame

HOLD_SECONDS = 0.5
"""How long the last box is kept while the node drops frames. After that it counts as lost."""


class RecordedTracker:
    """Answers each frame with the message that was recorded under its stamp.

    `detections` answers every frame that the node took, and `detection` is the selected target.
    Either will do, but `detection` alone cannot tell a dropped frame from a lost target.
    """

    def __init__(self, clip: Clip, name: str) -> None:
        """`name` may choose a node, as in `recorded:/drone`."""
        if not isinstance(clip.source, BagSource):
            raise ValueError('only a bag has recorded detections')
        self._bag = clip.source.bag
        single, array = self._find_topics(name.partition(':')[2])
        self._answers = self._read(array) if array else {}
        if single:
            nothing = {stamp: (time_ns, None) for stamp, (time_ns, _) in self._answers.items()}
            self._answers = nothing | self._read(single)
        self._knows_drops = array is not None
        self._estimate, self._answered_ns = Estimate.from_box(clip.box, 0.0, lost=True), 0
        self._latencies: list[float] = []
        self._frames = 0

    def answer(self, frame: Frame) -> Estimate:
        """Return the box that a subscriber had for this frame."""
        self._frames += 1
        if frame.stamp_ns and frame.stamp_ns in self._answers:
            time_ns, estimate = self._answers[frame.stamp_ns]
            self._latencies.append(1000 * (time_ns - frame.time_ns) / NANOSECONDS)
            self._estimate = estimate or replace(self._estimate, score=0.0, lost=True)
            self._answered_ns = frame.time_ns
            return self._estimate
        if self._knows_drops and frame.time_ns - self._answered_ns <= HOLD_SECONDS * NANOSECONDS:
            return self._estimate
        return replace(self._estimate, score=0.0, lost=True)

    def figures(self) -> dict[str, float]:
        """Return the latency and the share of dropped frames, once all frames are answered."""
        if not self._latencies:
            raise ValueError('no recorded detection has the stamp of one of these images')
        median, slow = np.percentile(self._latencies, (50, 95))
        dropped = 1 - len(self._latencies) / self._frames if self._knows_drops else math.nan
        return {'latency_ms': median, 'latency_p95_ms': slow, 'dropped_share': dropped}

    def _find_topics(self, wanted: str) -> list[str | None]:
        """Return the `detection` and `detections` of one namespace; either may be missing."""
        kinds = [
            {
                f'/{it.rpartition("/")[0].strip("/")}': it
                for it in self._bag.topics_named(name, kind)
            }
            for name, kind in (('detection', DETECTION), ('detections', DETECTIONS))
        ]
        # A detector may well publish `detections` too, but only the node has `detection`.
        found = [f'/{wanted.strip("/")}'] if wanted else sorted(kinds[0] or kinds[1])
        if len(found) > 1:
            choices = ', '.join(f'recorded:{namespace}' for namespace in found)
            raise ValueError(f'several nodes were recorded; choose among {choices}')
        topics = [kind.get(namespace) for namespace in found for kind in kinds]
        if not any(topics):
            raise ValueError(f'no detection or detections was recorded. {self._bag.contents()}')
        return topics

    def _read(self, topic: str) -> dict[int, tuple[int, Estimate | None]]:
        """Return, by stamp, when the first message was recorded and what it says."""
        answers: dict[int, tuple[int, Estimate | None]] = {}
        for event in read_boxes(self._bag, topic, is_upright=True):
            estimate = None
            if event.detections and is_box((first := event.detections[0]).box):
                estimate = Estimate.from_box(first.box, np.clip(np.nan_to_num(first.score), 0, 1))
            answers.setdefault(event.stamp_ns, (event.time_ns, estimate))
        return answers

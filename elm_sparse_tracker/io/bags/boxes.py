"""The boxes recorded in a bag: ground truth, and the marks that started the node."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.bags.detections import detection_of
from elm_sparse_tracker.io.bags.messages import DETECTION, DETECTIONS, REGION_OF_INTEREST, stamp_of
from elm_sparse_tracker.io.boxes import is_box
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.ground_truth import GroundTruth

if TYPE_CHECKING:
    from elm_sparse_tracker.io.bags.reader import Bag

_NODE_TOPICS = ('initial_detection', 'detection', 'detections')
_TRUTH_NAME = re.compile(r'truth|(?<![a-z])gt(?![a-z])', re.IGNORECASE)


@dataclass(frozen=True)
class Mark:
    """An `initial_roi` or `initial_detection`. The stamp is 0 if it has none."""

    box: Box
    time_ns: int
    stamp_ns: int = 0

    def belongs_to(self, frame: Frame, following: Frame | None) -> bool:
        """Tell whether `frame` has the mark's stamp or, without one, was the newest at the time."""
        if self.stamp_ns and frame.stamp_ns:
            moment, begin = self.stamp_ns, frame.stamp_ns
            end = following.stamp_ns if following else math.inf
        else:
            moment, begin = self.time_ns, frame.time_ns
            end = following.time_ns if following else math.inf
        return (begin <= moment or frame.index == 0) and moment < end


def read_marks(bag: Bag) -> list[Mark]:
    """Return the marks with a usable box, in the order of recording.

    A target that was clicked, or selected by its id, left none: its first `detection` stands in.
    """
    marks = []
    for topic in bag.topics_of(REGION_OF_INTEREST):
        if _base_name(topic) == 'initial_roi':
            for message in bag.messages(topic):
                roi = message.deserialize()
                box = (roi.x_offset, roi.y_offset, roi.width, roi.height)
                marks.append(Mark(box, message.time_ns))
    for topic in bag.topics_of(DETECTION):
        if _base_name(topic) == 'initial_detection':
            for message in bag.messages(topic):
                detection = message.deserialize()
                box = detection_of(detection).box
                marks.append(Mark(box, message.time_ns, stamp_of(detection)))
    for topic in () if marks else bag.topics_of(DETECTION):
        if _base_name(topic) == 'detection':
            for message in itertools.islice(bag.messages(topic), 1):
                detection = message.deserialize()
                marks.append(Mark(box_of(detection), message.time_ns, stamp_of(detection)))
    return sorted((mark for mark in marks if is_box(mark.box)), key=lambda mark: mark.time_ns)


def find_truth_topic(bag: Bag) -> str | None:
    """Return the one topic named like ground truth, or else the one foreign Detection2D topic."""
    named = [topic for topic in bag.topics_of(DETECTION, DETECTIONS) if _TRUTH_NAME.search(topic)]
    foreign = [topic for topic in bag.topics_of(DETECTION) if _base_name(topic) not in _NODE_TOPICS]
    candidates = named or foreign
    return candidates[0] if len(candidates) == 1 else None


def read_truth(bag: Bag, topic: str) -> GroundTruth:
    """Read a Detection2D or Detection2DArray topic. An empty box or array means "absent"."""
    topic = bag.find_topic(topic, DETECTION, DETECTIONS)
    labels: dict[int, Box | None] = {}
    for stamp_ns, box in _stamped_boxes(bag, topic):
        if labels.setdefault(stamp_ns, box) != box:
            raise ValueError(f'{topic} has different boxes under the one stamp {stamp_ns} ns')
    return GroundTruth(topic, labels, by_stamp=True)


def _stamped_boxes(bag: Bag, topic: str) -> Iterator[tuple[int, Box | None]]:
    for message in bag.messages(topic):
        fields = message.deserialize()
        detections = fields.detections if message.topic.type == DETECTIONS else [fields]
        boxes: list[Box | None] = [box for box in map(box_of, detections) if is_box(box)]
        yield from ((stamp_of(fields), box) for box in boxes or [None])


def box_of(detection: Any) -> Box:
    """Return a Detection2D's upright box."""
    bbox = detection.bbox
    center = getattr(bbox.center, 'position', bbox.center)  # ROS 1 has x and y directly
    return (center.x - bbox.size_x / 2, center.y - bbox.size_y / 2, bbox.size_x, bbox.size_y)


def score_of(detection: Any) -> float:
    """Return the score of a Detection2D's best hypothesis, or 1 if it has none."""
    return detection_of(detection).score


def _base_name(topic: str) -> str:
    return topic.rpartition('/')[2]

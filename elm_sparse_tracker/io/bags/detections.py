"""A detector's output as vision_msgs carries it, live or in a bag."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from elm_sparse_tracker.io.bags.messages import DETECTIONS, stamp_of
from elm_sparse_tracker.tracks.detection import DEFAULT_CLASS, MAX_DETECTIONS, Detection

if TYPE_CHECKING:
    from elm_sparse_tracker.io.bags.reader import Bag


class RecordedDetections(NamedTuple):
    """A Detection2DArray, with the time of its recording and its stamp."""

    time_ns: int
    stamp_ns: int
    detections: list[Detection]


def read_detections(bag: Bag, topic: str) -> list[RecordedDetections]:
    """Read a Detection2DArray topic. Of a flood, only enough is kept to have it refused."""
    recorded = []
    for message in bag.messages(bag.find_topic(topic, DETECTIONS)):
        array = message.deserialize()
        detections = list(map(detection_of, array.detections[: MAX_DETECTIONS + 1]))
        recorded.append(RecordedDetections(message.time_ns, stamp_of(array), detections))
    return recorded


def detection_of(message: Any) -> Detection:
    """Read a Detection2D of any distribution, with the class and score of its best result."""
    bbox = message.bbox
    center = getattr(bbox.center, 'position', bbox.center)  # Foxy and ROS 1 have x and y directly.
    width, height, angle = bbox.size_x, bbox.size_y, bbox.center.theta
    if angle and math.isfinite(angle) and min(width, height) > 0:
        # The upright box with the same spread along x and y; a hull would take in background.
        cosine, sine = math.cos(angle), math.sin(angle)
        width, height = (
            math.hypot(width * cosine, height * sine),
            math.hypot(width * sine, height * cosine),
        )
    results = (getattr(result, 'hypothesis', result) for result in message.results)
    best = max(results, key=lambda result: result.score, default=None)
    return Detection(
        (center.x - width / 2, center.y - height / 2, width, height),
        1.0 if best is None else best.score,
        str(getattr(best, 'class_id', getattr(best, 'id', ''))) or DEFAULT_CLASS,
        getattr(message, 'id', getattr(message, 'tracking_id', '')),
    )

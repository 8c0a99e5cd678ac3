"""Read vision_msgs' Detection2D and yolo_msgs' Detection, live or from a bag."""

import math
from typing import Any

from elm_sparse_tracker.tracks.detection import DEFAULT_CLASS, Detection


def detection_of(message: Any, is_upright: bool = False) -> Detection:
    """Read a Detection2D of any distribution, with the class and score of its best result.

    A turned box becomes the upright one with the same spread along x and y, because its hull would
    take in background. With `is_upright`, the angle is ignored.
    """
    bbox = message.bbox
    center = getattr(bbox.center, 'position', bbox.center)  # Foxy and ROS 1 have x and y directly.
    if hasattr(message, 'class_name'):  # yolo_msgs
        box = center.x - bbox.size.x / 2, center.y - bbox.size.y / 2, bbox.size.x, bbox.size.y
        return Detection(box, message.score, message.class_name or str(message.class_id))
    width, height, angle = bbox.size_x, bbox.size_y, getattr(bbox.center, 'theta', 0.0)
    if angle and not is_upright and math.isfinite(angle) and min(width, height) > 0:
        cosine, sine = math.cos(angle), math.sin(angle)
        width, height = (
            math.hypot(width * cosine, height * sine),
            math.hypot(width * sine, height * cosine),
        )
    results = (getattr(result, 'hypothesis', result) for result in getattr(message, 'results', ()))
    best = max(results, key=lambda result: result.score, default=None)
    return Detection(
        (center.x - width / 2, center.y - height / 2, width, height),
        1.0 if best is None else best.score,
        str(getattr(best, 'class_id', getattr(best, 'id', ''))) or DEFAULT_CLASS,
        getattr(message, 'id', getattr(message, 'tracking_id', '')),
    )

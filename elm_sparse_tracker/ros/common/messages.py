"""Convert between estimates, detections and their messages."""

import math

from builtin_interfaces.msg import Time
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, ObjectHypothesisWithPose

from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.tracks.detection import DEFAULT_CLASS, Detection


def nanoseconds(stamp: Time) -> int:
    """Return a stamp as one number."""
    return stamp.sec * 10**9 + stamp.nanosec


def to_stamp(stamp_ns: int) -> Time:
    """Return the stamp for a number of nanoseconds."""
    seconds, rest = divmod(stamp_ns, 10**9)
    return Time(sec=seconds, nanosec=rest)


def from_detection(detection: Detection2D) -> Detection:
    """Read someone else's detection, with the class and the score of its best result."""
    estimate = to_estimate(detection)
    width, height = estimate.size
    if estimate.angle and math.isfinite(estimate.angle) and min(width, height) > 0:
        # The upright box with the same spread along x and y; a hull would take in background.
        cosine, sine = math.cos(estimate.angle), math.sin(estimate.angle)
        width, height = (
            math.hypot(width * cosine, height * sine),
            math.hypot(width * sine, height * cosine),
        )
    best = max(detection.results, key=lambda result: result.hypothesis.score, default=None)
    x, y = estimate.center
    box = (x - width / 2, y - height / 2, width, height)
    if best is None:
        return Detection(box, id=detection.id)
    class_id = best.hypothesis.class_id or DEFAULT_CLASS
    return Detection(box, best.hypothesis.score, class_id, detection.id)


def to_estimate(detection: Detection2D) -> Estimate:
    """Read a detection's rectangle and its first score."""
    box = detection.bbox
    score = detection.results[0].hypothesis.score if detection.results else 1.0
    center = (box.center.position.x, box.center.position.y)
    return Estimate(center, (box.size_x, box.size_y), box.center.theta, score, lost=False)


def to_detection(
    estimate: Estimate,
    header: Header,
    target_id: str,
    class_id: str = DEFAULT_CLASS,
    oriented: bool = False,
) -> Detection2D:
    """Describe an estimate. Anything but a Python float in a float64 field can abort rclpy."""
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id = class_id
    result.hypothesis.score = float(estimate.score)
    detection = Detection2D(header=header, id=target_id, results=[result])
    box = detection.bbox
    box.center.position.x, box.center.position.y = map(float, estimate.center)
    box.center.theta = float(estimate.angle) if oriented else 0.0
    box.size_x, box.size_y = map(float, estimate.size)
    return detection

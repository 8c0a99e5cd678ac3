"""Convert between stamps, estimates and their messages."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, ObjectHypothesisWithPose

from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.tracks.detection import DEFAULT_CLASS


def nanoseconds(stamp: Time) -> int:
    """Return a stamp as one number."""
    return stamp.sec * 10**9 + stamp.nanosec


def to_stamp(stamp_ns: int) -> Time:
    """Return the stamp for a number of nanoseconds."""
    seconds, rest = divmod(stamp_ns, 10**9)
    return Time(sec=seconds, nanosec=rest)


def vector(message: Any) -> np.ndarray:
    """Return a Point or a Vector3 as an array."""
    return np.array([message.x, message.y, message.z])


def to_xyz(kind: type, values: Iterable[float]) -> Any:
    """Return three numbers as a Point or a Vector3, or four as a Quaternion."""
    return kind(**dict(zip('xyzw', map(float, values), strict=False)))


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

"""The messages in a bag, and their types."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from elm_sparse_tracker.io.frame import NANOSECONDS

IMAGE = 'sensor_msgs/msg/Image'
COMPRESSED_IMAGE = 'sensor_msgs/msg/CompressedImage'
REGION_OF_INTEREST = 'sensor_msgs/msg/RegionOfInterest'
DETECTION = 'vision_msgs/msg/Detection2D'
DETECTIONS = 'vision_msgs/msg/Detection2DArray'

_VISION_MSGS = {
    'Point2D': 'float64 x\nfloat64 y',
    'Pose2D': 'Point2D position\nfloat64 theta',
    'BoundingBox2D': 'Pose2D center\nfloat64 size_x\nfloat64 size_y',
    'ObjectHypothesis': 'string class_id\nfloat64 score',
    'ObjectHypothesisWithPose': (
        'ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose'
    ),
    'Detection2D': (
        'std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\nstring id'
    ),
    'Detection2DArray': 'std_msgs/Header header\nDetection2D[] detections',
}


@dataclass(frozen=True)
class Topic:
    """A topic's name and message type."""

    name: str
    type: str
    ros1_definition: str | None = None


class Message(NamedTuple):
    """A message as it is stored."""

    topic: Topic
    time_ns: int
    data: bytes

    def deserialize(self) -> Any:
        """Return the message's fields, or raise ValueError."""
        from rosbags.serde import SerdeError
        from rosbags.typesys import TypesysError

        try:
            if self.topic.ros1_definition is None:
                return ros2_types().deserialize_cdr(self.data, self.topic.type)
            return _ros1_types(self.topic).deserialize_ros1(self.data, self.topic.type)
        except (SerdeError, TypesysError, KeyError) as error:
            raise ValueError(
                f'a message on {self.topic.name} is no valid {self.topic.type}: {error}'
            ) from None


def stamp_of(message: Any) -> int:
    """Return the stamp in a deserialized message's header, in nanoseconds."""
    return int(message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec)


@lru_cache(maxsize=1)
def ros2_types() -> Any:
    """Return a type store with vision_msgs, since older bags carry no definitions."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in _VISION_MSGS.items():
        store.register(get_types_from_msg(fields, f'vision_msgs/msg/{name}'))
    return store


@lru_cache(maxsize=16)
def _ros1_types(topic: Topic) -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(topic.ros1_definition or '', topic.type))
    return store

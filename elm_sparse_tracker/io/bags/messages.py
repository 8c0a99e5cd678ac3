"""The messages in a bag, and their types."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from elm_sparse_tracker.io.frame import NANOSECONDS

IMAGE = 'sensor_msgs/msg/Image'
COMPRESSED_IMAGE = 'sensor_msgs/msg/CompressedImage'
COMPRESSED_VIDEO = 'foxglove_msgs/msg/CompressedVideo'
FFMPEG_PACKET = 'ffmpeg_image_transport_msgs/msg/FFMPEGPacket'
DETECTION = 'vision_msgs/msg/Detection2D'
DETECTIONS = 'vision_msgs/msg/Detection2DArray'
YOLO_DETECTIONS = 'yolo_msgs/msg/DetectionArray'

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
_VIDEO_MSGS = {
    COMPRESSED_VIDEO: (
        'builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format'
    ),
    FFMPEG_PACKET: (
        'std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n'
        'uint8 flags\nbool is_bigendian\nuint8[] data'
    ),
}
# How older releases differ in their serialized layout. The fields have today's names.
_WITH_IMAGE = _VISION_MSGS['Detection2D'].replace('string id', 'sensor_msgs/Image source_img')
_OLDER_VISION_MSGS = {
    'foxy': {'Detection2D': f'{_WITH_IMAGE}\nbool is_tracking\nstring id'},
    'dashing': {
        'Detection2D': _WITH_IMAGE,
        'ObjectHypothesisWithPose': 'int64 id\nfloat64 score\ngeometry_msgs/Pose pose',
    },
}


@dataclass(frozen=True)
class Topic:
    """A topic's name and message type, and how its messages are stored."""

    name: str
    type: str
    encoding: str = 'cdr'
    definition: str = ''
    """The text of the .msg files, if the bag carries it."""

    @classmethod
    def of(cls, name: str, message_type: str, encoding: str, definition: str) -> 'Topic':
        """Make a topic whose type may be spelt as in ROS 1, such as sensor_msgs/Image."""
        message_type = re.sub(r'^(\w+)/(\w+)$', r'\1/msg/\2', message_type)
        return cls(name, message_type, encoding or 'cdr', definition)


class Message(NamedTuple):
    """A message as it is stored."""

    topic: Topic
    time_ns: int
    data: bytes

    def deserialize(self) -> Any:
        """Return the message's fields, or raise ValueError."""
        from rosbags.serde import SerdeError

        topic, causes = self.topic, []
        if topic.encoding not in ('cdr', 'ros1'):
            raise ValueError(f'{topic.name} is stored as {topic.encoding}, not as ROS messages')
        for store in _type_stores(topic):
            read = store.deserialize_cdr if topic.encoding == 'cdr' else store.deserialize_ros1
            try:
                return read(self.data, topic.type)
            except (SerdeError, KeyError) as error:
                causes.append(str(error))
        raise ValueError(f'a message on {topic.name} is no valid {topic.type}: {causes[0]}')


def stamp_of(message: Any) -> int:
    """Return the stamp in a deserialized message's header, in nanoseconds."""
    stamp = message.header.stamp if hasattr(message, 'header') else message.timestamp
    return int(stamp.sec * NANOSECONDS + stamp.nanosec)


@cache
def ros2_types(release: str = '') -> Any:
    """Return a type store with today's vision_msgs, or those of an older release."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in (_VISION_MSGS | _OLDER_VISION_MSGS.get(release, {})).items():
        store.register(get_types_from_msg(fields, f'vision_msgs/msg/{name}'))
    for name, fields in _VIDEO_MSGS.items():
        store.register(get_types_from_msg(fields, name))
    return store


@lru_cache(maxsize=16)
def _type_stores(topic: Topic) -> list[Any]:
    """List the layouts to try. ROS 2's own types have never changed under one name."""
    from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

    if topic.encoding == 'cdr' and topic.type.startswith(('sensor_msgs/', 'std_msgs/')):
        return [ros2_types()]
    with suppress(TypesysError, KeyError):
        if topic.definition:
            store = get_typestore(Stores.EMPTY)
            store.register(get_types_from_msg(topic.definition, topic.type))
            store.get_msgdef(topic.type)  # fails if a part is not defined
            return [store]
    if topic.encoding == 'ros1':
        return [get_typestore(Stores.ROS1_NOETIC)]
    return [ros2_types(), *map(ros2_types, _OLDER_VISION_MSGS)]

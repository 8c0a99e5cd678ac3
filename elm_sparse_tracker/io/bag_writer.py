"""Write rosbag2 folders without ROS."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Final

import cv2
import numpy as np

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.io.bags import breaks_sqlite_uri, require_rosbags
from elm_sparse_tracker.io.bags.messages import (
    COMPRESSED_IMAGE,
    DETECTION,
    DETECTIONS,
    IMAGE,
    ros2_types,
)
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame

STORAGES = ('sqlite3', 'mcap')
IMAGE_FORMATS = ('raw', 'png', 'jpeg')

_METADATA_VERSION: Final = 8  # the newest whose QoS fields Humble can parse


class BagWriter:
    """A new bag, as a context manager that leaves a valid bag however its block ends.

    Topics are added on first use. `write_serialized` takes what a raw rclpy subscription gives;
    the other methods build a message under a frame's header and record it at that frame's time.
    """

    def __init__(self, path: str | Path, storage: str = 'sqlite3') -> None:
        require_rosbags()
        from rosbags.rosbag2 import StoragePlugin, Writer

        if Path(path).exists():
            raise FileExistsError(f'{path} exists already')
        if breaks_sqlite_uri(path):
            storage = 'mcap'
        plugin = StoragePlugin[storage.upper()]
        self._writer = Writer(path, version=_METADATA_VERSION, storage_plugin=plugin)
        self._writer.open()
        self._types = ros2_types()
        self._connections: dict[str, Any] = {}

    def __enter__(self) -> BagWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Write the index and the metadata. Closing again does nothing."""
        if self._writer.storage is not None:
            self._writer.close()

    def write_serialized(self, topic: str, message_type: str, time_ns: int, data: bytes) -> None:
        """Record CDR bytes of a standard or vision_msgs type, such as 'std_msgs/msg/String'."""
        self._writer.write(self._connection(topic, message_type), time_ns, data)

    def write_estimate(self, frame: Frame, estimate: Estimate, oriented: bool = False) -> None:
        """Record what the node publishes: `detections` always, and `detection` unless lost."""
        self._connection('/detection', DETECTION)
        found = [] if estimate.lost else [self._detection(frame, estimate, oriented)]
        for detection in found:
            self._write('/detection', frame, detection)
        self._write('/detections', frame, self._new(DETECTIONS, self._header(frame), found))

    def write_detection(self, topic: str, frame: Frame, estimate: Estimate) -> None:
        """Record one upright Detection2D."""
        self._write(topic, frame, self._detection(frame, estimate, oriented=False))

    def write_image(self, topic: str, frame: Frame, image_format: str = 'raw') -> None:
        """Record the frame as an Image, or as a 'png' or 'jpeg' CompressedImage."""
        header, image = self._header(frame), frame.image
        if image_format == 'raw':
            encoding = 'mono8' if image.ndim == 2 else 'bgr8'
            height, width = image.shape[:2]
            step = image.size // height
            message = self._new(IMAGE, header, height, width, encoding, 0, step, image.ravel())
        else:
            data = cv2.imencode(f'.{image_format}', image)[1].ravel()
            message = self._new(COMPRESSED_IMAGE, header, image_format, data)
        self._write(topic, frame, message)

    def _write(self, topic: str, frame: Frame, message: Any) -> None:
        data = self._types.serialize_cdr(message, message.__msgtype__)
        self.write_serialized(topic, message.__msgtype__, frame.time_ns, data)

    def _connection(self, topic: str, message_type: str) -> Any:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, message_type, typestore=self._types
            )
        return self._connections[topic]

    def _new(self, message_type: str, *fields: Any) -> Any:
        return self._types.types[message_type](*fields)

    def _header(self, frame: Frame) -> Any:
        stamp = self._new('builtin_interfaces/msg/Time', *divmod(frame.stamp_ns, NANOSECONDS))
        return self._new('std_msgs/msg/Header', stamp, frame.frame_id)

    def _detection(self, frame: Frame, estimate: Estimate, oriented: bool) -> Any:
        new = self._new
        position = new('vision_msgs/msg/Point2D', *estimate.center)
        center = new('vision_msgs/msg/Pose2D', position, estimate.angle if oriented else 0.0)
        bbox = new('vision_msgs/msg/BoundingBox2D', center, *estimate.size)
        pose = new(
            'geometry_msgs/msg/Pose',
            new('geometry_msgs/msg/Point', 0.0, 0.0, 0.0),
            new('geometry_msgs/msg/Quaternion', 0.0, 0.0, 0.0, 1.0),
        )
        result = new(
            'vision_msgs/msg/ObjectHypothesisWithPose',
            new('vision_msgs/msg/ObjectHypothesis', 'target', estimate.score),
            new('geometry_msgs/msg/PoseWithCovariance', pose, np.zeros(36)),
        )
        return new(DETECTION, self._header(frame), [result], bbox, '1')

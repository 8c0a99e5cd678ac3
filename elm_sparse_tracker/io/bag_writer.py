"""Write rosbag2 folders without ROS."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

import cv2
import numpy as np
import yaml

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.io.bags import messages, require_rosbags
from elm_sparse_tracker.io.bags.messages import DETECTION, DETECTIONS
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame
from elm_sparse_tracker.io.paths import BAG_METADATA
from elm_sparse_tracker.io.staging import Output
from elm_sparse_tracker.tracks.detection import DEFAULT_CLASS
from elm_sparse_tracker.tracks.track import Track

STORAGES = ('sqlite3', 'mcap')
IMAGE_FORMATS = ('raw', 'png', 'jpeg')

_METADATA_VERSION: Final = 8  # the newest whose QoS fields Humble can parse
_SIGNATURE = {'written_by': 'elm_sparse_tracker'}


def check_own_bag(path: Path) -> None:
    """Raise FileExistsError unless a folder is empty, or holds a bag of ours and nothing else."""
    with suppress(OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        names = {entry.name for entry in path.iterdir()}
        if not names:
            return
        metadata = yaml.safe_load((path / BAG_METADATA).read_bytes())['rosbag2_bagfile_information']
        (file,) = metadata['relative_file_paths']
        is_alone = names == {BAG_METADATA, file} and (path / file).is_file()
        if is_alone and metadata['custom_data'] == _SIGNATURE:
            return
    raise FileExistsError(
        f'{path} is not a bag that this program wrote, or holds more, so it is never replaced'
    )


class BagWriter(Output):
    """A bag, which may replace only one of ours. Topics are added on first use.

    `write_serialized` takes what a raw rclpy subscription gives; the other methods build a message
    under a frame's header and record it at that frame's time.
    """

    def __init__(self, path: str | Path, storage: str = 'sqlite3') -> None:
        require_rosbags()
        from rosbags.rosbag2 import StoragePlugin, Writer

        if Path(path).exists():
            check_own_bag(Path(path))
        super().__init__(path)
        # `rosbags` puts the path into SQLite's URI as it is.
        if set('?#%') & set(str(self.draft)) or not str(self.draft).isprintable():
            storage = 'mcap'
        plugin = StoragePlugin[storage.upper()]
        with self._opening():
            self._writer = Writer(self.draft, version=_METADATA_VERSION, storage_plugin=plugin)
            self._writer.custom_data.update(_SIGNATURE)
            self._writer.open()
        self._types = messages.ros2_types()
        self._connections: dict[str, Any] = {}

    def write_serialized(self, topic: str, message_type: str, time_ns: int, data: bytes) -> None:
        """Record CDR bytes of a standard or vision_msgs type, such as 'std_msgs/msg/String'."""
        with self._writing():
            self._writer.write(self._connection(topic, message_type), time_ns, data)

    def write_tracks(
        self, frame: Frame, in_sight: Sequence[Track], selected: Track | None, oriented: bool
    ) -> None:
        """Record what the node publishes: `detections` always, and the selected `detection`."""
        self._connection('/detection', DETECTION)
        found = [
            self._detection(frame, it.estimate, oriented, it.id, it.class_id) for it in in_sight
        ]
        for track, detection in zip(in_sight, found, strict=True):
            if track is selected:
                self._write('/detection', frame, detection)
        self._write('/detections', frame, self._new(DETECTIONS, self._header(frame), found))

    def write_detection(self, topic: str, frame: Frame, estimate: Estimate) -> None:
        """Record one upright Detection2D."""
        self._write(topic, frame, self._detection(frame, estimate, False, '1', DEFAULT_CLASS))

    def write_image(self, topic: str, frame: Frame, image_format: str = 'raw') -> None:
        """Record the frame as an Image, or as a 'png' or 'jpeg' CompressedImage."""
        header, image = self._header(frame), frame.image
        if image_format == 'raw':
            encoding = 'mono8' if image.ndim == 2 else 'bgr8'
            height, width = image.shape[:2]
            fields = height, width, encoding, 0, image.size // height, image.ravel()
            message = self._new(messages.IMAGE, header, *fields)
        else:
            data = cv2.imencode(f'.{image_format}', image)[1].ravel()
            message = self._new(messages.COMPRESSED_IMAGE, header, image_format, data)
        self._write(topic, frame, message)

    def _close(self) -> None:
        if self.replaces:  # again, since files may have been put there in the meantime
            check_own_bag(self.path)
        self._writer.close()

    def _abort(self) -> None:
        self._writer.abort()

    def _write(self, topic: str, frame: Frame, message: Any) -> None:
        data = self._types.serialize_cdr(message, message.__msgtype__)
        self.write_serialized(topic, message.__msgtype__, frame.time_ns, data)

    def _connection(self, topic: str, message_type: str) -> Any:
        if topic not in self._connections:
            with self._writing():
                self._connections[topic] = self._writer.add_connection(
                    topic, message_type, typestore=self._types
                )
        return self._connections[topic]

    def _new(self, message_type: str, *fields: Any) -> Any:
        return self._types.types[message_type](*fields)

    def _header(self, frame: Frame) -> Any:
        stamp = self._new('builtin_interfaces/msg/Time', *divmod(frame.stamp_ns, NANOSECONDS))
        return self._new('std_msgs/msg/Header', stamp, frame.frame_id)

    def _detection(
        self, frame: Frame, estimate: Estimate, oriented: bool, track_id: str, class_id: str
    ) -> Any:
        new = self._new
        position = new('vision_msgs/msg/Point2D', *estimate.center)
        center = new('vision_msgs/msg/Pose2D', position, estimate.angle if oriented else 0.0)
        bbox = new('vision_msgs/msg/BoundingBox2D', center, *estimate.size)
        point = new('geometry_msgs/msg/Point', 0.0, 0.0, 0.0)
        pose = new('geometry_msgs/msg/Pose', point, new('geometry_msgs/msg/Quaternion', 0, 0, 0, 1))
        pose = new('geometry_msgs/msg/PoseWithCovariance', pose, np.zeros(36))
        hypothesis = new('vision_msgs/msg/ObjectHypothesis', class_id, estimate.score)
        result = new('vision_msgs/msg/ObjectHypothesisWithPose', hypothesis, pose)
        return new(DETECTION, self._header(frame), [result], bbox, track_id)

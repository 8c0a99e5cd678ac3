"""The size and the topic of the images that were tracked, which a detection does not tell."""

import contextlib
import time
from io import BytesIO

import PIL.Image
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from elm_sparse_tracker.ros.common.endpoints import MATCH_PERIOD, Endpoints
from elm_sparse_tracker.ros.common.topics import image_topic, is_rectified
from elm_sparse_tracker.spatial.camera_model import CameraModel
from elm_sparse_tracker.spatial.poses import NotYet

_KINDS = {'sensor_msgs/msg/Image': Image, 'sensor_msgs/msg/CompressedImage': CompressedImage}
_FIRST_IMAGE_SECONDS = 1.0


class TrackedImages:
    """Listens to the image topic of the node that publishes `detection`, or else to `image`."""

    def __init__(self, node: Node, endpoints: Endpoints) -> None:
        self._node, self._endpoints = node, endpoints
        self._input = endpoints.subscribe(Image, image_topic(node), self._on_image, depth=1)
        self._size: tuple[int, int] | None = None
        self._first_asked: float | None = None
        self._searched = 0.0
        endpoints.every(1.0, self._follow_tracker)

    def is_rectified(self) -> bool:
        """Tell whether the topic's name says that the images are rectified."""
        self._follow_tracker()
        return is_rectified(self._input.name)

    def check(self, camera: CameraModel) -> None:
        """Raise ValueError if a calibration does not fit the images, or NotYet until one comes."""
        self._first_asked = self._first_asked or time.monotonic()
        patient = time.monotonic() - self._first_asked < _FIRST_IMAGE_SECONDS
        if self._size is not None:
            camera.check_size(*self._size)
        elif patient and self._node.count_publishers(self._input.name):
            raise NotYet('no image has arrived to check camera_info against')

    def _follow_tracker(self) -> None:
        node = self._node
        if time.monotonic() - self._searched < MATCH_PERIOD:
            return
        self._searched = time.monotonic()
        running = node.get_node_names_and_namespaces()
        topics = [
            (topic, _KINDS[kinds[0]])
            for tracker in node.get_publishers_info_by_topic(node.resolve_topic_name('detection'))
            if (name := (tracker.node_name, tracker.node_namespace)) in running
            for topic, kinds in node.get_subscriber_names_and_types_by_node(*name)
            if kinds[0] in _KINDS
        ]
        if len(topics) == 1 and topics[0][0] != self._input.name:
            (topic, kind), self._size, self._first_asked = topics[0], None, None
            self._endpoints.unsubscribe(self._input)
            self._input = self._endpoints.subscribe(kind, topic, self._on_image, depth=1)

    def _on_image(self, message: Image | CompressedImage) -> None:
        if isinstance(message, Image):
            self._size = (message.width, message.height)
        else:
            with contextlib.suppress(OSError):  # The tracker says what is wrong with it.
                self._size = PIL.Image.open(BytesIO(message.data), formats=('JPEG', 'PNG')).size

"""Listen to the camera that the tracker listens to, so that the two cannot differ."""

import contextlib
from collections.abc import Callable

from rclpy.node import NodeNameNonExistentError
from sensor_msgs.msg import CompressedImage, Image

from elm_sparse_tracker.io.encodings import compressed_size
from elm_sparse_tracker.ros.common.endpoints import MATCH_PERIOD
from elm_sparse_tracker.ros.common.images import ImageMessage
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.topics import image_topic

_KINDS = {'sensor_msgs/msg/Image': Image, 'sensor_msgs/msg/CompressedImage': CompressedImage}


class TrackedCamera:
    """Subscribes to the images of the node that publishes `detection`, or else to `image`."""

    def __init__(
        self, node: BaseNode, on_image: Callable[[ImageMessage], None] = lambda image: None
    ) -> None:
        self._node, self._on_image = node, on_image
        self._subscribe(Image, image_topic(node))
        node.endpoints.every(MATCH_PERIOD, self.find)
        self.find()

    def find(self) -> None:
        """Change to the tracker's topic, if that is another."""
        node, inputs = self._node, []
        running = node.get_node_names_and_namespaces()
        for tracker in node.get_publishers_info_by_topic(node.resolve_topic_name('detection')):
            if (name := (tracker.node_name, tracker.node_namespace)) in running:
                with contextlib.suppress(NodeNameNonExistentError):  # It has just ended.
                    topics = node.get_subscriber_names_and_types_by_node(*name)
                    inputs += [
                        (_KINDS[kind], topic) for topic, (kind, *_) in topics if kind in _KINDS
                    ]
        if len(inputs) == 1 and inputs[0][1] != self.topic:
            node.endpoints.unsubscribe(self._input)
            self._subscribe(*inputs[0])

    def _subscribe(self, kind: type, topic: str) -> None:
        self._input = self._node.endpoints.subscribe(kind, topic, self._receive, depth=1)
        self.topic = topic
        self.size: tuple[int, int] | None = None
        """The width and height of the latest image on `topic`."""
        self.stamps_ns = (0, 0)
        """The stamps of the first and the latest image in a row that had this size."""

    def _receive(self, message: ImageMessage) -> None:
        with contextlib.suppress(ValueError):  # The tracker says what is wrong with an image.
            is_raw = isinstance(message, Image)
            size = (message.width, message.height) if is_raw else compressed_size(message.data)
            (first, latest), stamp_ns = self.stamps_ns, nanoseconds(message.header.stamp)
            goes_on = size == self.size and stamp_ns >= latest
            self.size, self.stamps_ns = size, (first if goes_on else stamp_ns, stamp_ns)
            self._on_image(message)

"""Listen to the camera that the tracker listens to, so that the two cannot differ."""

import contextlib
import time
from collections.abc import Callable

from sensor_msgs.msg import CompressedImage, Image

from elm_sparse_tracker.io.encodings import compressed_size
from elm_sparse_tracker.ros.common.endpoints import MATCH_PERIOD
from elm_sparse_tracker.ros.common.images import ImageMessage
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.topics import image_topic

_KINDS = {'sensor_msgs/msg/Image': Image, 'sensor_msgs/msg/CompressedImage': CompressedImage}
_UNKNOWN = '_NODE_NAME_UNKNOWN_'
"""The name of an endpoint's node until that has been discovered too."""


class TrackedCamera:
    """Subscribes to the images of the node that publishes `detection`, or else to `image`."""

    def __init__(
        self, node: BaseNode, on_image: Callable[[ImageMessage], None] = lambda image: None
    ) -> None:
        self._node, self._on_image = node, on_image
        self._first_seen, self._in_doubt = dict[bytes, float](), False
        self._subscribe(Image, image_topic(node))
        node.endpoints.every(MATCH_PERIOD, self.find)
        self.find()

    def find(self) -> None:
        """Change to the tracker's topic, if that is another.

        A killed tracker stays in the graph for some 20 s, so the newest one counts. While it is
        unknown which that is, no image does.
        """
        inputs, now = self._tracked_inputs(), time.monotonic()
        self._first_seen = {gid: self._first_seen.get(gid, now) for gid in inputs}
        latest = max(self._first_seen.values(), default=now)
        newest = {inputs[gid] for gid, seen in self._first_seen.items() if seen == latest}
        self._in_doubt = len(newest) > 1
        if self._in_doubt:
            self._node.warnings.report(
                'several trackers publish `detection`; give each a namespace'
            )
        elif newest and (wanted := newest.pop())[1] != self.topic:
            self._node.endpoints.unsubscribe(self._input)
            self._subscribe(*wanted)

    def _tracked_inputs(self) -> dict[bytes, tuple[type, str]]:
        """Return the trackers' subscriptions to images by their GID, unless one has several."""
        node = self._node
        trackers = node.get_publishers_info_by_topic('detection')
        names = {(it.node_name, it.node_namespace) for it in trackers if it.node_name != _UNKNOWN}
        inputs = {
            bytes(it.endpoint_gid): (_KINDS[it.topic_type], topic)
            for topic, kinds in node.get_topic_names_and_types()
            if _KINDS.keys() & kinds
            for it in node.get_subscriptions_info_by_topic(topic)
            if (it.node_name, it.node_namespace) in names and it.topic_type in _KINDS
        }
        return inputs if len(inputs) <= len(trackers) else {}

    def _subscribe(self, kind: type, topic: str) -> None:
        self._input = self._node.endpoints.subscribe(kind, topic, self._receive, depth=1)
        self.topic = topic
        self.size: tuple[int, int] | None = None
        """The width and height of the latest image on `topic`."""
        self.stamps_ns = (0, 0)
        """The stamps of the first and the latest image in a row that had this size."""

    def _receive(self, message: ImageMessage) -> None:
        if self._in_doubt:
            return
        with contextlib.suppress(ValueError):  # The tracker says what is wrong with an image.
            is_raw = isinstance(message, Image)
            size = (message.width, message.height) if is_raw else compressed_size(message.data)
            (first, latest), stamp_ns = self.stamps_ns, nanoseconds(message.header.stamp)
            goes_on = size == self.size and stamp_ns >= latest
            self.size, self.stamps_ns = size, (first if goes_on else stamp_ns, stamp_ns)
            self._on_image(message)

"""The camera's side of the node: the newest frame, however fast or oddly frames come."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.common.endpoints import MatchedSubscription
from elm_sparse_tracker.ros.common.images import ImageMessage

QUEUE_DEPTH = 8
COMPRESSED = '/compressed'


def image_topic(node: Node) -> str:
    """Return the raw image topic after remapping, even if it was remapped to a compressed one."""
    return node.resolve_topic_name('image').removesuffix(COMPRESSED) or '/image'


def camera_info_topic(node: Node) -> str:
    """Return `camera_info` if it was remapped, and otherwise the topic beside the image's."""
    if node.resolve_topic_name('camera_info') != node.resolve_topic_name(
        'camera_info', only_expand=True
    ):
        return 'camera_info'
    return image_topic(node).rpartition('/')[0] + '/camera_info'


class Camera:
    """Hands over all the images that wait at once, so that only the newest need be tracked."""

    def __init__(
        self,
        node: Node,
        settings: NodeSettings,
        on_images: Callable[[list[ImageMessage], int], None],
    ) -> None:
        """`on_images` also learns how many were lost, where the middleware numbers messages."""
        self._node, self._on_images = node, on_images
        self._last_number: int | None = None
        self._subscribe(settings)

    def match(self, settings: NodeSettings) -> None:
        """Follow a change of the settings, or of the camera's QoS."""
        if (settings.image_transport, settings.image_reliability) == self._choice:
            self._input.match()
        else:
            self.close()
            self._subscribe(settings)

    def poll(self) -> None:
        """Hand over any waiting images now, ahead of the executor."""
        if taken := self._input.take():
            self._receive(taken)

    def close(self) -> None:
        """Unsubscribe."""
        self._input.close()

    def explain_silence(self) -> str:
        """Say why no images arrive, as far as the graph shows."""
        topic = self._node.resolve_topic_name(self._input.name)
        compressed = self._choice[0] == 'compressed'
        publishers = self._node.get_publishers_info_by_topic(self._input.name)
        wanted = 'sensor_msgs/msg/' + ('CompressedImage' if compressed else 'Image')
        other_topic = image_topic(self._node) + ('' if compressed else COMPRESSED)
        if not publishers:
            if self._node.count_publishers(other_topic):
                other = 'raw' if compressed else 'compressed'
                return (
                    f'nothing publishes {topic}; for {other_topic} set image_transport to {other}'
                )
            return f'nothing publishes {topic}'
        if all(publisher.topic_type != wanted for publisher in publishers):
            return f'{topic} carries {publishers[0].topic_type}, but image_transport needs {wanted}'
        if self._choice[1] == 'reliable' and all(
            publisher.qos_profile.reliability != ReliabilityPolicy.RELIABLE
            for publisher in publishers
        ):
            return f'{topic} is best-effort, but image_reliability is reliable'
        return f'{topic} has a publisher, but no images arrive'

    def _subscribe(self, settings: NodeSettings) -> None:
        self._choice = (settings.image_transport, settings.image_reliability)
        compressed = settings.image_transport == 'compressed'
        self._input = MatchedSubscription(
            self._node,
            CompressedImage if compressed else Image,
            image_topic(self._node) + COMPRESSED if compressed else 'image',
            self._receive,
            depth=QUEUE_DEPTH,
            reliability=settings.image_reliability,
        )

    def _receive(self, message: ImageMessage) -> None:
        waiting = [message]
        while len(waiting) <= QUEUE_DEPTH and (taken := self._input.take()):
            waiting.append(taken)
        last, number = self._last_number, self._input.sequence_number
        self._last_number = number
        lost = max(0, number - last - len(waiting)) if number and last else 0
        self._on_images(waiting, lost)

"""The names of the topics that lie beside the camera's."""

import re

from rclpy.node import Node

COMPRESSED = '/compressed'


def is_remapped(node: Node, topic: str) -> bool:
    """Tell whether the user gave a topic another name."""
    return node.resolve_topic_name(topic) != node.resolve_topic_name(topic, only_expand=True)


def image_topic(node: Node) -> str:
    """Return the raw image topic after remapping, even if it was remapped to a compressed one."""
    return node.resolve_topic_name('image').removesuffix(COMPRESSED) or '/image'


def is_rectified(topic: str) -> bool:
    """Tell whether an image topic is named as rectified, like `image_rect` or `rect/image`."""
    return re.search(r'[/_]rect(ified)?([/_]|$)', topic) is not None


def camera_info_topic(node: Node) -> str:
    """Return `camera_info` if it was remapped, and otherwise the topic beside the image's."""
    if is_remapped(node, 'camera_info'):
        return 'camera_info'
    return image_topic(node).rpartition('/')[0] + '/camera_info'

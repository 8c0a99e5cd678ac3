"""The names of the topics that lie beside the camera's."""

import re

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

COMPRESSED = '/compressed'


def is_remapped(node: Node, topic: str) -> bool:
    """Tell whether the user gave a topic another name."""
    return node.resolve_topic_name(topic) != node.resolve_topic_name(topic, only_expand=True)


def image_topic(node: Node) -> str:
    """Return the raw image topic after remapping, even if it was remapped to a compressed one."""
    return node.resolve_topic_name('image').removesuffix(COMPRESSED) or '/image'


def image_input(node: Node, transport: str) -> tuple[type, str]:
    """Return the type and the topic of the camera's images, raw or compressed."""
    compressed = (CompressedImage, image_topic(node) + COMPRESSED)
    return compressed if transport == 'compressed' else (Image, 'image')


def is_rectified(topic: str) -> bool:
    """Tell whether an image topic is named as rectified, like `image_rect` or `rect/image`."""
    return re.search(r'[/_]rect(ified)?([/_]|$)', topic) is not None


def camera_info_topic(node: Node) -> str:
    """Return `camera_info` if it was remapped, and otherwise the topic beside the image's."""
    if is_remapped(node, 'camera_info'):
        return 'camera_info'
    return image_topic(node).rpartition('/')[0] + '/camera_info'

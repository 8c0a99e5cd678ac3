"""The bare subscriber: answers each image with a detection and does nothing else."""

from rclpy.node import Node
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.ros.common.runner import spin


def echo() -> Node:
    """Return the node."""
    node = Node('echo')
    publisher = node.create_publisher(Detection2DArray, 'detections', 10)

    def answer(image: Image) -> None:
        publisher.publish(Detection2DArray(header=image.header, detections=[Detection2D()]))

    node.create_subscription(Image, 'image', answer, 8)
    return node


def main() -> int:
    """Run the node, on the same executor and allocator settings as the tracker's."""
    return spin(echo)

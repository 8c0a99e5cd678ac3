"""Publish annotated frames, for whoever watches and no faster than their link takes them."""

import time

import numpy as np
from rclpy.lifecycle import LifecycleNode
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from elm_sparse_tracker.io.drawing import annotate
from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.common.images import to_jpeg_message, to_message
from elm_sparse_tracker.ros.tracker.target import Target

DEBUG_TOPIC = '~/debug_image'


class DebugImage:
    """The publishers of `~/debug_image` and its compressed form."""

    def __init__(self, node: LifecycleNode) -> None:
        self._node = node
        self._raw = node.create_lifecycle_publisher(Image, DEBUG_TOPIC, 1)
        self._jpeg = node.create_lifecycle_publisher(
            CompressedImage, f'{DEBUG_TOPIC}/compressed', 1
        )
        self._last = -float('inf')

    def publish(
        self, header: Header, frame: np.ndarray, target: Target | None, settings: NodeSettings
    ) -> None:
        """Draw and send the frame, under its own header, if it is wanted and due."""
        raw, jpeg = self._raw.get_subscription_count(), self._jpeg.get_subscription_count()
        if not (raw or jpeg) or not self._due(settings.debug_image_rate):
            return
        if target is None:
            canvas = annotate(frame, None, 'no target')
        else:
            canvas = annotate(frame, target.estimate, f'{target.class_id} {target.id}')
        if raw:
            self._raw.publish(to_message(canvas, header))
        if jpeg:
            self._jpeg.publish(to_jpeg_message(canvas, header, settings.debug_image_quality))

    def close(self) -> None:
        """Destroy the publishers."""
        self._node.destroy_lifecycle_publisher(self._raw)
        self._node.destroy_lifecycle_publisher(self._jpeg)

    def _due(self, rate: float) -> bool:
        now, period = time.monotonic(), 1 / rate if rate else 0.0
        if now - self._last < period:
            return False
        # Counting from when it was due keeps the camera's jitter from lowering the rate.
        self._last = max(self._last + period, now - period / 2)
        return True

"""Publish annotated frames, for whoever watches and no faster than their link takes them."""

import time

import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from elm_sparse_tracker.io.drawing import annotate_tracks
from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.common.endpoints import Endpoints
from elm_sparse_tracker.ros.common.images import to_jpeg_message, to_message
from elm_sparse_tracker.tracks.manager import TrackManager

DEBUG_TOPIC = '~/debug_image'


class DebugImage:
    """The publishers of `~/debug_image` and its compressed form."""

    def __init__(self, endpoints: Endpoints, manager: TrackManager) -> None:
        self._manager = manager
        self._raw = endpoints.publisher(Image, DEBUG_TOPIC, 1)
        self._jpeg = endpoints.publisher(CompressedImage, f'{DEBUG_TOPIC}/compressed', 1)
        self._last = -float('inf')

    def publish(self, header: Header, frame: np.ndarray, settings: NodeSettings) -> None:
        """Draw and send the frame, under its own header, if it is wanted and due."""
        raw, jpeg = self._raw.get_subscription_count(), self._jpeg.get_subscription_count()
        if not (raw or jpeg) or not self._due(settings.debug_image_rate):
            return
        canvas = annotate_tracks(frame, self._manager.tracks, self._manager.selected)
        if raw:
            self._raw.publish(to_message(canvas, header))
        if jpeg:
            self._jpeg.publish(to_jpeg_message(canvas, header, settings.debug_image_quality))

    def _due(self, rate: float) -> bool:
        now, period = time.monotonic(), 1 / rate if rate else 0.0
        if now - self._last < period:
            return False
        # Counting from when it was due keeps the camera's jitter from lowering the rate.
        self._last = max(self._last + period, now - period / 2)
        return True

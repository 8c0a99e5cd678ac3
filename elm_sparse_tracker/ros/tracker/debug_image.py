"""Publish annotated frames, for whoever watches and no faster than their link takes them."""

import time

import cv2
from sensor_msgs.msg import CompressedImage, Image

from elm_sparse_tracker.core.arrays import Array, Pair
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.io.drawing import TRACKING, WHITE, annotate_tracks, draw_rectangle
from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.common.endpoints import Endpoints
from elm_sparse_tracker.ros.common.images import to_jpeg_message, to_message
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager

DEBUG_TOPIC = '~/debug_image'


class DebugImage:
    """The publishers of `~/debug_image` and its compressed form."""

    def __init__(self, endpoints: Endpoints, manager: TrackManager) -> None:
        self._manager, self._pace = manager, Pace()
        self._raw = endpoints.publisher(Image, DEBUG_TOPIC, 1)
        self._jpeg = endpoints.publisher(CompressedImage, f'{DEBUG_TOPIC}/compressed', 1)
        self.shown: StoredFrame | None = None
        """The frame that was sent last, while somebody watches."""

    def publish(self, frame: StoredFrame, image: Array, settings: NodeSettings) -> None:
        """Draw the tracks on a frame and send it, if it is wanted and due."""
        if self._is_due(settings):
            canvas = annotate_tracks(image, self._manager.tracks, self._manager.selected)
            for track in self._manager.objects:
                if not track.id:
                    draw_rectangle(canvas, track.estimate, WHITE)
            self._send(frame, canvas, settings)

    def hold(self, frame: StoredFrame, corner: Pair, settings: NodeSettings) -> None:
        """Send the frame of a first click again, with that corner marked."""
        if self._is_due(settings):
            canvas = annotate_tracks(frame.decode(), [], None, 'click the opposite corner:')
            x, y = min(max(corner[0], 0), canvas.shape[1]), min(max(corner[1], 0), canvas.shape[0])
            cv2.drawMarker(canvas, (round(x), round(y)), TRACKING, thickness=2)
            self._send(frame, canvas, settings)

    def _is_due(self, settings: NodeSettings) -> bool:
        if not (self._raw.get_subscription_count() or self._jpeg.get_subscription_count()):
            self.shown = None
            return False
        return self._pace.is_due(time.monotonic(), settings.debug_image_rate)

    def _send(self, frame: StoredFrame, canvas: Array, settings: NodeSettings) -> None:
        self.shown = frame
        if self._raw.get_subscription_count():
            self._raw.publish(to_message(canvas, frame.header))
        if self._jpeg.get_subscription_count():
            self._jpeg.publish(to_jpeg_message(canvas, frame.header, settings.debug_image_quality))

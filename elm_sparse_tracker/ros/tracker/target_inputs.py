"""Every way to pick a target, each ending in one kind of request."""

import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Point, PointStamped
from rclpy.node import Node
from sensor_msgs.msg import RegionOfInterest
from vision_msgs.msg import Detection2D

from elm_sparse_tracker.ros.common.endpoints import MatchedSubscription
from elm_sparse_tracker.ros.common.messages import (
    Request,
    nanoseconds,
    request_from_detection,
    request_from_roi,
)
from elm_sparse_tracker.ros.common.warning_log import WarningLog
from elm_sparse_tracker.ros.tracker.camera import COMPRESSED, image_topic
from elm_sparse_tracker.ros.tracker.clicks import Clicks
from elm_sparse_tracker.ros.tracker.debug_image import DEBUG_TOPIC
from elm_sparse_tracker.ros.tracker.target import Pursuit


class TargetInputs:
    """The subscriptions to `initial_roi`, `initial_detection` and the clicks."""

    def __init__(
        self,
        node: Node,
        pursuit: Pursuit,
        problems: WarningLog,
        on_request: Callable[[Request], None],
    ) -> None:
        self._pursuit, self._on_request = pursuit, on_request
        self.clicks = Clicks()
        inputs: list[tuple[type, str, Callable[[Any], None]]] = [
            (RegionOfInterest, 'initial_roi', lambda roi: on_request(request_from_roi(roi))),
            (Detection2D, 'initial_detection', lambda it: on_request(request_from_detection(it))),
            (PointStamped, 'click', self._on_stamped_click),
        ]
        # rqt_image_view names its topic after whichever image it shows.
        inputs += [
            (Point, f'{image}{transport}_mouse_left', self._on_click)
            for image in (image_topic(node), DEBUG_TOPIC)
            for transport in ('', COMPRESSED)
        ]
        self._subscriptions = [
            MatchedSubscription(node, kind, topic, problems.guard(callback))
            for kind, topic, callback in inputs
        ]

    def match(self) -> None:
        """Follow the publishers' QoS."""
        for subscription in self._subscriptions:
            subscription.match()

    def close(self) -> None:
        """Unsubscribe."""
        for subscription in self._subscriptions:
            subscription.close()

    def _on_stamped_click(self, click: PointStamped) -> None:
        # A viewer stamps a click with the frame that it showed, or with the time of day.
        stamp_ns = nanoseconds(click.header.stamp)
        self._on_click(click.point, stamp_ns if self._pursuit.history.holds(stamp_ns) else 0)

    def _on_click(self, point: Point, stamp_ns: int = 0) -> None:
        box = self.clicks.add(point.x, point.y, time.monotonic(), self._pursuit.settings)
        if box is not None:
            self._on_request(Request(box, stamp_ns))

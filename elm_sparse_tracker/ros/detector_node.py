"""The detector as a lifecycle node, from `image` to `candidates`."""

import contextlib
import os
from dataclasses import asdict
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.settings import settings_of
from elm_sparse_tracker.detector.detector import Detector
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.detector.settings import DetectorSettings
from elm_sparse_tracker.parameters.tracker_node import NODE_SETTINGS
from elm_sparse_tracker.ros.common.endpoints import Endpoints
from elm_sparse_tracker.ros.common.images import ImageMessage, to_frame
from elm_sparse_tracker.ros.common.lifecycle import autostart, transition
from elm_sparse_tracker.ros.common.messages import to_detection
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.runner import spin
from elm_sparse_tracker.ros.common.topics import COMPRESSED, image_topic
from elm_sparse_tracker.ros.common.warning_log import WarningLog
from elm_sparse_tracker.runtime import limit_threads

DETECTOR_SETTINGS = settings_of(DetectorSettings) | {
    name: NODE_SETTINGS[name] for name in ('autostart', 'image_transport', 'image_reliability')
}
DETECTOR_FIXED = DETECTOR_SETTINGS.keys() - {'rate'}
_NICENESS = 10


class DetectorNode(LifecycleNode, SettingsNode):
    """Publishes the objects in the newest image, at most `rate` times a second."""

    def __init__(self, node_name: str = 'detector', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError for a bad parameter."""
        super().__init__(node_name, **options)
        self._warnings = WarningLog(self)
        self._endpoints: Endpoints | None = None
        self._pace: Pace | None = None  # None unless the node is active.
        self.declare_settings(DETECTOR_SETTINGS, DETECTOR_FIXED)
        self._warnings.guard_services()
        if self.values['autostart']:
            autostart(self)

    @transition
    def on_configure(self, state: LifecycleState) -> None:
        options = asdict(self.snapshot(DetectorSettings))
        del options['rate']
        self._detector = Detector(**options)
        self._endpoints = Endpoints(self, self._warnings)
        self._candidates = self._endpoints.publisher(Detection2DArray, 'candidates')
        compressed = self.values['image_transport'] == 'compressed'
        self._endpoints.subscribe(
            CompressedImage if compressed else Image,
            image_topic(self) + COMPRESSED if compressed else 'image',
            self._on_image,
            depth=1,
            reliability=self.values['image_reliability'],
        )

    @transition
    def on_activate(self, state: LifecycleState) -> None:
        super().on_activate(state)
        self._pace = Pace()

    @transition
    def on_deactivate(self, state: LifecycleState) -> None:
        self._pace = None
        super().on_deactivate(state)

    @transition
    def on_cleanup(self, state: LifecycleState) -> None:
        if self._endpoints is not None:
            self._endpoints.close()
        self._endpoints = self._pace = None

    on_shutdown = on_error = on_cleanup

    def _on_image(self, message: ImageMessage) -> None:
        now = self.get_clock().now().nanoseconds / 1e9
        if self._pace is None or not self._pace.is_due(now, float(self.values['rate'])):
            return
        try:
            found = self._detector.detect(to_frame(message))
        except ValueError as error:
            self._warnings.report(f'refused an image: {error}')
            return
        array = Detection2DArray(header=message.header)
        array.detections = [
            to_detection(Estimate.from_box(it.box, it.score), message.header, '', it.class_id)
            for it in found
        ]
        self._candidates.publish(array)


def main() -> int:
    """Run the node until a signal ends it."""
    with contextlib.suppress(OSError):
        os.nice(_NICENESS)  # Where the two share a core, the tracker goes first.
    limit_threads(1)
    return spin(DetectorNode)

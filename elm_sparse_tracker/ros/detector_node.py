"""The detector as a lifecycle node, from `image` to `candidates`."""

import contextlib
import os
from dataclasses import dataclass
from typing import Any

from rclpy.lifecycle import LifecycleState
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.settings import setting, settings_of
from elm_sparse_tracker.detector.detector import Detector
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.detector.settings import DetectorSettings
from elm_sparse_tracker.ros.common.images import ImageMessage, to_frame
from elm_sparse_tracker.ros.common.messages import to_detection
from elm_sparse_tracker.ros.common.node import ManagedNode, transition
from elm_sparse_tracker.ros.common.runner import spin
from elm_sparse_tracker.ros.common.topics import image_input
from elm_sparse_tracker.runtime import limit_threads

_NICENESS = 10


@dataclass(frozen=True)
class DetectorNodeSettings(DetectorSettings):
    """The detector's settings, and those of its node."""

    # fmt: off
    autostart: bool = setting(False, doc='Configure and activate without a lifecycle manager.')
    image_transport: str = setting('raw', choices=('raw', 'compressed'), doc="As the tracker's.")
    image_reliability: str = setting('auto', choices=('auto', 'reliable', 'best_effort'),
        doc="As the tracker's.")


class DetectorNode(ManagedNode):
    """Publishes the objects in the newest image, at most `rate` times a second."""

    def __init__(self, node_name: str = 'detector', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError for a bad parameter."""
        super().__init__(node_name, **options)
        self.declare_settings(DetectorNodeSettings)
        self.start()

    @transition
    def on_configure(self, state: LifecycleState) -> None:
        options: dict = {
            it: self.values[it] for it in settings_of(DetectorSettings) if it != 'rate'
        }
        self._detector, self._pace = Detector(**options), Pace()
        self._candidates = self.endpoints.publisher(Detection2DArray, 'candidates')
        kind, topic = image_input(self, self.settings.image_transport)
        reliability = self.settings.image_reliability
        self.endpoints.subscribe(kind, topic, self._on_image, depth=1, reliability=reliability)

    def _on_image(self, message: ImageMessage) -> None:
        now = self.get_clock().now().nanoseconds / 1e9
        if not (self.active and self._pace.is_due(now, self.settings.rate)):
            return
        try:
            found = self._detector.detect(to_frame(message))
        except ValueError as error:
            self.warnings.report(f'refused an image: {error}')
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

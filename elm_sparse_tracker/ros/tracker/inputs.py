"""Every input that starts, corrects, selects or removes a target."""

import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Point, PointStamped
from rclpy.node import Node
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import String
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.io.bags.detections import detection_of
from elm_sparse_tracker.io.boxes import doubt_about
from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.common.endpoints import Endpoints
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.topics import COMPRESSED, image_topic, is_remapped
from elm_sparse_tracker.ros.common.warning_log import WarningLog
from elm_sparse_tracker.ros.tracker.clicks import Clicks
from elm_sparse_tracker.ros.tracker.debug_image import DEBUG_TOPIC
from elm_sparse_tracker.tracks.detection import Request, check_count
from elm_sparse_tracker.tracks.manager import TrackManager

FOXGLOVE_CLICK = '/foxglove/cursor/click'


class TargetInputs:
    """Translates those messages for the track manager, and reports what it refuses."""

    def __init__(
        self,
        node: Node,
        endpoints: Endpoints,
        manager: TrackManager,
        warnings: WarningLog,
        settings: NodeSettings,
        on_choice: Callable[[bool], None],
    ) -> None:
        """`on_choice` follows each choice of the operator's, and learns if a target started."""
        self._manager, self._warnings, self._on_choice = manager, warnings, on_choice
        self.settings = settings
        self.active = False
        self.clicks = Clicks()
        inputs: list[tuple[type, str, str, Callable[[Any], None]]] = [
            (RegionOfInterest, 'initial_roi', 'a target', self._on_roi),
            (Detection2D, 'initial_detection', 'a target', self._on_detection),
            (Detection2DArray, 'candidates', 'detections', self._on_candidates),
            (String, 'select', 'a selection', self._on_select),
            (String, 'remove', 'a removal', self._on_remove),
            (PointStamped, 'click', 'a target', self._on_stamped_click),
        ]
        if not is_remapped(node, 'click'):
            inputs.append((PointStamped, FOXGLOVE_CLICK, 'a target', self._on_foxglove_click))
        # rqt_image_view names its topic after whichever image it shows.
        inputs += [
            (Point, f'{image}{transport}_mouse_left', 'a target', self._on_click)
            for image in (image_topic(node), DEBUG_TOPIC)
            for transport in ('', COMPRESSED)
        ]
        for kind, topic, subject, callback in inputs:
            endpoints.subscribe(kind, topic, self._refusing(subject, callback))

    def request(self, request: Request) -> None:
        """Ask for a target. Raises ValueError if it is refused at once."""
        self._on_choice(self._manager.request(request))
        if doubt := doubt_about(request.box):
            self._warnings.report(doubt)

    def _refusing(self, subject: str, callback: Callable[[Any], None]) -> Callable[[Any], None]:
        def receive(message: Any) -> None:
            try:
                if not self.active:
                    raise ValueError('the node is not active')
                callback(message)
            except ValueError as error:
                self._warnings.report(f'refused {subject}: {error}')

        return receive

    def _on_roi(self, roi: RegionOfInterest) -> None:
        self.request(Request((roi.x_offset, roi.y_offset, roi.width, roi.height)))

    def _on_detection(self, message: Detection2D) -> None:
        detection, stamp_ns = detection_of(message), nanoseconds(message.header.stamp)
        self.request(Request(detection.box, stamp_ns, detection.id, detection.class_id))

    def _on_candidates(self, array: Detection2DArray) -> None:
        check_count(len(array.detections))
        detections = [detection_of(message) for message in array.detections]
        self._manager.detect(detections, nanoseconds(array.header.stamp))

    def _on_select(self, track_id: String) -> None:
        self._manager.select(track_id.data)
        self._on_choice(False)

    def _on_remove(self, track_id: String) -> None:
        self._manager.remove(track_id.data)
        self._on_choice(False)

    def _on_foxglove_click(self, click: PointStamped) -> None:
        """Every image panel publishes there, whichever camera it shows."""
        newest, clicked = self._manager.history.newest, click.header.frame_id
        if newest is None or clicked not in ('', newest.header.frame_id):
            raise ValueError(
                f"the click on {FOXGLOVE_CLICK} is in the frame {clicked!r}, not in this camera's; "
                f'to take all such clicks, remap click:={FOXGLOVE_CLICK}'
            )
        self._on_stamped_click(click)

    def _on_stamped_click(self, click: PointStamped) -> None:
        # A viewer stamps a click with the frame that it showed, or with the time of day.
        stamp_ns = nanoseconds(click.header.stamp)
        self._on_click(click.point, stamp_ns if self._manager.history.holds(stamp_ns) else 0)

    def _on_click(self, point: Point, stamp_ns: int = 0) -> None:
        # With a single target that is selected, a click inside it is the corner of a better box.
        has_choice = self.settings.max_targets > 1 or self._manager.selected is None
        if has_choice and self._manager.select_at(point.x, point.y):
            self.clicks.use_up(point.x, point.y, time.monotonic())
            self._on_choice(False)
        elif box := self.clicks.add(point.x, point.y, time.monotonic(), self.settings):
            self.request(Request(box, stamp_ns))

"""Publish what the track manager knows."""

import math

from geometry_msgs.msg import Vector3, Vector3Stamped
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.messages import to_detection
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.topics import camera_info_topic, image_topic, is_rectified
from elm_sparse_tracker.spatial.camera_model import ray_through
from elm_sparse_tracker.tracks.manager import TrackManager
from elm_sparse_tracker.tracks.track import Track

_LEAST_ZOOM = 0.02  # as a share of the focal length; focusing changes it by less


class Outputs:
    """The publishers of `detection`, `detections`, `bearing` and the topics under `~`."""

    def __init__(self, node: BaseNode, manager: TrackManager) -> None:
        self._node, self._manager, endpoints = node, manager, node.endpoints
        self._detection = endpoints.publisher(Detection2D, 'detection')
        self._detections = endpoints.publisher(Detection2DArray, 'detections')
        self._objects = endpoints.publisher(Detection2DArray, '~/objects')
        self._bearing = endpoints.publisher(Vector3Stamped, 'bearing')
        self._selected = endpoints.publisher(String, '~/selected', LATCHED)
        self._state = endpoints.publisher(String, '~/state', LATCHED)
        self._resized = endpoints.publisher(Header, '~/resized')
        self._zoomed = endpoints.publisher(Header, '~/zoomed')
        self._refitted = endpoints.publisher(Vector3Stamped, '~/refitted')
        topic = camera_info_topic(node)
        endpoints.subscribe(CameraInfo, topic, self._on_camera_info, depth=1, latched=True)
        self._camera_info: CameraInfo | None = None
        self._size, self._focal_length = (0, 0), 0.0
        self._sent_state = ''
        self._sent_choice: tuple[str, int] | None = None
        self.has_images = True
        """False from when the camera stops or freezes until the next frame is answered."""
        self.bearing_status = 'no camera_info has arrived'

    @property
    def state(self) -> str:
        """What `~/state` says."""
        return self._manager.state if self.has_images else 'no_images'

    def publish(self, header: Header, size: tuple[int, int], settings: NodeSettings) -> None:
        """Answer one frame of that width and height."""
        selected, shown = self._manager.selected, self._manager.in_sight
        if self._lens_has_zoomed() or self._picture_has_zoomed():
            self._zoomed.publish(header)
        if self._size not in (size, (0, 0)):
            self._resized.publish(header)
        if selected and (factors := selected.take_refit()) is not None:
            vector = Vector3(x=float(factors[0]), y=float(factors[1]), z=1.0)
            self._refitted.publish(Vector3Stamped(header=header, vector=vector))
        self._size, self.has_images = size, True
        self.announce()

        def describe(track: Track) -> Detection2D:
            oriented = settings.oriented_boxes
            return to_detection(track.estimate, header, track.id, track.class_id, oriented)

        detections = list(map(describe, shown))
        if selected and selected.in_sight:
            self._detection.publish(detections[0])
        self._detections.publish(Detection2DArray(header=header, detections=detections))
        if selected and selected.in_sight:
            rectified = settings.rectified or is_rectified(image_topic(self._node))
            self._publish_bearing(header, selected.estimate.center, rectified)
        if self._objects.get_subscription_count():
            detections += map(describe, self._manager.objects[len(shown) :])
            self._objects.publish(Detection2DArray(header=header, detections=detections))

    def withdraw(self, header: Header | None = None) -> None:
        """Tell a controller that no target is in sight. Without a header, no frame is named."""
        header = header or Header(stamp=self._node.get_clock().now().to_msg())
        self._detections.publish(Detection2DArray(header=header))
        self._objects.publish(Detection2DArray(header=header))

    def announce(self, again: bool = False) -> None:
        """Publish the state if it has changed, and each new choice, even of the same id."""
        selected = self._manager.selected
        choice = (selected.id, self._manager.selections) if selected else ('', 0)
        if again or choice != self._sent_choice:
            self._selected.publish(String(data=choice[0]))
        if again or self.state != self._sent_state:
            self._state.publish(String(data=self.state))
        self._sent_choice, self._sent_state = choice, self.state

    def _lens_has_zoomed(self) -> bool:
        """Compare the focal length, in widths of the image, with the one at the last zoom."""
        info, before = self._camera_info, self._focal_length
        now = info.k[0] / max(info.width, 1) if info else 0.0
        if not 0 < now < math.inf or math.isclose(now, before, rel_tol=_LEAST_ZOOM):
            return False
        self._focal_length = now
        return before > 0

    def _picture_has_zoomed(self) -> bool:
        selected = self._manager.selected
        return bool(selected and selected.tracker and selected.tracker.stages.camera.has_zoomed)

    def _on_camera_info(self, camera_info: CameraInfo) -> None:
        if self._camera_info is None:
            self.bearing_status = 'camera_info has arrived'
        self._camera_info = camera_info

    def _publish_bearing(
        self, header: Header, center: tuple[float, float], rectified: bool
    ) -> None:
        if self._camera_info is None:
            return
        try:
            ray = ray_through(center, self._size, self._camera_info, rectified)
        except ValueError as error:
            if str(error) != self.bearing_status:
                self._node.warnings.report(f'no bearing: {error}')
            self.bearing_status = str(error)
            return
        self.bearing_status = 'published'
        bearing = Vector3Stamped(header=header)
        bearing.vector.x, bearing.vector.y, bearing.vector.z = ray.tolist()
        self._bearing.publish(bearing)

"""Publish what the tracker found in a frame."""

import numpy as np
from geometry_msgs.msg import Vector3Stamped
from rclpy.lifecycle import LifecycleNode
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.messages import to_detection
from elm_sparse_tracker.ros.tracker.target import Target
from elm_sparse_tracker.spatial.camera_model import ray_through


class Outputs:
    """The publishers of `detection`, `detections`, `bearing` and `~/state`."""

    def __init__(self, node: LifecycleNode) -> None:
        self._node = node
        self._detection = node.create_lifecycle_publisher(Detection2D, 'detection', 10)
        self._detections = node.create_lifecycle_publisher(Detection2DArray, 'detections', 10)
        self._bearing = node.create_lifecycle_publisher(Vector3Stamped, 'bearing', 10)
        self._state = node.create_lifecycle_publisher(String, '~/state', LATCHED)
        self.state = ''
        self.camera_info: CameraInfo | None = None
        self.bearing_status = 'no camera_info has arrived'

    def publish(
        self, header: Header, frame: np.ndarray, target: Target | None, settings: NodeSettings
    ) -> None:
        """Answer one frame."""
        if target is None or target.estimate.lost:
            self._detections.publish(Detection2DArray(header=header))
            return
        estimate, oriented = target.estimate, settings.oriented_boxes
        detection = to_detection(estimate, header, target.id, target.class_id, oriented)
        self._detection.publish(detection)
        self._detections.publish(Detection2DArray(header=header, detections=[detection]))
        self._publish_bearing(header, estimate.center, (frame.shape[1], frame.shape[0]), settings)

    def withdraw(self) -> None:
        """Tell a controller between frames that there is no target. The header names no frame."""
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._detections.publish(Detection2DArray(header=header))

    def announce(self, state: str) -> None:
        """Publish the state if it has changed."""
        if state != self.state:
            self.state = state
            self._state.publish(String(data=state))

    def calibrate(self, camera_info: CameraInfo) -> None:
        """Use this calibration from now on."""
        if self.camera_info is None:
            self.bearing_status = 'camera_info has arrived'
        self.camera_info = camera_info

    def close(self) -> None:
        """Destroy the publishers."""
        for publisher in (self._detection, self._detections, self._bearing, self._state):
            self._node.destroy_lifecycle_publisher(publisher)

    def _publish_bearing(
        self,
        header: Header,
        center: tuple[float, float],
        size: tuple[int, int],
        settings: NodeSettings,
    ) -> None:
        if self.camera_info is None:
            return
        try:
            ray = ray_through(center, size, self.camera_info, settings.rectified)
        except ValueError as error:
            self.bearing_status = str(error)
            return
        self.bearing_status = 'published'
        bearing = Vector3Stamped(header=header)
        bearing.vector.x, bearing.vector.y, bearing.vector.z = ray.tolist()
        self._bearing.publish(bearing)

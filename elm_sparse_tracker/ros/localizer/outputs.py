"""Publish where the targets are."""

import re
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PoseStamped, PoseWithCovariance, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection3D, Detection3DArray, ObjectHypothesisWithPose

from elm_sparse_tracker.ros.common.messages import to_xyz
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.pose_sources import import_tf2
from elm_sparse_tracker.spatial.localizer import Location

Located = tuple[Detection2D, Location]

UNKNOWN = 1e6
"""The variance of the orientation and the rate of turn, which are not measured."""


class Outputs:
    """The publishers of `target_pose`, `target_odometry`, `detections_3d` and the tf frames."""

    def __init__(self, node: BaseNode) -> None:
        settings, endpoints = node.settings, node.endpoints
        self._prefix, self._optical = settings.target_frame_prefix, settings.pose_source == 'none'
        self._pose = endpoints.publisher(PoseStamped, 'target_pose')
        self._odometry = endpoints.publisher(Odometry, 'target_odometry')
        self._detections = endpoints.publisher(Detection3DArray, 'detections_3d')
        self._broadcaster = None
        self._broadcast: tuple[Time | None, set[str]] = (None, set())
        if settings.publish_tf:
            try:
                self._broadcaster = import_tf2('publish_tf').TransformBroadcaster(node)
                endpoints.on_close.callback(node.destroy_publisher, self._broadcaster.pub_tf)
            except ImportError as error:
                node.warnings.warn(f'publishing no frames: {error}')

    def publish_selected(self, header: Header, detection: Detection2D, location: Location) -> None:
        """Publish the selected target. Its frame has the world's axes, and so has its velocity."""
        state, odometry = location.state, Odometry(header=header, pose=_pose(location))
        odometry.child_frame_id = self._frame_of(detection)
        odometry.twist.twist.linear = to_xyz(Vector3, state.mean[3:])
        odometry.twist.covariance = _covariance(state.covariance[3:, 3:])
        self._pose.publish(PoseStamped(header=header, pose=odometry.pose.pose))
        self._odometry.publish(odometry)
        self._send_frames(header, [(detection, location)])

    def publish_all(self, header: Header, found: Sequence[Located]) -> None:
        """Publish every target that was located in a frame."""
        array = Detection3DArray(header=header)
        for detection, location in found:
            pose, (width, height) = _pose(location), location.extent
            hypotheses = [result.hypothesis for result in detection.results]
            results = [ObjectHypothesisWithPose(hypothesis=it, pose=pose) for it in hypotheses]
            results = results or [ObjectHypothesisWithPose(pose=pose)]
            entry = Detection3D(header=header, id=detection.id, results=results)
            entry.bbox.center = pose.pose
            size = (width, height, width) if self._optical else (width, width, height)
            entry.bbox.size = to_xyz(Vector3, size)
            array.detections.append(entry)
        self._detections.publish(array)
        self._send_frames(header, found)

    def _frame_of(self, detection: Detection2D) -> str:
        return self._prefix + re.sub(r'\W', '_', detection.id)

    def _send_frames(self, header: Header, found: Sequence[Located]) -> None:
        """Send each frame once for a stamp, although the selected target comes on two topics."""
        if self._broadcaster is None or not header.frame_id:
            return
        if self._broadcast[0] != header.stamp:
            self._broadcast = (header.stamp, set())
        transforms, sent = [], self._broadcast[1]
        for detection, location in found:
            if (frame := self._frame_of(detection)) not in sent:
                sent.add(frame)
                transforms.append(TransformStamped(header=header, child_frame_id=frame))
                transforms[-1].transform.translation = to_xyz(Vector3, location.state.mean[:3])
        if transforms:
            self._broadcaster.sendTransform(transforms)


def _pose(location: Location) -> PoseWithCovariance:
    message = PoseWithCovariance(covariance=_covariance(location.state.covariance[:3, :3]))
    message.pose.position = to_xyz(Point, location.state.mean[:3])
    return message


def _covariance(linear: np.ndarray) -> np.ndarray:
    covariance = UNKNOWN * np.eye(6)
    covariance[:3, :3] = linear
    return covariance.ravel()

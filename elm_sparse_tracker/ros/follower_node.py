"""The follower as a node: the tracker's and the localizer's topics in, `cmd_vel` out."""

import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped, Vector3Stamped
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from scipy.linalg import block_diag
from std_msgs.msg import String
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.control.follower import Follower, Position
from elm_sparse_tracker.control.limits import STOP, Command
from elm_sparse_tracker.control.selection import Reading, Sighting
from elm_sparse_tracker.control.settings import METRIC_MODES, FollowerSettings
from elm_sparse_tracker.core.settings import settings_of
from elm_sparse_tracker.ros.common.endpoints import Endpoints
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.pose_sources import TfPoses, TopicPoses
from elm_sparse_tracker.ros.common.runner import spin
from elm_sparse_tracker.ros.common.warning_log import WarningLog
from elm_sparse_tracker.spatial.kalman import State
from elm_sparse_tracker.spatial.poses import Pose
from elm_sparse_tracker.spatial.settings import LocalizerSettings

FOLLOWER_SETTINGS = settings_of(FollowerSettings)
FOLLOWER_FIXED = frozenset(name for name, it in FOLLOWER_SETTINGS.items() if not it.live)

LINGER = 0.25
"""Seconds for which the node outlives its last zero."""


class FollowerNode(SettingsNode):
    """Steers after the selected target. docs/following.md has the interface."""

    def __init__(self, node_name: str = 'follower', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError for a bad or misspelt parameter."""
        super().__init__(node_name, **options)
        self._warnings = WarningLog(self)
        self._follower = Follower(self._robot_pose, self._warnings.report)
        self._selection = self._follower.selection
        self.declare_settings(
            FOLLOWER_SETTINGS, FOLLOWER_FIXED, foreign=settings_of(LocalizerSettings)
        )
        settings = self._follower.settings
        self._enabled = settings.enabled
        self._optical_frame = ''

        endpoints = Endpoints(self, self._warnings)
        kind = TwistStamped if settings.stamped else Twist
        self._commands = endpoints.publisher(kind, 'cmd_vel', 1)
        endpoints.subscribe(String, 'tracker/selected', self._on_selected, latched=True)
        endpoints.subscribe(String, 'tracker/state', self._on_state, latched=True)
        endpoints.subscribe(Vector3Stamped, 'bearing', self._on_bearing, depth=1)
        endpoints.subscribe(Detection2DArray, 'detections', self._on_detections, depth=1)
        if settings.mode in METRIC_MODES:
            endpoints.subscribe(Odometry, 'target_odometry', self._on_odometry, depth=1)
            if settings.pose_source != 'none':
                by_tf = settings.pose_source == 'tf'
                self._poses = TfPoses(self) if by_tf else TopicPoses(endpoints)
        endpoints.every(1 / settings.rate, self._command)
        endpoints.every(1.0, self._check_subscribers)
        self.create_service(SetBool, '~/enable', self._on_enable)
        self._warnings.guard_services()

    def check_values(self, values: Mapping[str, Any]) -> None:
        FollowerSettings(**values)

    def apply_values(self) -> None:
        self._follower.settings = self.snapshot(FollowerSettings)

    def destroy_node(self) -> None:
        if self.context.ok() and self._enabled:
            self._disable()
            # DDS drops what a subscriber has not yet taken once its publisher is gone.
            self._commands.wait_for_all_acked(Duration(seconds=1))
            time.sleep(LINGER)
        super().destroy_node()

    def _on_selected(self, selected: String) -> None:
        self._selection.choose(selected.data, time.monotonic())
        self._command()

    def _on_state(self, state: String) -> None:
        self._selection.has_images = state.data != 'no_images'

    def _on_bearing(self, bearing: Vector3Stamped) -> None:
        self._optical_frame = bearing.header.frame_id
        ray = (bearing.vector.x, bearing.vector.y, bearing.vector.z)
        self._selection.take_bearing(_reading(ray, bearing))

    def _on_detections(self, array: Detection2DArray) -> None:
        first = _sighting(array.detections[0]) if array.detections else None
        was_in_sight = self._selection.size_ratio is not None
        stamp_ns = nanoseconds(array.header.stamp)
        self._selection.take_detections(first, stamp_ns, time.monotonic(), self._follower.settings)
        if was_in_sight and self._selection.size_ratio is None:
            self._command()

    def _on_odometry(self, odometry: Odometry) -> None:
        place, speed = odometry.pose.pose.position, odometry.twist.twist.linear
        mean = np.array([place.x, place.y, place.z, speed.x, speed.y, speed.z])
        blocks = (
            np.reshape(it.covariance, (6, 6))[:3, :3] for it in (odometry.pose, odometry.twist)
        )
        frame = odometry.header.frame_id
        position = Position(State(mean, block_diag(*blocks)), frame, frame == self._optical_frame)
        self._follower.position = _reading(position, odometry)

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data:
            if not self._enabled:
                self._follower.stop(self.get_clock().now().nanoseconds)
            self._enabled = True
            self._selection.resume(time.monotonic())
        else:
            self._disable()
        response.success = True
        response.message = 'enabled' if self._enabled else 'disabled'
        return response

    def _robot_pose(self, world: str) -> tuple[int, Pose]:
        return self._poses.robot(world, self._follower.settings.body_frame)

    def _disable(self) -> None:
        """Send one zero and fall silent, which leaves `cmd_vel` to the pilot."""
        if self._enabled:
            self._enabled = False
            self._publish(STOP)

    def _command(self) -> None:
        if not self._enabled:
            return
        command = STOP
        try:
            command = self._follower.command(time.monotonic(), self.get_clock().now().nanoseconds)
        finally:  # A fault of our own must not leave the last command standing.
            self._publish(command)

    def _publish(self, command: Command) -> None:
        twist = Twist()
        linear, angular = twist.linear, twist.angular
        linear.x, linear.y, linear.z, angular.z, angular.y = map(float, command)
        if self._follower.settings.stamped:
            twist = TwistStamped(twist=twist)
            twist.header.stamp = self.get_clock().now().to_msg()
            twist.header.frame_id = self._follower.settings.body_frame
        self._commands.publish(twist)

    def _check_subscribers(self) -> None:
        topic, stamped = self._commands.topic_name, self._follower.settings.stamped
        other = 'geometry_msgs/msg/' + ('Twist' if stamped else 'TwistStamped')
        for subscriber in self.get_subscriptions_info_by_topic(topic):
            if subscriber.topic_type == other:
                self._warnings.report(
                    f'{subscriber.node_name} takes {other} on {topic} and hears no command; '
                    f'set stamped to {str(not stamped).lower()}'
                )


def _sighting(detection: Detection2D) -> Sighting | None:
    box = detection.bbox
    center, area = (box.center.position.x, box.center.position.y), box.size_x * box.size_y
    usable = box.size_x > 0 and 0 < area < math.inf and all(map(math.isfinite, center))
    return Sighting(detection.id, center, math.sqrt(area)) if usable else None


def _reading(value: Any, message: Any) -> Reading:
    return Reading(value, nanoseconds(message.header.stamp), time.monotonic())


def main() -> int:
    """Run the node until a signal ends it."""
    return spin(FollowerNode, suspendable=False)

"""The follower as a node: the tracker's and the localizer's topics in, `cmd_vel` out."""

import contextlib
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped, Vector3Stamped
from nav_msgs.msg import Odometry
from scipy.linalg import block_diag
from std_msgs.msg import Empty, Header, String
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2D

from elm_sparse_tracker.control.follower import Decision, Follower, Position
from elm_sparse_tracker.control.limits import Command
from elm_sparse_tracker.control.selection import TargetBox
from elm_sparse_tracker.control.settings import METRIC_MODES, FollowerSettings
from elm_sparse_tracker.ros.common.endpoints import LATCHED, wait_for_delivery
from elm_sparse_tracker.ros.common.messages import nanoseconds, to_estimate, vector
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.pose_sources import TfPoses, TopicPoses
from elm_sparse_tracker.ros.common.warning_log import without_numbers
from elm_sparse_tracker.spatial.kalman import State
from elm_sparse_tracker.spatial.poses import Pose


class FollowerNode(BaseNode):
    """Steers after the selected target. docs/following.md has the interface."""

    stored_as = 'follower'
    settings: FollowerSettings
    # Kilted also destroys a node whose constructor has raised.
    _decision = Decision('disabled', '')

    def __init__(self, node_name: str = 'follower', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError for a bad or misspelt parameter."""
        super().__init__(node_name, **options)
        self.declare_settings(FollowerSettings)
        settings, endpoints = self.settings, self.endpoints
        self._follower = follower = Follower(self.time, self._robot_pose, settings)
        self._selection, self._optical_frame = follower.selection, ''
        self._poses: TfPoses | TopicPoses | None = None
        if settings.pose_source == 'topic':
            self._poses = TopicPoses(self)
        elif settings.pose_source == 'tf' and settings.mode in METRIC_MODES:
            self._poses = TfPoses(self)
        kind = TwistStamped if settings.stamped else Twist
        self._commands = endpoints.publisher(kind, 'cmd_vel', 1)
        self._state = endpoints.publisher(String, '~/state', LATCHED)
        self._diagnostics = endpoints.publisher(DiagnosticArray, '/diagnostics')
        self._trackers, self._newcomers = set[bytes](), set[bytes]()
        endpoints.subscribe(String, 'tracker/selected', self._on_selected, latched=True)
        self._resizes = endpoints.subscribe(Header, 'tracker/resized', self._on_resized)
        endpoints.subscribe(Header, 'tracker/zoomed', lambda _: self._selection.note_zoom())
        endpoints.subscribe(Vector3Stamped, 'tracker/refitted', self._on_refitted)
        endpoints.subscribe(Detection2D, 'detection', self._on_detection)
        endpoints.subscribe(Vector3Stamped, 'bearing', self._on_bearing)
        endpoints.subscribe(Odometry, 'target_odometry', self._on_odometry, depth=1)
        endpoints.subscribe(Empty, '~/keep_alive', lambda _: follower.keep_alive(), depth=1)
        endpoints.every(1 / settings.rate, self._step)
        endpoints.every(1.0, self._report)
        self.create_service(SetBool, '~/enable', self._on_enable)
        self.start()
        self._step()

    def destroy_node(self) -> None:
        if self._decision.state != 'disabled' and self.context.ok():
            self._follower.disable('the node is ending')
            self._step()
            wait_for_delivery(self._commands)
        super().destroy_node()

    def _on_selected(self, selected: String) -> None:
        newcomers = self._new_trackers()
        self._selection.choose(selected.data, restarted=bool(self._trackers and newcomers))
        self._trackers |= newcomers
        self._selection.hears_resizes = self.count_publishers(self._resizes.name) > 0
        self._step()

    def _new_trackers(self) -> set[bytes]:
        """Return the publishers of `tracker/selected` that have come since its last message."""
        publishers = self.get_publishers_info_by_topic('tracker/selected')
        return {bytes(it.endpoint_gid) for it in publishers} - self._trackers

    def _on_resized(self, image: Header) -> None:
        self._selection.resized_ns = nanoseconds(image.stamp)

    def _on_refitted(self, refit: Vector3Stamped) -> None:
        self._selection.note_refit(vector(refit.vector)[:2], nanoseconds(refit.header.stamp))

    def _on_detection(self, detection: Detection2D) -> None:
        box, stamp_ns = to_estimate(detection), nanoseconds(detection.header.stamp)
        self._selection.take_box(TargetBox(detection.id, box.center, box.size, stamp_ns))

    def _on_bearing(self, bearing: Vector3Stamped) -> None:
        self._optical_frame = bearing.header.frame_id
        ray = (bearing.vector.x, bearing.vector.y, bearing.vector.z)
        self._selection.take_bearing(ray, nanoseconds(bearing.header.stamp))

    def _on_odometry(self, odometry: Odometry) -> None:
        mean = np.append(vector(odometry.pose.pose.position), vector(odometry.twist.twist.linear))
        blocks = (
            np.reshape(it.covariance, (6, 6))[:3, :3] for it in (odometry.pose, odometry.twist)
        )
        state, frame = State(mean, block_diag(*blocks)), odometry.header.frame_id
        stamp_ns, optical = nanoseconds(odometry.header.stamp), frame == self._optical_frame
        self._follower.position = Position(state, frame, optical, stamp_ns, self.time.now())

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data:
            self._follower.enable()
        else:
            self._follower.disable()
        self._step()
        response.success, response.message = True, 'enabled' if request.data else 'disabled'
        return response

    def _robot_pose(self, world: str) -> tuple[int, Pose]:
        """The mode `size` listens to tf only once the localizer has named a world frame."""
        if self._poses is None and world and self.settings.pose_source == 'tf':
            with contextlib.suppress(ImportError):
                self._poses = TfPoses(self)
        if self._poses is None:
            raise ValueError("the robot's pose is unknown")
        return self._poses.robot(world, self.settings.body_frame)

    def _step(self) -> None:
        """Publish the next command. Once disabled, one zero leaves `cmd_vel` to the pilot."""
        self._selection.settings = self.settings
        last, self._decision = self._decision, Decision('waiting', 'a fault; see the log')
        try:
            known, self._newcomers = self._newcomers, self._new_trackers()
            if self._trackers and self._newcomers - known:  # Its boxes may come before its word.
                self._selection.note_restart()
            self._decision = self._follower.step()
        finally:  # A fault of our own must not leave the last command standing.
            state, reason = self._decision[:2]
            if state != last.state or not last.reason:
                self._state.publish(String(data=state))
            if not state == last.state == 'disabled' or self.settings.zeros_when_disabled:
                self._publish(self._decision.command)
        if without_numbers(reason) != without_numbers(last.reason):
            self._report()
            if state != 'following' and last.reason:
                self.warnings.report(f'{state}: {reason}')

    def _publish(self, command: Command) -> None:
        twist = Twist()
        linear, angular = twist.linear, twist.angular
        linear.x, linear.y, linear.z, angular.z, angular.y = (float(it) + 0.0 for it in command)
        if self.settings.stamped:
            twist = TwistStamped(twist=twist)
            twist.header.stamp = self.get_clock().now().to_msg()
            twist.header.frame_id = self.settings.body_frame
        self._commands.publish(twist)

    def _report(self) -> None:
        state, reason, _, coasting = self._decision
        problems = self._wrong_subscribers()
        usual = state in ('following', 'disabled') and not (coasting or problems)
        level = DiagnosticStatus.OK if usual else DiagnosticStatus.WARN
        values = {'state': state, 'mode': self.settings.mode, 'target': self._selection.id}
        message = '; '.join([reason, *problems])
        self._diagnostics.publish(self.to_report('motion', level, message, values, 'cmd_vel'))

    def _wrong_subscribers(self) -> list[str]:
        topic, stamped = self._commands.topic_name, self.settings.stamped
        other = 'geometry_msgs/msg/' + ('Twist' if stamped else 'TwistStamped')
        problems = [
            f'{subscriber.node_name} takes {other} on {topic} and hears no command; '
            f'set stamped to {str(not stamped).lower()}'
            for subscriber in self.get_subscriptions_info_by_topic(topic)
            if subscriber.topic_type == other
        ]
        for problem in problems:
            self.warnings.report(problem)
        return problems

"""A controller that keeps the tracker's target centred and at its first apparent size."""

import math
import time
from dataclasses import dataclass
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped, Vector3Stamped
from rclpy.clock import Clock, ClockType
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker.control.follow import Command, FollowerSettings, steer
from elm_sparse_tracker.core.settings import settings_of
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.runner import spin
from elm_sparse_tracker.ros.common.warning_log import WarningLog

FOLLOWER_SETTINGS = settings_of(FollowerSettings)
FOLLOWER_FIXED = frozenset(name for name, it in FOLLOWER_SETTINGS.items() if not it.live)

OTHER_CLOCK = 3600.0
"""A stamp that is more seconds old than this is not on the node's clock, and tells no age."""


@dataclass(frozen=True)
class Reading:
    """A value from the tracker, with its frame's stamp and its arrival on the steady clock."""

    value: Any
    stamp_ns: int
    arrival: float


class FollowerNode(SettingsNode):
    """Turns `bearing` and `detections` into `cmd_vel`. docs/node.md has the interface."""

    def __init__(self, node_name: str = 'follower', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError for a parameter out of range."""
        super().__init__(node_name, **options)
        self.declare_settings(FOLLOWER_SETTINGS, FOLLOWER_FIXED)
        self._problems = WarningLog(self)
        self._enabled = self._settings.enabled
        self._ray: Reading | None = None
        self._size_ratio: Reading | None = None
        self._target_id: str | None = None
        self._first_size = 0.0

        message_type = TwistStamped if self._settings.stamped else Twist
        self._commands = self.create_publisher(message_type, 'cmd_vel', 1)
        self.create_subscription(Vector3Stamped, 'bearing', self._on_bearing, 1)
        self.create_subscription(Detection2DArray, 'detections', self._on_detections, 10)
        self.create_service(SetBool, '~/enable', self._on_enable)
        self._problems.guard_services()
        # On the steady clock, so that the zero is sent even when simulated time stands still.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1 / self._settings.rate, self._command, clock=steady)

    def apply_values(self) -> None:
        self._settings = self.snapshot(FollowerSettings)

    def destroy_node(self) -> None:
        if self.context.ok():
            self._disable()
        super().destroy_node()

    def _on_bearing(self, bearing: Vector3Stamped) -> None:
        ray = (bearing.vector.x, bearing.vector.y, bearing.vector.z)
        usable = 0 < math.hypot(*ray) < math.inf
        self._ray = _reading(ray, bearing) if usable else None

    def _on_detections(self, array: Detection2DArray) -> None:
        box = array.detections[0].bbox if array.detections else None
        if box is None or not (box.size_x > 0 and 0 < box.size_x * box.size_y < math.inf):
            was_in_sight, self._size_ratio = self._size_ratio is not None, None
            if was_in_sight:
                self._command()
            return
        size = math.sqrt(box.size_x * box.size_y)
        if array.detections[0].id != self._target_id:
            self._target_id, self._first_size = array.detections[0].id, size
        self._size_ratio = _reading(self._first_size / size, array)

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data:
            self._enabled = True
        else:
            self._disable()
        response.success = True
        response.message = 'enabled' if self._enabled else 'disabled'
        return response

    def _disable(self) -> None:
        """Send one zero and fall silent, which leaves `cmd_vel` to the pilot."""
        if self._enabled:
            self._enabled = False
            self._publish(Command())

    def _command(self) -> None:
        if not self._enabled:
            return
        ray, size_ratio = self._fresh(self._ray), self._fresh(self._size_ratio)
        if size_ratio and not self._ray:
            self._problems.report('standing still: there is no bearing; is the camera calibrated?')
        self._publish(steer(ray, size_ratio, self._settings) if ray and size_ratio else Command())

    def _fresh(self, reading: Reading | None) -> Any:
        """Return the reading's value, or None if it is stale."""
        if reading is None or time.monotonic() - reading.arrival > self._settings.timeout:
            return None
        age = (self.get_clock().now().nanoseconds - reading.stamp_ns) / 1e9
        if reading.stamp_ns and 0 < self._settings.max_age < age < OTHER_CLOCK:
            self._problems.report(f'standing still: the frames are {age:.1f} s old; see max_age')
            return None
        return reading.value

    def _publish(self, command: Command) -> None:
        twist = Twist()
        twist.linear.x, twist.linear.z = command.forward, command.climb
        twist.angular.z = command.yaw
        if self._settings.stamped:
            twist = TwistStamped(twist=twist)
            twist.header.stamp = self.get_clock().now().to_msg()
            twist.header.frame_id = self._settings.body_frame
        self._commands.publish(twist)


def _reading(value: Any, message: Any) -> Reading:
    return Reading(value, nanoseconds(message.header.stamp), time.monotonic())


def main() -> int:
    """Run the node until SIGINT or SIGTERM."""
    return spin(FollowerNode)

"""The base classes of the nodes."""

import functools
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from elm_sparse_tracker.control.clock import TimeoutClock
from elm_sparse_tracker.ros.common import rclpy_compat
from elm_sparse_tracker.ros.common.endpoints import Endpoints
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.warning_log import WarningLog


class BaseNode(SettingsNode):
    """A node with settings, a log of warnings, endpoints, and a clock for its time-outs."""

    def __init__(self, node_name: str, **options: Any) -> None:
        super().__init__(node_name, **options)
        self.warnings = WarningLog(self)
        self.endpoints = Endpoints(self, self.warnings)
        self.time = TimeoutClock(lambda: self.get_clock().now().nanoseconds)

    def start(self) -> None:
        """Call this last in the constructor, once the node has all its services."""
        rclpy_compat.guard_services(self, self.warnings.report)

    def to_report(
        self, task: str, level: bytes, message: str, values: Mapping[str, object], topic: str
    ) -> DiagnosticArray:
        """Return a status named `node: task` for /diagnostics. `topic` is its hardware id.

        An input of the wrong type is named in the message, and is worth a warning at least.
        """
        mismatches = self.endpoints.mismatches
        status = DiagnosticStatus(
            level=max(level, DiagnosticStatus.WARN) if mismatches else level,
            name=f'{self.get_fully_qualified_name().lstrip("/")}: {task}',
            message='; '.join([message, *mismatches]),
            hardware_id=self.resolve_topic_name(topic),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        return report


def transition(method: Callable[[Any, LifecycleState], object]) -> Callable[..., Any]:
    """Decorate a lifecycle callback such as `on_configure`, whose exceptions rclpy would hide.

    The transition succeeds unless the method raises. ValueError leaves the node in its state.
    """

    @functools.wraps(method)
    def logged(node: BaseNode, state: LifecycleState) -> TransitionCallbackReturn:
        failed = f'could not {method.__name__.removeprefix("on_")}'
        try:
            method(node, state)
        except (ValueError, ImportError) as error:
            node.get_logger().error(f'{failed}: {error}')
            return TransitionCallbackReturn.FAILURE
        except Exception:
            node.get_logger().error(f'{failed}\n{traceback.format_exc()}')
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    return logged


class ManagedNode(BaseNode, LifecycleNode):
    """A lifecycle node with the setting `autostart`. It has endpoints while it is configured."""

    active = False

    def start(self) -> None:
        super().start()
        # Launch's lifecycle events can be sent before the node hears them, so it starts itself.
        if self.settings.autostart and self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
            self.trigger_activate()

    @transition
    def on_activate(self, state: LifecycleState) -> None:
        super().on_activate(state)
        self.active = True

    @transition
    def on_deactivate(self, state: LifecycleState) -> None:
        self.active = False
        super().on_deactivate(state)

    @transition
    def on_cleanup(self, state: LifecycleState) -> None:
        self._close()

    on_shutdown = on_error = on_cleanup

    def _close(self) -> None:
        self.active = False
        self.endpoints.close()

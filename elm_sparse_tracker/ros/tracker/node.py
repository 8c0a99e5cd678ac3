"""The tracker as a lifecycle node."""

import dataclasses
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from std_srvs.srv import Trigger

from elm_sparse_tracker import TrackerConfig
from elm_sparse_tracker.core.config import SETTINGS, departures
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.core.settings import Value
from elm_sparse_tracker.io.boxes import parse_box
from elm_sparse_tracker.parameters.tracker_node import FIXED_AT_START, NODE_SETTINGS, NodeSettings
from elm_sparse_tracker.ros.common.messages import Request
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.runner import spin
from elm_sparse_tracker.ros.common.warning_log import WarningLog
from elm_sparse_tracker.ros.tracker.connections import Connections
from elm_sparse_tracker.ros.tracker.target import Pursuit
from elm_sparse_tracker.runtime import limit_threads


class TrackerNode(LifecycleNode, SettingsNode):
    """Follows one target in `image` and publishes where it is. docs/node.md has the interface."""

    def __init__(self, node_name: str = 'tracker', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError for an unknown preset."""
        super().__init__(node_name, **options)
        self._problems = WarningLog(self)
        self._pursuit = Pursuit(self.get_logger().info, self._problems.report)
        self._station: Connections | None = None
        self._threads = 0

        preset = TrackerConfig.preset(self.given('preset', 'default'))
        hyperparameters = {
            name: dataclasses.replace(SETTINGS[name], default=value)
            for name, value in preset.values().items()
        }
        self.declare_settings(NODE_SETTINGS | hyperparameters, FIXED_AT_START, self._problems.warn)
        self._warn_of_another_preset()
        self.create_service(Trigger, '~/reset', self._on_reset)
        self._problems.guard_services()

        # Not through launch's lifecycle events, which can be sent before the node hears them.
        if (
            self.values['autostart']
            and self.trigger_configure() == TransitionCallbackReturn.SUCCESS
        ):
            self.trigger_activate()

    def check_values(self, values: Mapping[str, Value]) -> None:
        _tracker_config(values)
        parse_box('initial_roi', str(values['initial_roi']))

    def apply_values(self) -> None:
        settings = self.snapshot(NodeSettings)
        self._pursuit.configure(settings, _tracker_config(self.values))
        if settings.threads != self._threads:
            self._threads = settings.threads
            if not limit_threads(settings.threads):
                self._problems.warn('could not limit the threads of BLAS; install threadpoolctl')

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._transition(self._open)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._station is not None
        super().on_activate(state)
        return self._transition(self._station.start)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._station is not None
        result = self._transition(self._station.stop)
        super().on_deactivate(state)
        return result

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._transition(self._close)

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        if self.context.ok():  # No transition runs when a signal ends the process.
            self._close()
        super().destroy_node()

    def _warn_of_another_preset(self) -> None:
        """A complete parameter file overrides all that the preset supplies."""
        values, named = {name: self.values[name] for name in SETTINGS}, str(self.values['preset'])
        nearest = min([named, *PRESETS], key=lambda preset: len(departures(values, preset)))
        if nearest != named:
            self._problems.warn(
                f'the preset is {named}, but the values given override it and amount to {nearest}; '
                'keep only your own changes in the parameter file'
            )

    def _transition(self, action: Callable[[], object]) -> TransitionCallbackReturn:
        try:
            action()
        except Exception:  # rclpy would swallow it without a word.
            self.get_logger().error(f'the transition failed\n{traceback.format_exc()}')
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    def _open(self) -> None:
        self._station = Connections(self, self._pursuit, self._problems)
        if box := parse_box('initial_roi', self._pursuit.settings.initial_roi):
            self._pursuit.request(Request(box))

    def _close(self) -> None:
        station, self._station = self._station, None
        if station is not None:
            station.close()

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        target = self._pursuit.target
        if self._station is not None:
            self._station.reset()
        response.success = True
        response.message = f'dropped target {target.id}' if target else 'there was no target'
        return response


def _tracker_config(values: Mapping[str, Any]) -> TrackerConfig:
    hyperparameters = {name: values[name] for name in SETTINGS}
    return TrackerConfig.preset(values['preset'], values['seed']).with_values(hyperparameters)


def main() -> int:
    """Run the node until SIGINT or SIGTERM."""
    return spin(TrackerNode)

"""The operator's page for a running tracker and follower."""

import functools
import signal
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter, parameter_value_to_python
from std_msgs.msg import Empty, Header, String
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.console.backend import Backend, Command, Picture, Viewer, describe_box
from elm_sparse_tracker.console.driving import EXPLAINED_STATES, Driving, explain
from elm_sparse_tracker.console.server import DEFAULT_PORT, serving
from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.parameters.migration import CURRENT
from elm_sparse_tracker.ros.common.endpoints import Endpoints, wait_for_delivery
from elm_sparse_tracker.ros.common.images import ImageMessage, to_frame
from elm_sparse_tracker.ros.common.messages import nanoseconds, to_detection, to_estimate, to_stamp
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.runner import NodeRunner, run
from elm_sparse_tracker.ros.common.tracked_camera import TrackedCamera

_OFFERED = {
    node: {name: it for name, it in settings.items() if it.basic and it.live}
    for node, settings in CURRENT.items()
}
_BOX_WAIT = 0.15  # seconds for which a frame waits for the tracker's answer to it
_REPORT_LIFETIME = 3.0  # seconds without diagnostics after which a node counts as gone
_PICK_WAIT = 3.0  # seconds within which the tracker takes a pick, or reports why not


@dataclass(frozen=True)
class ConsoleSettings:
    """The console's parameters, which are fixed at start-up."""

    # fmt: off
    host: str = setting('127.0.0.1', basic=True,
        doc='The address to listen on. On any but loopback, the URL needs a random token.')
    port: int = setting(DEFAULT_PORT, 0, 65535, basic=True,
        doc='The port to listen on; 0 takes a free one.')


class _Watcher:
    """Listens to the camera and the nodes. It exists only while a page is open."""

    def __init__(self, node: 'ConsoleNode') -> None:
        self._node = node
        self.latched = {'tracker/state': '', 'tracker/selected': '', 'follower/state': ''}
        self._reports: dict[str, tuple[float, DiagnosticStatus]] = {}
        self._objects, self._answered = Detection2DArray(), 0.0
        self._images: deque[tuple[float, ImageMessage]] = deque()
        subscribe = node.endpoints.subscribe
        for topic in self.latched:
            subscribe(String, topic, functools.partial(self._on_latched, topic), latched=True)
        subscribe(Detection2DArray, 'tracker/objects', self._on_objects, depth=1)
        subscribe(DiagnosticArray, '/diagnostics', self._on_diagnostics, depth=50)
        TrackedCamera(node, self._on_image)

    def reports(self) -> dict[str, DiagnosticStatus]:
        """Return the latest diagnostics of each node that is alive."""
        oldest = time.monotonic() - _REPORT_LIFETIME
        return {node: report for node, (at, report) in self._reports.items() if at > oldest}

    def value(self, node: str, key: str) -> str:
        """Return a value of a node's diagnostics, or ''."""
        pairs = self.reports().get(node, DiagnosticStatus()).values
        return next((pair.value for pair in pairs if pair.key == key), '')

    def _on_latched(self, topic: str, message: String) -> None:
        self.latched[topic] = message.data
        if topic == 'tracker/selected' and message.data:
            self._node.pending_pick = None

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for report in array.status:
            namespace, _, node = f'/{report.name}'.partition(':')[0].rpartition('/')
            if node in _OFFERED and namespace == self._node.get_namespace().rstrip('/'):
                self._reports[node] = time.monotonic(), report

    def _on_image(self, image: ImageMessage) -> None:
        self._images.append((time.monotonic(), image))
        self._show()

    def _on_objects(self, objects: Detection2DArray) -> None:
        self._objects, self._answered = objects, time.monotonic()
        self._show()

    def _show(self) -> None:
        """Show the frame that the tracker answered last, or one that has waited too long."""
        now, images, answered = time.monotonic(), self._images, self._objects.header.stamp
        due = [it for it in images if it[1].header.stamp == answered or now - it[0] > _BOX_WAIT]
        if not due:
            return
        arrival, image = due[-1]
        while images and images[0][0] <= arrival:
            images.popleft()
        boxes, selected = [], self.latched['tracker/selected']
        for it in self._objects.detections if now - self._answered < 1.0 else []:
            kind = 'detected' if not it.id else 'selected' if it.id == selected else 'track'
            label = f'{it.results[0].hypothesis.class_id} {it.id}'
            boxes.append(describe_box(to_estimate(it), kind, label))
        stamp = str(nanoseconds(image.header.stamp) or '')
        decode = functools.cache(lambda: to_frame(image))
        self._node.backend.picture = Picture(stamp, boxes, decode, arrival)


class ConsoleNode(BaseNode):
    """Carries out the pages' commands. docs/console.md has the interface."""

    def __init__(self, node_name: str = 'console', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError for a bad or misspelt parameter."""
        super().__init__(node_name, **options)
        self.declare_settings(ConsoleSettings)
        self.backend = Backend('live', self.create_guard_condition(self._take_commands).trigger)
        self.pending_pick: tuple[Viewer, float] | None = None
        self._viewers: set[Viewer] = set()
        self._watcher: _Watcher | None = None
        self._fields: dict[str, list[dict[str, Any]]] = {}
        endpoints = Endpoints(self, self.warnings)  # `self.endpoints` end with the last page.
        self._keep_alive = endpoints.publisher(Empty, 'follower/keep_alive', 1)
        self._boxes = endpoints.publisher(Detection2D, 'initial_detection')
        self._remove = endpoints.publisher(String, 'remove')
        self._enable = self.create_client(SetBool, 'follower/enable')
        self._getters, self._setters = {}, {}
        for node in _OFFERED:
            self._getters[node] = self.create_client(GetParameters, f'{node}/get_parameters')
            name = f'{node}/set_parameters_atomically'
            self._setters[node] = self.create_client(SetParametersAtomically, name)
        self._driving = Driving(self._ask_follower, lambda: self._keep_alive.publish(Empty()))
        self._timer = endpoints.every(0.1, self._update)
        self.start()

    def destroy_node(self) -> None:
        if self.context.ok() and self._driving.driver is not None:
            self._driving.stop(time.monotonic())
            wait_for_delivery()
        super().destroy_node()

    def _take_commands(self) -> None:
        while not self.backend.commands.empty():
            self.warnings.guard(self._execute)(self.backend.commands.get())
        if self._timer.is_canceled():
            self._timer.reset()

    def _execute(self, command: Command) -> None:
        if command.action == 'join':
            self._viewers.add(command.viewer)
        elif command.action == 'leave':
            self._viewers.discard(command.viewer)
        try:
            if self._driving.admit(command, time.monotonic()):
                self._steer(command)
        except ValueError as error:
            command.viewer.notice = str(error)

    def _steer(self, command: Command) -> None:
        """Carry out a command that could move the robot, or raise ValueError."""
        if command.action == 'go':
            if self.pending_pick:
                raise ValueError('Wait until the new box shows, and press Go again.')
            self._driving.go(command.viewer, time.monotonic())
        elif command.action == 'pick':
            header = Header(stamp=to_stamp(command.frame))
            self._boxes.publish(to_detection(Estimate.from_box(command.box), header, ''))
            self.pending_pick = command.viewer, time.monotonic()
        elif command.action == 'drop' and self._watcher:
            self._remove.publish(String(data=self._watcher.latched['tracker/selected']))
        elif command.action == 'set':
            self._set(command)

    def _ask_follower(self, enable: bool) -> None:
        is_heard = self._enable.service_is_ready() and self._keep_alive.get_subscription_count()
        if enable and not is_heard:
            raise ValueError('No follower is listening.')
        future = self._enable.call_async(SetBool.Request(data=enable))
        future.add_done_callback(lambda _: self._driving.confirm(enable, time.monotonic()))

    def _set(self, command: Command) -> None:
        def on_answer(future: Any) -> None:
            command.viewer.notice = future.result().result.reason or f'{name} is now {value}.'
            self._ask_for_values()

        node, _, name = command.name.partition('/')
        if name not in _OFFERED.get(node, {}):
            raise ValueError('That setting cannot be changed here.')
        value = _OFFERED[node][name].parse(command.value)
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        request = SetParametersAtomically.Request(parameters=parameters)
        self._setters[node].call_async(request).add_done_callback(on_answer)

    def _ask_for_values(self) -> None:
        def on_answer(node: str, future: Any) -> None:
            values = map(parameter_value_to_python, future.result().values)
            self._fields[node] = [
                {'name': f'{node}/{it.name}', 'value': value, 'help': it.description}
                | {'choices': ['true', 'false'] if it.kind is bool else it.choices}
                for it, value in zip(_OFFERED[node].values(), values, strict=False)
            ]

        for node in self._watcher.reports() if self._watcher else []:
            future = self._getters[node].call_async(GetParameters.Request(names=[*_OFFERED[node]]))
            future.add_done_callback(functools.partial(on_answer, node))

    def _update(self) -> None:
        if self._viewers and self._watcher is None:
            self._watcher = _Watcher(self)
            self.endpoints.every(1.0, self._ask_for_values)
        elif self._watcher and not self._viewers:
            self.endpoints.close()
            self._watcher = self.pending_pick = self.backend.picture = None
        follower = self._watcher.latched['follower/state'] if self._watcher else ''
        is_stopping = self._driving.update(follower, time.monotonic())
        self.backend.driver = self._driving.driver
        self.backend.status = self._status(self._watcher, is_stopping) if self._watcher else {}
        if not (self._watcher or is_stopping):
            self._timer.cancel()

    def _status(self, watcher: _Watcher, is_stopping: bool) -> dict[str, Any]:
        if self.pending_pick and time.monotonic() - self.pending_pick[1] > _PICK_WAIT:
            reason = watcher.value('tracker', 'last_problem') or 'it did not answer'
            self.pending_pick[0].notice = f'The tracker did not take that: {reason}'
            self.pending_pick = None
        reports = watcher.reports()
        states = {node: watcher.latched.get(f'{node}/state', '') for node in reports}
        message = explain(states, {node: it.message for node, it in reports.items()})
        problems = [
            f'{node}: {report.message}'
            for node, report in reports.items()
            if report.level != DiagnosticStatus.OK and states[node] not in EXPLAINED_STATES
        ]
        return {
            'title': self.get_namespace().strip('/'),
            'tracker': states.get('tracker', ''),
            'follower': states.get('follower', ''),
            'message': 'The follower has not confirmed Stop yet.' if is_stopping else message,
            'problems': problems,
            'range': watcher.value('localizer', 'range_m'),
            'picking': self.pending_pick is not None,
            'settings': [it for node in sorted(reports) for it in self._fields.get(node, [])],
        }


def main() -> int:
    """Run the node and its server until a signal ends them."""

    def body(runner: NodeRunner) -> None:
        signal.signal(signal.SIGTSTP, runner.stop)  # A suspended console could not take Stop.
        node = runner.add(ConsoleNode())
        with serving(node.backend, node.settings.host, node.settings.port) as url:
            print(f'The console is at {url}', flush=True)  # /rosout would publish the token.
            runner.wait()

    return run(body)

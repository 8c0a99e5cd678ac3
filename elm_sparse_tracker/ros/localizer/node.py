"""The localizer as a lifecycle node."""

import math
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.lifecycle import LifecycleNode, LifecycleState
from std_msgs.msg import String
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.control.clock import TimeoutClock
from elm_sparse_tracker.core.settings import settings_of
from elm_sparse_tracker.ros.common import rclpy_compat
from elm_sparse_tracker.ros.common.diagnostics import to_report
from elm_sparse_tracker.ros.common.endpoints import Endpoints
from elm_sparse_tracker.ros.common.lifecycle import autostart, transition
from elm_sparse_tracker.ros.common.messages import to_estimate
from elm_sparse_tracker.ros.common.parameters import SettingsNode
from elm_sparse_tracker.ros.common.runner import spin
from elm_sparse_tracker.ros.common.warning_log import WarningLog
from elm_sparse_tracker.ros.localizer.inputs import Inputs
from elm_sparse_tracker.ros.localizer.outputs import Outputs
from elm_sparse_tracker.spatial.localizer import Localizer
from elm_sparse_tracker.spatial.poses import NotYet
from elm_sparse_tracker.spatial.settings import LocalizerSettings

LOCALIZER_SETTINGS = settings_of(LocalizerSettings)
LOCALIZER_FIXED = frozenset(name for name, it in LOCALIZER_SETTINGS.items() if not it.live)

MOST_DETECTIONS = 256
"""In one message."""
MOST_WAITING = 128
RETRY_PERIOD = 0.005
WATCH_PERIOD = 0.5


class LocalizerNode(LifecycleNode, SettingsNode):
    """Says where the tracker's targets are, in metres. docs/following.md has the interface."""

    stored_as = 'localizer'

    def __init__(self, node_name: str = 'localizer', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError for a bad or misspelt parameter."""
        super().__init__(node_name, **options)
        self._warnings = WarningLog(self)
        self._endpoints: Endpoints | None = None
        self._waiting: deque[tuple[float, Any]] = deque()
        self._time = TimeoutClock(lambda: self.get_clock().now().nanoseconds)
        self._located = self._refused = 0
        self._range = ''
        self._cause: str | None = None
        self.declare_settings(LOCALIZER_SETTINGS, LOCALIZER_FIXED)
        self._warnings.guard_services()
        if self._settings.autostart:
            autostart(self)

    def apply_values(self) -> None:
        self._settings = self.snapshot(LocalizerSettings)

    @transition
    def on_configure(self, state: LifecycleState) -> None:
        endpoints = Endpoints(self, self._warnings)
        try:
            self._inputs = Inputs(self, endpoints, self._settings, self._time)
        except ImportError:
            endpoints.close()
            raise
        self._endpoints, self._localizer = endpoints, Localizer()
        self._outputs = Outputs(self, endpoints, self._settings, self._warnings.warn)
        self._diagnostics = endpoints.publisher(DiagnosticArray, '/diagnostics')
        endpoints.subscribe(String, 'tracker/selected', self._on_selected)
        endpoints.subscribe(Detection2D, 'detection', self._on_message)
        endpoints.subscribe(Detection2DArray, 'detections', self._on_message)
        self._retry = endpoints.every(RETRY_PERIOD, self._answer_waiting)
        endpoints.every(WATCH_PERIOD, self._report)

    @transition
    def on_deactivate(self, state: LifecycleState) -> None:
        super().on_deactivate(state)
        self._waiting.clear()
        self._localizer = Localizer()

    @transition
    def on_cleanup(self, state: LifecycleState) -> None:
        self._waiting.clear()
        if self._endpoints is not None:
            self._inputs.close()
            self._outputs.close()
            self._endpoints.close()
            self._endpoints = None

    on_shutdown = on_error = on_cleanup

    def _on_selected(self, selected: String) -> None:
        self._localizer.forget(selected.data)

    def _on_message(self, message: Detection2D | Detection2DArray) -> None:
        if not rclpy_compat.is_active(self):
            return
        if isinstance(message, Detection2DArray) and len(message.detections) > MOST_DETECTIONS:
            self._refuse(f'{len(message.detections)} detections are more than {MOST_DETECTIONS}')
            return
        self._waiting.append((self._time.now(), message))
        self._answer_waiting()

    def _answer_waiting(self) -> None:
        """Answer the messages in order, each once its pose and depth are there or overdue."""
        while self._waiting:
            arrival, message = self._waiting.popleft()
            timeout = self._settings.sync_timeout
            overdue = self._time.now() - arrival >= timeout or self._time.stands_still(timeout)
            patient = not overdue and len(self._waiting) < MOST_WAITING
            if not self._answer(message, patient):
                self._waiting.appendleft((arrival, message))
                self._retry.reset()
                return
        self._retry.cancel()

    def _answer(self, message: Detection2D | Detection2DArray, patient: bool) -> bool:
        """Publish what can be located, or return False to wait."""
        is_array = isinstance(message, Detection2DArray)
        detections = message.detections if is_array else [message]
        try:
            frame = (
                self._inputs.frame(message.header, self._settings, patient) if detections else None
            )
        except ValueError as error:
            if patient and isinstance(error, NotYet):
                return False
            self._refuse(str(error))
            frame = None
        found, ids = [], [detection.id for detection in detections]
        for detection in detections if frame else []:
            assert frame is not None
            try:
                box, shared = to_estimate(detection).box, ids.count(detection.id) > 1
                location = self._localizer.locate(detection.id, box, frame, self._settings, shared)
            except ValueError as error:
                self._refuse(f'target {detection.id}: {error}')
            else:
                found.append((detection, location))
        world = self._inputs.world(message.header)
        if is_array:
            self._outputs.publish_all(message.header.stamp, world, found)
        elif found and frame:
            self._range = f'{math.dist(found[0][1].state.mean[:3], frame.pose.position):.2f}'
            self._outputs.publish_selected(message.header.stamp, world, *found[0])
        if found and self._cause is None:
            self._cause = ''
        self._located += len(found)
        return True

    def _refuse(self, cause: str) -> None:
        self._refused += 1
        self._cause = f'no position: {cause}'
        self._warnings.report(self._cause)

    def _report(self) -> None:
        """Publish the latest cause since the last report, if there was one."""
        assert self._endpoints is not None
        causes = filter(None, (self._cause, *self._endpoints.mismatches))
        cause = next(causes, '')
        summary = 'no detections' if self._cause is None else 'publishing positions'
        values = {
            'range_source': self._settings.range_source,
            'pose_source': self._settings.pose_source,
            'range_m': self._range,
            'located': self._located,
            'refused': self._refused,
            'last_problem': self._warnings.latest,
        }
        level = DiagnosticStatus.WARN if cause else DiagnosticStatus.OK
        device = self.resolve_topic_name('detections')
        self._diagnostics.publish(
            to_report(self, 'position', level, cause or summary, values, device)
        )
        self._cause, self._range = None, ''


def main() -> int:
    """Run the node until a signal ends it."""
    return spin(LocalizerNode)

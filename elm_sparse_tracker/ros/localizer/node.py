"""The localizer as a lifecycle node."""

import math
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Vector3Stamped
from rclpy.lifecycle import LifecycleState
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.ros.common.messages import nanoseconds, to_estimate
from elm_sparse_tracker.ros.common.node import ManagedNode, transition
from elm_sparse_tracker.ros.localizer.inputs import Inputs
from elm_sparse_tracker.ros.localizer.outputs import Located, Outputs
from elm_sparse_tracker.spatial.localizer import Frame, Localizer
from elm_sparse_tracker.spatial.poses import NotYet
from elm_sparse_tracker.spatial.settings import LocalizerSettings

MAX_DETECTIONS = 256  # in one message
MAX_WAITING = 128
RETRY_PERIOD = 0.005
WATCH_PERIOD = 0.5
_IDLE, _BUSY = 'no detections', 'publishing positions'


class LocalizerNode(ManagedNode):
    """Says where the tracker's targets are, in metres. docs/following.md has the interface."""

    stored_as = 'localizer'
    settings: LocalizerSettings

    def __init__(self, node_name: str = 'localizer', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError for a bad or misspelt parameter."""
        super().__init__(node_name, **options)
        self._located = self._refused = 0
        self._range, self._summary = '', _IDLE
        self.declare_settings(LocalizerSettings)
        self.start()

    @transition
    def on_configure(self, state: LifecycleState) -> None:
        self._inputs, self._outputs, endpoints = Inputs(self), Outputs(self), self.endpoints
        self._localizer, self._selected = Localizer(), ''
        self._waiting: deque[tuple[float, Detection2D | Detection2DArray]] = deque()
        self._diagnostics = endpoints.publisher(DiagnosticArray, '/diagnostics')
        endpoints.subscribe(String, 'tracker/selected', lambda it: self._localizer.forget(it.data))
        endpoints.subscribe(Vector3Stamped, 'tracker/refitted', self._on_refitted)
        endpoints.subscribe(Detection2D, 'detection', self._on_message)
        endpoints.subscribe(Detection2DArray, 'detections', self._on_message)
        self._retry = endpoints.every(RETRY_PERIOD, self._answer_waiting)
        endpoints.every(WATCH_PERIOD, self._report)

    @transition
    def on_deactivate(self, state: LifecycleState) -> None:
        super().on_deactivate(state)
        self._waiting.clear()
        self._localizer = Localizer()

    def _on_refitted(self, refit: Vector3Stamped) -> None:
        self._localizer.note_refit(self._selected, nanoseconds(refit.header.stamp))

    def _on_message(self, message: Detection2D | Detection2DArray) -> None:
        if not self.active:
            return
        if isinstance(message, Detection2DArray) and len(message.detections) > MAX_DETECTIONS:
            self._refuse(f'{len(message.detections)} detections are more than {MAX_DETECTIONS}')
            return
        if isinstance(message, Detection2D):
            self._selected = message.id
        self._waiting.append((self.time.now(), message))
        self._answer_waiting()

    def _answer_waiting(self) -> None:
        """Answer the messages in order, each once its pose and depth are there or overdue."""
        while self._waiting:
            arrival, message = self._waiting.popleft()
            timeout = self.settings.sync_timeout
            overdue = self.time.now() - arrival >= timeout or self.time.stands_still(timeout)
            patient = not overdue and len(self._waiting) < MAX_WAITING
            if not self._answer(message, patient):
                self._waiting.appendleft((arrival, message))
                self._retry.reset()
                return
        self._retry.cancel()

    def _answer(self, message: Detection2D | Detection2DArray, patient: bool) -> bool:
        """Publish what can be located, or return False to wait."""
        is_array, header, found = isinstance(message, Detection2DArray), message.header, []
        try:
            if detections := message.detections if is_array else [message]:
                frame = self._inputs.frame(header, patient)
                found = self._locate(detections, frame)
        except ValueError as error:
            if patient and isinstance(error, NotYet):
                return False
            self._refuse(str(error))
        in_world = Header(stamp=header.stamp, frame_id=self._inputs.world(header))
        if is_array:
            self._outputs.publish_all(in_world, found)
        elif found:
            self._range = f'{math.dist(found[0][1].state.mean[:3], frame.pose.position):.2f}'
            self._outputs.publish_selected(in_world, *found[0])
        if found and self._summary == _IDLE:
            self._summary = _BUSY
        self._located += len(found)
        return True

    def _locate(self, detections: list[Detection2D], frame: Frame) -> list[Located]:
        found, ids = [], [detection.id for detection in detections]
        for detection in detections:
            try:
                box, shared = to_estimate(detection).box, ids.count(detection.id) > 1
                location = self._localizer.locate(detection.id, box, frame, self.settings, shared)
                found.append((detection, location))
            except ValueError as error:
                self._refuse(f'target {detection.id}: {error}')
        return found

    def _refuse(self, cause: str) -> None:
        self._refused += 1
        self._summary = f'no position: {cause}'
        self.warnings.report(self._summary)

    def _report(self) -> None:
        """Publish the latest cause since the last report, if there was one."""
        message = self._summary
        level = DiagnosticStatus.OK if message in (_IDLE, _BUSY) else DiagnosticStatus.WARN
        values = {
            'range_source': self.settings.range_source,
            'pose_source': self.settings.pose_source,
            'range_m': self._range,
            'located': self._located,
            'refused': self._refused,
            'last_problem': self.warnings.latest,
        }
        self._diagnostics.publish(self.to_report('position', level, message, values, 'detections'))
        self._range, self._summary = '', _IDLE

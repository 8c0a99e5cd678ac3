"""The tracker as a lifecycle node."""

import dataclasses
import time
from collections.abc import Mapping
from typing import Any

from rclpy.lifecycle import LifecycleState
from std_srvs.srv import Trigger

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.builder import check_ready
from elm_sparse_tracker.core.config import SETTINGS, TrackerConfig
from elm_sparse_tracker.core.kernels import KIND
from elm_sparse_tracker.core.settings import Value
from elm_sparse_tracker.io.boxes import parse_box
from elm_sparse_tracker.parameters.tracker_node import NODE_SETTINGS, NodeSettings
from elm_sparse_tracker.ros.common.endpoints import wait_for_delivery
from elm_sparse_tracker.ros.common.node import ManagedNode, transition
from elm_sparse_tracker.ros.tracker.camera import Camera
from elm_sparse_tracker.ros.tracker.clock import SteadyClock
from elm_sparse_tracker.ros.tracker.debug_image import DebugImage
from elm_sparse_tracker.ros.tracker.diagnostics import Diagnostics
from elm_sparse_tracker.ros.tracker.inputs import TargetInputs
from elm_sparse_tracker.ros.tracker.outputs import Outputs
from elm_sparse_tracker.runtime import blas_warning, limit_threads
from elm_sparse_tracker.tracks.detection import Request, parse_size
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager

WATCH_PERIOD = 0.05
REPORT_PERIOD = 1.0


class TrackerNode(ManagedNode):
    """Follows targets in `image` and publishes where they are. docs/node.md has the interface."""

    stored_as = 'tracker'
    settings: NodeSettings

    def __init__(self, node_name: str = 'tracker', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError for an unknown preset."""
        super().__init__(node_name, **options)
        self._manager = TrackManager(self.get_logger().info, self.warnings.report)
        self._steady = SteadyClock(self)
        self._had_image = False
        self._threads = 0

        preset = TrackerConfig.preset(self.given('preset', 'default'))
        hyperparameters = {
            name: dataclasses.replace(SETTINGS[name], default=value)
            for name, value in preset.values().items()
        }
        self.declare_settings(NodeSettings, NODE_SETTINGS | hyperparameters, self.warnings.warn)
        if warning := blas_warning():
            self.warnings.warn(warning)
        self.create_service(Trigger, '~/reset', self._on_reset)
        self.start()

    def check_values(self, values: Mapping[str, Value]) -> None:
        config = _tracker_config(values)
        parse_box('initial_roi', str(values['initial_roi']))
        parse_size(str(values['candidates_size']))
        if self.endpoints.is_open and any(values[it] != self.values[it] for it in SETTINGS):
            check_ready(config)

    def apply_values(self) -> None:
        super().apply_values()
        self._manager.configure(self.settings, _tracker_config(self.values))
        if self.settings.threads != self._threads:
            self._threads = self.settings.threads
            if not limit_threads(self._threads):
                self.warnings.warn('could not limit the threads of BLAS; install threadpoolctl')
        if self.endpoints.is_open:
            self._camera.configure(self.settings)

    @transition
    def on_configure(self, state: LifecycleState) -> None:
        check_ready(_tracker_config(self.values))
        if self.resolve_topic_name('candidates') == self.resolve_topic_name('detections'):
            raise ValueError(
                "candidates is the tracker's own output, detections; give the tracker a namespace"
            )
        self._outputs = Outputs(self, self._manager)
        self._debug_image = DebugImage(self.endpoints, self._manager)
        self._diagnostics = Diagnostics(self)
        self._inputs = TargetInputs(self, self._manager, self._debug_image, self._on_choice)
        self._camera = Camera(self, self._steady, self._on_frames)
        self.endpoints.every(WATCH_PERIOD, self._watch_camera)
        self.endpoints.every(REPORT_PERIOD, self._report)

    @transition
    def on_activate(self, state: LifecycleState) -> None:
        super().on_activate(state)
        self._last_image, self._refusal = self._steady.now(), ''
        self._camera.forget()
        self._outputs.announce(again=True)
        # In any later image than the first, something else would lie in this box.
        if not self._had_image and (box := parse_box('initial_roi', self.settings.initial_roi)):
            self._inputs.request(Request(box))

    @transition
    def on_deactivate(self, state: LifecycleState) -> None:
        self._stop()
        super().on_deactivate(state)

    def destroy_node(self) -> None:
        if self.context.ok():  # No transition runs when a signal ends the process.
            if self.active and self._manager.tracks:
                self._stop()
                wait_for_delivery()  # Not for acknowledgements: a follower may share this thread.
            self._close()
        super().destroy_node()

    def _stop(self) -> None:
        """Drop the targets and the frames, which would be stale by the next activation."""
        self._drop_targets()
        self._manager.history.clear()
        self._outputs.has_images = True
        self._outputs.announce()

    def _close(self) -> None:
        if self.active:
            self._stop()
        super()._close()

    def _drop_targets(self) -> None:
        had_targets = bool(self._manager.tracks)
        self._manager.clear()
        self._inputs.clicks.clear()
        if had_targets and self._outputs.has_images:
            self._outputs.withdraw()
        self._outputs.announce()

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        ids = ', '.join(track.id for track in self._manager.tracks)
        if self.active:
            self._drop_targets()
        response.success = True
        response.message = f'dropped target {ids}' if ids else 'there was no target'
        return response

    def _on_frames(self, frames: list[StoredFrame], dropped: int) -> None:
        if not self.active:
            return
        newest, began = frames[-1], time.monotonic()
        self._diagnostics.skipped += dropped + len(frames) - 1
        try:
            image = None if self._camera.frozen else self._manager.step(frames, trim=False)
        except ValueError as error:
            self._diagnostics.refused += 1
            self._refuse(f'refused an image: {error}')
            return
        if image is None:
            self._refuse(
                'the camera is frozen: every image is the same; in a simulator, set use_sim_time'
            )
            self._outputs.has_images = False
            self._outputs.announce()
            self._outputs.withdraw(newest.header)
        else:
            self._answer(newest, image)
            self._last_image, self._refusal, self._had_image = self._steady.now(), '', True
        self._diagnostics.count(time.monotonic() - began, newest.stamp_ns)
        self._manager.trim_history()

    def _refuse(self, reason: str) -> None:
        self._refusal = reason
        self.warnings.report(reason)

    def _on_choice(self, started: bool) -> None:
        newest = self._manager.history.newest
        # While the camera is silent, a detection on its last frame would be stale.
        if started and newest is not None and self._outputs.has_images:
            self._answer(newest, newest.decode())
        else:
            self._outputs.announce()

    def _answer(self, frame: StoredFrame, image: Array) -> None:
        self._outputs.publish(frame.header, (image.shape[1], image.shape[0]), self.settings)
        if (corner := self._inputs.corner) and corner.frame:
            self._debug_image.hold(corner.frame, corner.place, self.settings)
        else:
            self._debug_image.publish(frame, image, self.settings)

    def _watch_camera(self) -> None:
        if self._is_silent():
            self._camera.poll()  # Images may have queued up behind a long catch-up.
        if self._is_silent() and self._outputs.has_images:
            self._outputs.has_images = False
            if self._manager.history.newest is not None:
                self._outputs.withdraw()
            self._outputs.announce()

    def _is_silent(self) -> bool:
        if not self.active:
            return False
        # Judged at the last tick before the timeout, so that the state is published within it.
        return self._steady.now() - self._last_image + WATCH_PERIOD >= self.settings.image_timeout

    def _report(self) -> None:
        if not self.active:
            return
        selected = self._manager.selected
        details = {
            'target': selected.id if selected else '',
            'score': f'{selected.estimate.score:.3f}' if selected else '',
            'targets': len(self._manager.tracks),
            'objects': len(self._manager.objects),
            'bearing': self._outputs.bearing_status,
            'kernels': KIND,
            'last_problem': self.warnings.latest,
        }
        self._diagnostics.publish(self._outputs.state, self._summary(), details)

    def _summary(self) -> str:
        """Say what is going on, and so why nothing comes out when nothing does."""
        manager = self._manager
        if not self._outputs.has_images:
            return f'no images: {self._refusal or self._camera.explain_silence()}'
        if manager.selected is not None:
            return f'{manager.state} target {manager.selected.id}'
        if manager.waiting is not None:
            return 'waiting for the frame that the requested target was picked in'
        if manager.tracks:
            return 'no target is selected: publish an id on select, or click on a track'
        return 'no target: publish initial_roi or initial_detection, or click on the image'


def _tracker_config(values: Mapping[str, Any]) -> TrackerConfig:
    hyperparameters = {name: values[name] for name in SETTINGS}
    return TrackerConfig.preset(values['preset'], values['seed']).with_values(hyperparameters)

"""The configured node: a frame's way from the camera through the tracker to the outputs."""

import time

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode
from sensor_msgs.msg import CameraInfo

from elm_sparse_tracker.ros.common.endpoints import MatchedSubscription
from elm_sparse_tracker.ros.common.images import ImageMessage
from elm_sparse_tracker.ros.common.messages import Request
from elm_sparse_tracker.ros.common.warning_log import WarningLog
from elm_sparse_tracker.ros.tracker.camera import Camera, camera_info_topic
from elm_sparse_tracker.ros.tracker.debug_image import DebugImage
from elm_sparse_tracker.ros.tracker.diagnostics import Diagnostics
from elm_sparse_tracker.ros.tracker.history import Shot
from elm_sparse_tracker.ros.tracker.outputs import Outputs
from elm_sparse_tracker.ros.tracker.target import Pursuit
from elm_sparse_tracker.ros.tracker.target_inputs import TargetInputs

WATCH_PERIOD = 0.05
MATCH_PERIOD = 0.25
REPORT_PERIOD = 1.0


class Connections:
    """Everything that exists from configuring to cleaning up. It ignores input unless active."""

    def __init__(self, node: LifecycleNode, pursuit: Pursuit, problems: WarningLog) -> None:
        self._node, self._pursuit, self._problems = node, pursuit, problems
        self._active = False
        self._last_image = time.monotonic()
        self._refusal = ''
        guard = problems.guard

        self._outputs = Outputs(node)
        self._debug_image = DebugImage(node)
        self._diagnostics = Diagnostics(node)
        self._targets = TargetInputs(node, pursuit, problems, self._on_request)
        self._camera_info = MatchedSubscription(
            node,
            CameraInfo,
            camera_info_topic(node),
            self._outputs.calibrate,
            depth=1,
            latched=True,
        )
        self._camera = Camera(node, pursuit.settings, guard(self._on_images))
        # On the steady clock, so that a paused simulation shows as a camera that has stopped.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timers = [
            node.create_timer(WATCH_PERIOD, guard(self._watch), clock=steady),
            node.create_timer(MATCH_PERIOD, guard(self._match), clock=steady),
            node.create_timer(REPORT_PERIOD, guard(self._report), clock=steady),
        ]

    def start(self) -> None:
        """Begin to answer frames."""
        self._active, self._last_image = True, time.monotonic()
        self._targets.clicks.clear()
        self._outputs.state = ''
        self._outputs.announce(self._pursuit.state)

    def stop(self) -> None:
        """Drop the target and the frames, which would be stale by the next start."""
        self.reset()
        self._pursuit.history.clear()
        if self._active:
            self._outputs.announce('idle')
        self._active = False

    def reset(self) -> None:
        """Drop the target, and tell whoever was following it."""
        self._pursuit.drop()
        self._targets.clicks.clear()
        if self._outputs.state in ('tracking', 'lost'):
            self._outputs.withdraw()
            self._outputs.announce('idle')

    def close(self) -> None:
        """Destroy every publisher, subscription and timer."""
        self.stop()
        for timer in self._timers:
            self._node.destroy_timer(timer)
        for source in (self._camera, self._camera_info, self._targets):
            source.close()
        for sink in (self._outputs, self._debug_image, self._diagnostics):
            sink.close()

    def _on_images(self, messages: list[ImageMessage], dropped: int) -> None:
        if not self._active:
            return
        arrival = time.monotonic()
        shots = [Shot(message, arrival) for message in messages]
        self._diagnostics.skipped += dropped + len(shots) - 1
        try:
            frame = self._pursuit.step(shots)
        except ValueError as error:
            self._diagnostics.refused += 1
            self._refusal = f'refused an image: {error}'
            self._problems.report(self._refusal)
            return
        self._answer(shots[-1], frame)
        self._last_image, self._refusal = time.monotonic(), ''
        self._diagnostics.count(self._last_image - arrival, shots[-1].stamp_ns)

    def _on_request(self, request: Request) -> None:
        if not self._active:
            self._problems.report('refused a target: the node is not active')
            return
        started, shot = self._pursuit.request(request), self._pursuit.history.newest
        # While the camera is silent, a detection on its last frame would be stale.
        if started and shot is not None and self._outputs.state != 'no_images':
            self._answer(shot, self._pursuit.decode(shot))

    def _answer(self, shot: Shot, frame: np.ndarray) -> None:
        result = (shot.message.header, frame, self._pursuit.target, self._pursuit.settings)
        self._outputs.publish(*result)
        self._outputs.announce(self._pursuit.state)
        self._debug_image.publish(*result)

    def _watch(self) -> None:
        if self._is_silent():
            self._camera.poll()  # Images may have queued up behind a long catch-up.
        if not self._is_silent():
            return
        if self._outputs.state != 'no_images' and self._pursuit.history.newest is not None:
            self._outputs.withdraw()
        self._outputs.announce('no_images')

    def _is_silent(self) -> bool:
        # Judged at the last tick before the timeout, so that the word comes within it.
        silence = time.monotonic() - self._last_image + WATCH_PERIOD
        return self._active and silence >= self._pursuit.settings.image_timeout

    def _match(self) -> None:
        self._camera.match(self._pursuit.settings)
        self._camera_info.match()
        self._targets.match()

    def _report(self) -> None:
        target = self._pursuit.target
        details = {
            'target': target.id if target else '',
            'score': f'{target.estimate.score:.3f}' if target else '',
            'bearing': self._outputs.bearing_status,
            'last_problem': self._problems.latest,
        }
        self._diagnostics.publish(self._outputs.state, self._summary(), details)

    def _summary(self) -> str:
        if self._outputs.state == 'no_images':
            return f'no images: {self._refusal or self._camera.explain_silence()}'
        return self._pursuit.describe()

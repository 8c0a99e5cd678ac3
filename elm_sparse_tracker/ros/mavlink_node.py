"""The tracker as a MAVLink tracking camera, for QGroundControl and Mission Planner."""

import functools
import math
import time
from contextlib import ExitStack
from typing import Any

from geometry_msgs.msg import PointStamped, Twist, TwistStamped
from std_msgs.msg import Empty, Header, String
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker import libraries
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.mavlink.picture import Picture, Point
from elm_sparse_tracker.mavlink.settings import MavlinkSettings
from elm_sparse_tracker.ros.common.images import ImageMessage, to_frame
from elm_sparse_tracker.ros.common.messages import nanoseconds, to_detection, to_estimate, to_stamp
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.tracked_camera import TrackedCamera

POLL_PERIOD, CONTROL_PERIOD = 0.02, 0.05  # seconds
POLL_BUDGET = 0.01  # seconds of a poll for incoming messages, so that a flood starves nothing
MAX_PICK = 2.0  # seconds within which the tracker answers a pick that it accepts


class MavlinkNode(BaseNode):
    """Translates between MAVLink and the other nodes. docs/ground-station.md has the interface."""

    settings: MavlinkSettings

    def __init__(self, node_name: str = 'mavlink', **options: Any) -> None:
        """Take rclpy's node arguments. Raises ValueError or ImportError if it cannot start."""
        self._opened = ExitStack()
        super().__init__(node_name, **options)
        self.declare_settings(MavlinkSettings)
        self._open()
        self._detections, endpoints = Detection2DArray(), self.endpoints
        self._rates: tuple[float, float] | None = None
        self._rates_heard = self._picked = -math.inf
        self._selected, self._is_stopped, self._hears_follower = '', False, False

        self._boxes = endpoints.publisher(Detection2D, 'initial_detection')
        self._points = endpoints.publisher(PointStamped, 'pick')
        self._select = endpoints.publisher(String, 'select')
        self._remove = endpoints.publisher(String, 'remove')
        self._keep_alive = endpoints.publisher(Empty, 'follower/keep_alive', 1)
        endpoints.subscribe(String, 'tracker/selected', self._on_selected, latched=True)
        endpoints.subscribe(Detection2DArray, 'detections', self._on_detections, depth=1)
        self._images = TrackedCamera(self, self._on_image)
        endpoints.every(POLL_PERIOD, self._poll)
        endpoints.every(CONTROL_PERIOD, self._control)
        self.start()
        self.get_logger().info("the camera is announced once one of the tracker's images comes")

    def destroy_node(self) -> None:
        self._opened.close()
        super().destroy_node()

    def _open(self) -> None:
        libraries.require('pymavlink', '2.4.42', 'mavlink_node')
        from elm_sparse_tracker.mavlink.camera import Camera
        from elm_sparse_tracker.mavlink.gimbal import Gimbal
        from elm_sparse_tracker.mavlink.link import Link

        settings, warn = self.settings, self.warnings.report
        self._link = Link(settings, warn)
        self._opened.callback(self._link.close)
        self._video = None
        if settings.video_address:
            libraries.require('av', '17', 'video_address')
            from elm_sparse_tracker.mavlink.video import VideoStream

            self._video = VideoStream(settings, warn)
            self._opened.callback(self._video.close)
        self._camera = Camera(self._link.send, self._choose, self._video, settings, warn)
        self._opened.callback(self._camera.close)
        self._gimbal = Gimbal(self._link.send, settings, warn)
        self._opened.callback(self._gimbal.close)

    def _on_image(self, message: ImageMessage) -> None:
        width, height = self._images.size or (0, 0)
        if 0 < width < 2**16 and 0 < height < 2**16:  # MAVLink has 16 bits for a side.
            stamp_ns = nanoseconds(message.header.stamp)
            self._camera.timeline.add(Picture(stamp_ns, width, height, time.monotonic()))
            if self._video:
                self._video.offer(functools.partial(to_frame, message))

    def _choose(self, place: Box | Point | None, stamp_ns: int) -> None:
        header, self._is_stopped = Header(stamp=to_stamp(stamp_ns)), place is None
        if place is None:
            if self._selected:
                self._remove.publish(String(data=self._selected))
            self._selected = ''
            self._select.publish(String())
            return
        self._picked = time.monotonic()
        if isinstance(place, Point):
            point = PointStamped(header=header)
            point.point.x, point.point.y, point.point.z = place
            self._points.publish(point)
        else:
            self._boxes.publish(to_detection(Estimate.from_box(place), header, '', ''))

    def _on_selected(self, selected: String) -> None:
        self._selected = selected.data
        if self._selected:
            # Topics keep no order among each other, so a stop can overtake the pick before it.
            if self._is_stopped and time.monotonic() - self._picked < MAX_PICK:
                self._choose(None, 0)
            self._picked = -math.inf
            self._camera.streams_status = True
            self._gimbal.note_pick()
        self._on_detections(self._detections)  # The choice may come after its first box.

    def _on_detections(self, array: Detection2DArray) -> None:
        self._detections = array
        boxes = [to_estimate(it).box for it in array.detections if it.id == self._selected]
        stamp_ns = nanoseconds(array.header.stamp)
        self._camera.report_box(boxes[0] if boxes else None, stamp_ns, time.monotonic())

    def _on_command(self, command: Twist | TwistStamped) -> None:
        twist = command.twist if isinstance(command, TwistStamped) else command
        rates = (twist.angular.y, twist.angular.z)
        drives = any((twist.linear.x, twist.linear.y, twist.linear.z))
        if drives:
            self.warnings.report("not moving the gimbal: the follower's mode must be gimbal")
        # Zeros mean that the follower stands still, and then the gimbal is the pilot's.
        is_usable = any(rates) and all(map(math.isfinite, rates)) and not drives
        self._rates, self._rates_heard = rates if is_usable else None, time.monotonic()

    def _poll(self) -> None:
        self._camera.settings = self.settings
        for message in self._link.receive(POLL_BUDGET):
            self._camera.receive(message, time.monotonic())
            self._gimbal.receive(message)
        self._camera.update(time.monotonic())

    def _control(self) -> None:
        now = time.monotonic()
        if self._camera.hears_ground_station(now):
            self._keep_alive.publish(Empty())
        if self.settings.gimbal:
            is_fresh = now - self._rates_heard < self.settings.tracker_timeout
            may_turn = is_fresh and self._camera.has_box(now)
            self._gimbal.update(self._rates if may_turn else None, now)
            if not self._hears_follower:
                self._subscribe_to_commands()

    def _subscribe_to_commands(self) -> None:
        """The follower's `stamped` decides the type, so wait until its publisher is seen."""
        if publishers := self.get_publishers_info_by_topic(self.resolve_topic_name('cmd_vel')):
            kind = TwistStamped if publishers[0].topic_type.endswith('Stamped') else Twist
            self.endpoints.subscribe(kind, 'cmd_vel', self._on_command, depth=1)
            self._hears_follower = True

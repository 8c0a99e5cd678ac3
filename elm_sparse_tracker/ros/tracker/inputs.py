"""Every input that starts, corrects, selects or removes a target."""

import math
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import String
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.bags.detections import detection_of
from elm_sparse_tracker.io.bags.messages import YOLO_DETECTIONS
from elm_sparse_tracker.io.boxes import doubt_about
from elm_sparse_tracker.ros.common.endpoints import MATCH_PERIOD
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.node import ManagedNode
from elm_sparse_tracker.ros.common.topics import COMPRESSED, image_topic, is_remapped
from elm_sparse_tracker.ros.tracker.clicks import Click, Clicks
from elm_sparse_tracker.ros.tracker.debug_image import DEBUG_TOPIC, DebugImage
from elm_sparse_tracker.tracks.detection import Request, check_count, square
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager

FOXGLOVE_CLICK = '/foxglove/cursor/click'


class TargetInputs:
    """Translates those messages for the track manager, and reports what it refuses."""

    def __init__(
        self,
        node: ManagedNode,
        manager: TrackManager,
        debug_image: DebugImage,
        on_choice: Callable[[bool], None],
    ) -> None:
        """`on_choice` is called after each pick or selection, with whether a target started."""
        self._manager, self._warnings, self._on_choice = manager, node.warnings, on_choice
        self._node, self._endpoints, self._debug_image = node, node.endpoints, debug_image
        self.clicks = Clicks()
        inputs: list[tuple[type, str, str, Callable[[Any], None]]] = [
            (RegionOfInterest, 'initial_roi', 'a target', self._on_roi),
            (Detection2D, 'initial_detection', 'a target', self._on_detection),
            (String, 'select', 'a selection', self._on_select),
            (String, 'remove', 'a removal', self._on_remove),
            (PointStamped, 'pick', 'a target', self._on_pick),
            (PointStamped, 'click', 'a target', self._on_stamped_click),
        ]
        if not is_remapped(node, 'click'):
            inputs.append((PointStamped, FOXGLOVE_CLICK, 'a target', self._on_foxglove_click))
        # rqt_image_view names its topic after whichever image it shows.
        inputs += [
            (Point, f'{image}{transport}_mouse_left', 'a target', self._on_click)
            for image in (image_topic(node), DEBUG_TOPIC)
            for transport in ('', COMPRESSED)
        ]
        for kind, topic, subject, callback in inputs:
            node.endpoints.subscribe(kind, topic, self._guarded(subject, callback))
        self._subscribe_to_candidates(Detection2DArray)
        if find_spec('yolo_msgs'):
            node.endpoints.every(MATCH_PERIOD, self._match_candidates)

    @property
    def corner(self) -> Click | None:
        """The first of two clicks, while it waits for the second and its frame is kept."""
        corner = self.clicks.corner(time.monotonic())
        return corner if corner and corner.frame in self._manager.history.frames else None

    def request(self, request: Request) -> None:
        """Ask for a target. Raises ValueError if it is refused at once."""
        self._on_choice(self._manager.request(request))
        if doubt := doubt_about(request.box):
            self._warnings.report(doubt)

    def _guarded(self, subject: str, callback: Callable[[Any], None]) -> Callable[[Any], None]:
        def receive(message: Any) -> None:
            try:
                if not self._node.active:
                    raise ValueError('the node is not active')
                callback(message)
            except ValueError as error:
                self._warnings.report(f'refused {subject}: {error}')

        return receive

    def _on_roi(self, roi: RegionOfInterest) -> None:
        self.request(Request((roi.x_offset, roi.y_offset, roi.width, roi.height)))

    def _on_detection(self, message: Detection2D) -> None:
        detection, stamp_ns = detection_of(message), nanoseconds(message.header.stamp)
        self.request(Request(detection.box, stamp_ns, detection.id, detection.class_id))

    def _subscribe_to_candidates(self, kind: type) -> None:
        receive = self._guarded('detections', self._on_candidates)
        self._candidates = self._endpoints.subscribe(kind, 'candidates', receive)
        self._reads_yolo = kind is not Detection2DArray

    def _match_candidates(self) -> None:
        """Read yolo_ros's own messages for as long as that is what the topic carries."""
        publishers = self._node.get_publishers_info_by_topic('candidates')
        is_yolo = any(publisher.topic_type == YOLO_DETECTIONS for publisher in publishers)
        if publishers and is_yolo != self._reads_yolo:
            kind = import_module('yolo_msgs.msg').DetectionArray if is_yolo else Detection2DArray
            self._endpoints.unsubscribe(self._candidates)
            self._subscribe_to_candidates(kind)

    def _on_candidates(self, array: Any) -> None:
        check_count(len(array.detections))
        self._manager.detect(
            list(map(detection_of, array.detections)), nanoseconds(array.header.stamp)
        )

    def _on_select(self, track_id: String) -> None:
        self._manager.select(track_id.data)
        self._on_choice(False)

    def _on_remove(self, track_id: String) -> None:
        self._manager.remove(track_id.data)
        self._on_choice(False)

    def _on_foxglove_click(self, click: PointStamped) -> None:
        """Every image panel publishes there, whichever camera it shows."""
        newest, clicked = self._manager.history.newest, click.header.frame_id
        if newest is None or clicked not in ('', newest.header.frame_id):
            raise ValueError(
                f"the click on {FOXGLOVE_CLICK} is in the frame {clicked!r}, not in this camera's; "
                f'to take all such clicks, remap click:={FOXGLOVE_CLICK}'
            )
        self._on_stamped_click(click)

    def _on_pick(self, pick: PointStamped) -> None:
        box = square(_place(pick.point), pick.point.z or self._node.settings.click_size)
        self.clicks.clear()
        self._pick(box, nanoseconds(pick.header.stamp))

    def _pick(self, box: Box, stamp_ns: int) -> None:
        targets = self._manager.tracks
        self._manager.pick(box, stamp_ns)
        self._on_choice(self._manager.selected not in (*targets, None))

    def _on_stamped_click(self, click: PointStamped) -> None:
        self._on_click(click.point, nanoseconds(click.header.stamp))

    def _on_click(self, point: Point, stamp_ns: int = 0) -> None:
        manager = self._manager
        click = Click(_place(point), time.monotonic(), self._shown(stamp_ns))
        manager.check_inside(*click.place)
        stamp_ns = click.frame.stamp_ns if click.frame else 0
        track = None if self.clicks.corner(click.time) else manager.track_at(*click.place, stamp_ns)
        # A click inside the only target, unless a detector outlines it, begins a better box.
        is_only = track is manager.selected and self._node.settings.max_targets == 1
        if track and (track.hits or not is_only):
            if not self.clicks.is_double(click):  # Twice would also confirm it to the follower.
                self.clicks.mark_used(click)
                self._pick(square(click.place, self._node.settings.click_size), stamp_ns)
        elif box := self.clicks.add(click, self._node.settings):
            self.request(Request(box, frame=click.frame))

    def _shown(self, stamp_ns: int) -> StoredFrame | None:
        """Return the frame that a click is on. Raises ValueError if that is long gone.

        A click has the stamp of that frame, which the node may have missed, the time of day, or 0.
        """
        history, corner = self._manager.history, self.corner
        shown = [it for it in history.frames if stamp_ns and it.stamp_ns == stamp_ns][-1:]
        shown += [corner.frame] if corner and corner.frame else []
        if not shown and stamp_ns >= history.lowest_ns:
            shown = history.since(stamp_ns, self._manager.settings.max_stamp_jump)
        shown += [it for it in history.frames if it is self._debug_image.shown]
        return next(iter(shown), history.newest)


def _place(point: Point) -> tuple[float, float]:
    if not (math.isfinite(point.x) and math.isfinite(point.y)):
        raise ValueError(f'the point ({point.x}, {point.y}) is not finite')
    return point.x, point.y

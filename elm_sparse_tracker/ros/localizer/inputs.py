"""What the localizer knows of an image beside its detections: calibration, pose and depth."""

import re
import time

from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from elm_sparse_tracker.io import encodings
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.pose_sources import TfPoses, TopicPoses
from elm_sparse_tracker.ros.common.topics import camera_info_topic, is_rectified
from elm_sparse_tracker.ros.common.tracked_camera import TrackedCamera
from elm_sparse_tracker.spatial.camera_model import CameraModel
from elm_sparse_tracker.spatial.depth import DepthHistory, DepthImage
from elm_sparse_tracker.spatial.localizer import Frame
from elm_sparse_tracker.spatial.poses import ORIGIN, NotYet, Pose

DEFAULT_WORLD = 'odom'
DEPTH_SECONDS = 1.5
"""How long a depth image is kept, beyond `sync_timeout`."""
_DISCOVERY_SECONDS = 1.0
"""A detection can arrive this long before DDS tells of the camera that it comes from."""


class Inputs:
    """The subscriptions to `camera_info`, the images, `depth`, and `camera_pose` or tf."""

    def __init__(self, node: BaseNode) -> None:
        """Raise ImportError if tf2 is asked for and missing."""
        sources: dict = {'tf': TfPoses, 'topic': TopicPoses, 'none': lambda node: None}
        self._node, self._poses = node, sources[node.settings.pose_source](node)
        self._camera, self._first_asked = TrackedCamera(node), dict[str, float]()
        self._info: CameraInfo | None = None
        self._depths, self._depth_refusal = DepthHistory(), ''
        subscribe = node.endpoints.subscribe
        subscribe(CameraInfo, camera_info_topic(node), self._on_info, depth=1, latched=True)
        if node.settings.range_source == 'depth':
            subscribe(Image, 'depth', self._on_depth, depth=5)

    def world(self, header: Header) -> str:
        """Return the frame of the results for an image."""
        if self._poses is None:
            return header.frame_id
        return self._node.settings.world_frame or self._poses.world or DEFAULT_WORLD

    def frame(self, header: Header, patient: bool) -> Frame:
        """Return what belongs to an image, or raise ValueError: NotYet if it may still come."""
        settings, stamp_ns = self._node.settings, nanoseconds(header.stamp)
        camera = self._calibration(stamp_ns)
        pose, world = self._pose(header, stamp_ns), self.world(header)
        is_body = pose.may_be_body_frame() if self._poses else _is_body_name(header.frame_id)
        if is_body and not settings.trust_optical_frame:
            raise ValueError(
                f"the camera's frame or pose ({header.frame_id!r}) seems to be a body frame, not "
                'the optical one with x right, y down and z ahead; see trust_optical_frame'
            )
        if settings.range_source != 'depth':
            return Frame(stamp_ns, world, camera, pose)
        if self._depth_refusal:
            raise NotYet(self._depth_refusal)
        self._forget_old_depth()
        depth = self._depths.nearest(stamp_ns, settings.depth_tolerance, patient)
        frames = {it.strip('/') for it in (depth.frame_id, header.frame_id) if it}
        if len(frames) > 1 and not settings.trust_depth_frame:
            raise ValueError(
                f'depth is in {depth.frame_id!r} and the image in {header.frame_id!r}; use the '
                'aligned depth, or see trust_depth_frame'
            )
        depth_pose = pose if depth.stamp_ns == stamp_ns else self._pose(header, depth.stamp_ns)
        return Frame(stamp_ns, world, camera, pose, (depth, depth_pose))

    def _calibration(self, stamp_ns: int) -> CameraModel:
        """Return the calibration, checked against the size of an image if there is a camera."""
        if self._info is None:
            raise NotYet('no camera_info has arrived')
        if self._camera.size is None:
            self._camera.find()
        topic, size = self._camera.topic, self._camera.size
        camera = CameraModel(self._info, is_rectified(topic) or self._node.settings.rectified)
        waited = time.monotonic() - self._first_asked.setdefault(topic, time.monotonic())
        if size is None:
            if waited < _DISCOVERY_SECONDS or self._node.count_publishers(topic):
                raise NotYet('no image has arrived to check camera_info against')
            return camera
        camera.check_size(*size)
        first, latest = self._camera.stamps_ns
        if latest and stamp_ns > latest:
            raise NotYet('no image as new as the detection has arrived, so its size is unknown')
        if stamp_ns < first:
            raise ValueError('the detection is older than the first image of the present size')
        return camera

    def _forget_old_depth(self) -> None:
        self._depths.forget(
            self._node.time.now() - DEPTH_SECONDS - self._node.settings.sync_timeout
        )

    def _pose(self, header: Header, stamp_ns: int) -> Pose:
        if self._poses is None:
            return ORIGIN
        return self._poses.at(self.world(header), header.frame_id, stamp_ns)

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _on_depth(self, message: Image) -> None:
        header, encoding, now = message.header, message.encoding, self._node.time.now()
        self._forget_old_depth()
        try:
            if encoding.lower() not in ('16uc1', 'mono16', '32fc1'):
                raise ValueError(f'it is {encoding[:40]!r}, not 16UC1 millimetres or 32FC1 metres')
            pixels, self._depth_refusal = encodings.raw_pixels(message), ''
            self._depths.add(DepthImage(pixels, nanoseconds(header.stamp), now, header.frame_id))
        except ValueError as error:
            self._depth_refusal = f'refused a depth image: {error}'


def _is_body_name(frame_id: str) -> bool:
    return 'link' in re.split('[_/]', frame_id) and 'optical' not in frame_id

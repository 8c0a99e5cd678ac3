"""What the localizer knows of an image beside its detections: calibration, pose and depth."""

import re

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from elm_sparse_tracker.control.clock import TimeoutClock
from elm_sparse_tracker.io import encodings
from elm_sparse_tracker.ros.common.endpoints import Endpoints
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.pose_sources import TfPoses, TopicPoses
from elm_sparse_tracker.ros.common.topics import camera_info_topic
from elm_sparse_tracker.ros.localizer.images import TrackedImages
from elm_sparse_tracker.spatial.camera_model import CameraModel
from elm_sparse_tracker.spatial.depth import DepthHistory, DepthImage
from elm_sparse_tracker.spatial.localizer import Frame
from elm_sparse_tracker.spatial.poses import ORIGIN, NotYet, Pose
from elm_sparse_tracker.spatial.settings import LocalizerSettings

DEFAULT_WORLD = 'odom'
DEPTH_SECONDS = 1.5
"""For which a depth image is kept, beyond `sync_timeout`."""

_DEPTH_ENCODINGS = ('16uc1', 'mono16', '32fc1')


class Inputs:
    """The subscriptions to `camera_info`, the images, `depth`, and `camera_pose` or tf."""

    def __init__(
        self, node: Node, endpoints: Endpoints, settings: LocalizerSettings, clock: TimeoutClock
    ) -> None:
        """Raise ImportError if tf2 is asked for and missing."""
        self._poses: TfPoses | TopicPoses | None = None
        if settings.pose_source != 'none':
            self._poses = TfPoses(node) if settings.pose_source == 'tf' else TopicPoses(endpoints)
        self._world, self._clock = settings.world_frame, clock
        self._images = TrackedImages(node, endpoints)
        self._info: CameraInfo | None = None
        self._depths, self._depth_refusal = DepthHistory(), ''
        self._depth_seconds = DEPTH_SECONDS + settings.sync_timeout
        endpoints.subscribe(
            CameraInfo, camera_info_topic(node), self._on_info, depth=1, latched=True
        )
        if settings.range_source == 'depth':
            endpoints.subscribe(Image, 'depth', self._on_depth, depth=5)

    def world(self, header: Header) -> str:
        """Return the frame of the results for an image."""
        if self._poses is None:
            return header.frame_id
        of_topic = self._poses.world if isinstance(self._poses, TopicPoses) else ''
        return self._world or of_topic or DEFAULT_WORLD

    def frame(self, header: Header, settings: LocalizerSettings, patient: bool) -> Frame:
        """Return what belongs to an image, or raise ValueError: NotYet if it may still come."""
        if self._info is None:
            raise NotYet('no camera_info has arrived')
        camera = CameraModel(self._info, self._images.is_rectified() or settings.rectified)
        self._images.check(camera)
        stamp_ns = nanoseconds(header.stamp)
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
        self._depth_seconds = DEPTH_SECONDS + settings.sync_timeout
        self._depths.forget(self._clock.now() - self._depth_seconds)
        depth = self._depths.nearest(stamp_ns, settings.depth_tolerance, patient)
        frames = {it.strip('/') for it in (depth.frame_id, header.frame_id) if it}
        if len(frames) > 1 and not settings.trust_depth_frame:
            raise ValueError(
                f'depth is in {depth.frame_id!r} and the image in {header.frame_id!r}; use the '
                'aligned depth, or see trust_depth_frame'
            )
        depth_pose = pose if depth.stamp_ns == stamp_ns else self._pose(header, depth.stamp_ns)
        return Frame(stamp_ns, world, camera, pose, (depth, depth_pose))

    def close(self) -> None:
        """End the subscriptions that are not among the endpoints."""
        if self._poses is not None:
            self._poses.close()

    def _pose(self, header: Header, stamp_ns: int) -> Pose:
        if self._poses is None:
            return ORIGIN
        return self._poses.at(self.world(header), header.frame_id, stamp_ns)

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _on_depth(self, message: Image) -> None:
        try:
            pixels = _depth_pixels(message)
        except ValueError as error:
            self._depth_refusal = f'refused a depth image: {error}'
            return
        self._depth_refusal, now = '', self._clock.now()
        self._depths.forget(now - self._depth_seconds)
        header = message.header
        self._depths.add(DepthImage(pixels, nanoseconds(header.stamp), now, header.frame_id))


def _is_body_name(frame_id: str) -> bool:
    return 'link' in re.split('[_/]', frame_id) and 'optical' not in frame_id


def _depth_pixels(message: Image) -> np.ndarray:
    if message.encoding.lower() not in _DEPTH_ENCODINGS:
        raise ValueError(
            f'its encoding is {message.encoding[:40]!r}, not 16UC1 millimetres or 32FC1 metres'
        )
    return encodings.raw_pixels(message)

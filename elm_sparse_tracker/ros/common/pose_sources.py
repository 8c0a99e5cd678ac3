"""Poses in the world, from tf2 or from the topic `camera_pose`."""

from importlib import import_module
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.time import Time

from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.spatial.poses import NotYet, Pose, PoseHistory


def import_tf2(purpose: str) -> Any:
    """Return tf2_ros, or raise ImportError with what to install."""
    try:
        return import_module('tf2_ros')
    except ImportError as error:
        raise ImportError(f'{purpose} needs tf2_ros: install ros-$ROS_DISTRO-tf2-ros-py') from error


class TfPoses:
    """Looks frames up in tf2, without ever blocking."""

    world = ''
    """Unlike a topic, tf names no one frame as the world."""

    def __init__(self, node: BaseNode) -> None:
        self._tf2 = import_tf2('pose_source tf, unlike topic and none,')
        self._buffer = self._tf2.Buffer()
        self._static: dict[str, Any] = {}
        self._set_static = self._buffer.set_transform_static
        self._buffer.set_transform_static = self._keep_static
        listener = self._tf2.TransformListener(self._buffer, node)
        # After a restart of a bag or a simulation, tf2 would refuse the new transforms as old.
        back = JumpThreshold(
            min_forward=None, min_backward=Duration(seconds=-1), on_clock_change=False
        )
        on_jump = node.get_clock().create_jump_callback(back, post_callback=self._clear)
        node.endpoints.on_close.callback(listener.unregister)
        node.endpoints.on_close.callback(on_jump.unregister)

    def at(self, world: str, frame: str, stamp_ns: int) -> Pose:
        """Return a frame's pose at a stamp, or raise ValueError."""
        found_ns, pose = self._look_up(world, frame, stamp_ns)
        if found_ns and not stamp_ns:  # tf2 takes a zero for "the latest".
            raise ValueError('the image has no stamp, but the camera may move')
        return pose

    def robot(self, world: str, frame: str) -> tuple[int, Pose]:
        """Return the latest stamp and level pose of the robot's frame, or raise ValueError."""
        stamp_ns, pose = self._look_up(world, frame, 0)
        return stamp_ns, pose.levelled(optical=False)

    def _keep_static(self, transform: Any, authority: str) -> None:
        self._static[transform.child_frame_id] = (transform, authority)
        self._set_static(transform, authority)

    def _clear(self, _: object) -> None:
        """From Lyrical on, clearing drops the static transforms too, which are not sent again."""
        self._buffer.clear()
        for transform, authority in self._static.values():
            self._set_static(transform, authority)

    def _look_up(self, world: str, frame: str, stamp_ns: int) -> tuple[int, Pose]:
        try:
            found = self._buffer.lookup_transform(world, frame, Time(nanoseconds=stamp_ns))
        except self._tf2.TransformException as error:
            raise NotYet(f'no transform from {frame!r} to {world!r}: {error}') from None
        transform = found.transform
        return nanoseconds(found.header.stamp), _pose(transform.translation, transform.rotation)


class TopicPoses:
    """Keeps the optical frame's poses from `camera_pose`."""

    def __init__(self, node: BaseNode) -> None:
        self._history = PoseHistory()
        self._refusal = ''
        self.world = ''
        """The frame that the poses are in."""
        node.endpoints.subscribe(PoseStamped, 'camera_pose', self._on_pose, depth=100, latched=True)

    def at(self, world: str, frame: str, stamp_ns: int) -> Pose:
        """Return the camera's pose at a stamp, whatever its frame's name, or raise ValueError."""
        self._check(world)
        return self._history.at(stamp_ns)

    def robot(self, world: str, frame: str) -> tuple[int, Pose]:
        """Return the latest stamp and level pose of the camera, which stands for the robot."""
        self._check(world or self.world)
        stamp_ns, pose = self._history.latest()
        return stamp_ns, pose.levelled(optical=True)

    def _check(self, world: str) -> None:
        if self._refusal:
            raise ValueError(self._refusal)
        if self.world not in ('', world):
            raise ValueError(f'camera_pose is in {self.world!r}, but the world frame is {world!r}')

    def _on_pose(self, message: PoseStamped) -> None:
        if message.header.frame_id != self.world:
            self.world, self._history = message.header.frame_id, PoseHistory()
        try:
            pose = _pose(message.pose.position, message.pose.orientation)
        except ValueError as error:
            self._refusal = f'refused a camera_pose: {error}'
        else:
            self._refusal = ''
            self._history.add(nanoseconds(message.header.stamp), pose)


def _pose(point: Any, turn: Any) -> Pose:
    return Pose.from_quaternion((point.x, point.y, point.z), (turn.x, turn.y, turn.z, turn.w))

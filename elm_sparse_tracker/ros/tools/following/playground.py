"""`follow_demo --console`: a rover and a walker in real time, behind the console."""

import math
import subprocess
import time
from contextlib import ExitStack

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from elm_sparse_tracker.console.server import open_in_browser
from elm_sparse_tracker.demo.scene import VGA
from elm_sparse_tracker.demo.walk import Walk, camera_pose
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.demo.node import calibration
from elm_sparse_tracker.ros.tools.following import testbed
from elm_sparse_tracker.ros.tools.processes import parameter_arguments, started

_PERIOD = 1 / 15
_RADIUS, _LEAD = 12.0, 5.0  # metres: of the walker's circle, and the lead at which he waits


class _Stroll(Walk):
    def position(self, seconds: float) -> np.ndarray:
        """Go round a circle at 1 m/s."""
        return _RADIUS * np.array([math.sin(seconds / _RADIUS), 1 - math.cos(seconds / _RADIUS), 0])


def play(runner: NodeRunner, preset: str, port: int) -> int:
    """Run the four nodes and the scene until a signal or a node ends it; return an exit status."""
    nodes: dict[str, dict[str, object]] = {
        'tracker_node': {'autostart': True, 'preset': preset, 'frozen_timeout': 0},
        'localizer_node': {'autostart': True, 'pose_source': 'topic', 'publish_tf': False},
        'follower_node': {'mode': 'stand_off', 'pose_source': 'topic', 'max_forward_speed': 1.5},
        'console_node': {'port': port},
    }
    node, info, commands = runner.add(Node('rover')), calibration(*VGA), [Twist()]
    node.create_subscription(Twist, 'cmd_vel', lambda it: commands.append(it), 1)
    kinds = {'camera_pose': PoseStamped, 'camera_info': CameraInfo, 'depth': Image, 'image': Image}
    publishers = [node.create_publisher(kind, topic, 2) for topic, kind in kinds.items()]
    walk = _Stroll(np.reshape(info.k, (3, 3)), VGA)
    position, yaw, walked = np.array([-_LEAD, 0.0, 1.3]), 0.0, 0.0
    with ExitStack() as stack:
        processes = []
        for name, parameters in nodes.items():
            arguments = [*parameter_arguments(parameters), '--log-level', 'error']
            processes.append(stack.enter_context(started(name, arguments, stdout=subprocess.PIPE)))
        if line := processes[-1].stdout.readline().decode().strip():  # type: ignore[union-attr]
            print(f'{line}\nDrag a box around the walker, and press Go. Ctrl-C ends.', flush=True)
            open_in_browser(line.split()[-1])
        while all(process.poll() is None for process in processes):
            due, stamp = time.monotonic() + _PERIOD, node.get_clock().now().nanoseconds
            del commands[:-1]
            yaw += commands[0].angular.z * _PERIOD
            position += commands[0].linear.x * _PERIOD * np.array([math.cos(yaw), math.sin(yaw), 0])
            lead = math.dist(walk.position(walked)[:2], position[:2])
            walked += _PERIOD * min(max(_LEAD - lead, 0.0), 1.0)
            pose = camera_pose(position, yaw, 0.12)
            image, depth = walk.render(walked, pose)
            messages = [
                testbed.pose_message(pose, stamp),
                info,
                testbed.depth_message(depth[1::2, 1::2], stamp),
                to_message(image, testbed.header(stamp)),
            ]
            for publisher, message in zip(publishers, messages, strict=True):
                publisher.publish(message)
            runner.wait(seconds=max(due - time.monotonic(), 0.005))
        return max(abs(process.returncode or 0) for process in processes)

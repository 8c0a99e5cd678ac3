"""The ROS 2 nodes. They take rclpy's node arguments and can share an executor with others."""

from importlib.util import find_spec

if find_spec('rclpy') is None:
    raise ModuleNotFoundError(
        'the nodes need ROS 2: source its setup.bash, or use scripts/run in a clone', name='rclpy'
    )

from elm_sparse_tracker.ros.follower_node import FollowerNode
from elm_sparse_tracker.ros.tracker.node import TrackerNode

__all__ = ['FollowerNode', 'TrackerNode']

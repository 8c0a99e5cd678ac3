"""The ROS 2 nodes. They take rclpy's node arguments and can share an executor with others."""

from elm_sparse_tracker.ros.follower_node import FollowerNode
from elm_sparse_tracker.ros.tracker_node import TrackerNode

__all__ = ['FollowerNode', 'TrackerNode']

"""The ROS 2 nodes. They take rclpy's node arguments and can share an executor with others."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if find_spec('rclpy') is None:
    raise ModuleNotFoundError(
        'the nodes need ROS 2: source its setup.bash, or use scripts/run in a clone', name='rclpy'
    )

if TYPE_CHECKING:
    from elm_sparse_tracker.ros.detector_node import DetectorNode
    from elm_sparse_tracker.ros.follower_node import FollowerNode
    from elm_sparse_tracker.ros.localizer.node import LocalizerNode
    from elm_sparse_tracker.ros.mavlink_node import MavlinkNode
    from elm_sparse_tracker.ros.tracker.node import TrackerNode

__all__ = ['DetectorNode', 'FollowerNode', 'LocalizerNode', 'MavlinkNode', 'TrackerNode']

_MODULES = {
    'DetectorNode': 'detector_node',
    'FollowerNode': 'follower_node',
    'LocalizerNode': 'localizer.node',
    'MavlinkNode': 'mavlink_node',
    'TrackerNode': 'tracker.node',
}


def __getattr__(name: str) -> type:
    """Import a node when it is asked for, so that none loads the libraries of another."""
    if name not in _MODULES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(import_module(f'{__name__}.{_MODULES[name]}'), name)

"""The ROS 2 nodes. They take rclpy's node arguments and can share an executor with others."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

if find_spec('rclpy') is None:
    raise ModuleNotFoundError(
        'the nodes need ROS 2: source its setup.bash, or use scripts/run in a clone', name='rclpy'
    )

_MODULES = {
    'DetectorNode': 'detector_node',
    'FollowerNode': 'follower_node',
    'LocalizerNode': 'localizer.node',
    'TrackerNode': 'tracker.node',
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    """Import a node when it is asked for, so that none loads the libraries of another."""
    if name not in _MODULES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(import_module(f'{__name__}.{_MODULES[name]}'), name)

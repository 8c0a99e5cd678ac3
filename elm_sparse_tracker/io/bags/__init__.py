"""Read ROS 1 and ROS 2 bags without ROS. `rosbags` is optional, so it is imported on first use."""

from importlib.util import find_spec


def require_rosbags() -> None:
    """Raise an ImportError that says what to install if `rosbags` is missing."""
    if find_spec('rosbags') is None:
        raise ImportError('reading and writing bags needs rosbags: pip install rosbags')

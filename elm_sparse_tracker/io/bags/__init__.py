"""Read ROS 1 and ROS 2 bags without ROS. The libraries are optional, and imported on first use."""

from elm_sparse_tracker.libraries import require


def require_rosbags() -> None:
    """Raise an ImportError that says what to install if `rosbags` is missing or too old."""
    require('rosbags', '0.11.9', 'reading and writing bags')

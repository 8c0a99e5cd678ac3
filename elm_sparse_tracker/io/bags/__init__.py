"""Read ROS 1 and ROS 2 bags without ROS. `rosbags` is optional, so it is imported on first use."""

from importlib.util import find_spec
from pathlib import Path


def require_rosbags() -> None:
    """Raise an ImportError that says what to install if `rosbags` is missing."""
    if find_spec('rosbags') is None:
        raise ImportError('reading and writing bags needs rosbags: pip install rosbags')


def breaks_sqlite_uri(path: str | Path) -> bool:
    """Tell whether SQLite would misread a path, which `rosbags` puts into a URI as it is."""
    return any(letter in str(path) for letter in '?#%')

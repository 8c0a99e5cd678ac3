"""The environment variables that set DDS up for camera frames, or keep it to this machine."""

import os
import random
import sys
from pathlib import Path

from elm_sparse_tracker.ros.common import PACKAGE
from elm_sparse_tracker.ros.common.rclpy_compat import is_kilted_or_later


def fast_dds_environment() -> dict[str, str]:
    """Return the variable that selects the shipped Fast DDS profile, unless one is set."""
    jazzy, kilted = 'FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE'
    if jazzy in os.environ or kilted in os.environ:
        return {}
    prefixes = [*os.environ.get('AMENT_PREFIX_PATH', '').split(os.pathsep), sys.prefix]
    folders = [Path(__file__).parents[3], *(Path(prefix, 'share', PACKAGE) for prefix in prefixes)]
    for folder in folders:
        if (profile := folder / 'config' / 'fastdds.xml').is_file():
            return {kilted if is_kilted_or_later() else jazzy: str(profile)}
    return {}


def private_environment() -> dict[str, str]:
    """Return the variables that keep DDS on this machine, in a domain away from the usual ones."""
    domain = {'ROS_DOMAIN_ID': str(random.randint(50, 99))}
    if os.environ.get('ROS_DISTRO') == 'humble':
        return domain | {'ROS_LOCALHOST_ONLY': '1'} | fast_dds_environment()
    return domain | {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST'} | fast_dds_environment()

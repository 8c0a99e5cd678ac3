"""Start this package's programs as processes that talk only to each other, without ros2 launch."""

import importlib.metadata
import os
import random
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

PACKAGE = 'elm_sparse_tracker'
_EXIT_SECONDS = 20.0
_KILTED_RCLPY = 9


def fast_dds_environment() -> dict[str, str]:
    """Return the variable that selects the shipped Fast DDS profile, unless one is set."""
    jazzy, kilted = 'FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE'
    if jazzy in os.environ or kilted in os.environ:
        return {}
    if os.environ.get('ROS_LOCALHOST_ONLY') == '1':  # The profile's UDP uses every interface.
        return {}
    prefixes = [*os.environ.get('AMENT_PREFIX_PATH', '').split(os.pathsep), sys.prefix]
    folders = [Path(__file__).parents[2], *(Path(prefix, 'share', PACKAGE) for prefix in prefixes)]
    for folder in folders:
        if (profile := folder / 'config' / 'fastdds.xml').is_file():
            return {kilted if _is_kilted_or_later() else jazzy: str(profile)}
    return {}


def _is_kilted_or_later() -> bool:
    """Ask rclpy's version, since the wheels set no ROS_DISTRO."""
    versions = [package.version for package in importlib.metadata.distributions(name='rclpy')]
    return bool(versions) and int(versions[0].split('.')[0]) >= _KILTED_RCLPY


def private_environment() -> dict[str, str]:
    """Return the variables that keep DDS on this machine, in a domain away from the usual ones."""
    domain = {'ROS_DOMAIN_ID': str(random.randint(50, 99))}
    if os.environ.get('ROS_DISTRO') == 'humble':
        return domain | {'ROS_LOCALHOST_ONLY': '1'}
    return domain | {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST'} | fast_dds_environment()


def parameter_arguments(parameters: Mapping[str, object]) -> list[str]:
    """Return the ROS arguments that set parameters; text stays text, whatever it looks like."""
    arguments = []
    for name, value in parameters.items():
        style = '"' if isinstance(value, str) else None
        text = yaml.safe_dump(
            value, default_style=style, default_flow_style=True, width=sys.maxsize
        )
        arguments += ['-p', f'{name}:={text.splitlines()[0]}']
    return arguments


@contextmanager
def started(module: str, arguments: Sequence[str], **options: Any) -> Iterator[subprocess.Popen]:
    """Run the `main` of a module of this folder with ROS arguments, until the block ends."""
    code = f'import sys; from {PACKAGE}.ros.{module} import main; sys.exit(main())'
    process = subprocess.Popen([sys.executable, '-c', code, '--ros-args', *arguments], **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

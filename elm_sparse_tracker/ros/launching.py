"""What the launch files share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from elm_sparse_tracker.ros.processes import PACKAGE


def declare(arguments: Iterable[tuple[str, str | None, str]]) -> list[Action]:
    """Declare arguments from their name, default and description; None makes one required."""
    return [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]


def given(context: LaunchContext, kind: type, *names: str) -> dict[str, ParameterValue]:
    """Return those of the arguments that are not empty, as parameters of one type."""
    return {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name in names
        if context.launch_configurations[name]
    }


def parameter_files(context: LaunchContext, name: str) -> list[Path]:
    """Return the file that an argument names, if any. Launch would pass over a missing one."""
    text = context.launch_configurations[name]
    path = Path(text).expanduser()
    if text and not path.is_file():
        raise FileNotFoundError(f'{name}: there is no file {text}')
    return [path] if text else []


def set_all(environment: Mapping[str, Any]) -> list[Action]:
    """Set environment variables for the nodes that follow."""
    return [SetEnvironmentVariable(name, value) for name, value in environment.items()]


def tracker(**arguments: str) -> Action:
    """Include tracker.launch.py, whose arguments thereby become the caller's too."""
    path = PathJoinSubstitution([FindPackageShare(PACKAGE), 'launch', 'tracker.launch.py'])
    source = PythonLaunchDescriptionSource(path)
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())


def end_launch(event: Any, context: LaunchContext) -> Action:
    """End the launch with the process that has exited, and fail if that failed."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f'{event.process_name} failed with status {event.returncode}')
    return Shutdown()

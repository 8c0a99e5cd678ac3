"""What the launch files share."""

import posixpath
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    RegisterEventHandler,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.logging import get_logger
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from elm_sparse_tracker.parameters.files import leaves_out
from elm_sparse_tracker.ros.tools.processes import PACKAGE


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


def parameter_files(context: LaunchContext, name: str, node: str) -> list[Path]:
    """Return the file that an argument names, if any.

    ROS would pass over a missing one without a word, and over one for a node of another name.
    """
    text = context.launch_configurations[name]
    if not text:
        return []
    path = Path(text).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f'{name}: there is no file {text}')
    pushed = context.launch_configurations.get('ros_namespace', '')
    full_name = posixpath.join('/', pushed, context.launch_configurations['namespace'], node)
    if leaves_out(path, full_name):
        get_logger(PACKAGE).warning(
            f'{name}: {text} sets nothing for {full_name}; put its values under /**/{node}'
        )
    return [path]


def set_all(environment: Mapping[str, Any]) -> list[Action]:
    """Set environment variables for the nodes that follow."""
    return [SetEnvironmentVariable(name, value) for name, value in environment.items()]


def tracker(**arguments: str) -> Action:
    """Include tracker.launch.py, whose arguments thereby become the caller's too."""
    path = PathJoinSubstitution([FindPackageShare(PACKAGE), 'launch', 'tracker.launch.py'])
    source = PythonLaunchDescriptionSource(path)
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())


def end_with_first_node() -> Action:
    """End the launch once any node of this package has exited, and fail if that one failed."""

    def is_ours(action: Action) -> bool:
        return isinstance(action, Node) and action.node_package == PACKAGE

    def end(event: Any, context: LaunchContext) -> Action | None:
        if context.is_shutdown:
            return None
        if event.returncode:
            raise RuntimeError(f'{event.process_name} failed with status {event.returncode}')
        return Shutdown()

    return RegisterEventHandler(OnProcessExit(target_action=is_ours, on_exit=end))

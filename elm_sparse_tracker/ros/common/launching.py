"""What the launch files share."""

import json
import os
import posixpath
import tempfile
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

from elm_sparse_tracker.ros.common import PACKAGE
from elm_sparse_tracker.ros.common.signals import END_WITH_PARENT


def declare(arguments: Iterable[tuple[str, str | None, str]]) -> list[Action]:
    """Declare arguments from their name, default and description; None makes one required."""
    return [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]


def given(context: LaunchContext, kind: type, *names: str) -> dict[str, Any]:
    """Return the values of those of the arguments that are not empty, all of one type."""
    return {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind).evaluate(context)
        for name in names
        if context.launch_configurations[name]
    }


def node(
    context: LaunchContext,
    executable: str,
    name: str,
    parameters: Mapping[str, Any],
    topics: Iterable[str] = (),
    file_argument: str = '',
    defaults: Mapping[str, Any] | None = None,
) -> Node:
    """Describe one of our nodes, in `namespace`. If it fails, the launch ends and fails.

    Each of `topics` is remapped to the argument of its name, unless that is empty. `parameters`
    win over the file that `file_argument` names, and that wins over `defaults`.
    """
    arguments = context.launch_configurations
    files = parameter_files(context, file_argument, name) if file_argument else []
    return Node(
        package=PACKAGE,
        executable=executable,
        name=name,
        namespace=arguments['namespace'],
        parameters=[
            _write(defaults or {}, '/**/**/**/**'),
            *files,
            _write(parameters, '/**/**/**'),
        ],
        remappings=[(topic, arguments[topic]) for topic in topics if arguments[topic]],
        additional_env={END_WITH_PARENT: str(os.getpid())},
        output='screen',
        on_exit=_fail_with_node,
    )


def parameter_files(context: LaunchContext, name: str, node_name: str) -> list[Path]:
    """Return the file that an argument names, if any.

    ROS would silently ignore a missing file, and one for a node of another name.
    """
    text = context.launch_configurations[name]
    if not text:
        return []
    from elm_sparse_tracker.parameters.files import leaves_out  # Loads the tracker's libraries.

    path = Path(os.path.expanduser(text))
    if not path.is_file():
        raise FileNotFoundError(f'{name}: there is no file {text}')
    if leaves_out(path, full_name := _full_name(context, node_name)):
        get_logger(PACKAGE).warning(
            f'{name}: {text} sets nothing for {full_name}; put its values under /**/{node_name}'
        )
    return [path]


def from_tracker_file(context: LaunchContext, *names: str) -> dict[str, Any]:
    """Return those of the node's own parameters that `params_file` gives the tracker."""
    if not (text := context.launch_configurations['params_file']):
        return {}
    from elm_sparse_tracker.parameters.files import read_parameter_file

    try:
        file = read_parameter_file(Path(os.path.expanduser(text)), _full_name(context, 'tracker'))
    except ValueError as error:  # The tracker starts in spite of a bad value.
        get_logger(PACKAGE).warning(f'{error}; so no other node takes {" or ".join(names)} from it')
        return {}
    return {name: file.node[name] for name in names if name in file.node}


def set_all(environment: Mapping[str, Any]) -> list[Action]:
    """Set environment variables for the nodes that follow."""
    return [SetEnvironmentVariable(name, value) for name, value in environment.items()]


def tracker(**arguments: str) -> Action:
    """Include tracker.launch.py, whose arguments thereby become the caller's too."""
    path = PathJoinSubstitution([FindPackageShare(PACKAGE), 'launch', 'tracker.launch.py'])
    source = PythonLaunchDescriptionSource(path)
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())


def end_with_first_node() -> Action:
    """End the launch once any node of this package has finished."""

    def is_ours(action: Action) -> bool:
        return isinstance(action, Node) and action.node_package == PACKAGE

    def end(event: Any, context: LaunchContext) -> Action | None:
        return None if context.is_shutdown or event.returncode else Shutdown()

    return RegisterEventHandler(OnProcessExit(target_action=is_ours, on_exit=end))


def _fail_with_node(event: Any, context: LaunchContext) -> None:
    """Raise, since only an exception gives `ros2 launch` a status other than 0."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f'{event.process_name} failed with status {event.returncode}')


def _full_name(context: LaunchContext, node_name: str) -> str:
    pushed = context.launch_configurations.get('ros_namespace', '')
    return posixpath.join('/', pushed, context.launch_configurations['namespace'], node_name)


def _write(parameters: Mapping[str, Any], pattern: str) -> Path:
    """Write parameters so that they win over any earlier file, and lose to any later one.

    ROS merges sections of the same name, and applies them in the order in which each name first
    appeared. So `pattern` must match every node, and be in no other file.
    """
    with tempfile.NamedTemporaryFile('w', prefix='launch_params_', delete=False) as file:
        json.dump({pattern: {'ros__parameters': dict(parameters)}}, file, ensure_ascii=False)
    return Path(file.name)

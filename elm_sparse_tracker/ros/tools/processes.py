"""Start this package's programs as processes of their own, without ros2 launch."""

import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import yaml

PACKAGE = 'elm_sparse_tracker'
_EXIT_SECONDS = 20.0
_MODULES = {
    'tracker_node': 'tracker.node',
    'follower_node': 'follower_node',
    'player_node': 'tools.player.node',
    'demo_node': 'tools.demo.node',
    'echo': 'tools.benchmark.echo',
}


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
def started(program: str, arguments: Sequence[str], **options: Any) -> Iterator[subprocess.Popen]:
    """Run one of the programs with ROS arguments, until the block ends."""
    code = f'import sys; from {PACKAGE}.ros.{_MODULES[program]} import main; sys.exit(main())'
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

"""Start this package's executables as processes of their own, without ros2 launch."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import yaml

from elm_sparse_tracker.ros.common import PACKAGE
from elm_sparse_tracker.ros.common.signals import END_WITH_PARENT

_EXIT_SECONDS = 20.0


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


def command(executable: str) -> list[str]:
    """Return the command that runs one of the executables, wherever they are installed."""
    code = f'from {PACKAGE}.ros.executables import {executable} as main; raise SystemExit(main())'
    return [sys.executable, '-c', code]


@contextmanager
def started(name: str, arguments: Sequence[str], **options: Any) -> Iterator[subprocess.Popen]:
    """Run one of the executables with ROS arguments, until the block ends."""
    environment = os.environ | {END_WITH_PARENT: str(os.getpid())}
    process = subprocess.Popen(
        [*command(name), '--ros-args', *arguments], env=environment, **options
    )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

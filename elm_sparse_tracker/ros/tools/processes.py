"""Start this package's executables as processes of their own, without ros2 launch."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from elm_sparse_tracker.ros.common import PACKAGE
from elm_sparse_tracker.ros.common.signals import END_WITH_PARENT

_EXIT_SECONDS = 20.0


def parameter_arguments(parameters: Mapping[str, object]) -> list[str]:
    """Return the ROS arguments that set parameters; text stays text, whatever it looks like."""
    rules = [f'{name}:={json.dumps(it, ensure_ascii=False)}' for name, it in parameters.items()]
    return [word for rule in rules for word in ('-p', rule)]


def command(executable: str) -> list[str]:
    """Return the command that runs one of the executables, wherever they are installed."""
    code = f'from {PACKAGE}.ros.executables import {executable} as main; raise SystemExit(main())'
    return [sys.executable, '-c', code]


@contextmanager
def started(
    name: str, parameters: Mapping[str, object], arguments: Sequence[str] = (), **options: Any
) -> Iterator[subprocess.Popen]:
    """Run one of the executables with parameters and ROS arguments, until the block ends."""
    words = [*command(name), '--ros-args', *parameter_arguments(parameters), *arguments]
    environment = os.environ | {END_WITH_PARENT: str(os.getpid())}
    with subprocess.Popen(words, env=environment, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_SECONDS)
            process.kill()

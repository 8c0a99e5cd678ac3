"""Run `elm-tracker` in a process of its own, and measure it."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from typing import NamedTuple

# A child's own count of its peak is used, because the one from wait4 starts at the parent's size.
_RUN_AND_PRINT_PEAK = """
import sys
from elm_sparse_tracker.cli import main
from elm_sparse_tracker.benchmarks.resident import megabytes
status = main(sys.argv[1:])
print(megabytes('VmHWM'))
sys.exit(status)
"""


class Usage(NamedTuple):
    """What a command took, start-up included."""

    seconds: float
    cpu_seconds: float
    """With that of its workers."""
    peak_megabytes: float
    """Without that of its workers."""
    messages: str


def run_command(arguments: list[str]) -> Usage:
    """Run a command to its end, or raise ChildProcessError."""
    start, before = time.monotonic(), _children_seconds()
    command = [sys.executable, '-c', _RUN_AND_PRINT_PEAK, *arguments]
    child = subprocess.run(command, capture_output=True, text=True)
    if child.returncode:
        raise ChildProcessError(f'{arguments[0]} failed: {child.stderr}')
    peak = float(child.stdout.split()[-1])
    return Usage(time.monotonic() - start, _children_seconds() - before, peak, child.stderr)


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system

"""The command line, `elm-tracker`. Each subcommand has a module with `add_arguments` and `run`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from elm_sparse_tracker.cli import evaluate, frame, to_bag, track, view, weights
from elm_sparse_tracker.cli.options import add_command
from elm_sparse_tracker.cli.terminal import FAILED, INTERRUPTED, on_stop_request, say
from elm_sparse_tracker.libraries import installed_version

__all__ = ['main']

_COMMANDS = {
    'view': view,
    'track': track,
    'evaluate': evaluate,
    'frame': frame,
    'to-bag': to_bag,
    'weights': weights,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name may not be UTF-8.
        sys.stdout.reconfigure(errors='backslashreplace')
    try:
        with on_stop_request(_interrupt):
            status = int(arguments.run(arguments))
            sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:  # as after `| head`
        status = FAILED
    except (ValueError, OSError, ImportError) as error:
        say('error', [str(error)])
        status = FAILED
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again on exit, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status


def _parser() -> argparse.ArgumentParser:
    from elm_sparse_tracker.benchmarks import commands as benchmark  # It imports this package.

    parser = argparse.ArgumentParser(
        prog='elm-tracker', description='Follow objects through videos, images and ROS bags.'
    )
    version = installed_version('elm_sparse_tracker') or 'not installed'
    parser.add_argument('--version', action='version', version=f'%(prog)s {version}')
    commands = parser.add_subparsers(title='commands', metavar='COMMAND', required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(add_command(commands, name, module.run))
    benchmark.add_commands(commands)
    return parser


def _interrupt() -> None:
    raise KeyboardInterrupt

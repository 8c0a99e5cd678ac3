"""What the commands' arguments have in common."""

import argparse
import os
from collections.abc import Callable
from functools import partial
from typing import Any

Command = Callable[[argparse.Namespace], int]


def add_command(commands: Any, name: str, run: Command) -> argparse.ArgumentParser:
    """Add a subcommand, whose help is the docstring of `run`."""
    summary = (run.__doc__ or '').partition('\n')[0]
    parser = commands.add_parser(name, help=summary, description=run.__doc__)
    parser.set_defaults(run=run)
    return parser


def option_name(name: str) -> str:
    """Spell an argument's name as on the command line."""
    return '--' + name.replace('_', '-')


def checked(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """Make an option's `type` from a function, so that the text of its ValueError is shown."""

    def parse_or_explain(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse_or_explain


def count(text: str) -> int:
    """Parse a whole number from 1 up."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'expected a whole number from 1 up, not {text!r}')
    return int(text)


def names(text: str) -> list[str]:
    """Parse a comma-separated list, dropping repeats."""
    parts = [part.strip() for part in text.split(',') if part.strip()]
    if not parts:
        raise argparse.ArgumentTypeError('expected names separated by commas')
    return list(dict.fromkeys(parts))


def add_repetition(parser: argparse.ArgumentParser) -> None:
    """Add --seeds and --jobs."""
    add = partial(parser.add_argument, type=count, default=1, metavar='N')
    add('--seeds', help='run each tracker with N seeds')
    add('--jobs', help=f'make N runs at a time (this machine has {os.cpu_count()} cores)')


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    """Add --overwrite."""
    parser.add_argument('--overwrite', action='store_true', help='replace existing outputs')

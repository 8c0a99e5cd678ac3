"""What the commands that measure running nodes share."""

import argparse
from collections.abc import Callable

from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.testbed import run_privately


def print_tables(parser: argparse.ArgumentParser, **tables: Callable[..., str]) -> int:
    """Print what each function of a runner and the options returns; return an exit status."""

    def measure(runner: NodeRunner, options: argparse.Namespace) -> None:
        for name in [options.only] if options.only else tables:
            print(tables[name](runner, options), end='\n\n', flush=True)

    parser.add_argument('--only', choices=tables, help='print just this table')
    return run_privately(measure, parser)

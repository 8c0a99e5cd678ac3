"""What the commands that measure running nodes share."""

import argparse
import os
from collections.abc import Callable, Sequence

from elm_sparse_tracker.ros.common.dds import private_environment
from elm_sparse_tracker.ros.common.runner import NodeRunner, run
from elm_sparse_tracker.runtime import limit_threads

Table = Callable[[NodeRunner, argparse.Namespace], str]


def print_tables(parser: argparse.ArgumentParser, functions: Sequence[Table]) -> int:
    """Print what each function `NAME_table` returns, or `--only NAME`; return an exit status."""
    tables = {it.__name__.removesuffix('_table'): it for it in functions}
    parser.add_argument('--only', choices=tables, help='print just this table')
    options = parser.parse_args()
    os.environ.update(private_environment())
    limit_threads(1)

    def measure(runner: NodeRunner) -> None:
        for name in [options.only] if options.only else tables:
            print(tables[name](runner, options), end='\n\n', flush=True)

    return run(measure)

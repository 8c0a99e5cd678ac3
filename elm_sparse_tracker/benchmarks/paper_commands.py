"""`elm-tracker benchmark table2` and the paper's other experiments."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from elm_sparse_tracker.benchmarks import paper
from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.cli.console import conclude
from elm_sparse_tracker.cli.input_options import add_videos, videos
from elm_sparse_tracker.cli.options import add_overwrite, add_repetition
from elm_sparse_tracker.evaluation.evaluate import evaluate
from elm_sparse_tracker.evaluation.results import Results
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.io.outputs import check_outputs, write_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of every experiment."""
    add_videos(parser)
    add_repetition(parser)


def add_table2(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `table2`."""
    add_arguments(parser)
    tracker_options.add_single(parser, 'paper')


def add_figure3(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `figure3`."""
    add_arguments(parser)
    parser.add_argument(
        '--plot', type=Path, default='figure3.svg', metavar='FILE', help='(%(default)s)'
    )
    add_overwrite(parser)


def run_table2(arguments: argparse.Namespace) -> int:
    """Set overlap and centre error beside the paper's Table 2."""
    choice = tracker_options.read(arguments)
    return _run(arguments, choice.specs, choice.seeds, paper.table2)


def run_table5(arguments: argparse.Namespace) -> int:
    """Compare the ELM with an SVM and an LS-SVM, beside the paper's Table 5."""
    specs = [TrackerSpec.named(name) for name in paper.TABLE5]
    return _run(arguments, specs, range(arguments.seeds), paper.overlap_table)


def run_table6(arguments: argparse.Namespace) -> int:
    """Compare each stage alone, l1 and onndl with the whole, beside the paper's Table 6."""
    specs = [TrackerSpec.named(name) for name in paper.TABLE6]
    return _run(arguments, specs, range(arguments.seeds), paper.overlap_table)


def run_figure3(arguments: argparse.Namespace) -> int:
    """Sweep the six parameters of the paper's Figure 3, and plot overlap and speed."""
    # Imported here because matplotlib is slow to load.
    from elm_sparse_tracker.benchmarks.sweep_plots import sweep_plots

    if arguments.plot.suffix != '.svg':
        raise ValueError(f'{arguments.plot}: the name of the plot must end in .svg')
    check_outputs([arguments.plot], [], [], arguments.overwrite)

    def show(results: Results) -> str:
        sweeps = paper.sweep_points(results)
        write_whole(arguments.plot, sweep_plots(sweeps))
        return paper.sweep_table(sweeps)

    return _run(arguments, paper.sweep_specs(), range(arguments.seeds), show)


def _run(
    arguments: argparse.Namespace,
    specs: Sequence[TrackerSpec],
    seeds: Sequence[int],
    show: Callable[[Results], str],
) -> int:
    results = evaluate(videos(arguments), specs, seeds, arguments.jobs)
    if results.runs:
        part = f'The first {arguments.frames}' if arguments.frames else 'All'
        print(f'{part} frames of each video; seeds: {", ".join(map(str, seeds))}.\n')
        print(show(results))
    return conclude(results.warnings(), results.errors(), results.interrupted)

"""`elm-tracker benchmark`: the project's own measurements."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from elm_sparse_tracker.benchmarks import (
    bag_cost,
    bystanders,
    crowd_commands,
    disturbance,
    fleet,
    identities,
    memory,
    paper_commands,
    speed,
    stages,
    triage,
)
from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.cli.console import conclude
from elm_sparse_tracker.cli.input_options import add_videos, videos
from elm_sparse_tracker.cli.options import Command, add_command, add_repetition, count
from elm_sparse_tracker.evaluation.evaluate import evaluate
from elm_sparse_tracker.evaluation.parallel import Outcome, run_all
from elm_sparse_tracker.evaluation.runs import plan
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.runtime import limit_threads


def add_commands(commands: Any) -> None:
    """Add `benchmark` and the commands under it."""
    parent = commands.add_parser('benchmark', help="Repeat the project's measurements.")
    benchmarks = parent.add_subparsers(title='benchmarks', metavar='BENCHMARK', required=True)
    for name, (add_arguments, run) in _BENCHMARKS.items():
        add_arguments(add_command(benchmarks, name, run))


def _add_comparison(parser: argparse.ArgumentParser, frames: int | None) -> None:
    add_videos(parser, frames)
    tracker_options.add_several(parser)
    add_repetition(parser)
    parser.add_argument('--cases', action='store_true', help='also list every case')


def _add_speed(parser: argparse.ArgumentParser) -> None:
    add_videos(parser, frames=100)
    tracker_options.add_several(parser, 'default,paper,csrt')


def _add_loop(parser: argparse.ArgumentParser, frames: int) -> None:
    parser.add_argument('path', type=Path, help='a recording with a first box, to play in a loop')
    parser.add_argument(
        '--frames', type=count, default=frames, metavar='N', help=f'(default: {frames})'
    )
    tracker_options.add_single(parser)


def _add_fleet(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('path', type=Path, help='a recording with a first box, to make bags of')
    for name, default in (('--bags', 200), ('--frames', 150)):
        parser.add_argument(name, type=count, default=default, metavar='N', help='(%(default)s)')


def run_disturbance(arguments: argparse.Namespace) -> int:
    """Measure the overlap lost to a step in exposure, colour or zoom, or to a hot object."""
    choice = tracker_options.read(arguments)
    jobs = plan(videos(arguments), choice.specs, choice.seeds)
    outcome = run_all(disturbance.run_disturbances, jobs, arguments.jobs)
    return _show_trials(outcome, disturbance, arguments.cases)


def run_triage(arguments: argparse.Namespace) -> int:
    """Hide the ground truth, and measure how well doubt puts the failed runs first."""
    choice = tracker_options.read(arguments)
    results = evaluate(
        videos(arguments), choice.specs, choice.seeds, arguments.jobs, hide_truth=True
    )
    if results.runs and arguments.cases:
        print(triage.case_table(results), end='\n\n')
    if results.runs:
        print(triage.roc_table(results))
    return conclude(results.warnings(), results.errors(), results.interrupted)


def run_speed(arguments: argparse.Namespace) -> int:
    """Time trackers side by side on the same frames, on one thread."""
    choice = tracker_options.read(arguments)
    jobs = [speed.SpeedJob(video, choice.specs, choice.seeds[0]) for video in videos(arguments)]
    outcome = run_all(speed.time_trackers, jobs)
    if outcome.results:
        print(f'The first {arguments.frames} frames of {len(outcome.results)} videos.\n')
        print(speed.speed_table(outcome.results, choice.specs))
    return _conclude(outcome)


def run_stages(arguments: argparse.Namespace) -> int:
    """Time each stage of the presets, and the floor that their transforms and products set."""
    choice = tracker_options.read(arguments)
    jobs = [speed.SpeedJob(video, choice.specs, choice.seeds[0]) for video in videos(arguments)]
    outcome = run_all(stages.time_stages, jobs)
    if outcome.results:
        print(stages.stage_table(outcome.results))
    return _conclude(outcome)


def run_memory(arguments: argparse.Namespace) -> int:
    """Report the resident size early and late in a long run."""
    choice = tracker_options.read(arguments)
    limit_threads(1)
    tracker = choice.specs[0].create(choice.seeds[0])
    print(memory.memory_table(tracker, Recording(arguments.path), arguments.frames))
    return 0


def run_bag(arguments: argparse.Namespace) -> int:
    """Time `track` on a raw 640x480 bag, and on one ten times longer, against the tracker alone."""
    choice = tracker_options.read(arguments)
    limit_threads(1)
    recording = Recording(arguments.path)
    print(bag_cost.bag_table(choice.specs[0], choice.seeds[0], recording, arguments.frames))
    return 0


def run_fleet(arguments: argparse.Namespace) -> int:
    """Time `evaluate` on many short bags: in one process, on two workers, and from the store."""
    print(fleet.fleet_table(Recording(arguments.path), arguments.bags, arguments.frames))
    return 0


def _show_trials(outcome: Outcome, benchmark: ModuleType, with_cases: bool) -> int:
    if trials := [trial for result in outcome.results for trial in result]:
        if with_cases:
            print(benchmark.case_table(trials), end='\n\n')
        print(benchmark.summary_table(trials))
    return _conclude(outcome)


def _conclude(outcome: Outcome) -> int:
    errors = [f'{job}: {reason}' for job, reason in outcome.failures]
    return conclude([], errors, outcome.interrupted)


_BENCHMARKS: dict[str, tuple[Callable[[argparse.ArgumentParser], None], Command]] = {
    'disturbance': (partial(_add_comparison, frames=120), run_disturbance),
    'triage': (partial(_add_comparison, frames=0), run_triage),
    'speed': (_add_speed, run_speed),
    'stages': (_add_speed, run_stages),
    'memory': (partial(_add_loop, frames=20_000), run_memory),
    'bag': (partial(_add_loop, frames=300), run_bag),
    'crowd': (crowd_commands.add_crowd, crowd_commands.run_crowd),
    'identities': (identities.add_arguments, identities.run),
    'bystanders': (bystanders.add_arguments, bystanders.run),
    'targets': (crowd_commands.add_targets, crowd_commands.run_targets),
    'fleet': (_add_fleet, run_fleet),
    'table2': (paper_commands.add_table2, paper_commands.run_table2),
    'table5': (paper_commands.add_arguments, paper_commands.run_table5),
    'table6': (paper_commands.add_arguments, paper_commands.run_table6),
    'figure3': (paper_commands.add_figure3, paper_commands.run_figure3),
}
"""For each benchmark, what adds its arguments and what runs it."""

"""`elm-tracker benchmark`: the project's own measurements."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from elm_sparse_tracker.benchmarks import (
    command_cost,
    crowd,
    detected,
    disturbance,
    fit,
    identities,
    memory,
    paper,
    redetection,
    speed,
    stages,
    suites,
    targets,
    triage,
)
from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.cli.input_options import add_videos, videos
from elm_sparse_tracker.cli.options import (
    Command,
    add_command,
    add_overwrite,
    add_repetition,
    count,
)
from elm_sparse_tracker.cli.terminal import conclude
from elm_sparse_tracker.evaluation.parallel import run_all
from elm_sparse_tracker.evaluation.runs import plan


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


def _add_loop(parser: argparse.ArgumentParser, frames: int, bags: int = 0) -> None:
    parser.add_argument('path', type=Path, help='a recording with a first box, to play in a loop')
    add = partial(parser.add_argument, type=count, metavar='N', help='(default: %(default)s)')
    add('--frames', default=frames)
    if bags:
        add('--bags', default=bags)
    else:
        tracker_options.add_single(parser)


def _add_experiment(parser: argparse.ArgumentParser, preset: str = '', plot: str = '') -> None:
    add_videos(parser)
    add_repetition(parser)
    if preset:
        tracker_options.add_single(parser, preset)
    if plot:
        parser.add_argument('--plot', type=Path, default=plot, metavar='FILE', help=f'({plot})')
        add_overwrite(parser)


def run_disturbance(arguments: argparse.Namespace) -> int:
    """Measure the overlap lost to a step in exposure, colour or zoom, or to a hot object."""
    choice = tracker_options.read(arguments)
    jobs = plan(videos(arguments), choice.specs, choice.seeds)
    outcome = run_all(disturbance.run_disturbances, jobs, arguments.jobs)
    if trials := [trial for result in outcome.results for trial in result]:
        if arguments.cases:
            print(disturbance.table(trials, ['sequence', 'kind', 'tracker']), end='\n\n')
        print(disturbance.table(trials, ['tracker', 'kind']))
    return conclude([], outcome.errors(), outcome.interrupted)


def run_speed(arguments: argparse.Namespace) -> int:
    """Time trackers side by side on the same frames, on one thread."""
    return _time_videos(arguments, speed.time_trackers, speed.speed_table)


def run_stages(arguments: argparse.Namespace) -> int:
    """Time each stage of the presets, and the floor that their transforms and products set."""
    return _time_videos(arguments, stages.time_stages, stages.stage_table)


def _time_videos(arguments: argparse.Namespace, time: Callable, table: Callable) -> int:
    choice = tracker_options.read(arguments)
    jobs = [speed.SpeedJob(video, choice.specs, choice.seeds[0]) for video in videos(arguments)]
    outcome = run_all(time, jobs)
    if outcome.results:
        print(f'Up to {arguments.frames} frames of {len(outcome.results)} videos.\n')
        print(table(outcome.results))
    return conclude([], outcome.errors(), outcome.interrupted)


_BENCHMARKS: dict[str, tuple[Callable[[argparse.ArgumentParser], None], Command]] = {
    'suites': (suites.add_arguments, suites.run),
    'fit': (fit.add_arguments, fit.run),
    'redetection': (suites.add_arguments, redetection.run),
    'disturbance': (partial(_add_comparison, frames=120), run_disturbance),
    'triage': (partial(_add_comparison, frames=0), triage.run),
    'speed': (_add_speed, run_speed),
    'stages': (_add_speed, run_stages),
    'memory': (partial(_add_loop, frames=20_000), memory.run_memory),
    'bag': (partial(_add_loop, frames=300), command_cost.run_bag),
    'crowd': (crowd.add_arguments, crowd.run),
    'identities': (identities.add_arguments, identities.run),
    'detected': (detected.add_arguments, detected.run),
    'bystanders': (targets.add_bystanders, targets.run_bystanders),
    'targets': (targets.add_targets, targets.run_targets),
    'fleet': (partial(_add_loop, frames=150, bags=200), command_cost.run_fleet),
    'table2': (partial(_add_experiment, preset='paper'), paper.run_table2),
    'table5': (_add_experiment, paper.run_table5),
    'table6': (_add_experiment, paper.run_table6),
    'figure3': (partial(_add_experiment, plot='figure3.svg'), paper.run_figure3),
}
"""For each benchmark, what adds its arguments and what runs it."""

"""`elm-tracker benchmark`: the project's own measurements."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from elm_sparse_tracker.cli import experiments, tracker_options
from elm_sparse_tracker.cli.console import conclude
from elm_sparse_tracker.cli.input_options import add_videos, recordings_at, videos
from elm_sparse_tracker.cli.options import add_command, add_repetition, count, names
from elm_sparse_tracker.evaluation.benchmarks import absence, bag_cost, memory, speed
from elm_sparse_tracker.evaluation.benchmarks.absence_cases import KINDS
from elm_sparse_tracker.evaluation.parallel import Outcome, run_all
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.runtime import limit_threads


def add_commands(commands: Any) -> None:
    """Add `benchmark` and the commands under it."""
    parent = commands.add_parser('benchmark', help="Repeat the project's measurements.")
    benchmarks = parent.add_subparsers(title='benchmarks', metavar='BENCHMARK', required=True)

    parser = add_command(benchmarks, 'absence', run_absence)
    add_videos(parser, frames=None)
    tracker_options.add_several(parser)
    add_repetition(parser)
    parser.add_argument('--kinds', type=_kinds, default=KINDS, metavar=','.join(KINDS))
    parser.add_argument('--cases', action='store_true', help='also list every case')

    parser = add_command(benchmarks, 'speed', run_speed)
    add_videos(parser, frames=100)
    tracker_options.add_several(parser, 'default,paper,csrt')

    for name, run, frames in (('memory', run_memory, 20_000), ('bag', run_bag, 300)):
        parser = add_command(benchmarks, name, run)
        parser.add_argument(
            'path', type=Path, help='a recording with a first box, to play in a loop'
        )
        parser.add_argument(
            '--frames', type=count, default=frames, metavar='N', help=f'(default: {frames})'
        )
        tracker_options.add_single(parser)

    experiments.add_commands(benchmarks)


def run_absence(arguments: argparse.Namespace) -> int:
    """Make targets disappear and return, and count how often trackers notice."""
    choice = tracker_options.read(arguments)
    recordings = recordings_at(arguments.paths)
    jobs = absence.plan(recordings, choice.contenders, arguments.kinds, choice.seeds)
    outcome = run_all(absence.run_absences, jobs, arguments.jobs)
    trials = [trial for result in outcome.results for trial in result]
    if trials and arguments.cases:
        print(absence.case_table(trials), end='\n\n')
    if trials:
        print(absence.summary_table(trials))
    return _conclude(outcome)


def run_speed(arguments: argparse.Namespace) -> int:
    """Time trackers side by side on the same frames, on one thread."""
    choice = tracker_options.read(arguments)
    jobs = [
        speed.SpeedJob(video, choice.contenders, choice.seeds[0]) for video in videos(arguments)
    ]
    outcome = run_all(speed.time_trackers, jobs)
    if outcome.results:
        print(f'The first {arguments.frames} frames of {len(outcome.results)} videos.\n')
        print(speed.speed_table(outcome.results, choice.contenders))
    return _conclude(outcome)


def run_memory(arguments: argparse.Namespace) -> int:
    """Report the resident size early and late in a long run."""
    choice = tracker_options.read(arguments)
    limit_threads(1)
    tracker = choice.contenders[0].create(choice.seeds[0])
    print(memory.memory_table(tracker, Recording(arguments.path), arguments.frames))
    return 0


def run_bag(arguments: argparse.Namespace) -> int:
    """Time `track` on a raw 640x480 bag, and on one ten times longer, against the tracker alone."""
    choice = tracker_options.read(arguments)
    limit_threads(1)
    recording = Recording(arguments.path)
    print(bag_cost.bag_table(choice.contenders[0], choice.seeds[0], recording, arguments.frames))
    return 0


def _kinds(text: str) -> list[str]:
    if set(names(text)) - set(KINDS):
        raise argparse.ArgumentTypeError(f'choose from {", ".join(KINDS)}')
    return names(text)


def _conclude(outcome: Outcome) -> int:
    errors = [f'{job}: {reason}' for job, reason in outcome.failures]
    return conclude([], errors, outcome.interrupted)

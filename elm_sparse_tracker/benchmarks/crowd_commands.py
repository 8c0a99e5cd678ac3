"""Several targets in `elm-tracker benchmark`."""

from __future__ import annotations

import argparse
import dataclasses
import importlib.util
from pathlib import Path

from elm_sparse_tracker.benchmarks import crowd, targets
from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.cli.crowd import (
    COLUMNS,
    conclude_runs,
    identity_jobs,
    score_cells,
    score_rows,
)
from elm_sparse_tracker.cli.options import add_repetition, count
from elm_sparse_tracker.evaluation import identities
from elm_sparse_tracker.evaluation.parallel import run_all
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.mot import read_mot
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.runtime import limit_threads


def add_crowd(parser: argparse.ArgumentParser) -> None:
    """Describe the arguments of `benchmark crowd`."""
    parser.add_argument('path', type=Path, help='a recording')
    parser.add_argument('--truth', metavar='FILE', help='MOTChallenge ground truth')
    parser.add_argument(
        '--every',
        type=count,
        nargs='+',
        default=[1, 5],
        metavar='N',
        help='use the detections of every Nth frame (default: 1 5)',
    )
    tracker_options.add_single(parser)
    tracker_options.add_targets(parser, required=True)
    add_repetition(parser)


def run_crowd(arguments: argparse.Namespace) -> int:
    """Score identities beside norfair and ByteTrack, as detections get rarer."""
    recording = Recording(arguments.path, truth=arguments.truth)
    truth, detections = identities.read_identities(recording), read_mot(Path(arguments.detections))
    peers = {name: it for name, it in crowd.PEERS.items() if importlib.util.find_spec(it[1])}
    missing = [
        f'{name} was left out; it is in the package {package}'
        for name, (_, package) in crowd.PEERS.items()
        if name not in peers
    ]
    jobs = [
        dataclasses.replace(job, frames=crowd.detector_frames(period))
        for period in arguments.every
        for job in identity_jobs(arguments, recording)
    ]
    outcome = run_all(identities.run_identity_job, jobs, arguments.jobs)
    rows = []
    for period in [] if outcome.interrupted else arguments.every:
        own = [run for run in outcome.results if run.job.frames == crowd.detector_frames(period)]
        rows += [[str(period), *row] for row in score_rows(own)]
        for name, (peer, _) in peers.items():
            best = crowd.best_of(peer, detections, period, truth)
            rows.append([str(period), f'{name}, best of a sweep', *score_cells([best]), '-'])
    print(markdown(['detections every', 'tracker', *COLUMNS], rows, labels=2))
    return conclude_runs(outcome, missing)


def add_targets(parser: argparse.ArgumentParser) -> None:
    """Describe the arguments of `benchmark targets`."""
    parser.add_argument('path', type=Path, help='a recording with a first box')
    parser.add_argument('--frames', type=count, default=300, metavar='N', help='(default: 300)')
    parser.add_argument('--tracks', type=count, default=2000, metavar='N', help='(default: 2000)')
    tracker_options.add_single(parser)


def run_targets(arguments: argparse.Namespace) -> int:
    """Time eight targets on one thread and on two, and watch the memory as tracks come and go."""
    config = tracker_options.read(arguments).specs[0].config
    if config is None:
        raise ValueError('several targets need a preset, not a peer')
    limit_threads(1)
    recording = Recording(arguments.path)
    print(targets.targets_table(config, recording, arguments.frames, arguments.tracks))
    return 0

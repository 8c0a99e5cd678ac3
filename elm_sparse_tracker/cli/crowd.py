"""Several targets in `elm-tracker evaluate` and `elm-tracker benchmark`."""

from __future__ import annotations

import argparse
import dataclasses
import importlib.util
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from elm_sparse_tracker.cli import input_options, tracker_options
from elm_sparse_tracker.cli.console import FAILED, conclude, say
from elm_sparse_tracker.cli.options import add_repetition, count
from elm_sparse_tracker.evaluation import identities
from elm_sparse_tracker.evaluation.benchmarks import crowd, targets
from elm_sparse_tracker.evaluation.gate import breaches
from elm_sparse_tracker.evaluation.identities import IdentityJob, IdentityRun, IdentityScores
from elm_sparse_tracker.evaluation.parallel import Outcome, run_all
from elm_sparse_tracker.evaluation.results import group_by, mean
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.mot import read_mot
from elm_sparse_tracker.io.outputs import check_outputs, write_whole
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.runtime import limit_threads

_COLUMNS = ['IDF1', 'HOTA', 'MOTA', 'id switches', 'ms']
_FOR_ONE_TARGET = ('report', 'store', 'scheduler', 'starts', 'summary', 'best_params')


def evaluate(arguments: argparse.Namespace) -> int:
    """Score the identities of the targets behind a detector, in one recording."""
    for name in _FOR_ONE_TARGET:
        if getattr(arguments, name, None):
            raise ValueError(f'--{name.replace("_", "-")} does not go with --detections')
    if len(arguments.paths) > 1:
        raise ValueError('--detections are those of one recording')
    recording = input_options.configured(Recording(arguments.paths[0]), arguments)
    jobs = _jobs(arguments, recording)
    if arguments.json:
        given = [Path(name) for name in (arguments.params, arguments.detections) if name]
        inputs = recording.files() + [path for path in given if path.exists()]
        check_outputs([arguments.json], [], inputs, arguments.overwrite)
    outcome = run_all(identities.run_identity_job, jobs, arguments.jobs)
    if outcome.results:
        if arguments.json:
            write_whole(arguments.json, _to_json(outcome.results))
        print(markdown(['tracker', *_COLUMNS], _rows(outcome.results)))
    means = {
        name: {key: mean(vars(run.scores)[key] for run in own) for key in vars(own[0].scores)}
        for name, own in group_by(outcome.results, lambda run: run.job.spec.name).items()
    }
    say('error', unmet := list(breaches(means, arguments.fail_below)))
    return _conclude(outcome, []) or (FAILED if unmet else 0)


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
        for job in _jobs(arguments, recording)
    ]
    outcome = run_all(identities.run_identity_job, jobs, arguments.jobs)
    rows = []
    for period in [] if outcome.interrupted else arguments.every:
        own = [run for run in outcome.results if run.job.frames == crowd.detector_frames(period)]
        rows += [[str(period), *row] for row in _rows(own)]
        for name, (peer, _) in peers.items():
            best = crowd.best_of(peer, detections, period, truth)
            rows.append([str(period), f'{name}, best of a sweep', *_cells([best]), '-'])
    print(markdown(['detections every', 'tracker', *_COLUMNS], rows, labels=2))
    return _conclude(outcome, missing)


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


def _jobs(arguments: argparse.Namespace, recording: Recording) -> list[IdentityJob]:
    choice = tracker_options.read(arguments)
    return [
        IdentityJob(recording, arguments.detections, spec, seed, choice.node)
        for spec in choice.specs
        for seed in choice.seeds
    ]


def _rows(runs: Sequence[IdentityRun]) -> list[list[str]]:
    """Return each tracker's means over the seeds."""
    rows = []
    for name in dict.fromkeys(run.job.spec.name for run in runs):
        own = [run for run in runs if run.job.spec.name == name]
        milliseconds = np.mean([run.milliseconds for run in own])
        rows.append([name, *_cells([run.scores for run in own]), f'{milliseconds:.1f}'])
    return rows


def _cells(scores: Sequence[IdentityScores]) -> list[str]:
    *shares, switches = np.mean([dataclasses.astuple(each) for each in scores], axis=0)
    return [*(f'{share:.3f}' for share in shares), f'{switches:.1f}']


def _to_json(runs: Sequence[IdentityRun]) -> str:
    records = [
        {'sequence': run.job.recording.name, 'tracker': run.job.spec.name, 'seed': run.job.seed}
        | dataclasses.asdict(run.scores)
        | {'milliseconds': run.milliseconds}
        for run in runs
    ]
    return json.dumps({'identity_runs': records}, indent=2)


def _conclude(outcome: Outcome[IdentityJob, IdentityRun], warnings: list[str]) -> int:
    warnings += dict.fromkeys(text for run in outcome.results for text in run.warnings)
    errors = [f'{job}: {reason}' for job, reason in outcome.failures]
    return conclude(warnings, errors, outcome.interrupted)

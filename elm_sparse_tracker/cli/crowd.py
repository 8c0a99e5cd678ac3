"""Several targets in `elm-tracker evaluate`."""

import argparse
import dataclasses
import json
from collections.abc import Sequence

import numpy as np

from elm_sparse_tracker.cli import input_options, tracker_options
from elm_sparse_tracker.cli.console import conclude
from elm_sparse_tracker.evaluation import identities
from elm_sparse_tracker.evaluation.gate import breaches
from elm_sparse_tracker.evaluation.identities import IdentityJob, IdentityRun, IdentityScores
from elm_sparse_tracker.evaluation.parallel import Outcome, run_all
from elm_sparse_tracker.evaluation.results import group_by, mean
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.outputs import check_outputs, write_whole
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.truth_files import SeveralTargetsError, read_truth_file

COLUMNS = ['IDF1', 'HOTA', 'MOTA', 'id switches', 'ms']
_FOR_ONE_TARGET = ('report', 'store', 'scheduler', 'starts', 'summary', 'best_params')


def is_wanted(arguments: argparse.Namespace) -> bool:
    """Tell whether to score identities. Behind --detector, the ground truth decides."""
    if arguments.detector is None:
        return arguments.detections is not None
    for recording in input_options.recordings(arguments):
        try:
            if file := recording.truth_file():
                read_truth_file(file)
        except (OSError, ValueError) as error:  # Any other fault is reported by the run.
            if isinstance(error, SeveralTargetsError):
                return True
    return False


def evaluate(arguments: argparse.Namespace) -> int:
    """Score the identities of the targets behind a detector."""
    for name in _FOR_ONE_TARGET:
        if getattr(arguments, name, None):
            raise ValueError(f'--{name.replace("_", "-")} does not go with several targets')
    if arguments.detections and len(arguments.paths) > 1:
        raise ValueError('--detections are those of one recording')
    recordings = [input_options.configured(Recording(arguments.paths[0]), arguments)]
    recordings = recordings if arguments.detections else input_options.recordings(arguments)
    jobs = identity_jobs(arguments, *recordings)
    if arguments.json:
        inputs = tracker_options.input_files(arguments, *recordings)
        check_outputs([arguments.json], [], inputs, arguments.overwrite)
    outcome = run_all(identities.run_identity_job, jobs, arguments.jobs)
    if len(recordings) > 1:
        groups = group_by(outcome.results, lambda run: run.job.recording)
        rows = [
            [recording.name, *row]
            for recording in recordings
            for row in score_rows(groups.get(recording, [])) or [['failed', *'-' * len(COLUMNS)]]
        ]
        print(markdown(['sequence', 'tracker', *COLUMNS], rows, labels=2), end='\n\n')
    if outcome.results:
        if arguments.json:
            write_whole(arguments.json, _to_json(outcome.results))
        print(markdown(['tracker', *COLUMNS], score_rows(outcome.results)))
    means = {
        name: {key: mean(vars(run.scores)[key] for run in own) for key in vars(own[0].scores)}
        for name, own in group_by(outcome.results, lambda run: run.job.spec.name).items()
    }
    return conclude_runs(outcome, [], *breaches(means, arguments.fail_below))


def identity_jobs(arguments: argparse.Namespace, *recordings: Recording) -> list[IdentityJob]:
    """List a job for each recording, tracker and seed."""
    choice = tracker_options.read(arguments).for_every_target()
    return [
        IdentityJob(recording, spec, seed, detections=choice.detections)
        for recording in recordings
        for spec in choice.specs
        for seed in choice.seeds
    ]


def score_rows(runs: Sequence[IdentityRun]) -> list[list[str]]:
    """Return each tracker's means over the recordings and seeds."""
    rows = []
    for name, own in group_by(runs, lambda run: run.job.spec.name).items():
        milliseconds = np.mean([run.milliseconds for run in own])
        rows.append([name, *score_cells([run.scores for run in own]), f'{milliseconds:.1f}'])
    return rows


def score_cells(scores: Sequence[IdentityScores]) -> list[str]:
    """Return the means of scores as a table's cells."""
    *shares, switches = np.mean([dataclasses.astuple(each) for each in scores], axis=0)
    return [*(f'{share:.3f}' for share in shares), f'{switches:.1f}']


def _to_json(runs: Sequence[IdentityRun]) -> str:
    records = [
        {'sequence': run.job.recording.name, 'tracker': run.job.spec.name, 'seed': run.job.seed}
        | dataclasses.asdict(run.scores)
        | {'milliseconds': run.milliseconds if run.milliseconds >= 0 else None}
        for run in runs
    ]
    return json.dumps({'identity_runs': records}, indent=2)


def conclude_runs(outcome: Outcome, warnings: list[str], *unmet: str) -> int:
    """Print the warnings and errors, and return the exit status."""
    warnings += dict.fromkeys(text for run in outcome.results for text in run.warnings)
    return conclude(warnings, [*outcome.errors(), *unmet], outcome.interrupted)

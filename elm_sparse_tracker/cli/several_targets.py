"""Several targets in `elm-tracker evaluate`."""

import argparse
import json
import math
from collections.abc import Mapping, Sequence

from elm_sparse_tracker.cli import input_options, tracker_options
from elm_sparse_tracker.cli.options import option_name
from elm_sparse_tracker.cli.terminal import conclude
from elm_sparse_tracker.evaluation import identities
from elm_sparse_tracker.evaluation.identities import IdentityRun
from elm_sparse_tracker.evaluation.limits import broken_limits
from elm_sparse_tracker.evaluation.parallel import run_all
from elm_sparse_tracker.evaluation.results import IDENTITY_FIGURES, Summary, group_by, mean
from elm_sparse_tracker.evaluation.runs import plan
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.outputs import check_outputs, write_together
from elm_sparse_tracker.io.recordings import Recording, unique_names
from elm_sparse_tracker.io.truth_files import SeveralTargetsError, read_truth_file

COLUMNS = [figure.title for figure in IDENTITY_FIGURES]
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
            raise ValueError(f'{option_name(name)} does not go with several targets')
    if arguments.detections and len(arguments.paths) > 1:
        raise ValueError('--detections are those of one recording')
    recordings = [input_options.configured(Recording(arguments.paths[0]), arguments)]
    recordings = recordings if arguments.detections else input_options.recordings(arguments)
    choice, names = tracker_options.read(arguments).for_every_target(), unique_names(recordings)
    if arguments.json:
        check_outputs([arguments.json], [], choice.inputs(recordings), arguments.overwrite)
    jobs = plan(recordings, choice.specs, choice.seeds, detections=choice.detections)
    outcome = run_all(identities.run_identity_job, jobs, arguments.jobs)
    runs, means = outcome.results, tracker_means(outcome.results)
    texts = (f'{names[run.job.recording]}: {text}' for run in runs for text in run.warnings)
    warnings = list(dict.fromkeys(texts))
    if runs:
        warnings += write_together([(arguments.json, [_to_json(runs, names)])], outcome.interrupted)
    if len(recordings) > 1:
        groups = group_by(runs, lambda run: run.job.recording)
        rows = [
            [name, *row]
            for recording, name in names.items()
            for row in score_rows(tracker_means(groups.get(recording, [])) or {'failed': {}})
        ]
        print(markdown(['sequence', 'tracker', *COLUMNS], rows, labels=2), end='\n\n')
    if runs:
        print(markdown(['tracker', *COLUMNS], score_rows(means)))
    errors = [*outcome.errors(), *broken_limits(means, arguments.fail_below)]
    return conclude(warnings, errors, outcome.interrupted)


def tracker_means(runs: Sequence[IdentityRun]) -> dict[str, Summary]:
    """Return each tracker's mean figures over the recordings and seeds."""
    return {
        name: {key: mean(run.figures[key] for run in own) for key in own[0].figures}
        for name, own in group_by(runs, lambda run: run.job.spec.name).items()
    }


def score_rows(means: Mapping[str, Summary]) -> list[list[str]]:
    """Return a table's row for each tracker: its name, and a cell for each of COLUMNS."""
    return [[name, *(it.text(own) for it in IDENTITY_FIGURES)] for name, own in means.items()]


def _to_json(runs: Sequence[IdentityRun], names: Mapping[Recording, str]) -> str:
    records = [
        {'sequence': names[run.job.recording], 'tracker': run.job.spec.name, 'seed': run.job.seed}
        | {key: None if math.isnan(value) else value for key, value in run.figures.items()}
        for run in runs
    ]
    return json.dumps({'identity_runs': records}, indent=2)

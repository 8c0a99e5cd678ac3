"""Measure how well doubt, estimated without ground truth, puts the failed runs first."""

import argparse
import math

from elm_sparse_tracker.benchmarks.paper import run_experiment
from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.evaluation.metrics import roc_area
from elm_sparse_tracker.evaluation.results import Results, by_tracker
from elm_sparse_tracker.evaluation.tables import figure, markdown

FAILURES = {
    'held under 90%': lambda figures: figures['held'] < 0.9,
    'false boxes over 1%': lambda figures: figures['false_boxes'] > 0.01,
    'AUC under 0.5': lambda figures: figures['auc'] < 0.5,
}


def run(arguments: argparse.Namespace) -> int:
    """Hide the ground truth, and measure how well doubt puts the failed runs first."""
    choice = tracker_options.read(arguments)

    def show(results: Results) -> str:
        return '\n\n'.join([_case_table(results)] * arguments.cases + [_roc_table(results)])

    return run_experiment(arguments, choice.specs, show, choice.seeds[0], hide_truth=True)


def _roc_table(results: Results) -> str:
    """Show the area under the ROC curve for each meaning of failure, beside that of `lost`."""
    rows = []
    scored = (run for run in results.runs if not math.isnan(run.figures['held']))
    for tracker, runs in by_tracker(scored).items():
        for meaning, has_failed in FAILURES.items():
            failed = [has_failed(run.figures) for run in runs]
            areas = (
                roc_area([run.figures[name] for run in runs], failed)
                for name in ('doubt', 'lost_share')
            )
            rows.append([tracker, meaning, f'{sum(failed)} of {len(runs)}', *map(figure, areas)])
    return markdown(['tracker', 'failure', 'runs', 'ROC area', 'by lost alone'], rows, labels=2)


def _case_table(results: Results) -> str:
    """Show each run's doubt beside what the ground truth says, the most doubtful first."""
    rows = [
        [
            results.names[run.job.recording],
            run.job.spec.name,
            run.worst_moment or '-',
            *(figure(run.figures[name]) for name in ('doubt', 'held', 'false_boxes', 'auc')),
        ]
        for run in results.by_doubt()
    ]
    titles = ['sequence', 'tracker', 'worst moment', 'doubt', 'held', 'false boxes', 'AUC']
    return markdown(titles, rows, labels=3)

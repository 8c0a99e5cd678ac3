"""Results as tables for the terminal, and as CSV."""

import csv
import io
import math
from collections.abc import Iterator

from elm_sparse_tracker.evaluation.results import (
    FIGURES,
    RUN_FIGURES,
    Figure,
    Results,
    Run,
    summarize,
)
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.csv_writer import without_formula

_LISTED_DOUBTS = 10


def columns_for(results: Results) -> list[Figure]:
    """Choose the columns for which these results have values."""
    runs = results.runs
    known = {name for run in runs for name, value in run.figures.items() if not math.isnan(value)}
    if len(results.seeds) > 1:
        known |= {f'best_{name}' for name in known}
    if not _has_unchecked(results):
        known.discard('doubt')  # With ground truth, false boxes and held tell more.
    return [column for name, column in FIGURES.items() if column.title and name in known]


def status(run: Run) -> str:
    """Say how much of a run was checked against ground truth."""
    checked = run.figures['checked_share']
    if math.isnan(checked):
        return 'unchecked' if math.isnan(run.figures['auc']) else 'checked'
    return 'checked' if checked >= 0.95 else f'{checked:.0%} checked' if checked else 'unchecked'


def evaluation_tables(results: Results) -> str:
    """Show each recording, each suite's mean and, without ground truth, what to look at first."""
    columns = columns_for(results)

    def table(title: str, groups: dict[str, list[Run]], shown: list[Figure], *more: list) -> str:
        rows = [
            [name, tracker, *(column.text(summary) for column in shown)]
            for name, runs in groups.items()
            for tracker, summary in summarize(runs).items()
        ]
        return markdown([title, 'tracker', *(it.title for it in shown)], [*rows, *more], labels=2)

    failed = ([name, 'failed', *'-' * len(columns)] for name in results.failed())
    tables = [table('sequence', results.by_recording(), columns, *failed)]
    if len(results.by_recording()) > 1:
        tables.append(table('mean of', results.by_suite(), [FIGURES['recordings'], *columns]))
    return '\n\n'.join(tables + [_doubt_table(results)] * _has_unchecked(results))


def _has_unchecked(results: Results) -> bool:
    return any(status(run) != 'checked' for run in results.runs)


def _doubt_table(results: Results) -> str:
    rows = []
    for run in results.by_doubt()[:_LISTED_DOUBTS]:
        names = results.names[run.job.recording], run.job.spec.name
        doubt = FIGURES['doubt'].text(run.figures)
        rows.append([*names, status(run), run.worst_moment or '-', doubt])
    return markdown(['most in doubt', 'tracker', 'status', 'worst moment', 'doubt'], rows, labels=4)


def to_csv(results: Results) -> Iterator[str]:
    """Yield a header and a row for each run, with the cause in place of figures if it failed."""
    names = ['sequence', 'suite', 'path', 'tracker', 'seed', 'status', 'frames', *RUN_FIGURES]
    writer = csv.DictWriter(text := io.StringIO(), [*names, 'worst_moment', 'error', 'warnings'])
    writer.writeheader()
    rows = [
        results.describe(run.job)
        | {name: value for name, value in run.figures.items() if not math.isnan(value)}
        | {'status': status(run), 'frames': run.frame_count, 'worst_moment': run.worst_moment}
        | {'warnings': '; '.join(run.warnings)}
        for run in results.runs
    ]
    for job, reason in results.failures:
        rows.append(results.describe(job) | {'status': 'failed', 'error': reason})
    writer.writerows({key: without_formula(cell) for key, cell in row.items()} for row in rows)
    yield text.getvalue()

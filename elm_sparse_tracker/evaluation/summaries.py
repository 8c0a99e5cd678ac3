"""Results as tables for the terminal, and as CSV."""

import csv
import io
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from elm_sparse_tracker.evaluation.results import FIGURES, RUN_FIGURES, Results, Run, summarize
from elm_sparse_tracker.evaluation.tables import figure, markdown

_LISTED_DOUBTS = 10
_FORMULA_STARTS = ('=', '+', '-', '@')


class Column(NamedTuple):
    """How a figure is shown."""

    title: str
    field: str
    style: str = '.3f'

    def text(self, figures: Mapping[str, float]) -> str:
        """Format this column's figure."""
        return figure(figures[self.field], self.style)


COLUMNS = {name: Column(it['title'], name, it['style']) for name, it in FIGURES.items() if it}


def columns_for(results: Results) -> list[Column]:
    """Choose the columns that have something to say about these results."""
    runs = results.runs
    known = {name for run in runs for name, value in run.figures.items() if not math.isnan(value)}
    if len(results.seeds) > 1:
        known |= {f'best_{name}' for name in known}
    if not _has_unchecked(results):
        known.discard('doubt')  # With ground truth, false boxes and held tell more.
    return [column for name, column in COLUMNS.items() if column.title and name in known]


def basis(run: Run) -> str:
    """Say how much of a run was checked against ground truth."""
    checked = run.figures['checked_share']
    if math.isnan(checked):
        return 'unchecked' if math.isnan(run.figures['auc']) else 'checked'
    return 'checked' if checked >= 0.95 else f'{checked:.0%} checked' if checked else 'unchecked'


def evaluation_tables(results: Results) -> str:
    """Show each recording, each suite's mean and, without ground truth, what to look at first."""
    columns = columns_for(results)

    def table(title: str, groups: dict[str, list[Run]], shown: list[Column], *more: list) -> str:
        rows = [
            [name, tracker, *(column.text(vars(summary)) for column in shown)]
            for name, runs in groups.items()
            for tracker, summary in summarize(runs).items()
        ]
        return markdown([title, 'tracker', *(it.title for it in shown)], [*rows, *more], labels=2)

    failed = ([name, 'failed', *'-' * len(columns)] for name in results.failed())
    tables = [table('sequence', results.by_recording(), columns, *failed)]
    if len(results.by_recording()) > 1:
        counted = [Column('sequences', 'recordings', 'd'), *columns]
        tables.append(table('mean of', results.by_suite(), counted))
    return '\n\n'.join(tables + [_doubt_table(results)] * _has_unchecked(results))


def _has_unchecked(results: Results) -> bool:
    return any(basis(run) != 'checked' for run in results.runs)


def _doubt_table(results: Results) -> str:
    rows = []
    for run in results.by_doubt()[:_LISTED_DOUBTS]:
        names = results.names[run.job.recording], run.job.spec.name
        rows.append(
            [*names, basis(run), run.worst_moment or '-', COLUMNS['doubt'].text(run.figures)]
        )
    return markdown(['most in doubt', 'tracker', 'status', 'worst moment', 'doubt'], rows, labels=4)


def to_csv(results: Results) -> Iterator[str]:
    """Yield a header and a row for each run, with the cause in place of figures if it failed."""
    names = ['sequence', 'suite', 'path', 'tracker', 'seed', 'status', 'frames']
    yield _csv_line([*names, *RUN_FIGURES, 'worst_moment', 'error', 'warnings'])
    for run in results.runs:
        figures = ['' if math.isnan(run.figures[key]) else run.figures[key] for key in RUN_FIGURES]
        notes = [run.worst_moment, '', '; '.join(run.warnings)]
        yield _csv_line(
            [*results.describe(run.job).values(), basis(run), run.frame_count, *figures, *notes]
        )
    for job, reason in results.failures:
        yield _csv_line(
            [*results.describe(job).values(), 'failed', *[''] * (len(RUN_FIGURES) + 2), reason, '']
        )


def _csv_line(cells: list[object]) -> str:
    """Quote a row, with an apostrophe before text that a spreadsheet would run as a formula."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell
        for cell in cells
    )
    return line.getvalue()

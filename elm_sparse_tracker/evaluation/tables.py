"""Figures as Markdown tables, which also read well in a terminal."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from elm_sparse_tracker.evaluation.results import Results, Summary, summarize


def figure(value: float, style: str = '.3f') -> str:
    """Format a number, or a dash for an unknown one."""
    return '-' if math.isnan(value) else format(value, style)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """Lay a table out, with the first `labels` columns to the left and the rest to the right."""
    table = [[_escape(cell) for cell in row] for row in [header, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    rule = ['-' * (width - 1) + '-:'[place >= labels] for place, width in enumerate(widths)]
    table.insert(1, rule)

    def line(row: list[str]) -> str:
        cells = (
            cell.ljust(width) if place < labels else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        return f'| {" | ".join(cells)} |'

    return '\n'.join(map(line, table))


def _escape(cell: str) -> str:
    return ''.join(letter if letter.isprintable() else '?' for letter in cell).replace('|', r'\|')


class Column(NamedTuple):
    """How a field of a summary is shown."""

    title: str
    field: str
    style: str = '.3f'

    def text(self, summary: Summary) -> str:
        """Format this column's figure."""
        return figure(getattr(summary, self.field), self.style)


def columns_for(results: Results) -> list[Column]:
    """Choose the columns that have something to say about these results."""
    has_truth = any(run.accuracy for run in results.runs)
    has_best = has_truth and len(results.seeds) > 1
    has_absences = any(run.absent.any() for run in results.runs)
    columns = {
        Column('AUC', 'auc'): has_truth,
        Column('best AUC', 'best_auc'): has_best,
        Column('false boxes', 'false_boxes', '.1%'): has_truth,
        Column('held', 'held', '.1%'): has_truth,
        Column('overlap', 'overlap'): has_truth,
        Column('best overlap', 'best_overlap'): has_best,
        Column('precision', 'precision'): has_truth,
        Column('error px', 'center_error', '.1f'): has_truth,
        Column('lost', 'lost_share', '.1%'): True,
        Column('absent flagged', 'absent_flagged', '.1%'): has_absences,
        Column('F-score', 'f_score'): has_absences,
        Column('ms', 'milliseconds', '.1f'): True,
    }
    return [column for column, is_shown in columns.items() if is_shown]


def evaluation_tables(results: Results) -> str:
    """Show each recording and then, if there are several, each suite's mean."""
    columns = columns_for(results)
    counted = [Column('sequences', 'recordings', 'd'), *columns]
    parts = [('sequence', results.by_recording(), columns)]
    if len(results.by_recording()) > 1:
        parts.append(('mean of', results.by_suite(), counted))
    return '\n\n'.join(
        markdown(
            [title, 'tracker', *(column.title for column in shown)],
            [
                [name, tracker, *(column.text(summary) for column in shown)]
                for name, runs in groups.items()
                for tracker, summary in summarize(runs).items()
            ],
            labels=2,
        )
        for title, groups, shown in parts
    )

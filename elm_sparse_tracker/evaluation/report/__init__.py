"""Results as one HTML page that needs no other file and no network."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from elm_sparse_tracker.core.config import departures
from elm_sparse_tracker.evaluation.report import charts
from elm_sparse_tracker.evaluation.results import Results, Run, by_tracker, summarize
from elm_sparse_tracker.evaluation.runs import Trace, stretches
from elm_sparse_tracker.evaluation.summaries import basis, columns_for
from elm_sparse_tracker.evaluation.tables import figure

_PALETTE = ('#2563eb', '#ea580c', '#9333ea', '#0d9488', '#db2777', '#ca8a04', '#475569', '#65a30d')
_OPEN_RECORDINGS = 4
_LISTED_STRETCHES = 8
_PIECES_A_WRITE = 500


def to_html(results: Results) -> Iterator[str]:
    """Yield the report in pieces, loading one recording's runs at a time."""
    import jinja2  # only a report needs it

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure=figure, basis=basis, lost_text=_lost_text, fields=vars)
    recordings = results.by_recording()
    overall = summarize(results.runs)
    stream = environment.get_template('report.html').stream(
        results=results,
        colours=dict(zip((spec.name for spec in results.specs), itertools.cycle(_PALETTE))),
        columns=columns_for(results),
        ranking=sorted(overall.items(), key=lambda item: -item[1].auc if item[1].auc > 0 else 0),
        suites={name: summarize(runs) for name, runs in results.by_suite().items()},
        curves=charts.curves(by_tracker(results.runs)),
        recordings=recordings,
        anchors={name: f'recording-{place}' for place, name in enumerate(recordings)},
        details=_details,
        all_open=len(recordings) <= _OPEN_RECORDINGS,
        changes={
            spec.name: departures(spec.config.values(), spec.base)
            for spec in results.specs
            if spec.config
        },
    )
    stream.enable_buffering(_PIECES_A_WRITE)
    yield from stream


def _details(runs: Sequence[Run]) -> dict[str, Any]:
    """Gather what the page shows of one recording: each tracker's most doubtful seed."""
    traces = {
        name: max(own, key=lambda run: run.figures['doubt']).trace()
        for name, own in by_tracker(runs).items()
    }
    return {'summaries': summarize(runs), 'traces': traces, 'timelines': charts.timelines(traces)}


def _lost_text(trace: Trace) -> str:
    frames = trace.rows['frame']
    spans = [f'{frames[a]}\N{EN DASH}{frames[b]}' for a, b in stretches(trace.rows['lost'])]
    if not spans:
        return 'Never reported lost.'
    more = f' and {len(spans) - _LISTED_STRETCHES} more' if len(spans) > _LISTED_STRETCHES else ''
    return f'Lost in frames {", ".join(spans[:_LISTED_STRETCHES])}{more}.'

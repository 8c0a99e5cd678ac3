"""Results as one HTML page that needs no other file, no script and no network."""

from __future__ import annotations

import base64
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from elm_sparse_tracker.core.config import departures
from elm_sparse_tracker.core.settings import Value
from elm_sparse_tracker.evaluation import plots
from elm_sparse_tracker.evaluation.archive import library_versions
from elm_sparse_tracker.evaluation.results import Results, by_contender, summarize
from elm_sparse_tracker.evaluation.runs import Run, stretches
from elm_sparse_tracker.evaluation.tables import columns_for, figure
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec

_OPEN_RECORDINGS = 4
_LISTED_STRETCHES = 8


def to_html(results: Results) -> str:
    """Render the report."""
    names = [contender.name for contender in results.contenders]
    colours = dict(zip(names, itertools.cycle(plots.PALETTE)))
    has_truth = any(run.accuracy for run in results.runs)
    overall = summarize(results.runs)
    recordings = results.by_recording()
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure=figure, data_uri=_data_uri)
    return environment.get_template('report.html').render(
        results=results,
        colours=colours,
        has_truth=has_truth,
        columns=columns_for(results),
        ranking=sorted(overall.items(), key=lambda item: -item[1].auc if has_truth else 0),
        suites={name: summarize(runs) for name, runs in results.by_suite().items()},
        curves={
            kind: plots.curve_plot(by_contender(results.runs), colours, kind)
            for kind in ('success', 'precision') * has_truth
        },
        recordings={name: _recording(runs, colours) for name, runs in recordings.items()},
        all_open=len(recordings) <= _OPEN_RECORDINGS,
        changes={contender.name: _changes(contender) for contender in results.contenders},
        libraries={name: version for name, version in library_versions().items() if version},
    )


def _recording(runs: Sequence[Run], colours: dict[str, str]) -> dict[str, Any]:
    first_seeds = [own[0] for own in by_contender(runs).values()]
    return {
        'first': runs[0],
        'summaries': summarize(runs),
        'timeline': plots.timeline_plot(first_seeds, colours),
        'runs': [(run, _lost_text(run)) for run in first_seeds],
    }


def _lost_text(run: Run) -> str:
    spans = [
        f'{run.frames[first]}\N{EN DASH}{run.frames[last]} (at {run.times[first]:.1f} s)'
        for first, last in stretches(run.lost)
    ]
    if not spans:
        return 'Never reported lost.'
    more = f' and {len(spans) - _LISTED_STRETCHES} more' if len(spans) > _LISTED_STRETCHES else ''
    return f'Lost in frames {", ".join(spans[:_LISTED_STRETCHES])}{more}.'


def _changes(contender: TrackerSpec) -> dict[str, Value]:
    """Return the settings that differ from the contender's preset."""
    return departures(contender.config.values(), contender.base) if contender.config else {}


def _data_uri(content: str | bytes, media_type: str = 'image/svg+xml') -> str:
    data = content.encode() if isinstance(content, str) else content
    return f'data:{media_type};base64,{base64.b64encode(data).decode()}'

"""Results as one HTML page that needs no other file and no network."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from elm_sparse_tracker.evaluation.report import charts
from elm_sparse_tracker.evaluation.results import (
    FIGURES,
    NO_TRUTH,
    Results,
    Run,
    Summary,
    by_tracker,
    summarize,
)
from elm_sparse_tracker.evaluation.runs import stretches
from elm_sparse_tracker.evaluation.summaries import columns_for, status

_PALETTE = ('#2563eb', '#ea580c', '#9333ea', '#0d9488', '#db2777', '#ca8a04', '#475569', '#65a30d')
_PIECES_A_WRITE = 500


def to_html(results: Results) -> Iterator[str]:
    """Yield the report in pieces, loading one recording's runs at a time."""
    import jinja2  # Only a report needs it.

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters.update(status=status, stretches=stretches, summarize=summarize)
    ranking, verdict = rank(results)
    stream = environment.get_template('report.html').stream(
        results=results,
        colours=dict(zip((spec.name for spec in results.specs), itertools.cycle(_PALETTE))),
        columns=columns_for(results),
        ranking=ranking,
        verdict=verdict,
        curves=charts.curves(by_tracker(results.runs)),
        anchors={name: f'recording-{place}' for place, name in enumerate(results.by_recording())},
        details=_details,
        doubt_column=FIGURES['doubt'],
        no_truth=NO_TRUTH,
    )
    stream.enable_buffering(_PIECES_A_WRITE)
    yield from stream


def rank(results: Results) -> tuple[dict[str, Summary], str]:
    """Return the trackers' figures, the best first, and a sentence that compares the first two.

    Only recordings that every tracker finished are compared, if there are any.
    """
    groups, count = list(results.by_recording().values()), len(by_tracker(results.runs))
    shared = [runs for runs in groups if len(by_tracker(runs)) == count]
    summaries = summarize(run for runs in shared or groups for run in runs)
    if not summaries:
        return {}, 'No run finished.'
    has_truth = any(summary['auc'] >= 0 for summary in summaries.values())

    def merit(summary: Summary) -> float:
        value = summary['auc'] if has_truth else -summary['doubt']
        return -math.inf if math.isnan(value) else value

    ranking = dict(sorted(summaries.items(), key=lambda item: -merit(item[1])))
    (name, best), *others = ranking.items()
    result = f'an AUC of {best["auc"]:.3f}' if has_truth else f'a doubt of {best["doubt"]:.3f}'
    caveat = '' if has_truth else ' Without ground truth, this is only an estimate.'
    if not others:
        return ranking, f'{name} has {result}.{caveat}'
    if not shared:
        return ranking, 'No recording was finished by every tracker, so they cannot be compared.'
    rival, second = others[0]
    if not merit(best) - merit(second) >= 0.0005:
        return ranking, f'{name} and {rival} are level, with {result}.{caveat}'
    pairs = [(merit(each[name]), merit(each[rival])) for each in map(summarize, shared)]
    ahead = [ours > theirs for ours, theirs in pairs if math.isfinite(ours)]
    wins = f' It is ahead on {sum(ahead)} of {len(ahead)} recordings.' if len(ahead) > 1 else ''
    against = f'against {abs(merit(second)):.3f} for {rival}'
    return ranking, f'{name} is best, with {result} {against}.{wins}{caveat}'


def _details(runs: Sequence[Run]) -> tuple[dict[str, Any], list[charts.Chart]]:
    """Return the trace of each tracker's most doubtful seed on a recording, and their charts."""
    traces = {
        name: max(own, key=lambda run: run.figures['doubt']).trace()
        for name, own in by_tracker(runs).items()
    }
    return traces, charts.timelines(traces)

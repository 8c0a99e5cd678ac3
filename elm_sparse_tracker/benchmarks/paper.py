"""The paper's experiments, with our figures beside the published ones."""

from __future__ import annotations

import math
from typing import NamedTuple

from elm_sparse_tracker import TrackerConfig
from elm_sparse_tracker.benchmarks.published import FRAME_RATES, published
from elm_sparse_tracker.core.settings import Value
from elm_sparse_tracker.evaluation.results import Results, Summary, mean, summarize
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec

TABLE5 = ('paper', 'svm', 'lssvm')
TABLE6 = ('paper', 'sparse_only', 'elm_only', 'l1', 'onndl')
SWEEPS: dict[str, tuple[Value, ...]] = {
    'elm.hidden_nodes': (100, 300, 1000, 2000),
    'elm.regularization': (0.001, 0.01, 0.1, 1.0, 10.0),
    'filter.keep_share': (0.05, 0.1, 0.25, 0.5, 1.0),
    'sparse.sparsity': (0.001, 0.01, 0.1, 0.3, 1.0),
    'sparse.manifold': (0.001, 0.01, 0.1, 0.3, 1.0),
    'learning.threshold': (0.2, 0.4, 0.6, 0.8, 0.95),
}
"""Values on both sides of each published one."""


class SweepPoint(NamedTuple):
    """The result of one value of one setting."""

    value: Value
    overlap: float
    speed: float
    """The frame rate, as a multiple of that with the published values."""
    is_published: bool


def table2(results: Results) -> str:
    """Show overlap and centre error: published, our mean, and our best seed as in the paper."""
    rows = []
    for name, runs in {**results.by_recording(), 'mean': results.runs}.items():
        ours = Summary.of(runs)
        overlaps = (ours.overlap, ours.best_overlap)
        errors = (_cited(results, name, 'center_error'), ours.center_error, ours.best_center_error)
        rows.append(
            [
                name,
                figure(_cited(results, name, 'paper'), '.2f'),
                *map(figure, overlaps),
                *(figure(error, '.2f') for error in errors),
            ]
        )
    kinds = ('published', 'mean', 'best')
    titles = [f'{metric} {kind}' for metric in ('overlap', 'error') for kind in kinds]
    return markdown(['sequence', *titles], rows)


def overlap_table(results: Results) -> str:
    """Show each preset's mean overlap and frame rate, with the published figure in brackets."""
    presets = [spec.name for spec in results.specs]
    rows = []
    for name, runs in {**results.by_recording(), 'mean': results.runs}.items():
        overlaps = {preset: summary.overlap for preset, summary in summarize(runs).items()}
        cells = (
            _beside(figure(overlaps.get(preset, math.nan)), _cited(results, name, preset), '.2f')
            for preset in presets
        )
        rows.append([name, *cells])
    rates = {preset: 1000 / ours.milliseconds for preset, ours in summarize(results.runs).items()}
    speeds = [
        _beside(figure(rates.get(preset, math.nan), '.1f'), FRAME_RATES.get(preset, math.nan), 'g')
        for preset in presets
    ]
    return markdown(['overlap (published)', *presets], [*rows, ['frames a second', *speeds]])


def sweep_specs() -> list[TrackerSpec]:
    """Return `paper`, and a variant of it for each other value of each sweep."""
    base = TrackerSpec.named('paper')
    variants = (variant for name in SWEEPS for variant in base.swept({name: SWEEPS[name]}))
    return [base, *(variant for variant in variants if variant.config != base.config)]


def sweep_points(results: Results) -> dict[str, list[SweepPoint]]:
    """Arrange the results of `sweep_specs` by setting."""
    summaries = summarize(results.runs)
    by_config = {each.config: summaries.get(each.name) for each in results.specs}
    base = TrackerConfig.preset('paper')
    base_time = getattr(by_config[base], 'milliseconds', math.nan)
    sweeps: dict[str, list[SweepPoint]] = {name: [] for name in SWEEPS}
    for name, values in SWEEPS.items():
        for value in values:
            config = base.with_values({name: value})
            if ours := by_config[config]:
                speed = base_time / ours.milliseconds
                sweeps[name].append(SweepPoint(value, ours.overlap, speed, config == base))
    return sweeps


def sweep_table(sweeps: dict[str, list[SweepPoint]]) -> str:
    """Show the points of Figure 3."""
    rows = [
        [
            name,
            f'{point.value}{" (published)" if point.is_published else ""}',
            figure(point.overlap),
            figure(point.speed, '.2f'),
        ]
        for name, points in sweeps.items()
        for point in points
    ]
    return markdown(['setting', 'value', 'overlap', 'relative speed'], rows, labels=2)


def _cited(results: Results, name: str, column: str) -> float:
    """Return a published figure, or their mean over the sequences that were run."""
    names = results.by_recording() if name == 'mean' else [name]
    return mean(published(sequence, column) for sequence in names)


def _beside(ours: str, theirs: float, style: str) -> str:
    return ours if math.isnan(theirs) else f'{ours} ({theirs:{style}})'

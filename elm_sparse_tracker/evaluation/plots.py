"""Plots as SVG text. Names of trackers stay out of them: the page around them has the legend."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from io import StringIO
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from elm_sparse_tracker.core.config import SETTINGS
from elm_sparse_tracker.evaluation import metrics
from elm_sparse_tracker.evaluation.benchmarks.paper import SweepPoint
from elm_sparse_tracker.evaluation.results import group_by
from elm_sparse_tracker.evaluation.runs import Run, stretches

PALETTE = (
    '#2563eb',
    '#ea580c',
    '#9333ea',
    '#0d9488',
    '#db2777',
    '#ca8a04',
    '#475569',
    '#0ea5e9',
    '#7c2d12',
    '#65a30d',
)

_LEAST_OVERLAP_RANGE = 0.1
_MUTED = '#64748b'
_STYLE: Any = {
    'font.size': 9,
    'axes.edgecolor': '#cbd5e1',
    'axes.labelcolor': _MUTED,
    'axes.spines.top': False,
    'axes.spines.right': False,
    'axes.grid': True,
    'axes.axisbelow': True,
    'grid.color': '#eef2f6',
    'xtick.color': _MUTED,
    'ytick.color': _MUTED,
    'svg.fonttype': 'none',
    'svg.hashsalt': 'elm',  # the same figures give the same file
}


def curve_plot(runs: Mapping[str, Sequence[Run]], colours: Mapping[str, str], kind: str) -> str:
    """Plot each tracker's 'success' or 'precision' curve, with recordings weighing equally."""
    thresholds, label = {
        'success': (metrics.OVERLAP_THRESHOLDS, 'overlap threshold'),
        'precision': (metrics.ERROR_THRESHOLDS, 'centre error threshold in pixels'),
    }[kind]
    with rc_context(_STYLE):
        figure = Figure((5.2, 3.2), constrained_layout=True)
        axes = figure.subplots()
        for name, own in runs.items():
            scored = group_by((run for run in own if run.accuracy), lambda run: run.job.recording)
            curves = [
                np.mean([getattr(run.accuracy, f'{kind}_curve') for run in seeds], axis=0)
                for seeds in scored.values()
            ]
            if curves:
                axes.plot(thresholds, np.mean(curves, axis=0), color=colours[name], linewidth=2)
        axes.set(xlabel=label, ylabel='share of frames', xlim=(0, thresholds[-1]), ylim=(0, 1.02))
        return _svg(figure)


def timeline_plot(runs: Sequence[Run], colours: Mapping[str, str]) -> str:
    """Plot overlap, score and lost stretches over time, with the target's absences shaded."""
    has_truth = any(run.accuracy for run in runs)
    heights = [1.1] * has_truth + [0.9, 0.1 + 0.12 * len(runs)]
    with rc_context(_STYLE):
        figure = Figure((10.6, sum(heights) + 0.6), constrained_layout=True)
        rows = figure.subplots(len(heights), sharex=True, gridspec_kw={'height_ratios': heights})
        for lane, run in enumerate(runs):
            style = {'color': colours[run.job.contender.name], 'linewidth': 1.2}
            if has_truth:
                overlaps = metrics.overlap(run.boxes, run.truth)
                known = ~np.isnan(overlaps) | run.absent
                rows[0].plot(run.times[known], overlaps[known], **style)
            rows[-2].plot(run.times, run.scores, **style)
            rows[-1].broken_barh(_spans(run, run.lost), (lane - 0.3, 0.6), **style)
        for axes, label in zip(rows[:-1], ['overlap'] * has_truth + ['score'], strict=True):
            axes.set(ylabel=label, ylim=(-0.03, 1.03), yticks=(0, 0.5, 1))
            axes.broken_barh(_spans(runs[0], runs[0].absent), (0, 1), color='#e2e8f0')
        rows[-1].set(ylabel='lost', xlabel='seconds', yticks=(), ylim=(len(runs) - 0.4, -0.6))
        rows[-1].set_xlim(0, max(runs[0].times[-1], 1e-3))
        figure.align_ylabels()
        return _svg(figure)


def sweep_plots(sweeps: Mapping[str, Sequence[SweepPoint]]) -> str:
    """Plot overlap and relative speed against each setting, as the paper's Figure 3 does.

    The panels share both scales, so that a setting which hardly matters looks flat.
    """
    fastest = max((point.speed for points in sweeps.values() for point in points), default=1.0)
    with rc_context(_STYLE):
        figure = Figure((10, 5.4), constrained_layout=True)
        panels = figure.subplots(2, 3, sharey=True).flat
        for axes, (name, points) in zip(panels, sweeps.items(), strict=True):
            lines = _sweep_panel(axes, points, top_speed=1.1 * fastest)
            axes.set_xlabel(f'{name} ({SETTINGS[name].symbol})')
        low, high = axes.get_ylim()
        margin = max(_LEAST_OVERLAP_RANGE - (high - low), 0) / 2
        axes.set_ylim(low - margin, high + margin)
        labels = ('mean overlap (left)', 'relative speed (right)', 'published value')
        figure.suptitle(' ')  # Makes room for the legend, which older layouts overlook.
        figure.legend(lines, labels, loc='upper center', ncol=len(labels), frameon=False)
        return _svg(figure)


def _sweep_panel(axes: Any, points: Sequence[SweepPoint], top_speed: float) -> list[Any]:
    speeds = axes.twinx()
    lines = axes.plot([point.overlap for point in points], 'o-', color=PALETTE[0])
    lines += speeds.plot([point.speed for point in points], 's--', color=PALETTE[1])
    for place in np.flatnonzero([point.is_published for point in points]):
        lines.append(axes.axvline(place, color=_MUTED, linestyle=':'))
    axes.set_xticks(range(len(points)), [str(point.value) for point in points])
    axes.tick_params('y', colors=PALETTE[0], labelleft=True)
    speeds.tick_params('y', colors=PALETTE[1])
    speeds.set_ylim(0, top_speed)
    speeds.grid(False)
    return lines


def _spans(run: Run, flags: np.ndarray) -> list[tuple[float, float]]:
    """Return the start and duration of each stretch of flagged frames."""
    times = np.append(run.times, run.times[-1])
    return [(times[first], times[last + 1] - times[first]) for first, last in stretches(flags)]


def _svg(figure: Figure) -> str:
    text = StringIO()
    figure.savefig(text, format='svg', metadata={'Date': None, 'Creator': None})
    return text.getvalue()

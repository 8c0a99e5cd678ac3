"""Plot the sweeps of the paper's Figure 3, as SVG text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from io import StringIO
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from elm_sparse_tracker.benchmarks.paper import SweepPoint
from elm_sparse_tracker.core.config import SETTINGS

_OVERLAP_COLOUR, _SPEED_COLOUR = '#2563eb', '#ea580c'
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
        text = StringIO()
        figure.savefig(text, format='svg', metadata={'Date': None, 'Creator': None})
        return text.getvalue()


def _sweep_panel(axes: Any, points: Sequence[SweepPoint], top_speed: float) -> list[Any]:
    speeds = axes.twinx()
    lines = axes.plot([point.overlap for point in points], 'o-', color=_OVERLAP_COLOUR)
    lines += speeds.plot([point.speed for point in points], 's--', color=_SPEED_COLOUR)
    for place in np.flatnonzero([point.is_published for point in points]):
        lines.append(axes.axvline(place, color=_MUTED, linestyle=':'))
    axes.set_xticks(range(len(points)), [str(point.value) for point in points])
    axes.tick_params('y', colors=_OVERLAP_COLOUR, labelleft=True)
    speeds.tick_params('y', colors=_SPEED_COLOUR)
    speeds.set_ylim(0, top_speed)
    speeds.grid(False)
    return lines

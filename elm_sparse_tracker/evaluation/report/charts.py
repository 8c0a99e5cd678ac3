"""Lines for the page to draw as SVG. A plotting library would take longer than the runs did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from elm_sparse_tracker.evaluation import metrics
from elm_sparse_tracker.evaluation.results import Run, mean_curve
from elm_sparse_tracker.evaluation.runs import Trace, stretches

_MAX_POINTS = 600
_LEAST_BOXES = 5
"""A bin of scores with fewer boxes than this is not drawn."""


@dataclass
class Chart:
    """Lines with y from 0 to 1, in a view of 1000 by 100 units."""

    title: str
    x_label: str
    low: float
    high: float
    ticks: Sequence[str] = ('0', '0.5', '1')
    lines: dict[str, str] = field(default_factory=dict)
    """The points of each tracker's polyline."""
    bands: list[tuple[float, float]] = field(default_factory=list)
    """The left edge and width of each shaded part."""

    def add_line(self, name: str, x: np.ndarray, y: np.ndarray) -> None:
        """Add the known points. Of too many, the lowest and highest of each group are kept."""
        x, y = x[~np.isnan(y)], y[~np.isnan(y)]
        if len(x) > _MAX_POINTS:
            starts = np.linspace(0, len(x), _MAX_POINTS // 2, endpoint=False).astype(int)
            extremes = [np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)]
            x, y = x[starts].repeat(2), np.transpose(extremes).ravel()
        if len(x):
            points = zip(self._place(x).tolist(), (100 - 100 * y).tolist(), strict=True)
            self.lines[name] = ' '.join(f'{across:.0f},{down:.1f}' for across, down in points)

    def add_band(self, first: float, last: float) -> None:
        """Shade the part from one x to another."""
        left, right = self._place(np.array([first, last])).round(1).tolist()
        self.bands.append((left, max(round(right - left, 1), 1)))

    def _place(self, x: np.ndarray) -> np.ndarray:
        return 1000 * (x - self.low) / max(self.high - self.low, 1e-9)


def curves(runs: Mapping[str, Sequence[Run]]) -> list[Chart]:
    """Chart each tracker's success, precision, and share of boxes on the target by score."""
    success = Chart('Success', 'share of frames above an overlap', 0, 1)
    precision = Chart('Precision', 'share of frames within a centre error in pixels', 0, 50)
    precision.ticks = ('0', '25', '50')
    scores = Chart('What a score means', 'share of boxes on the target, by score', 0, 1)
    for name, own in runs.items():
        if (curve := mean_curve(own, 'success')) is not None:
            success.add_line(name, metrics.OVERLAP_THRESHOLDS, curve)
        if (curve := mean_curve(own, 'precision')) is not None:
            precision.add_line(name, metrics.ERROR_THRESHOLDS, curve)
        if counts := [run.curves['score_counts'] for run in own if 'score_counts' in run.curves]:
            boxes, on_target = np.sum(counts, axis=0)
            middles = (metrics.SCORE_BINS[:-1] + metrics.SCORE_BINS[1:]) / 2
            enough = boxes >= _LEAST_BOXES
            scores.add_line(name, middles[enough], on_target[enough] / boxes[enough])
    return [chart for chart in (success, precision, scores) if chart.lines]


def timelines(traces: Mapping[str, Trace]) -> list[Chart]:
    """Chart overlap, score and doubt by frame, with the target's absences shaded."""
    trace = next(iter(traces.values()))
    first = trace.rows
    low, high = first['frame'][[0, -1]].tolist()
    ticks = [f'{trace.when(n)} (frame {n})' for n in (low, (low + high) // 2, high)]
    overlap, score, doubt = (
        Chart(title, 'time in the recording', low, high, ticks)
        for title in ('overlap', 'score', 'doubt')
    )
    for name, trace in traces.items():
        rows = trace.rows
        overlap.add_line(name, rows['frame'][1:], metrics.overlap(rows['box'], rows['truth'])[1:])
        score.add_line(name, rows['frame'], rows['score'])
        doubt.add_line(name, rows['frame'], rows['doubt'])
    charts = [chart for chart in (overlap, score, doubt) if chart.lines]
    for begin, end in stretches(first['absent']):
        for chart in charts:
            chart.add_band(first['frame'][begin] - 0.5, first['frame'][end] + 0.5)
    return charts

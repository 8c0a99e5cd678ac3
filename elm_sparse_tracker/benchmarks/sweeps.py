"""`benchmark figure3`: the six parameter sweeps of the 2015 paper's Figure 3."""

import argparse
from functools import partial
from io import StringIO
from pathlib import Path

from elm_sparse_tracker.benchmarks.paper import run_experiment
from elm_sparse_tracker.core.config import SETTINGS
from elm_sparse_tracker.core.settings import Value
from elm_sparse_tracker.evaluation.results import Results, summary_of
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.io.outputs import check_outputs, write_whole

SWEEPS: dict[str, tuple[Value, ...]] = {
    'elm.hidden_nodes': (100, 300, 1000, 2000),
    'elm.regularization': (0.001, 0.01, 0.1, 1.0, 10.0),
    'filter.keep_share': (0.05, 0.1, 0.25, 0.5, 1.0),
    'sparse.sparsity': (0.001, 0.01, 0.1, 0.3, 1.0),
    'sparse.manifold': (0.001, 0.01, 0.1, 0.3, 1.0),
    'learning.threshold': (0.2, 0.4, 0.6, 0.8, 0.95),
}
"""Values on both sides of each published one."""

_Points = list[tuple[str, float, float]]
"""Each value of a setting, its overlap, and its frame rate relative to the published value's."""


def run_figure3(arguments: argparse.Namespace) -> int:
    """Sweep the six parameters of the paper's Figure 3, and plot overlap and speed."""
    if arguments.plot.suffix != '.svg':
        raise ValueError(f'{arguments.plot}: the name of the plot must end in .svg')
    check_outputs([arguments.plot], [], [], arguments.overwrite)
    base = TrackerSpec.named('paper')
    variants = (variant for name in SWEEPS for variant in base.swept({name: SWEEPS[name]}))
    specs = [base, *(variant for variant in variants if variant.config != base.config)]
    return run_experiment(arguments, specs, partial(_show, base, arguments.plot))


def _show(base: TrackerSpec, plot: Path, results: Results) -> str:
    """Write the plot, and return its points as a table."""

    def point(spec: TrackerSpec, value: Value) -> tuple[str, float, float]:
        ours, usual = (
            summary_of([run for run in results.runs if run.job.spec.config == each.config])
            for each in (spec, base)
        )
        label = f'{value} (published)' if spec.config == base.config else str(value)
        return label, ours['overlap'], usual['milliseconds'] / ours['milliseconds']

    sweeps = {name: list(map(point, base.swept({name: it}), it)) for name, it in SWEEPS.items()}
    write_whole(plot, _plot(sweeps))
    rows = [
        [name, label, f'{overlap:.3f}', f'{speed:.2f}']
        for name, points in sweeps.items()
        for label, overlap, speed in points
    ]
    return markdown(['setting', 'value', 'overlap', 'relative speed'], rows, labels=2)


def _plot(sweeps: dict[str, _Points]) -> str:
    """Return SVG. The panels share both scales, so a setting that hardly matters looks flat."""
    from matplotlib import rc_context  # It is slow to load.
    from matplotlib.figure import Figure

    figure, text = Figure((13, 6), constrained_layout=True), StringIO()
    panels = figure.subplots(2, 3, sharey=True).ravel()
    twins = [axes.twinx() for axes in panels]
    for axes, twin, (name, points) in zip(panels, twins, sweeps.items(), strict=True):
        labels, overlaps, speeds = zip(*points, strict=True)
        axes.plot([label.replace(' ', '\n') for label in labels], overlaps, 'o-', color='C0')
        twin.sharey(twins[0])
        twin.plot(speeds, 's--', color='C1')
        axes.set_xlabel(f'{name} ({SETTINGS[name].symbol})')
        axes.set_ylabel('mean overlap', color='C0')
        twin.set_ylabel('relative speed', color='C1')
    axes.set_ylim(0, 1)
    twin.set_ylim(bottom=0)
    with rc_context({'svg.fonttype': 'none'}):
        figure.savefig(text, format='svg', metadata={'Date': None, 'Creator': None})
    return text.getvalue()

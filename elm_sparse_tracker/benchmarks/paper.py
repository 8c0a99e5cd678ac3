"""`benchmark table2`, `table5`, `table6` and `figure3`: repeat the 2015 paper's experiments."""

import argparse
import math
from collections.abc import Callable, Sequence
from functools import partial
from io import StringIO
from pathlib import Path

from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.cli.input_options import videos
from elm_sparse_tracker.cli.terminal import conclude
from elm_sparse_tracker.core.config import SETTINGS
from elm_sparse_tracker.core.settings import Value
from elm_sparse_tracker.evaluation.evaluate import evaluate
from elm_sparse_tracker.evaluation.results import Results, mean, summarize, summary_of
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.io.outputs import check_outputs, write_whole

# From the paper's Tables 2, 3, 5 and 6. Its Car11 is called CarDark in OTB.
_COLUMNS = ('center_error', 'paper', 'svm', 'lssvm', 'sparse_only', 'elm_only', 'l1')
_ROWS = {
    'Car4': (3.54, 0.89, 0.78, 0.76, 0.76, 0.56, 0.84),
    'CarDark': (1.46, 0.85, 0.76, 0.74, 0.69, 0.71, 0.43),
    'Singer1': (4.11, 0.83, 0.65, 0.69, 0.61, 0.54, 0.71),
    'Caviar1': (1.95, 0.82, 0.81, 0.85, 0.54, 0.69, 0.28),
    'Caviar2': (2.34, 0.85, 0.75, 0.73, 0.66, 0.72, 0.79),
    'Occlusion1': (5.95, 0.85, 0.56, 0.51, 0.71, 0.69, 0.87),
    'Occlusion2': (4.32, 0.82, 0.57, 0.53, 0.62, 0.61, 0.67),
    'Mhyang': (3.25, 0.79, 0.71, 0.73, 0.69, 0.75, 0.77),
    'Girl': (3.26, 0.71, 0.54, 0.42, 0.57, 0.63, 0.68),
    'DavidIndoor': (5.41, 0.61, 0.56, 0.59, 0.58, 0.55, 0.45),
    'Dudek': (12.5, 0.69, 0.63, 0.61, 0.57, 0.66, 0.68),
    'Dog1': (3.18, 0.83, 0.74, 0.76, 0.71, 0.73, 0.66),
    'CarScale': (12.3, 0.79, 0.75, 0.71, 0.59, 0.69, 0.44),
    'Boy': (2.33, 0.84, 0.76, 0.73, 0.72, 0.75, 0.74),
}

FRAME_RATES = {'paper': 7, 'svm': 1, 'lssvm': 6, 'sparse_only': 2, 'elm_only': 10, 'l1': 0.6}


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


def run_table2(arguments: argparse.Namespace) -> int:
    """Set overlap and centre error beside the paper's Table 2."""
    choice = tracker_options.read(arguments)
    return run_experiment(arguments, choice.specs, _table2, choice.seeds[0])


def run_table5(arguments: argparse.Namespace) -> int:
    """Compare the ELM with an SVM and an LS-SVM, beside the paper's Table 5."""
    presets = ('paper', 'svm', 'lssvm')
    return run_experiment(arguments, list(map(TrackerSpec.named, presets)), _overlap_table)


def run_table6(arguments: argparse.Namespace) -> int:
    """Compare each stage alone, l1 and onndl with the whole, beside the paper's Table 6."""
    presets = ('paper', 'sparse_only', 'elm_only', 'l1', 'onndl')
    return run_experiment(arguments, list(map(TrackerSpec.named, presets)), _overlap_table)


def run_figure3(arguments: argparse.Namespace) -> int:
    """Sweep the six parameters of the paper's Figure 3, and plot overlap and speed."""
    if arguments.plot.suffix != '.svg':
        raise ValueError(f'{arguments.plot}: the name of the plot must end in .svg')
    check_outputs([arguments.plot], [], [], arguments.overwrite)
    base = TrackerSpec.named('paper')
    variants = (variant for name in SWEEPS for variant in base.swept({name: SWEEPS[name]}))
    specs = [base, *(variant for variant in variants if variant.config != base.config)]
    return run_experiment(arguments, specs, partial(_figure3, base, arguments.plot))


def run_experiment(
    arguments: argparse.Namespace,
    specs: Sequence[TrackerSpec],
    show: Callable[[Results], str],
    first_seed: int = 0,
    hide_truth: bool = False,
) -> int:
    """Run trackers on the command's videos, and print what `show` makes of the results."""
    seeds = range(first_seed, first_seed + arguments.seeds)
    results = evaluate(videos(arguments), specs, seeds, arguments.jobs, hide_truth=hide_truth)
    if results.runs:
        part = f'The first {arguments.frames}' if arguments.frames else 'All'
        print(f'{part} frames of each video; seeds: {", ".join(map(str, seeds))}.\n')
        print(show(results))
    return conclude(results.warnings(), results.errors(), results.interrupted)


def _table2(results: Results) -> str:
    """Show overlap and centre error: published, our mean, and our best seed as in the paper."""
    rows = []
    for name, runs in {**results.by_recording(), 'mean': results.runs}.items():
        ours = summary_of(runs)
        row = [name, figure(_cited(results, name, 'paper'), '.2f')]
        row += [figure(ours['overlap']), figure(ours['best_overlap'])]
        row += [figure(_cited(results, name, 'center_error'), '.2f')]
        rows.append([*row, *(f'{ours[key]:.2f}' for key in ('center_error', 'best_center_error'))])
    kinds = ('published', 'mean', 'best')
    titles = [f'{metric} {kind}' for metric in ('overlap', 'error') for kind in kinds]
    return markdown(['sequence', *titles], rows)


def _overlap_table(results: Results) -> str:
    """Show each preset's mean overlap and frame rate, with the published figure in brackets."""
    means, rows = summarize(results.runs), []
    for name, runs in {**results.by_recording(), 'mean': results.runs}.items():
        ours = {preset: figure(summary['overlap']) for preset, summary in summarize(runs).items()}
        rows.append(
            [name, *(_beside(ours.get(it, '-'), _cited(results, name, it)) for it in means)]
        )
    rates = (
        _beside(figure(1000 / ours['milliseconds'], '.1f'), FRAME_RATES.get(preset, math.nan), 'g')
        for preset, ours in means.items()
    )
    return markdown(['overlap (published)', *means], [*rows, ['frames a second', *rates]])


def _cited(results: Results, name: str, column: str) -> float:
    """Return a published figure, or their mean over the sequences that were run, or NaN."""
    names = results.by_recording() if name == 'mean' else [name]
    rows = [dict(zip(_COLUMNS, _ROWS[it], strict=True)) for it in names if it in _ROWS]
    return mean(row.get(column, math.nan) for row in rows)


def _beside(ours: str, theirs: float, style: str = '.2f') -> str:
    return ours if math.isnan(theirs) else f'{ours} ({theirs:{style}})'


def _figure3(base: TrackerSpec, plot: Path, results: Results) -> str:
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

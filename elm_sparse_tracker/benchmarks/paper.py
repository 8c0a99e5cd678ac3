"""`benchmark table2`, `table5` and `table6`: our figures beside those of the 2015 paper."""

import argparse
import math
from collections.abc import Callable, Sequence

from elm_sparse_tracker.benchmarks.published import FRAME_RATES, published
from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.cli.console import conclude
from elm_sparse_tracker.cli.input_options import videos
from elm_sparse_tracker.evaluation.evaluate import evaluate
from elm_sparse_tracker.evaluation.results import Results, mean, summarize, summary_of
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec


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


def run_experiment(
    arguments: argparse.Namespace,
    specs: Sequence[TrackerSpec],
    show: Callable[[Results], str],
    first_seed: int = 0,
) -> int:
    """Run trackers on the command's videos, and print what `show` makes of the results."""
    seeds = range(first_seed, first_seed + arguments.seeds)
    results = evaluate(videos(arguments), specs, seeds, arguments.jobs)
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
    """Return a published figure, or their mean over the sequences that were run."""
    names = results.by_recording() if name == 'mean' else [name]
    return mean(published(sequence, column) for sequence in names)


def _beside(ours: str, theirs: float, style: str = '.2f') -> str:
    return ours if math.isnan(theirs) else f'{ours} ({theirs:{style}})'

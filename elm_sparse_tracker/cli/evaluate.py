"""`elm-tracker evaluate`."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

from elm_sparse_tracker.cli import input_options, tracker_options
from elm_sparse_tracker.cli.console import conclude
from elm_sparse_tracker.cli.options import add_overwrite, add_repetition
from elm_sparse_tracker.evaluation.archive import to_json
from elm_sparse_tracker.evaluation.results import Results, evaluate
from elm_sparse_tracker.evaluation.tables import evaluation_tables
from elm_sparse_tracker.io.outputs import check_outputs, write_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument(
        'paths', type=Path, nargs='+', metavar='PATH', help='a recording, or a folder of them'
    )
    input_options.add_arguments(parser)
    tracker_options.add_several(parser)
    add_repetition(parser)
    group = parser.add_argument_group('output')
    group.add_argument('--json', type=Path, metavar='FILE', help='all figures, boxes and settings')
    group.add_argument('--report', type=Path, metavar='DIR', help='write DIR/index.html')
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    """Compare trackers or settings against ground truth."""
    choice = tracker_options.read(arguments)
    recordings = [
        input_options.configured(recording, arguments)
        for recording in input_options.recordings_at(arguments.paths)
    ]
    outputs = _outputs(arguments)
    inputs = [file for recording in recordings for file in recording.files()]
    inputs += [arguments.params] if arguments.params else []
    check_outputs([path for path, _ in outputs], [], inputs, arguments.overwrite)
    results = evaluate(
        recordings, choice.contenders, choice.seeds, arguments.jobs, bool(arguments.report)
    )
    if results.runs:
        try:
            print(evaluation_tables(results), flush=True)
        finally:  # the runs are not lost to a closed pipe
            for path, render in outputs:
                write_whole(path, render(results))
    return conclude(results.warnings(), results.errors(), results.interrupted)


def _outputs(arguments: argparse.Namespace) -> list[tuple[Path, Callable[[Results], str]]]:
    outputs: list[tuple[Path, Callable[[Results], str]]] = []
    if arguments.json:
        outputs.append((arguments.json, to_json))
    if arguments.report:
        # Imported here because matplotlib takes longer to load than a short run takes.
        from elm_sparse_tracker.evaluation.report import to_html

        outputs.append((arguments.report / 'index.html', to_html))
    return outputs

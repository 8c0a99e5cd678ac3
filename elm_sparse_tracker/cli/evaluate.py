"""`elm-tracker evaluate`."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from elm_sparse_tracker.cli import input_options, several_targets, tracker_options
from elm_sparse_tracker.cli.options import add_overwrite, add_repetition, checked, option_name
from elm_sparse_tracker.cli.terminal import conclude, on_stop_request, say
from elm_sparse_tracker.evaluation.archive import read_json, to_json
from elm_sparse_tracker.evaluation.evaluate import evaluate
from elm_sparse_tracker.evaluation.limits import broken_limits, parse_limit
from elm_sparse_tracker.evaluation.report import to_html
from elm_sparse_tracker.evaluation.results import Results, summarize
from elm_sparse_tracker.evaluation.starts import apply_starts
from elm_sparse_tracker.evaluation.summaries import evaluation_tables, to_csv
from elm_sparse_tracker.evaluation.tuning import pick_winner
from elm_sparse_tracker.io.outputs import check_outputs, write_together
from elm_sparse_tracker.parameters.tracker_node import NodeSettings

_FOR_NEW_RUNS = ('trackers', 'set', 'sweep', 'roi', 'truth', 'start', 'end', 'starts', 'store')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    text = 'a recording or a folder of them; or the JSON of an earlier evaluation'
    parser.add_argument('paths', type=Path, nargs='+', metavar='PATH', help=text)
    input_options.add_arguments(parser)
    tracker_options.add_several(parser)
    tracker_options.add_targets(parser)
    add_repetition(parser)
    add = parser.add_argument_group('many recordings').add_argument
    add('--starts', type=Path, metavar='FILE', help='CSV of recording,start,x,y,w,h')
    add('--store', type=Path, metavar='DIR', help='keep each run, and reuse those that are there')
    add('--scheduler', metavar='ADDRESS', help='run on this Dask cluster, in place of --jobs')
    add = parser.add_argument_group('output').add_argument
    add('--json', type=Path, metavar='FILE', help='all figures, boxes and settings')
    add('--report', type=Path, metavar='DIR', help='write DIR/index.html')
    add('--summary', type=Path, metavar='CSV', help='one row a run')
    add('--best-params', type=Path, metavar='YAML', help="a sweep's winner, for the node")
    text = "exit with 1 if a tracker's mean is worse than this, such as auc=0.6; may be repeated"
    limit = checked(parse_limit)
    add('--fail-below', type=limit, action='append', default=[], metavar='METRIC=VALUE', help=text)
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    """Compare trackers or settings against ground truth, and rank recordings by doubt."""
    if several_targets.is_wanted(arguments):
        return several_targets.evaluate(arguments)
    choice = tracker_options.read(arguments)
    page = arguments.report and arguments.report / 'index.html'
    paths = [arguments.json, page, arguments.summary, arguments.best_params]
    with TemporaryDirectory(prefix='elm-tracker-') as scratch:
        results = _results(arguments, choice, list(filter(None, paths)), Path(scratch))
        errors = [*results.errors(), *broken_limits(summarize(results.runs), arguments.fail_below)]
        texts = [evaluation_tables(results)] if results.names else []
        contents: list[Iterable[str]] = [to_json(results), to_html(results), to_csv(results)]
        if arguments.best_params and not results.interrupted:
            try:
                changes = sorted(vars(choice.node).items() - vars(NodeSettings()).items())
                verdict, file = pick_winner(results, dict(changes))
                texts.append(verdict)
                contents.append([file])
            except ValueError as error:
                errors.append(f'{arguments.best_params} is not written: {error}')
        try:
            print('\n\n'.join(texts), end='\n' * bool(texts), flush=True)
        finally:  # Neither a closed pipe nor a late Ctrl-C loses the runs.
            documents = zip(paths, contents, strict=False) if results.names else ()
            with on_stop_request(lambda: None):
                warnings = write_together(documents, results.interrupted or not results.runs)
    return conclude(results.warnings() + warnings, errors, results.interrupted)


def _results(
    arguments: argparse.Namespace, choice: tracker_options.Choice, outputs: list[Path], store: Path
) -> Results:
    """Check the outputs, and then make the runs or open an earlier evaluation."""
    if any(path.suffix.lower() == '.json' and path.is_file() for path in arguments.paths):
        if len(arguments.paths) > 1:
            raise ValueError('give the JSON of an earlier evaluation as the only PATH')
        check_outputs(outputs, [], arguments.paths + choice.files, arguments.overwrite)
        _warn_of_ignored(arguments, _FOR_NEW_RUNS, 'on stored results')
        return read_json(arguments.paths[0])
    if not choice.detections:
        _warn_of_ignored(arguments, tracker_options.TARGET_OPTIONS, 'without a detector')
    recordings = input_options.recordings(arguments)
    if arguments.starts:
        recordings, warnings = apply_starts(arguments.starts, recordings)
        say('warning', warnings)
    check_outputs(outputs, [], choice.inputs(recordings), arguments.overwrite)
    plan = recordings, choice.specs, choice.seeds, arguments.jobs, arguments.scheduler
    detections = choice.searching_to_the_end().detections
    results = evaluate(*plan, arguments.store or store, detections=detections)
    if arguments.store:
        made = len(results.runs) - results.reused
        print(f'{made} runs made, {results.reused} taken from the store', file=sys.stderr)
    return results


def _warn_of_ignored(arguments: argparse.Namespace, names: Iterable[str], where: str) -> None:
    given = (option_name(name) for name in names if getattr(arguments, name))
    say('warning', (f'{option} has no effect {where}' for option in given))

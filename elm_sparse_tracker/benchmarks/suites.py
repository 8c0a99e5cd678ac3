"""`benchmark suites`: accuracy and trust on every suite, and the swaps among people."""

import argparse
import math
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from elm_sparse_tracker import TrackerConfig
from elm_sparse_tracker.benchmarks.people import score_person
from elm_sparse_tracker.benchmarks.videos import PEOPLE, Run, Video, find_videos, play
from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.cli.options import count
from elm_sparse_tracker.evaluation import metrics
from elm_sparse_tracker.evaluation.parallel import run_all
from elm_sparse_tracker.evaluation.tables import figure, markdown

_HARD = ('objects', 'thermal', 'uav')


class Score(NamedTuple):
    """How one run went. The measures that do not apply to its video are NaN."""

    suite: str
    figures: tuple[float, float, float, float, float]
    """AUC, and the shares of false boxes, of held frames, of absences flagged, and of swaps."""
    counts: np.ndarray
    """The published boxes (2, 10) by their score, and those of them on the target."""


class Job(NamedTuple):
    """Some configurations on one video."""

    video: Video
    configs: Sequence[TrackerConfig]

    def __str__(self) -> str:
        return str(self.video)


def add_arguments(parser: argparse.ArgumentParser, seeds: int = 3) -> None:
    """Describe the command's arguments."""
    parser.add_argument('folder', type=Path, help='with sequences/SUITE/NAME, people/NAME or crowd')
    tracker_options.add_single(parser)
    parser.add_argument('--seeds', type=count, default=seeds, metavar='N', help='(%(default)s)')
    parser.add_argument('--jobs', type=count, default=1, metavar='N', help='processes to use')
    parser.add_argument(
        '--models',
        type=Path,
        metavar='DIR',
        help='from `benchmark fit`: judge each video by a model that was fitted on the others',
    )


def run(arguments: argparse.Namespace) -> int:
    """Measure accuracy and trust on every suite, and the swaps among people."""
    jobs = plan(arguments, range(arguments.seeds), arguments.models)
    print(tables([score for scores in run_every(measure, jobs, arguments) for score in scores]))
    return 0


def plan(arguments: argparse.Namespace, seeds: range, models: Path | None) -> list[Job]:
    """Return a job for each video, with its fold's model if there are any."""
    config, jobs = tracker_options.read(arguments).specs[0].config, []
    if config is None:
        raise ValueError('this benchmark takes a preset, not a peer')
    for video in find_videos(arguments.folder):
        model = {'presence.model': str(fold_file(models, video.fold))} if models else {}
        values = config.values() | model
        jobs.append(Job(video, [TrackerConfig(seed).with_values(values) for seed in seeds]))
    return jobs


def run_every(work: Callable[[Any], Any], jobs: list, arguments: argparse.Namespace) -> list:
    """Return the result of every job. A mean that leaves some videos out would mislead."""
    outcome = run_all(work, jobs, arguments.jobs)
    if outcome.interrupted:
        raise KeyboardInterrupt
    if outcome.failures:
        raise ValueError('; '.join(outcome.errors()))
    return outcome.results


def fold_file(models: Path, fold: int) -> Path:
    """Return where the model lies that was fitted without a fold's videos."""
    return models / f'without-fold-{fold}.json'


def measure(job: Job) -> list[Score]:
    """Follow each target of a video with each configuration."""
    runs = [Run(config, job.video, it) for it in job.video.targets for config in job.configs]
    play(job.video, runs)
    return [score(job.video, it) for it in runs]


def score(video: Video, run: Run) -> Score:
    """Compare a finished run with the truth."""
    rows, (column, start, _) = np.array(run.rows), run.target
    boxes, scores, lost = rows[:, :4], rows[:, 4], rows[:, 5] > 0
    absent = run.truth[: len(rows), 2] == 0
    truth = np.where(absent[:, None], np.nan, run.truth[: len(rows)])
    overlaps, accuracy = metrics.overlap(boxes, truth), metrics.measure(boxes, truth)
    swapped = math.nan
    if video.suite == PEOPLE:
        everyone = video.truth[start : start + len(rows)]
        swapped = score_person(boxes, lost, everyone, column, video.fps).swapped
    figures = (
        accuracy.auc if accuracy else math.nan,
        *metrics.trust(overlaps, lost, absent),
        swapped,
    )
    return Score(video.suite, figures, metrics.score_counts(overlaps, scores, lost, absent))


def mean_figures(scores: Sequence[Score]) -> list[float]:
    """Average each figure over the runs that have it."""
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', RuntimeWarning)
        return np.nanmean([it.figures for it in scores], axis=0).tolist()


def tables(scores: Sequence[Score]) -> str:
    """Show the figures by suite, and how often a box of each score is on the target."""
    suites = sorted({it.suite for it in scores} - {PEOPLE})
    groups = {it: [it] for it in suites} | {', '.join(_HARD): list(_HARD), 'all': suites}
    rows = []
    for name, members in (groups | {PEOPLE: [PEOPLE]}).items():
        if chosen := [it for it in scores if it.suite in members]:
            auc, *shares = mean_figures(chosen)
            rows.append([name, figure(auc), *(figure(it, '.1%') for it in shares)])
    header = ['suite', 'AUC', 'false boxes', 'held', 'absences flagged', 'swapped']
    boxes, right = np.sum([it.counts for it in scores], axis=0)
    calibration = [
        [f'{low:.1f} to {high:.1f}', str(boxes[at]), f'{right[at] / boxes[at]:.0%}']
        for at, (low, high) in enumerate(
            zip(metrics.SCORE_BINS, metrics.SCORE_BINS[1:], strict=False)
        )
        if boxes[at]
    ]
    return f'{markdown(header, rows)}\n\n{markdown(["score", "boxes", "right"], calibration)}'

"""Run every contender on every recording, and average over seeds and recordings."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from elm_sparse_tracker.evaluation.metrics import f_score
from elm_sparse_tracker.evaluation.parallel import run_all
from elm_sparse_tracker.evaluation.runs import Job, Run, run_job
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.io.recordings import Recording

_Item = TypeVar('_Item')
_Key = TypeVar('_Key')


def group_by(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """Gather items under their keys, in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def mean(values: Iterable[float]) -> float:
    """Average the values that are not NaN; NaN if there are none."""
    known = [float(value) for value in values if not math.isnan(value)]
    return sum(known) / len(known) if known else math.nan


@dataclass(frozen=True)
class Summary:
    """Figures for one contender, in which recordings weigh equally. NaN means unknown.

    A `best_` figure takes, for each recording, the seed that did best by that figure.
    """

    recordings: int
    auc: float
    overlap: float
    precision: float
    center_error: float
    best_auc: float
    best_overlap: float
    best_center_error: float
    false_boxes: float
    held: float
    f_score: float
    lost_share: float
    absent_flagged: float
    """The share of the frames without the target that were reported as lost."""
    milliseconds: float
    """The mean time of `update`, over all frames."""

    @classmethod
    def of(cls, runs: Sequence[Run]) -> Summary:
        """Summarize the runs of one contender."""
        groups = group_by(runs, lambda run: run.job.recording).values()

        def accuracy(name: str, over_seeds: Callable[[Iterable[float]], float] = mean) -> float:
            return mean(
                over_seeds([getattr(run.accuracy, name, math.nan) for run in seeds])
                for seeds in groups
            )

        def share(flags: Callable[[Run], np.ndarray]) -> float:
            return mean(mean(mean(flags(run)) for run in seeds) for seeds in groups)

        curves = [
            np.mean([run.long_term_curves for run in seeds], axis=0)
            for seeds in groups
            if seeds[0].absent.any()
        ]
        return cls(
            recordings=len(groups),
            auc=accuracy('auc'),
            overlap=accuracy('overlap'),
            precision=accuracy('precision'),
            center_error=accuracy('center_error'),
            best_auc=accuracy('auc', max),
            best_overlap=accuracy('overlap', max),
            best_center_error=accuracy('center_error', min),
            false_boxes=mean(mean(run.trust.false_boxes for run in seeds) for seeds in groups),
            held=mean(mean(run.trust.held for run in seeds) for seeds in groups),
            f_score=f_score(np.mean(curves, axis=0)) if curves else math.nan,
            lost_share=share(lambda run: run.lost),
            absent_flagged=share(lambda run: run.lost[run.absent]),
            milliseconds=1000 * mean(time for run in runs for time in run.update_seconds),
        )


@dataclass(frozen=True)
class Results:
    """The runs that finished, and why the others did not."""

    contenders: Sequence[TrackerSpec]
    seeds: Sequence[int]
    runs: list[Run]
    failures: list[tuple[Job, str]]
    interrupted: bool

    def by_recording(self) -> dict[str, list[Run]]:
        """Group the runs under their recording's name, or its path where names repeat."""
        groups = group_by(self.runs, lambda run: run.job.recording)
        counts = Counter(recording.name for recording in groups)
        return {
            recording.name if counts[recording.name] == 1 else str(recording.path): runs
            for recording, runs in groups.items()
        }

    def by_suite(self) -> dict[str, list[Run]]:
        """Group the runs by suite, and all together as 'all' unless that would be a repeat."""
        suites = group_by(self.runs, lambda run: run.job.recording.suite)
        named = {suite: runs for suite, runs in suites.items() if suite}
        return named if len(suites) == len(named) <= 1 else {**named, 'all': self.runs}

    def warnings(self) -> list[str]:
        """List each warning once, after the name of its recording."""
        groups = self.by_recording().items()
        texts = (f'{name}: {text}' for name, runs in groups for r in runs for text in r.warnings)
        return list(dict.fromkeys(texts))

    def errors(self) -> list[str]:
        """List each reason for failure once, with the recording and trackers that it struck."""
        groups = group_by(self.failures, lambda failure: (failure[0].recording.name, failure[1]))
        return [
            f'{", ".join(dict.fromkeys(job.contender.name for job, _ in struck))} on {name}: {why}'
            for (name, why), struck in groups.items()
        ]


def by_contender(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """Group runs under their contender's name."""
    return group_by(runs, lambda run: run.job.contender.name)


def summarize(runs: Iterable[Run]) -> dict[str, Summary]:
    """Summarize runs by contender."""
    return {name: Summary.of(own) for name, own in by_contender(runs).items()}


def evaluate(
    recordings: Sequence[Recording],
    contenders: Sequence[TrackerSpec],
    seeds: Sequence[int] = (0,),
    processes: int = 1,
    with_snapshots: bool = False,
) -> Results:
    """Make every run. Snapshots are taken with the first seed."""
    jobs = [
        Job(recording, contender, seed, with_snapshots and seed == seeds[0], processes == 1)
        for recording in recordings
        for contender in contenders
        for seed in (seeds if contender.is_random else seeds[:1])
    ]
    outcome = run_all(run_job, jobs, processes)
    return Results(contenders, seeds, outcome.results, outcome.failures, outcome.interrupted)

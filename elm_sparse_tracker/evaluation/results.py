"""The figures of finished runs, and their means over seeds and recordings."""

import math
import platform
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from elm_sparse_tracker.evaluation import metrics
from elm_sparse_tracker.evaluation.runs import Job, Trace
from elm_sparse_tracker.evaluation.tables import figure
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.evaluation.versions import library_versions
from elm_sparse_tracker.io.recordings import Recording, unique_names

NO_TRUTH = 'no frame after the first has ground truth, so accuracy is not measured'

Summary = dict[str, float]
"""A value for each of FIGURES; NaN if unknown."""
_Item = TypeVar('_Item')
_Key = TypeVar('_Key')


class Figure(NamedTuple):
    """A metric, and how tables show it. They leave out one without a title."""

    name: str
    title: str = ''
    style: str = '.3f'
    less_is_better: bool = False

    def text(self, figures: Mapping[str, float]) -> str:
        """Format this metric's value."""
        return figure(figures.get(self.name, math.nan), self.style)


_FIGURES = (
    Figure('recordings', 'sequences', 'd'),
    Figure('auc', 'AUC'),
    Figure('best_auc', 'best AUC'),
    Figure('false_boxes', 'false boxes', '.1%', less_is_better=True),
    Figure('held', 'held', '.1%'),
    Figure('overlap', 'overlap'),
    Figure('best_overlap', 'best overlap'),
    Figure('precision', 'precision'),
    Figure('center_error', 'error px', '.1f', less_is_better=True),
    Figure('best_center_error', less_is_better=True),
    Figure('lost_share', 'lost', '.1%', less_is_better=True),
    Figure('absent_flagged', 'absent flagged', '.1%'),
    Figure('f_score', 'F-score'),
    Figure('doubt', 'doubt', '.2f', less_is_better=True),
    Figure('checked_share'),
    Figure('milliseconds', 'ms', '.1f', less_is_better=True),
    Figure('latency_ms', 'latency ms', '.1f', less_is_better=True),
    Figure('latency_p95_ms', 'p95 ms', '.1f', less_is_better=True),
    Figure('dropped_share', 'dropped', '.1%', less_is_better=True),
)
FIGURES = {each.name: each for each in _FIGURES}
RUN_FIGURES = [name for name in FIGURES if not name.startswith(('best_', 'recordings'))]
IDENTITY_FIGURES = (
    Figure('idf1', 'IDF1'),
    Figure('hota', 'HOTA'),
    Figure('mota', 'MOTA'),
    Figure('id_switches', 'id switches', '.1f', less_is_better=True),
    FIGURES['milliseconds'],
)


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
class Run:
    """A finished job. Its size does not grow with its frames, which `trace` loads on demand."""

    job: Job
    frame_count: int
    absent_frames: int
    figures: dict[str, float]
    """A value for each of RUN_FIGURES; NaN if unknown."""
    curves: dict[str, np.ndarray]
    """Those of 'success', 'precision', 'long_term' and 'score_counts' that the truth allows."""
    worst_moment: str
    warnings: list[str]
    trace: Callable[[], Trace]

    @classmethod
    def of(cls, job: Job, trace: Trace, load: Callable[[], Trace]) -> 'Run':
        """Score a trace, which `load` can bring back."""
        rows, warnings = trace.rows, list(trace.warnings)
        overlaps = metrics.overlap(rows['box'], rows['truth'])
        columns = overlaps, rows['score'], rows['lost'], rows['absent']
        figures = dict.fromkeys(RUN_FIGURES, math.nan) | trace.timing
        figures |= metrics.trust(overlaps, rows['lost'], rows['absent'])._asdict()
        figures |= {
            'lost_share': metrics.share(rows['lost']),
            'doubt': mean(rows['doubt'][1:]),
            'checked_share': metrics.share(rows['checked'][1:]),
        }
        curves = {}
        accuracy = metrics.measure(rows['box'], rows['truth'])
        # The first box is given to the tracker, so by itself it checks nothing.
        if accuracy and (rows['absent'] | ~np.isnan(overlaps))[1:].any():
            figures |= {name: it for name, it in accuracy._asdict().items() if name in FIGURES}
            curves = {'success': accuracy.success_curve, 'precision': accuracy.precision_curve}
            curves['score_counts'] = metrics.score_counts(*columns)
        else:
            warnings.append(NO_TRUTH)
        if rows['absent'].any():
            curves['long_term'] = metrics.long_term_curves(*columns)
            figures['f_score'] = metrics.f_score(curves['long_term'])
        absences = int(rows['absent'].sum())
        return cls(job, len(rows), absences, figures, curves, trace.worst_moment, warnings, load)


def summary_of(runs: Sequence[Run]) -> Summary:
    """Summarize the runs of one tracker, so that recordings weigh equally.

    A `best_` figure takes, for each recording, the seed that did best by that figure.
    """
    groups = group_by(runs, lambda run: run.job.recording).values()

    def average(name: str, over_seeds: Callable[[list[float]], float] = mean) -> float:
        return mean(over_seeds([run.figures[name] for run in seeds]) for seeds in groups)

    figures = {'recordings': len(groups), **{name: average(name) for name in RUN_FIGURES}}
    for name, best in (('auc', max), ('overlap', max), ('center_error', min)):
        figures[f'best_{name}'] = average(name, best)
    if (curves := mean_curve(runs, 'long_term')) is not None:
        figures['f_score'] = metrics.f_score(curves)
    if timed := [run for run in runs if not math.isnan(run.figures['milliseconds'])]:
        times = [run.figures['milliseconds'] for run in timed]
        updates = [run.frame_count - 1 for run in timed]
        figures['milliseconds'] = float(np.average(times, weights=updates))
    return figures


def mean_curve(runs: Iterable[Run], kind: str) -> np.ndarray | None:
    """Average a curve over seeds and then over recordings; None if no run has it."""
    groups = group_by((run for run in runs if kind in run.curves), lambda run: run.job.recording)
    means = [np.mean([run.curves[kind] for run in seeds], axis=0) for seeds in groups.values()]
    return np.mean(means, axis=0) if means else None


def by_tracker(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """Group runs under their tracker's name."""
    return group_by(runs, lambda run: run.job.spec.name)


def summarize(runs: Iterable[Run]) -> dict[str, Summary]:
    """Summarize runs by tracker."""
    return {name: summary_of(own) for name, own in by_tracker(runs).items()}


@dataclass(frozen=True)
class Results:
    """The runs that finished, and why the others did not."""

    specs: Sequence[TrackerSpec]
    seeds: Sequence[int]
    runs: list[Run]
    failures: list[tuple[Job, str]]
    interrupted: bool
    reused: int = 0
    """How many of the runs came from the store."""
    libraries: dict[str, str | None] = field(default_factory=library_versions)
    machine: str = field(default_factory=platform.machine)
    stored_settings: dict[str, Any] = field(default_factory=dict)
    """Each tracker's settings as an opened JSON gives them, which may be an earlier release's."""

    @cached_property
    def names(self) -> dict[Recording, str]:
        """Each recording's name, or its path where names repeat."""
        jobs = [run.job for run in self.runs] + [job for job, _ in self.failures]
        return unique_names(job.recording for job in jobs)

    @cached_property
    def suites(self) -> dict[Recording, str]:
        """Each recording's suite, or that folder's path where suites share a name."""
        folders = {(it.suite, it.path.parent) for it in self.names if it.suite}
        counts = Counter(suite for suite, _ in folders)
        return {it: str(it.path.parent) if counts[it.suite] > 1 else it.suite for it in self.names}

    def describe(self, job: Job) -> dict[str, Any]:
        """Return what names a run in the JSON and the summary."""
        name, recording = self.names[job.recording], job.recording
        place = {'sequence': name, 'suite': self.suites[recording], 'path': str(recording.path)}
        return place | {'tracker': job.spec.name, 'seed': job.seed}

    def by_recording(self) -> dict[str, list[Run]]:
        """Group the runs under their recording's name."""
        return group_by(self.runs, lambda run: self.names[run.job.recording])

    def by_suite(self) -> dict[str, list[Run]]:
        """Group the runs by suite, and all together as 'all' unless that would be a repeat."""
        suites = group_by(self.runs, lambda run: self.suites[run.job.recording])
        named = {suite: runs for suite, runs in suites.items() if suite}
        if len(suites) == len(named) <= 1:
            return named
        return {'all/' if it == 'all' else it: named[it] for it in named} | {'all': self.runs}

    def by_doubt(self) -> list[Run]:
        """Return each tracker's most doubtful run on each recording, the worst first."""
        ranked = sorted(self.runs, key=lambda run: -np.nan_to_num(run.figures['doubt'], nan=1))
        groups = group_by(ranked, lambda run: (run.job.recording, run.job.spec.name))
        return [seeds[0] for seeds in groups.values()]

    def warnings(self) -> list[str]:
        """List each warning once, after the name of its recording."""
        groups = self.by_recording().items()
        pairs = [(name, text) for name, runs in groups for run in runs for text in run.warnings]
        unchecked = {name for name, text in pairs if text == NO_TRUTH}
        if len(unchecked) > 1:  # one line for each would bury the other warnings
            pairs = [pair for pair in pairs if pair[1] != NO_TRUTH]
            pairs.append((f'{len(unchecked)} recordings', NO_TRUTH))
        return [f'{name}: {text}' for name, text in dict.fromkeys(pairs)]

    def failed(self) -> dict[str, list[str]]:
        """List each recording's reasons for failure once, naming the trackers unless all failed."""
        failed: dict[str, list[str]] = {}
        groups = group_by(self.failures, lambda each: (self.names[each[0].recording], each[1]))
        for (name, reason), hit in groups.items():
            trackers = list(dict.fromkeys(job.spec.name for job, _ in hit))
            whose = f'{", ".join(trackers)}: ' if len(trackers) < len(self.specs) else ''
            failed.setdefault(name, []).append(whose + reason)
        return failed

    def errors(self) -> list[str]:
        """List each reason for failure once, after the name of its recording."""
        return [f'{name}: {text}' for name, texts in self.failed().items() for text in texts]

"""Measure whether trackers notice that the target has gone, and find it again."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.evaluation.benchmarks.absence_cases import (
    KINDS,
    LEAVE,
    PAN_FRAMES,
    RETURN,
    Case,
    Footage,
)
from elm_sparse_tracker.evaluation.metrics import overlap
from elm_sparse_tracker.evaluation.results import group_by
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.evaluation.tracker_specs import AnyTracker, TrackerSpec
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.sources import open_source

GRACE_FRAMES = 10
SEARCH_FRAMES = 30
ON_TARGET = 0.5


@dataclass(frozen=True)
class AbsenceJob:
    """All cases of one video, which is read only once."""

    recording: Recording
    elsewhere: Recording | None
    specs: Sequence[TrackerSpec]
    kinds: Sequence[str]
    seeds: Sequence[int]

    def __str__(self) -> str:
        return self.recording.name


@dataclass(frozen=True)
class Grade:
    """How one tracker did in one case."""

    absent: int
    absent_flagged: int
    """Of the absent frames after the first ten, those reported as lost."""
    well_tracked: int
    well_tracked_flagged: int
    """Of the frames whose box is on the target, those reported as lost all the same."""
    held_before: bool
    """Whether the tracker was on the target shortly before it left."""
    delay: int | None
    """The frames from the target's return until it is tracked again, if it ever is."""

    @property
    def found(self) -> bool:
        """Whether the target was found in time."""
        return self.delay is not None and self.delay < SEARCH_FRAMES


@dataclass(frozen=True)
class Trial:
    """A grade, and what it is about."""

    tracker: str
    sequence: str
    kind: str
    grade: Grade


def plan(
    recordings: Sequence[Recording],
    specs: Sequence[TrackerSpec],
    kinds: Sequence[str] = KINDS,
    seeds: Sequence[int] = (0,),
) -> list[AbsenceJob]:
    """Pair each video with the one half its suite away, since neighbours often share a scene."""
    jobs = []
    for suite in group_by(recordings, lambda recording: recording.suite).values():
        for place, recording in enumerate(suite):
            other = suite[(place + len(suite) // 2) % len(suite)] if len(suite) > 1 else None
            jobs.append(AbsenceJob(recording, other, specs, kinds, seeds))
    return jobs


def run_absences(job: AbsenceJob) -> list[Trial]:
    """Try every tracker on every case of a video."""
    footage = Footage.read(job.recording)
    elsewhere = _other_scene(job.elsewhere, footage) if 'cut' in job.kinds else []
    trials = []
    for kind, spec in itertools.product(job.kinds, job.specs):
        case = Case(footage, kind, elsewhere)
        for seed in job.seeds if spec.is_random else job.seeds[:1]:
            grade = grade_run(case, *_track(spec.create(seed), case))
            trials.append(Trial(spec.name, footage.name, kind, grade))
    return trials


def grade_run(case: Case, boxes: np.ndarray, lost: np.ndarray) -> Grade:
    """Score a tracker's (LENGTH, 4) boxes and (LENGTH,) flags."""
    on_target = case.scored & (overlap(boxes, case.boxes) > ON_TARGET)
    tracked = on_target & ~lost
    absent_flags = lost[case.absent][GRACE_FRAMES:]
    back = RETURN + int(np.argmax(case.in_view[RETURN:]))
    before = LEAVE - PAN_FRAMES
    return Grade(
        absent=len(absent_flags),
        absent_flagged=int(absent_flags.sum()),
        well_tracked=int(on_target.sum()),
        well_tracked_flagged=int(lost[on_target].sum()),
        held_before=bool(tracked[before - GRACE_FRAMES : before].any()),
        delay=int(np.argmax(tracked[back:])) if tracked[back:].any() else None,
    )


def summary_table(trials: Sequence[Trial]) -> str:
    """Show each tracker's shares, by kind and in all."""
    rows = []
    for tracker, own in group_by(trials, lambda trial: trial.tracker).items():
        for kind, group in {**group_by(own, lambda trial: trial.kind), 'all': own}.items():
            rows.append([tracker, kind, str(len(group)), *_shares([t.grade for t in group])])
    shares = ['absent flagged', 'found again', 'well tracked flagged', 'found if held before']
    return markdown(['tracker', 'kind', 'cases', *shares], rows, labels=2)


def case_table(trials: Sequence[Trial]) -> str:
    """Show every case."""
    rows = [
        [
            trial.sequence,
            trial.kind,
            trial.tracker,
            'yes' if trial.grade.held_before else 'no',
            f'{trial.grade.absent_flagged}/{trial.grade.absent}',
            'never' if trial.grade.delay is None else str(trial.grade.delay),
            f'{trial.grade.well_tracked_flagged}/{trial.grade.well_tracked}',
        ]
        for trial in trials
    ]
    counts = ['held before', 'absent flagged', 'frames to find', 'well tracked flagged']
    return markdown(['sequence', 'kind', 'tracker', *counts], rows, labels=3)


def _shares(grades: list[Grade]) -> list[str]:
    held = [grade for grade in grades if grade.held_before]
    fractions = [
        (sum(g.absent_flagged for g in grades), sum(g.absent for g in grades)),
        (sum(g.found for g in grades), len(grades)),
        (sum(g.well_tracked_flagged for g in grades), sum(g.well_tracked for g in grades)),
        (sum(g.found for g in held), len(held)),
    ]
    return [figure(part / whole if whole else np.nan, '.1%') for part, whole in fractions]


def _track(tracker: AnyTracker, case: Case) -> tuple[np.ndarray, np.ndarray]:
    images = case.images()
    estimates = [tracker.init(next(images), tuple(case.boxes[0]))]
    estimates += [tracker.update(image) for image in images]
    return np.array([each.box for each in estimates]), np.array([each.lost for each in estimates])


def _other_scene(recording: Recording | None, footage: Footage) -> list[np.ndarray]:
    """Read the scene to cut to; nothing if it is this same video with another target."""
    if recording is None:
        return []
    with open_source(recording.path, recording.topic) as source:
        images = [to_bgr(frame.image) for frame in itertools.islice(source, RETURN - LEAVE)]
    return [] if np.array_equal(images[0], footage.images[0]) else images

"""Run one tracker through one recording."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.evaluation import metrics
from elm_sparse_tracker.evaluation.snapshots import Snapshot, SnapshotTaker
from elm_sparse_tracker.evaluation.tracker_specs import AnyTracker, TrackerSpec
from elm_sparse_tracker.io.clips import open_clip
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame
from elm_sparse_tracker.io.recordings import Recording

_NO_BOX = (math.nan,) * 4


class Step(NamedTuple):
    """What a tracker made of one frame."""

    frame: Frame
    estimate: Estimate
    seconds: float
    """The thread's CPU time in `update`, which other programs hardly disturb; NaN for `init`."""


def follow(tracker: AnyTracker, frames: Iterable[Frame], box: Box) -> Iterator[Step]:
    """Start on `box` in the first frame, and follow it through the others."""
    for place, frame in enumerate(frames):
        if place == 0:
            yield Step(frame, tracker.init(frame.image, box, frame.seconds), math.nan)
            continue
        start = time.thread_time()
        estimate = tracker.update(frame.image, frame.seconds)
        yield Step(frame, estimate, time.thread_time() - start)


@dataclass(frozen=True)
class Job:
    """One run to be made."""

    recording: Recording
    contender: TrackerSpec
    seed: int
    with_snapshots: bool = False
    with_progress: bool = False

    def __str__(self) -> str:
        return f'{self.contender.name} on {self.recording.name}'


def plan(
    recordings: Iterable[Recording], specs: Sequence[TrackerSpec], seeds: Sequence[int]
) -> list[Job]:
    """List a job for each recording, tracker and seed that can make a difference."""
    return [
        Job(recording, spec, seed)
        for recording in recordings
        for spec in specs
        for seed in (seeds if spec.is_random else seeds[:1])
    ]


@dataclass(frozen=True)
class Run:
    """A finished job, with one row a frame in each array."""

    job: Job
    frames: np.ndarray
    times: np.ndarray
    """Seconds since the run's first frame."""
    boxes: np.ndarray
    scores: np.ndarray
    lost: np.ndarray
    update_seconds: np.ndarray
    truth: np.ndarray
    """NaN where the target is absent or the frame is not annotated."""
    absent: np.ndarray
    truth_name: str | None
    snapshots: list[Snapshot]
    warnings: list[str]

    @cached_property
    def accuracy(self) -> metrics.Accuracy | None:
        """The metrics, or None without ground truth."""
        return metrics.measure(self.boxes, self.truth)

    @cached_property
    def trust(self) -> metrics.Trust:
        """False boxes, held and absent frames flagged."""
        return metrics.trust(metrics.overlap(self.boxes, self.truth), self.lost, self.absent)

    @cached_property
    def long_term_curves(self) -> np.ndarray:
        """VOT-LT's precision and recall."""
        overlaps = metrics.overlap(self.boxes, self.truth)
        return metrics.long_term_curves(overlaps, self.scores, self.lost, self.absent)


def stretches(flags: np.ndarray) -> list[tuple[int, int]]:
    """Return the first and last place of each stretch of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [(int(start), int(end) - 1) for start, end in edges.reshape(-1, 2)]


def run_job(job: Job) -> Run:
    """Track through the job's recording, holding one frame at a time."""
    rows = []
    taker = SnapshotTaker()
    with open_clip(job.recording) as clip:
        steps = follow(job.contender.create(job.seed), clip, clip.box)
        hidden = None if job.with_progress else True  # None hides it unless on a terminal
        for frame, estimate, seconds in tqdm(
            steps, str(job), clip.length or None, leave=False, unit='frame', disable=hidden
        ):
            truth = clip.truth.box_at(frame) if clip.truth else None
            absent = clip.truth is not None and clip.truth.is_absent(frame)
            elapsed = (frame.time_ns - clip.first.time_ns) / NANOSECONDS
            belief = estimate.box, estimate.score, estimate.lost
            rows.append((frame.index, elapsed, *belief, seconds, truth or _NO_BOX, absent))
            if job.with_snapshots:
                taker.consider(frame, estimate, truth, absent)
        warnings = clip.warnings
    frames, times, boxes, scores, lost, durations, truths, absences = map(
        np.array, zip(*rows, strict=True)
    )
    if np.isnan(truths).all():
        warnings.append('no frame has ground truth, so accuracy is not measured')
    return Run(
        job,
        frames,
        times,
        boxes,
        scores,
        lost,
        durations,
        truths.astype(float),
        absences,
        clip.truth.name if clip.truth else None,
        taker.snapshots,
        warnings,
    )

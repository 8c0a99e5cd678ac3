"""Run one tracker through one recording."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.evaluation.doubt import Observation, assess
from elm_sparse_tracker.evaluation.moments import Moment, MomentPicker
from elm_sparse_tracker.evaluation.playback import DetectionInput, Playback
from elm_sparse_tracker.evaluation.recorded import RecordedTracker
from elm_sparse_tracker.evaluation.tracker_specs import RECORDED, AnyTracker, TrackerSpec
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.clips import Clip, open_clip
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame
from elm_sparse_tracker.io.ground_truth import GroundTruth
from elm_sparse_tracker.io.recordings import Recording

ROW = np.dtype(
    [
        ('frame', np.int64),
        ('time', float),  # seconds since the run's first frame
        ('stamp', np.int64),  # a bag's header stamp in nanoseconds, or else 0
        ('box', float, 4),
        ('score', float),
        ('lost', bool),
        ('doubt', float),
        ('checked', bool),  # whether ground truth decided the doubt
        ('truth', float, 4),  # NaN where the target is absent or the frame is not annotated
        ('absent', bool),
    ]
)

_NO_BOX = (math.nan,) * 4


class Step(NamedTuple):
    """A tracker's estimate for one frame."""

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
    spec: TrackerSpec
    seed: int
    hide_truth: bool = False
    """Estimate the doubt as if there were no ground truth."""
    detections: DetectionInput | None = None

    def __str__(self) -> str:
        return f'{self.spec.name} on {self.recording.name}'

    def with_absolute_paths(self) -> 'Job':
        """Return the same job for a worker in another directory."""
        truth, weights = self.recording.truth, self.spec.weights
        truth = os.path.abspath(truth) if truth and os.path.isfile(truth) else truth
        recording = replace(self.recording, path=self.recording.path.absolute(), truth=truth)
        spec = replace(self.spec, weights=weights and weights.absolute())
        return replace(self, recording=recording, spec=spec)


def plan(
    recordings: Iterable[Recording], specs: Sequence[TrackerSpec], seeds: Sequence[int], **more: Any
) -> list[Job]:
    """List a job for each recording, tracker and seed. `more` are fields of Job.

    A tracker that uses no random numbers gets only the first seed.
    """
    return [
        Job(recording, spec, seed, **more)
        for recording in recordings
        for spec in specs
        for seed in (seeds if spec.is_random else seeds[:1])
    ]


@dataclass(frozen=True)
class Trace:
    """All that one run produced."""

    rows: np.ndarray
    """A ROW for each frame."""
    timing: dict[str, float] = field(default_factory=dict)
    """`milliseconds`, or for recorded detections their latency and dropped frames."""
    moments: list[Moment] = field(default_factory=list)
    ends: list[Moment] = field(default_factory=list)
    truth_name: str | None = None
    warnings: list[str] = field(default_factory=list)
    start_time: float = math.nan
    """Seconds from the recording's first frame to the run's; NaN if unknown."""

    @property
    def worst_moment(self) -> str:
        """Say when the run was most in doubt and why, or '' if it never was."""
        if not self.moments:
            return ''
        frame, reason = self.moments[0].frame, self.moments[0].reason
        return f'frame {frame}{f" ({when})" if (when := self.when(frame)) else ""}: {reason}'

    def when(self, frame: int) -> str:
        """Return a frame's time in the recording, such as 1:02.50, or '' if it is unknown."""
        elapsed = np.interp(frame, self.rows['frame'], self.rows['time'])
        return clock(self.start_time + float(elapsed))

    def stamp(self, frame: int) -> str:
        """Return a frame's stamp in seconds, or '' if the recording is not a bag."""
        stamp_ns = int(self.rows['stamp'][self.rows['frame'] == frame].sum())
        return '{}.{:09}'.format(*divmod(stamp_ns, NANOSECONDS)) if stamp_ns else ''


def clock(seconds: float) -> str:
    """Spell a time as a video player does, or as '' if it is NaN."""
    if math.isnan(seconds):
        return ''
    minutes, hundredths = divmod(round(100 * seconds), 6000)
    whole = f'{minutes // 60}:{minutes % 60:02}' if minutes >= 60 else minutes
    return f'{whole}:{hundredths / 100:05.2f}'


def stretches(flags: np.ndarray) -> list[tuple[int, int]]:
    """Return the first and last place of each stretch of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [(int(start), int(end) - 1) for start, end in edges.reshape(-1, 2)]


def run_job(job: Job, with_progress: bool = False) -> Trace:
    """Track through the job's recording, and assess every frame."""
    rows, picker = [], MomentPicker()
    timing: dict[str, float] = {}
    with open_clip(job.recording) as clip:
        hidden = None if with_progress else True  # None hides the bar unless on a terminal.
        bar = {'total': clip.length or None, 'leave': False, 'unit': 'frame', 'disable': hidden}
        shown = None if job.hide_truth else clip.truth
        answers = tqdm(_answers(job, clip, timing), str(job), **bar)
        observations = (Observation._make(it + _label(shown, it[0])) for it in answers)
        for assessment in assess(observations, job.seed):
            frame, estimate = assessment.observation[:2]
            truth, absent = _label(clip.truth, frame)
            elapsed = (frame.time_ns - clip.first.time_ns) / NANOSECONDS
            when = frame.index, elapsed, frame.stamp_ns * isinstance(clip.source, BagSource)
            belief = estimate.box, estimate.score, estimate.lost
            verdict = assessment.doubt, assessment.checked
            rows.append((*when, *belief, *verdict, truth or _NO_BOX, absent))
            picker.add(assessment)
    start_time = (clip.first.time_ns - clip.source.start_ns) / NANOSECONDS
    about = clip.truth.name if clip.truth else None, clip.warnings, start_time
    return Trace(np.array(rows, ROW), timing, picker.moments(), picker.ends(), *about)


def _answers(job: Job, clip: Clip, timing: dict) -> Iterator[tuple[Frame, Estimate, float]]:
    """Yield each frame with the tracker's estimate and rivalry, and then fill `timing` in."""
    if job.spec.base == RECORDED:
        recorded = RecordedTracker(clip, job.spec.name)
        yield from ((frame, recorded.answer(frame), 0.0) for frame in clip)
        timing.update(recorded.figures())
    elif job.detections:
        playback = Playback(job.spec, job.seed, job.detections.settings)
        playback.add_detections(job.detections, clip.source)
        for frame in playback.play(clip, clip.box):
            yield frame, playback.estimate or Estimate.from_box(clip.box, 0.0, lost=True), 0.0
        timing['milliseconds'] = playback.milliseconds
        clip.source.warnings += playback.warnings
    else:
        tracker, seconds = job.spec.create(job.seed), []
        for step in follow(tracker, clip, clip.box):
            seconds.append(step.seconds)
            yield step.frame, step.estimate, getattr(tracker, 'rivalry', 0.0)
        timing['milliseconds'] = 1000 * float(np.mean(seconds[1:] or seconds))


def _label(truth: GroundTruth | None, frame: Frame) -> tuple[Box | None, bool]:
    """Return the true box, and whether the target is absent."""
    return (truth.box_at(frame), truth.is_absent(frame)) if truth else (None, False)

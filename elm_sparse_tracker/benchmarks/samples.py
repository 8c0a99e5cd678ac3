"""Record what a tracker judged on annotated video, with the truth, as samples for fitting."""

import math
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker import TrackerConfig
from elm_sparse_tracker.benchmarks import suites
from elm_sparse_tracker.benchmarks.people import Person
from elm_sparse_tracker.benchmarks.videos import PEOPLE, Run, Video, play
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import coverage
from elm_sparse_tracker.core.decision.pipeline import DensePipeline
from elm_sparse_tracker.core.decision.state import Hypothesis
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.evaluation.metrics import HELD_OVERLAP, overlap

_ACT = 30
"""Frames in each act of a staged run: the target shows, is hidden, and shows again."""
_STAGED_RUNS = 3
_COVER = 1.25
"""The side of what covers the target, in its sizes."""
_STAGED_WEIGHT, _PERSON_WEIGHT = 0.3, 0.5
_SWAP_WEIGHT = 4
"""A box on another person is the worst of errors."""
_GRAZING = 0.5
ONSET_WEIGHT, _FADING = 8, 0.75
"""The first wrong frames decide a run. Later the wrong box has been learned, and says little."""
_GULLIBLE = {f'presence.{name}': 0.0 for name in ('lost_below', 'learn_above', 'resume_above')}


class Samples(NamedTuple):
    """Hypotheses, as arrays whose first axis is the sample."""

    features: Array
    right: Array
    weights: Array
    offsets: Array
    """From the dense ELM's pose to each measurement's, and last to the truth: (N, m + 1, 6)."""
    profiles: Array
    sides: Array
    """How far (N, 4) the true box lies beyond each side of the dense ELM's, in its sizes."""
    folds: Array

    @classmethod
    def joined(cls, parts: list['Samples']) -> 'Samples':
        """Put several runs' samples together."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, chosen: Array) -> 'Samples':
        """Keep some of them."""
        return Samples(*(it[chosen] for it in self))


class RecordedRun(Run):
    """A run that keeps every hypothesis that the truth can label."""

    def __init__(self, config: TrackerConfig, video: Video, target: Person, weight: float) -> None:
        super().__init__(config, video, target)
        self._weight = weight / np.count_nonzero(self.truth[:, 2] >= 0)
        self._others = np.delete(video.truth[target.start :], target.column, axis=1)
        self._fold, self._wrong_frames = video.fold, 0
        self.samples: list[tuple] = []

    def see(self, frame: PreparedFrame) -> None:
        super().see(frame)
        pipeline, at = self.tracker.stages.pipeline, len(self.rows) - 1
        if not isinstance(pipeline, DensePipeline):
            raise ValueError('only a tracker with stages.filter dense_elm has a judge to fit')
        truth, padding = self.truth[at], self.tracker.padding
        hypotheses = sorted(pipeline.hypotheses, key=lambda it: -it.probability)
        for rank, hypothesis in enumerate(hypotheses if at and truth[2] >= 0 else []):
            box = geometry.to_estimate(geometry.displaced(*hypothesis.box) - padding, 1).box
            right = overlap(box, truth) >= HELD_OVERLAP
            # A box that is half on the target, or of another size, is neither right nor wrong.
            wrong = not truth[2] or np.max([coverage(box, truth), coverage(truth, box)]) < _GRAZING
            wrong = wrong and not right
            if rank == 0:
                self._wrong_frames = 0 if right else self._wrong_frames + wrong
            weight = 1.0
            if wrong and self._wrong_frames:
                weight = ONSET_WEIGHT / self._wrong_frames**_FADING
            if wrong and (overlap(box, self._others[at]) >= HELD_OVERLAP).any():
                weight *= _SWAP_WEIGHT
            if right or wrong:
                shapes = _shapes(hypothesis, truth if right else None, padding)
                self.samples.append(
                    (hypothesis.features, right, weight * self._weight, *shapes, self._fold)
                )


class StagedRun(RecordedRun):
    """Real video seldom loses its target, so this run stages a loss between two plain acts.

    The target vanishes under what lies beside it, or the scene is cut, or something from elsewhere
    in the picture slides over it.
    """

    def __init__(self, config: TrackerConfig, video: Video, random: np.random.Generator) -> None:
        column, start, end = video.targets[random.integers(len(video.targets))]
        shown = video.truth[start : max(end - 3 * _ACT, start + 1), column, 2] > 0
        start += int(random.choice(np.flatnonzero(shown)))
        if random.integers(2):  # It learns the wrong thing, as a tracker that drifts does.
            config = config.with_values(_GULLIBLE)
        target = Person(column, start, min(start + 3 * _ACT, end))
        super().__init__(config, video, target, _STAGED_WEIGHT)
        self._unstaged, self.truth = self.truth, self.truth.copy()
        self._kind = random.choice(['vanish', 'vanish', 'cut', 'occluder', 'occluder'])
        turn = random.uniform(0, math.tau)
        self._direction = np.array([math.cos(turn), math.sin(turn)]) * math.sqrt(2)
        self._elsewhere = random.random(2)

    def see(self, frame: PreparedFrame) -> None:
        at, image = len(self.rows), frame.pixels
        known = self._unstaged[: at + 1]
        box = known[known[:, 2] > 0][-1]
        middle, size = box[:2] + box[2:] / 2, box[2:] * _COVER
        if at == 0:
            far = middle + (1 + 2 * self._elsewhere) / 4 * image.shape[1::-1]
            self._occluder = image, far
        elif self._kind == 'occluder' and at > _ACT // 2:
            along = (at - 3 * _ACT / 2) / _ACT
            image = _pasted(image, middle + along * size * self._direction, size, *self._occluder)
            self.truth[at] = 0 if abs(along) < 1 / 6 else self.truth[at]
        elif self._kind != 'occluder' and _ACT <= at < 2 * _ACT:
            image = _pasted(image, middle, size, image, middle + size * self._direction)
            image, self.truth[at] = image[::-1] if self._kind == 'cut' else image, 0
        super().see(frame if image is frame.pixels else PreparedFrame(image))


def record(job: suites.Job) -> tuple[list[suites.Score], Samples]:
    """Follow a video's targets, stage some losses, and return the scores and the samples."""
    video, weight = job.video, _PERSON_WEIGHT if job.video.suite == PEOPLE else 1
    runs = [
        RecordedRun(config, video, it, weight) for it in video.targets for config in job.configs
    ]
    random = np.random.default_rng([job.configs[0].seed, len(video.truth)])
    staged = [
        StagedRun(job.configs[0], video, random) for _ in range(_STAGED_RUNS * len(job.configs))
    ]
    play(video, runs + staged)
    columns = zip(*(it for run in runs + staged for it in run.samples), strict=True)
    samples = Samples(*(np.array(it, np.float32) for it in columns))
    return [suites.score(video, it) for it in runs], samples


def _shapes(hypothesis: Hypothesis, truth: Array | None, padding: Array) -> tuple[Array, ...]:
    """Return a sample's offsets, profiles and sides."""
    dense, colour, *_ = hypothesis.measurements
    true_pose = dense.pose if truth is None else geometry.upright(truth.tolist()) + padding
    poses = [*(it.pose for it in hypothesis.measurements), true_pose]
    size = geometry.size(dense.pose)
    x, y = geometry.to_square(dense.pose, geometry.center(true_pose))
    across, down = (geometry.size(true_pose) / size - 1) / 2
    sides = np.array([across + x, across - x, down + y, down - y])
    return np.array([geometry.offset(dense.pose, it) for it in poses]), colour.details[0], sides


def _pasted(image: Array, middle: Array, size: Array, source: Array, origin: Array) -> Array:
    """Copy an image, with a rectangle replaced by the one around ``origin`` in another."""
    corners = np.array([middle - size / 2, middle + size / 2 + 1])
    (left, top), (right, bottom) = corners.clip(0, image.shape[1::-1]).astype(int)
    across, down = np.rint(origin - middle).astype(int)
    rows = np.arange(top + down, bottom + down) % source.shape[0]
    columns = np.arange(left + across, right + across) % source.shape[1]
    pasted = image.copy()
    pasted[top:bottom, left:right] = source[np.ix_(rows, columns)]
    return pasted

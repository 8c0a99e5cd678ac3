"""Record what a tracker judged on clips of annotated video, with the truth, as samples to fit."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker import TrackerConfig
from elm_sparse_tracker.benchmarks import suites
from elm_sparse_tracker.benchmarks.people import CLEAR_OVERLAP, Person
from elm_sparse_tracker.benchmarks.videos import PEOPLE, Run, Video
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import coverage
from elm_sparse_tracker.core.decision.fitted import CONFIRMATION_INPUTS
from elm_sparse_tracker.core.decision.pipeline import DensePipeline
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.evaluation.metrics import HELD_OVERLAP, overlap
from elm_sparse_tracker.io.sources import open_source

_STRETCH, _CLIP = 400, 180
"""The frames of a video that are held in memory, and those of one clip from them."""
_FEWEST_CLIPS, _MOST_CLIPS, _STAGED_CLIPS = 3, 10, 2
_JUMP_CHANCE, _LONGEST_JUMP = 0.25, 60
_ACT = 30
"""Frames in each act of a staged run: the target shows, is hidden, and shows again."""
_COVER = 1.25
"""The side of what covers the target, in its sizes."""
_SWAP_WEIGHT, _CROWD_WEIGHT = 4, 2
"""A box on another person is the worst of errors, and few of the videos can show one."""
_GRAZING = 0.5
_ONSET_WEIGHT, _FADING = 8, 0.75
"""The first wrong frames decide a run. Later the wrong box has been learned, and says little."""
_GULLIBLE = {f'presence.{name}': 0.0 for name in ('lost_below', 'learn_above', 'resume_above')}
_UNASKED = np.full(CONFIRMATION_INPUTS, np.nan)
_DISTURBANCE = np.array([0.1, 0.1, 0, 0.15, 0.18, 0])
"""Deviations from the true pose, of the poses that the outline model learns to correct."""


class Samples(NamedTuple):
    """Hypotheses, as arrays whose first axis is the sample."""

    features: Array
    right: Array
    weights: Array
    is_new: Array
    folds: Array
    standings: Array
    """The inputs (N, CONFIRMATION_INPUTS) of the confirmation, or NaN where it was not asked."""
    profiles: Array
    sides: Array
    """How far (N, 4) the true box lies beyond each side of the profiles' box, in its sizes."""

    @classmethod
    def joined(cls, parts: list['Samples']) -> 'Samples':
        """Put several runs' samples together."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, chosen: Array) -> 'Samples':
        """Keep some of them."""
        return Samples(*(it[chosen] for it in self))


class RecordedRun(Run):
    """A run on a clip with one target, which keeps every hypothesis that the truth can label."""

    def __init__(self, config: TrackerConfig, clip: Video, random: np.random.Generator) -> None:
        super().__init__(config, clip, *clip.targets)
        self._others = np.delete(clip.truth, self.target.column, axis=1)
        self._fold, self._random, self._wrong_frames = clip.fold, random, 0
        self._weight = len(self.truth) / np.count_nonzero(self.truth[:, 2] >= 0)
        self.samples: list[tuple] = []

    def see(self, frame: PreparedFrame) -> None:
        super().see(frame)
        (camera, pipeline, _), at = self.tracker.stages, len(self.rows) - 1
        if not isinstance(pipeline, DensePipeline):
            raise ValueError('only a tracker with stages.filter dense_elm has a judge to fit')
        truth, padding = self.truth[at], self.tracker.padding
        hypotheses = sorted(pipeline.hypotheses, key=lambda it: -it.probability)
        for rank, hypothesis in enumerate(hypotheses if at and truth[2] >= 0 else []):
            reported = pipeline.state.reported(hypothesis.box)
            box = geometry.to_estimate(reported - padding, 1).box
            right = overlap(box, truth) >= HELD_OVERLAP
            # A box that is half on the target, or of another size, is neither right nor wrong.
            wrong = not truth[2] or np.max([coverage(box, truth), coverage(truth, box)]) < _GRAZING
            wrong = wrong and not right
            if rank == 0:
                self._wrong_frames = 0 if right else self._wrong_frames + wrong
            weight = self._weight
            if wrong and not hypothesis.is_new:
                weight *= _ONSET_WEIGHT / max(self._wrong_frames, 1) ** _FADING
            if wrong and (overlap(box, self._others[at]) >= HELD_OVERLAP).any():
                weight *= _SWAP_WEIGHT
            if right or wrong:
                pose = geometry.upright(truth.tolist()) + padding if right else hypothesis.box.pose
                outline = self._disturbed_outline(pipeline, camera.corrected(frame), pose)
                standing = pipeline.confirmation_inputs if rank == 0 else None
                labelled = hypothesis.features, right, weight, hypothesis.is_new, self._fold
                self.samples.append(
                    (*labelled, _UNASKED if standing is None else standing, *outline)
                )

    def _disturbed_outline(
        self, pipeline: DensePipeline, frame: PreparedFrame, true_pose: Array
    ) -> tuple[Array, Array]:
        """Return the profiles of a pose near the true one, and the sides that would correct it.

        The tracker's own poses would teach little, since the outline has corrected them already.
        """
        pose = geometry.displaced(true_pose, self._random.normal(0, _DISTURBANCE))
        x, y = geometry.to_square(pose, geometry.center(true_pose))
        across, down = (geometry.size(true_pose) / geometry.size(pose) - 1) / 2
        sides = np.array([across + x, across - x, down + y, down - y])
        return pipeline.models.colour.outline(frame, pose)[0], sides


class StagedRun(RecordedRun):
    """Real video seldom hides its target, so this run does that between two plain acts.

    The target vanishes under what lies beside it, or something from elsewhere slides over it.
    """

    def __init__(self, config: TrackerConfig, clip: Video, random: np.random.Generator) -> None:
        if random.integers(2):  # It learns the wrong thing, as a tracker that drifts does.
            config = config.with_values(_GULLIBLE)
        super().__init__(config, clip, random)
        self._unstaged, self.truth = self.truth, self.truth.copy()
        self._slides, turn = random.integers(2), random.uniform(0, math.tau)
        self._direction = np.array([math.cos(turn), math.sin(turn)]) * math.sqrt(2)

    def see(self, frame: PreparedFrame) -> None:
        at, image = len(self.rows), frame.pixels
        known = self._unstaged[: at + 1]
        box = known[known[:, 2] > 0][-1]
        middle, size = box[:2] + box[2:] / 2, box[2:] * _COVER
        if at == 0:
            far = middle + (1 + 2 * self._random.random(2)) / 4 * image.shape[1::-1]
            self._occluder = image, far
        elif self._slides and at > _ACT // 2:
            along = (at - 3 * _ACT / 2) / _ACT
            image = _pasted(image, middle + along * size * self._direction, size, *self._occluder)
            self.truth[at] = 0 if abs(along) < 1 / 6 else self.truth[at]
        elif not self._slides and _ACT <= at < 2 * _ACT:
            image = _pasted(image, middle, size, image, middle + size * self._direction)
            self.truth[at] = 0
        super().see(frame if image is frame.pixels else PreparedFrame(image))


def record(job: suites.Job) -> Samples:
    """Run on random clips of a video, and on more of them if the tracker errs there."""
    video, samples = job.video, []
    random = np.random.default_rng([job.configs[0].seed, len(video.truth)])
    starts = np.flatnonzero(_can_start(video.truth).any(axis=1))
    start = int(random.choice(starts[starts <= max(len(video.truth) - _STRETCH, starts[0])]))
    with open_source(video.path) as source:
        stretch = itertools.islice(source, start, start + _STRETCH)
        frames = [PreparedFrame(it.image) for it in stretch]
    video = video._replace(truth=video.truth[start : start + len(frames)])

    def run(kind: type[RecordedRun], config: TrackerConfig, length: int) -> bool:
        """Follow a target through a clip, and tell whether that went wrong anywhere."""
        indices, column = _clip(video, length, random)
        clip = video._replace(truth=video.truth[indices], targets=[Person(column, 0, len(indices))])
        recorded = kind(config, clip, random)
        for index in indices:
            recorded.see(frames[index])
        samples.extend(recorded.samples)
        return not all(right for _, right, *_ in recorded.samples)

    for config in [*job.configs] * math.ceil(len(video.targets) / 4):
        erred = [run(RecordedRun, config, _CLIP) for _ in range(_FEWEST_CLIPS)]
        while len(erred) < _MOST_CLIPS and sum(erred) > len(erred) / 3:
            erred.append(run(RecordedRun, config, _CLIP))
        for _ in range(_STAGED_CLIPS):
            run(StagedRun, config, 3 * _ACT)
    result = Samples(*(np.array(it, np.float32) for it in zip(*samples, strict=True)))
    # A video with many errors says more than another, but not in proportion.
    weights = result.weights / np.sqrt(result.weights.sum())
    # Nearly every new find in a crowd is wrong, so more weight there would only teach distrust.
    weights[result.is_new == 0] *= _CROWD_WEIGHT if video.suite == PEOPLE else 1
    return result._replace(weights=weights)


def _can_start(truth: Array) -> Array:
    """Tell (frames, objects) where an object shows, and is clear of the others."""
    touching = overlap(truth[:, :, None], truth[:, None]) >= CLEAR_OVERLAP
    return (truth[..., 2] > 0) & (touching.sum(axis=2) == 1)


def _clip(video: Video, length: int, random: np.random.Generator) -> tuple[Array, int]:
    """Draw a target's column, and the frames of a clip that starts on it.

    A clip runs forward or backward, and may skip frames, so that the same video gives new losses.
    """
    steps = np.arange(length) * random.choice([1, 1, 2])
    if random.random() < _JUMP_CHANCE:
        steps[random.integers(length // 2) + 1 :] += random.integers(_LONGEST_JUMP)
    count, backward = len(video.truth), random.integers(2)
    order = np.arange(count)[:: -1 if backward else 1]
    starts = np.argwhere(_can_start(video.truth[order]))
    latest = max(count - steps[-1] - 1, starts[0, 0] + count // 8)
    first, column = random.choice(starts[starts[:, 0] <= latest])
    return order[first + steps[first + steps < count]], int(column)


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

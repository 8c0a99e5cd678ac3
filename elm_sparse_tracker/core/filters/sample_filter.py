"""Candidate reduction by a classifier trained on sampled patches (sections 3.1 and 3.2)."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Candidates, Choice, Component, PatchExtractor, Status


@dataclass(frozen=True)
class FilterSettings:
    """What the classifier keeps, and what it is trained on. Radii are in box sizes."""

    # fmt: off
    keep_share: float = setting(0.25, 0.001, 1.0, symbol='zeta', live=True,
        doc='Share of the particles that go on to sparse coding.')
    warm_up_frames: int = setting(5, 1, 50,
        doc='Frames that give the first full training set: a sample for each hidden node, half of '
        'them positive.')
    interval: int = setting(5, 1, 1000, live=True, doc='Frames between later updates.')
    positives: int = setting(50, 1, 1000, symbol='N_p', live=True,
        doc='Target samples in an update.')
    negatives: int = setting(50, 1, 1000, symbol='N_n', live=True,
        doc='Background samples in an update.')
    positive_radius: float = setting(0.02, 0.0, 1.0, symbol='phi', live=True,
        doc='Target samples lie within this radius.')
    negative_inner_radius: float = setting(0.1, 0.0, 5.0, symbol='phi', live=True,
        doc='Background samples lie beyond this radius.')
    negative_outer_radius: float = setting(0.55, 0.0, 5.0, symbol='varpi', live=True,
        doc='Background samples lie within this radius.')
    gated: bool = setting(True, live=True,
        doc='Update only when the tracker is sure. The paper gates the templates alone.')


class Classifier(Protocol):
    """Learns labels (N,) of 1 for the target and 0 for the background from samples (N, d)."""

    def fit(self, samples: Array, labels: Array) -> None:
        """Train from nothing."""

    def update(self, samples: Array, labels: Array) -> None:
        """Add to what was learned."""

    def confidences(self, samples: Array) -> Array:
        """Return a value (N,) near each sample's label."""


class SampleFilter(Component[FilterSettings]):
    """Ranks the particles by a classifier's confidence and keeps the top share."""

    def __init__(
        self,
        settings: FilterSettings,
        classifier: Classifier,
        extractor: PatchExtractor,
        random: np.random.Generator,
        warm_up_samples: int,
    ) -> None:
        self.settings = settings
        self._classifier = classifier
        self._extractor = extractor
        self._random = random
        self._warm_up_pairs = math.ceil(warm_up_samples / 2 / settings.warm_up_frames)
        self._warm_up: list[tuple[Array, Array]] | None = []
        self._schedule = Schedule()

    def start(self, frame: PreparedFrame, pose: Array) -> None:
        """Train on the marked frame."""
        self._continue_warm_up(frame, pose)

    def keep_best(self, frame: PreparedFrame, poses: Array) -> Candidates:
        """Return the r = zeta M most confident particles, the best first."""
        patches = self._extractor.cut(frame, poses)
        confidences = self._classifier.confidences(patches)
        count = max(1, round(self.settings.keep_share * len(poses)))
        best = np.argsort(-confidences, kind='stable')[:count]
        return Candidates(poses[best], patches[best], confidences[best])

    def learn(self, frame: PreparedFrame, choice: Choice, status: Status) -> None:
        """Sample around the result: on every frame of the warm-up, then at the interval."""
        settings = self.settings
        if self._warm_up is not None:
            self._continue_warm_up(frame, choice.pose)
        elif self._schedule.due(settings.interval, status.learns or not settings.gated):
            batch = self._sample(frame, choice.pose, settings.positives, settings.negatives)
            self._classifier.update(*batch)

    def _continue_warm_up(self, frame: PreparedFrame, pose: Array) -> None:
        """Train on the first frame alone (13), and again once the set is complete (15)."""
        batches = self._warm_up or []
        batches.append(self._sample(frame, pose, self._warm_up_pairs, self._warm_up_pairs))
        complete = len(batches) == self.settings.warm_up_frames
        if complete or len(batches) == 1:
            samples, labels = map(np.concatenate, zip(*batches, strict=True))
            self._classifier.fit(samples, labels)
        self._warm_up = None if complete else batches

    def _sample(
        self, frame: PreparedFrame, pose: Array, positives: int, negatives: int
    ) -> tuple[Array, Array]:
        settings = self.settings
        near = self._ring(positives, 0, settings.positive_radius)
        far = self._ring(negatives, settings.negative_inner_radius, settings.negative_outer_radius)
        offsets = np.concatenate([near, far])
        labels = np.repeat([1.0, 0.0], [positives, negatives])
        return self._extractor.cut(frame, geometry.shifted(pose, offsets)), labels

    def _ring(self, count: int, inner: float, outer: float) -> Array:
        """Offsets (count, 2) even in radius, which favours the near and hard negatives."""
        radii = self._random.uniform(inner, outer, count)
        angles = self._random.uniform(0, math.tau, count)
        return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


class NoFilter:
    """Passes every particle on, with full confidence."""

    def __init__(self, extractor: PatchExtractor) -> None:
        self._extractor = extractor

    def keep_best(self, frame: PreparedFrame, poses: Array) -> Candidates:
        """Return all the particles."""
        return Candidates(poses, self._extractor.cut(frame, poses), np.ones(len(poses)))

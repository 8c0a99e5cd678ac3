"""The published trackers: draw particles, keep the best, choose among them, learn."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, clamp
from elm_sparse_tracker.core.filters.sample_filter import NoFilter, SampleFilter
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.particles import Particles
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Candidates, Choice, Component, Result, Status

_ROUNDING = 1e-6
"""The values of a patch that is all one grey differ by less."""


@dataclass(frozen=True)
class LearningSettings:
    """When the published tracker learns (section 3.4)."""

    # fmt: off
    threshold: float = setting(0.6, 0.0, 1.0, symbol='tau', live=True,
        doc='Least confidence of a result that is learned. Higher resists occluders, but follows '
        'a changing target less.')


class Chooser(Protocol):
    """Settles the pose."""

    def choose(self, frame: PreparedFrame, candidates: Candidates) -> Choice:
        """Return the best explanation among the candidates."""


@dataclass
class ParticlePipeline(Component[LearningSettings]):
    """Never reports a loss. The score is the confidence times the sparse fit."""

    settings: LearningSettings
    particles: Particles
    filter: SampleFilter | NoFilter
    chooser: Chooser
    learners: list[Component]
    pose: Array
    rivalry: float = 1

    def __post_init__(self) -> None:
        self._alignment = np.zeros(6)

    def locate(self, frame: PreparedFrame, steps: int) -> Result:
        poses = self.particles.propose(self.pose, steps)
        self._choice = choice = self.chooser.choose(frame, self.filter.keep_best(frame, poses))
        self._status = Status.UNCERTAIN
        if choice.patch is not None and np.ptp(choice.patch) <= _ROUNDING:
            self._status = Status.COASTING  # All candidates tie, so rounding would move the box.
        elif choice.confidence > self.settings.threshold:
            self._status = Status.TRUSTED
        return self._result(frame, self._status)

    def conclude(self, frame: PreparedFrame, most: Status) -> Result:
        status = min(self._status, most)
        for learner in self.learners:
            learner.learn(frame, self._choice, status)
        if status.seen:
            self.pose = geometry.confined(self._choice.pose, frame)
        return self._result(frame, status)

    def carry(self, pose: Array) -> None:
        self.pose = pose

    def correct(self, frame: PreparedFrame, pose: Array) -> None:
        self.pose, self._alignment = pose, np.zeros(6)

    def measure(self, pose: Array) -> None:
        self._alignment = geometry.offset(self.pose, pose)

    def _result(self, frame: PreparedFrame, status: Status) -> Result:
        choice = self._choice
        pose = geometry.confined(choice.pose, frame) if status.seen else self.pose
        score = clamp(choice.confidence, 0, 1) * choice.fit * (status > Status.LOST)
        return Result(geometry.displaced(pose, self._alignment), score, status)

"""The stages that a frame passes through, and what each hands to the next.

propose candidates -> filter keeps the best -> sparse coding chooses -> judge presence -> learn
"""

from dataclasses import dataclass
from typing import Protocol

from elm_sparse_tracker.core.arrays import Array, Image


@dataclass(frozen=True)
class Candidates:
    """The poses (N, 6) that passed the filter, their patches (N, d) and its confidences (N,)."""

    poses: Array
    patches: Array
    confidences: Array


@dataclass(frozen=True)
class Choice:
    """The best explanation of a frame."""

    pose: Array
    patch: Array
    confidence: float
    """The filter's output: about 1 on the target and 0 on the background."""
    fit: float
    """The share of the patch that the target's templates explain."""


@dataclass(frozen=True)
class Verdict:
    """Whether to believe a choice, and whether to learn from it."""

    score: float
    lost: bool
    sure: bool


class Proposal(Protocol):
    """Says where to look."""

    def propose(self, frame: Image, pose: Array, steps: int) -> Array:
        """Return poses (N, 6), given the last believed one and the frame intervals since."""

    def learn(self, choice: Choice, verdict: Verdict) -> None:
        """Take note of where the target turned out to be."""


class Filter(Protocol):
    """Tells the target from its background, to discard most candidates."""

    def keep_best(self, frame: Image, poses: Array) -> Candidates:
        """Return the candidates that are worth coding."""

    def learn(self, frame: Image, choice: Choice, verdict: Verdict) -> None:
        """Follow the target's and the background's appearance."""


class Chooser(Protocol):
    """Settles the pose."""

    def choose(self, frame: Image, candidates: Candidates) -> Choice:
        """Return the best explanation among the candidates."""

    def learn(self, frame: Image, choice: Choice, verdict: Verdict) -> None:
        """Follow the target's appearance."""


class Judge(Protocol):
    """Decides whether the target is there."""

    def judge(self, choice: Choice) -> Verdict:
        """Weigh one frame's choice."""


class Schedule:
    """Lets a stage learn every so many frames, waiting longer while the tracker is unsure."""

    def __init__(self) -> None:
        self._waited = 0

    def due(self, interval: int, allowed: bool) -> bool:
        """Count one frame, and say whether to learn from it."""
        self._waited += 1
        if allowed and self._waited >= interval:
            self._waited = 0
        return self._waited == 0

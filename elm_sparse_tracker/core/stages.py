"""The stages that a frame passes through, and what each hands to the next.

propose candidates -> filter keeps the best -> sparse coding chooses -> judge presence -> learn
"""

from dataclasses import dataclass
from typing import Protocol, TypeVar, runtime_checkable

from elm_sparse_tracker.core.arrays import Array, Image

_Proposed_co = TypeVar('_Proposed_co', covariant=True)
_Proposed_contra = TypeVar('_Proposed_contra', contravariant=True)


@dataclass(frozen=True)
class Choice:
    """The best explanation of a frame."""

    pose: Array
    patch: Array | None
    """None if the pose lies between the candidates, so that it was never cut."""
    confidence: float
    """The filter's output: up to about 1 on the target, and 0 on the background."""
    fit: float
    """The share of the patch that the target's templates explain."""


@dataclass(frozen=True)
class Candidates:
    """The poses (r, 6) that passed the filter, their patches (r, d) and its confidences (r,)."""

    poses: Array
    patches: Array
    confidences: Array

    def pick(self, index: int, fit: float) -> Choice:
        """Choose one of them."""
        return Choice(self.poses[index], self.patches[index], float(self.confidences[index]), fit)


@dataclass(frozen=True)
class Verdict:
    """Whether to believe a choice, and whether to learn from it."""

    score: float
    believed: bool
    """The target is where the choice says. A doubt need not be a loss yet."""
    lost: bool
    sure: bool
    """The choice is good enough to learn from."""


class Cutter(Protocol):
    """Describes what lies at a pose."""

    length: int

    def cut(self, frame: Image, poses: Array) -> Array:
        """Return float32 patches (N, length), none longer than 1, for nearby poses (N, 6)."""


class Proposal(Protocol[_Proposed_co]):
    """Says where to look."""

    def propose(self, frame: Image, pose: Array, steps: int) -> _Proposed_co:
        """Return particles or windows, given the last believed pose and the steps since the last frame."""


class Filter(Protocol[_Proposed_contra]):
    """Tells the target from its background, to discard most candidates."""

    def keep_best(self, frame: Image, proposed: _Proposed_contra, /) -> Candidates:
        """Return the candidates that are worth coding."""


class Chooser(Protocol):
    """Settles the pose."""

    def choose(self, frame: Image, candidates: Candidates) -> Choice:
        """Return the best explanation among the candidates."""


class Judge(Protocol):
    """Decides whether the target is there."""

    def judge(self, frame: Image, choice: Choice) -> Verdict:
        """Weigh one frame's choice."""


@runtime_checkable
class Learner(Protocol):
    """Any part that changes with what the tracker has seen."""

    def learn(self, frame: Image, choice: Choice, verdict: Verdict) -> None:
        """Take in one frame's outcome."""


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


class Usual:
    """What a signal has lately been on the target, so that it can be judged relative to that."""

    def __init__(self, guess: float) -> None:
        self._level = guess
        self._count = 2  # The guess counts as two frames.

    @property
    def level(self) -> float:
        """The usual value; never so small that noise on a blank target would look like a match."""
        return max(self._level, 1e-2)

    def follow(self, value: float, rate: float) -> None:
        """Average the first frames, and then forget at ``rate``."""
        self._count += 1
        self._level += max(rate, 1 / self._count) * (value - self._level)

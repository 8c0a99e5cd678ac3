"""The stages that a frame passes through, and what each hands to the next.

propose candidates -> filter keeps the best -> sparse coding chooses -> judge presence -> learn
"""

from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from elm_sparse_tracker.core.arrays import Array, clamp
from elm_sparse_tracker.core.frames import PreparedFrame

_WELL_KNOWN = 0.4

_Settings = TypeVar('_Settings')
_Proposed_co = TypeVar('_Proposed_co', covariant=True)
_Proposed_contra = TypeVar('_Proposed_contra', contravariant=True)


@dataclass(frozen=True)
class Evidence:
    """What else speaks for or against the best place. The defaults mean that nothing is known."""

    rivalry: float = 1.0
    """How near the best other place in view lately came to this one."""
    lookalike: bool = False
    """It was seen as another object while the target was in sight."""
    old: float = 0.2
    """The output there of weights that have not learned lately; noise gives about 0.08."""
    old_rival: float = 0.1
    """Their best output anywhere else in the window."""
    first: float = 0.2
    """The best output nearby of the marked frame's weights."""
    first_offset: tuple[float, float] = (0.0, 0.0)
    """Where that lies from the place, in pixels."""
    as_target: float = 0.5
    """Its cosine with the target a moment ago."""
    as_surroundings: float = 0.0
    """Its best cosine with what lay beside the target then."""
    stillness: float = 0.65
    """The cosine of its whole window with the recent ones: high if it moves with the scenery."""
    jump: float = 0.0
    """Its distance from the expected place, in target sizes."""
    support: float = 0.0
    """What the network adds to the logarithm of its odds."""

    @property
    def strangeness(self) -> float:
        """From 0, where the marked frame's weights know the place well, to 1.

        While they know it they hold the box more exactly than colours or the network do.
        """
        return clamp(1 - self.first / _WELL_KNOWN, 0.0, 1.0)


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
    evidence: Evidence
    outline: Array | float = 0.0
    """What to add (6,) to the pose before it is reported. The stages go on without it."""


@dataclass(frozen=True)
class Candidates:
    """The poses (r, 6) that passed the filter, their patches (r, d) and its confidences (r,)."""

    poses: Array
    patches: Array
    confidences: Array
    evidence: Evidence = field(default_factory=Evidence)

    def pick(self, index: int, fit: float) -> Choice:
        """Choose one of them."""
        confidence = float(self.confidences[index])
        return Choice(self.poses[index], self.patches[index], confidence, fit, self.evidence)


@dataclass(frozen=True)
class Verdict:
    """Whether to believe a choice, and whether to learn from it."""

    score: float
    believed: bool
    """The target is where the choice says. A doubt need not be a loss yet."""
    lost: bool
    sure: bool
    """The choice is good enough to learn from."""
    trusted: bool = False
    """The old memories recognise it too, so they may move on."""


class PatchExtractor(Protocol):
    """Describes what lies at a pose."""

    length: int

    def cut(self, frame: PreparedFrame, poses: Array) -> Array:
        """Return float32 patches (N, length), none longer than 1, for nearby poses (N, 6)."""


class Proposal(Protocol[_Proposed_co]):
    """Says where to look."""

    def propose(self, frame: PreparedFrame, pose: Array, steps: int) -> _Proposed_co:
        """Return particles or windows, from the last believed pose and the steps since."""


class Filter(Protocol[_Proposed_contra]):
    """Tells the target from its background, to discard most candidates."""

    def keep_best(self, frame: PreparedFrame, proposed: _Proposed_contra, /) -> Candidates:
        """Return the candidates that are worth coding."""


class Chooser(Protocol):
    """Settles the pose."""

    def choose(self, frame: PreparedFrame, candidates: Candidates) -> Choice:
        """Return the best explanation among the candidates."""


class Judge(Protocol):
    """Decides whether the target is there."""

    def judge(self, frame: PreparedFrame, choice: Choice) -> Verdict:
        """Weigh one frame's choice."""


class Component(Generic[_Settings]):
    """A stage, or a model that stages share. The tracker calls these hooks on each of them."""

    settings: _Settings
    """Replaced when a live setting changes."""

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Take in one frame's outcome."""

    def roll_back(self) -> None:
        """Forget what was learned since the last trusted frame, because the target was lost."""

    def relocate(self, frame: PreparedFrame, pose: Array) -> None:
        """Take note that the target is known to be at ``pose`` in the last frame."""

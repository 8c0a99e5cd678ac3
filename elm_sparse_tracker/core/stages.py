"""What the stages of a tracker hand to each other."""

from enum import IntEnum
from typing import Generic, NamedTuple, Protocol, TypeVar

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame

_Settings = TypeVar('_Settings')


class Status(IntEnum):
    """How far a frame's box is believed."""

    LOST = 0
    DOUBTED = 1
    """Reported as lost, but still followed and learned: the target may only have changed."""
    COASTING = 2
    """The target was not seen, but is not lost yet. The box stays."""
    UNCERTAIN = 3
    """The box moves, and nothing is learned."""
    VISIBLE = 4
    """The short-term models learn."""
    TRUSTED = 5
    """The long-term models learn too."""

    @property
    def lost(self) -> bool:
        """Whether the target is reported as lost, and searched for."""
        return self < Status.COASTING

    @property
    def seen(self) -> bool:
        """Whether the reported box is this frame's."""
        return self > Status.COASTING

    @property
    def learns(self) -> bool:
        """Whether the short-term models learn."""
        return self is Status.DOUBTED or self > Status.UNCERTAIN


class Result(NamedTuple):
    """The pose (6,) to report for a frame, with its score and status."""

    pose: Array
    score: float
    status: Status


class Choice(NamedTuple):
    """The best explanation of a frame."""

    pose: Array
    patch: Array | None = None
    """None if the pose lies between the candidates, so that it was never cut."""
    confidence: float = 1
    """The filter's output: up to about 1 on the target, and 0 on the background."""
    fit: float = 1
    """The share of the patch that the target's templates explain."""


class Candidates(NamedTuple):
    """The poses (r, 6) that passed the filter, their patches (r, d) and its confidences (r,)."""

    poses: Array
    patches: Array
    confidences: Array

    def pick(self, index: int, fit: float) -> Choice:
        """Choose one of them."""
        return Choice(self.poses[index], self.patches[index], float(self.confidences[index]), fit)


class PatchExtractor(Protocol):
    """Describes what lies at a pose."""

    length: int

    def cut(self, frame: PreparedFrame, poses: Array) -> Array:
        """Return float32 patches (N, length), none longer than 1, for nearby poses (N, 6)."""


class Component(Generic[_Settings]):
    """A stage or a model with settings of its own."""

    def __init__(self, settings: _Settings) -> None:
        self.settings = settings
        """Replaced when a live setting changes."""

    def learn(self, frame: PreparedFrame, choice: Choice, status: Status) -> None:
        """Take in one frame's outcome."""


class Pipeline(Protocol):
    """The stages that follow one target."""

    rivalry: float
    """The best other peak in view, as a share of the target's."""

    @property
    def pose(self) -> Array:
        """Where the models last held the target."""

    def locate(self, frame: PreparedFrame, steps: int) -> Result:
        """Find the target ``steps`` frame intervals later, and learn nothing yet."""

    def conclude(self, frame: PreparedFrame, most: Status) -> Result:
        """Act on what ``locate`` found, with a status of at most ``most``."""

    def carry(self, pose: Array) -> None:
        """Move ``pose`` along with a zoom or a change of resolution."""

    def correct(self, frame: PreparedFrame, pose: Array) -> None:
        """Put the target at a pose, and end a loss."""

    def measure(self, pose: Array) -> None:
        """Take in a detector's box on the target."""

"""All that is believed about the target between two frames."""

from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.stages import Status

Cues = dict[str, float]
"""Named numbers that speak for or against a box."""


class Measurement(NamedTuple):
    """One model's pose (6,) for an object, and its cues."""

    pose: Array
    cues: Cues
    gains: Array = np.zeros(6)
    """How far each parameter of the box is to follow this pose, once the marked look is gone."""
    details: tuple[Array, ...] = ()
    """What that model learns from, if the box is believed."""


class Box(NamedTuple):
    """A fused pose. The offsets (6,) have their x and y in target sizes."""

    pose: Array
    """Where the dense ELM holds the target. It follows a pattern, which slides over the object."""
    offset: Array
    """From there to the object's outline, as the other measurements see it."""


class Hypothesis(NamedTuple):
    """One object in a frame, measured, fused and judged."""

    box: Box
    measurements: list[Measurement]
    cues: Cues
    features: Array
    """What the fitted models read: the cues, and their running means."""
    probability: float
    is_new: bool
    """Whether it was found by a search, and not followed from the last frame."""


class Standing(NamedTuple):
    """How a new find has stood among the other objects, over the frames in a row that showed it."""

    travel: Array
    """Its recent way (2,) through the scene, in its sizes."""
    jump: float
    """The cue of that name, when it was first found."""
    runner_up: float
    """The best recent score of another find."""
    stranger: float
    """Near 1 if the target has left at the edge, and this find has not been there."""


class State(NamedTuple):
    """An immutable value. The stages read it, and keep no copy of it."""

    box: Box
    """The last one that was believed."""
    expected: Array
    """Its pose, carried on by the motion model while the target is not seen."""
    trusted: Array
    """A pose from the latest trusted frames. What loses a target often bends its box first."""
    marked: Array
    recent: Array
    """The running mean of the cues on the object that is followed, even if that is only a lead."""
    usual: Cues
    """The slower running mean of a few cues on the target."""
    view: Array
    """The pattern of the last frame in which the target was seen."""
    velocity: Array = np.zeros(2)
    """In target sizes a frame."""
    alignment: Array = np.zeros(6)
    """A further offset, to a detector's boxes."""
    status: Status = Status.TRUSTED
    frames_seen: int = 1
    frames_unseen: int = 0
    frames_alone: float = np.inf
    """Trusted frames since a look-alike was near, or nothing was followed."""
    lead: Box | None = None
    """While the target is not seen, the likeliest find of the last frame."""
    standing: Standing | None = None
    evidence: float = 0
    """The sum (a CUSUM) of the lead's scores above the least, counted in frames that are sure."""
    doubt: float = 0
    """1 less the lowest score since the last trusted frame. What was learned then is suspect."""

    def reported(self, box: Box) -> Array:
        """Return the pose (6,) that users get for a box."""
        return geometry.displaced(box.pose, box.offset + self.alignment)

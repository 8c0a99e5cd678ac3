"""What is known about a track in one frame."""

import math
from dataclasses import dataclass, replace

from elm_sparse_tracker.core.arrays import Array, Pair
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.tracks.camera_motion import CameraMotion
from elm_sparse_tracker.tracks.motion import Motion
from elm_sparse_tracker.tracks.settings import TrackSettings

_STILL = CameraMotion()


@dataclass(frozen=True)
class State:
    """A track's box and motion in one frame. Places are complex numbers, x + iy."""

    time: float
    estimate: Estimate
    motion: Motion
    seen: bool = True
    """Whether the frame showed the object at the estimate."""
    crossing: bool = False
    """Whether another track was so near that the estimate may be on the wrong object."""
    camera: CameraMotion = _STILL
    """How the scene has moved since the state before."""

    @property
    def side(self) -> float:
        """The object's size: the mean side of its box."""
        return math.sqrt(math.prod(self.estimate.size))

    @property
    def place(self) -> complex:
        """The centre where the object was seen, or else where it is predicted."""
        return complex(*self.estimate.center) if self.seen else self.motion.place

    @property
    def expected(self) -> Box:
        """The box at that place."""
        place, (width, height) = self.place, self.estimate.size
        return place.real - width / 2, place.imag - height / 2, width, height

    @property
    def bottom(self) -> float:
        """The y of that box's lower side. Of two objects on the ground, the lower is in front."""
        return self.place.imag + self.estimate.size[1] / 2

    @property
    def anchor(self) -> Box:
        """Where its detection should be. In a crossing, the motion is surer than the estimate."""
        return replace(self, seen=False).expected if self.crossing else self.expected

    def variance(self, settings: TrackSettings) -> float:
        """Return the variance of a measured centre around the predicted one, along each axis."""
        return self.motion.place_variance + (settings.position_deviation * self.side) ** 2

    def moved(self, offset: complex, scale: Pair | Array = (1, 1)) -> 'State':
        """Move the box by `offset` and multiply its sides by `scale`."""
        (x, y), (width, height) = self.estimate.center, self.estimate.size
        size = width * float(scale[0]), height * float(scale[1])
        estimate = replace(self.estimate, center=(x + offset.real, y + offset.imag), size=size)
        motion = self.motion.moved(offset)
        return State(self.time, estimate, motion, self.seen, self.crossing, self.camera)

"""What the tracker believes about the target in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Estimate:
    """An oriented rectangle in 0-based pixels, with how far it can be trusted."""

    center: tuple[float, float]
    size: tuple[float, float]
    """Width and height along the rectangle's own axes."""
    angle: float
    """Radians in [-pi, pi], counter-clockwise on screen; 0 in the first frame."""
    score: float
    """In [0, 1], comparable between frames."""
    lost: bool
    """While true, the rectangle is the last one that was believed."""
    measured: bool = True
    """Whether this frame showed the target at the rectangle; false if it is carried on or lost."""

    def __post_init__(self) -> None:
        if self.lost:
            object.__setattr__(self, 'measured', False)

    @property
    def box(self) -> Box:
        """The upright ``(x, y, w, h)`` with the same centre and size; a tilt never inflates it."""
        (x, y), (width, height) = self.center, self.size
        return (x - width / 2, y - height / 2, width, height)

    @classmethod
    def from_box(cls, box: Sequence[float], score: float = 1.0, lost: bool = False) -> 'Estimate':
        """Describe an upright ``(x, y, w, h)``."""
        x, y, width, height = map(float, box)
        return cls((x + width / 2, y + height / 2), (width, height), 0.0, float(score), lost)

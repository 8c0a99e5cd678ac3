"""The demo's flight over the scene, and how well a tracker followed it."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.demo.scene import VEHICLES, VGA, Camera, Scene
from elm_sparse_tracker.evaluation.metrics import overlap
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame

FPS = 30
FRAMES = 13 * FPS
HELD = 0.5
"""The overlap from which a frame counts as followed."""


def camera_at(seconds: float, size: tuple[int, int] = VGA) -> Camera:
    """Return the camera of a drone that trails the vehicle loosely, sways and descends."""
    x = VEHICLES[0].position(seconds)[0] + 110 * math.cos(seconds / 3.5)
    y = 545 + 14 * math.sin(1.3 * seconds)
    return Camera((x, y), 1.2 - 0.2 * math.cos(seconds / 2.6), size)


def frames(scene: Scene, count: int = FRAMES, size: tuple[int, int] = VGA) -> Iterator[Frame]:
    """Yield the flight's frames."""
    for index in range(count):
        yield to_frame(index, scene.render(index / FPS, camera_at(index / FPS, size)))


def to_frame(index: int, image: Array) -> Frame:
    """Stamp a drawn image. Time begins at one second, since a stamp of zero means none."""
    stamp_ns = NANOSECONDS + index * NANOSECONDS // FPS
    return Frame(index, image, stamp_ns, time_ns=stamp_ns)


def truth_at(scene: Scene, index: int, size: tuple[int, int] = VGA) -> Estimate:
    """Return the ground truth of a frame."""
    return scene.truth(index / FPS, camera_at(index / FPS, size))


@dataclass
class Scorecard:
    """Judges the frames where the target is wholly in sight or wholly hidden."""

    before: list[float] = field(default_factory=list)
    after: list[float] = field(default_factory=list)
    """Overlaps before and after the target was hidden."""
    hidden: list[bool] = field(default_factory=list)
    """For each hidden frame, whether the tracker reported no target."""

    def add(self, truth: Estimate, found: Estimate | None) -> None:
        """Note what the tracker reported for a frame."""
        if truth.lost:
            self.hidden.append(found is None)
        elif truth.score == 1:
            value = float(overlap(truth.box, found.box)) if found else 0.0
            (self.after if self.hidden else self.before).append(value)

    def __str__(self) -> str:
        hidden = f'reported as lost in {sum(self.hidden)} of {len(self.hidden)} frames'
        return '\n'.join(
            [
                f'Before the wood:  {_describe(self.before)}',
                f'Under the wood:   {hidden}',
                f'After the wood:   {_describe(self.after)}',
            ]
        )


def _describe(values: list[float]) -> str:
    held = sum(value >= HELD for value in values)
    mean = statistics.fmean(values or [0.0])
    return f'followed in {held} of {len(values)} frames, mean overlap {mean:.2f}'

"""Three pickups that look alike cross each other's paths, and a slow detector sees them."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.demo.flight import FPS, HELD, to_frame
from elm_sparse_tracker.demo.scene import VEHICLES, Camera, Scene, Vehicle
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.tracks.association import assign

FRAMES = 8 * FPS
DETECTOR_PERIOD = 5
DETECTOR_DELAY = 3
"""In frames: the detector answers every fifth, a tenth of a second late."""

_RED = VEHICLES[0].paint
LOOK_ALIKES = (
    Vehicle(_RED, start=(190, 190), velocity=(55, 16)),
    Vehicle(_RED, start=(640, 228), velocity=(-56, 12)),
    Vehicle(_RED, start=(180, 420), velocity=(56, -20)),
)
_CAMERA = Camera((410, 290))
_HIDDEN = 0.4  # the overlap with a vehicle on top from which the detector misses one


class Crossing:
    """The scene, its ground truth and its detector."""

    def __init__(self) -> None:
        self._scene = Scene(LOOK_ALIKES)

    def frames(self) -> Iterator[Frame]:
        """Yield the frames."""
        for index in range(FRAMES):
            yield to_frame(index, self._scene.render(index / FPS, _CAMERA))

    def boxes(self, index: int) -> list[Box]:
        """Return each vehicle's true box in a frame."""
        return [self._scene.truth(index / FPS, _CAMERA, it).box for it in range(len(LOOK_ALIKES))]

    def detect(self, index: int) -> list[Estimate]:
        """Return boxes that are a pixel or two off, in no order, without the covered vehicles."""
        boxes, random = np.array(self.boxes(index)), np.random.default_rng(index)
        covered = np.triu(overlaps(boxes, boxes), 1).max(axis=1) > _HIDDEN
        found = random.permutation((boxes + random.normal(0, 1.2, boxes.shape))[~covered])
        return [Estimate.from_box(box, score=0.9) for box in found]


class IdScorecard:
    """Notes under which id each vehicle was followed, while no other touched it."""

    def __init__(self) -> None:
        self._ids: list[list[str]] = [[] for _ in LOOK_ALIKES]

    def add(self, truths: list[Box], found: Mapping[str, Estimate]) -> None:
        """Note what the tracker reported for a frame, by id."""
        names = list(found)
        pairs = dict(assign(overlaps(truths, [it.box for it in found.values()]) - HELD))
        for vehicle in np.flatnonzero(np.count_nonzero(overlaps(truths, truths), axis=1) == 1):
            self._ids[vehicle].append(names[pairs[vehicle]] if vehicle in pairs else '')

    def __str__(self) -> str:
        lines = []
        for number, ids in enumerate(self._ids, 1):
            held = list(filter(None, ids))
            names = ', then '.join(name for name, _ in itertools.groupby(held)) or 'none'
            lines.append(
                f'Pickup {number}: followed in {len(held)} of {len(ids)} frames; id {names}'
            )
        return '\n'.join(lines)

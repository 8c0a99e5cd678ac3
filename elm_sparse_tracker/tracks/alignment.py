"""A tracker whose boxes are aligned with a detector's."""

from elm_sparse_tracker.core.arrays import Pair, clamp
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.tracks.remote import Answer, AnyTracker, begin

_APART = 0.6
"""Below this overlap, the tracker's own box no longer stands for the aligned one."""


def moved(estimate: Estimate, offset: Pair, scale: Pair) -> Estimate:
    """Move a box by `offset` and multiply its sides by `scale`."""
    (x, y), (width, height) = estimate.center, estimate.size
    center, size = (x + offset[0], y + offset[1]), (width * scale[0], height * scale[1])
    return Estimate(center, size, estimate.angle, estimate.score, estimate.lost, estimate.measured)


def way_to(start: Estimate, end: Estimate) -> tuple[Pair, Pair]:
    """Return the offset and the scale that move one box onto another."""
    (x, y), (width, height) = start.center, start.size
    return (end.center[0] - x, end.center[1] - y), (end.size[0] / width, end.size[1] / height)


class AlignedTracker:
    """Reports a tracker's boxes with an offset and a scale.

    A tracker that is moved by a little returns in the next frame to the box that it has learned.
    So a small correction is kept here, and only a large one moves the tracker.
    """

    def __init__(self, tracker: AnyTracker, image: PreparedFrame, box: Box, stamp: float | None):
        self.tracker = tracker
        self._adopt(tracker.init(image.pixels, box, stamp))
        self._paused = False

    @property
    def estimate(self) -> Estimate:
        """The latest estimate."""
        return self._aligned(self._own)

    def update(self, image: PreparedFrame, stamp: float | None) -> None:
        """Find the target and learn from it."""
        self._own = self.tracker.update(image.pixels, self._usable(stamp))

    def locate(self, image: PreparedFrame, stamp: float | None) -> Answer:
        """Begin to find the target, and leave the rest to `conclude`."""
        answer = begin(self.tracker, 'locate', image, self._usable(stamp))
        return lambda: self._aligned(answer())

    def conclude(self, accept: bool, learn: bool) -> Answer:
        """Begin to take or reject what `locate` found. It holds once the answer is asked for."""
        answer = begin(self.tracker, 'conclude', accept=accept, learn=learn)

        def finish() -> Estimate:
            self._own = answer()
            return self.estimate

        return finish

    def move(self, image: PreparedFrame, box: Box, restart: bool = False) -> None:
        """Put the tracker at `box`, with all that it has learned unless it is to `restart`."""
        place = self.tracker.init if restart else self.tracker.correct
        self._adopt(place(image, _inside(box, image)))
        self._paused = True

    def align(self, image: PreparedFrame, box: Box, learn: bool) -> None:
        """Report `box` for the latest image. With `learn`, it is good enough to start afresh on."""
        if overlap(self._own.box, box) < _APART:
            self.move(image, box, restart=learn)
        (across, down), self._scale = way_to(self._own, Estimate.from_box(box))
        self._offset = across / self._own.size[0], down / self._own.size[1]

    def _adopt(self, estimate: Estimate) -> None:
        self._own, self._offset, self._scale = estimate, (0.0, 0.0), (1.0, 1.0)

    def _aligned(self, estimate: Estimate) -> Estimate:
        (across, down), (width, height) = self._offset, estimate.size
        return moved(estimate, (across * width, down * height), self._scale)

    def _usable(self, stamp: float | None) -> float | None:
        """Hide the frames before a move, which the tracker would make up for as dropped ones."""
        paused, self._paused = self._paused, False
        return None if paused else stamp


def _inside(box: Box, image: PreparedFrame) -> Box:
    """Shift a box just far enough for its centre to lie in the image."""
    x, y, width, height = box
    rows, columns = image.shape[:2]
    x, y = clamp(x, -width / 2, columns - width / 2), clamp(y, -height / 2, rows - height / 2)
    return x, y, width, height

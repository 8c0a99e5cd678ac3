"""Search the whole frame for a lost target, a few windows a frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.colours import ColourModel
from elm_sparse_tracker.core.arrays import Array, clamp
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import ANGLE, CENTER, SCALE
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, Verdict

_THUMBNAIL_PIXELS = 16_000
_MOST_TILES_A_SIDE = 200
_TARGET_PIXELS = 3
"""Side of the target in the thumbnail, as far as its pixels go round."""
_SCALE_STEPS = (0, 1, 0, -1, 0, 2, 0, -2)
_NEAR_PREFERENCE, _NEAR_TILES = 8.0, 1.5
"""Tiles within about so many of the last place are searched so many times as often."""
_SHAPE_AGE = 13
"""The earlier shape is one to two times this many trusted frames old, as the old weights are."""


@dataclass(frozen=True)
class SweepSettings:
    """The search while the target is lost."""

    # fmt: off
    windows: int = setting(1, 0, 50, live=True,
        doc='Windows in each frame besides the expected place. More find the target sooner and '
        'cost more.')
    weight: float = setting(0.9, 0.0, 1.0, live=True,
        doc='Weight of a find in one of them, against one at the expected place.')
    reluctance: float = setting(0.5, 0.0, 1.0, live=True,
        doc='Share of that weight that is withheld just after a loss, when the target is still '
        'near.')
    colour_preference: float = setting(20.0, 1.0, 1000.0, live=True,
        doc="How many times as often a tile with the target's colours is searched.")
    scale_step: float = setting(0.15, 0.0, 1.0, live=True,
        doc='Every other visit to a tile looks for a target one or two such steps larger or '
        'smaller.')
    lead_score: float = setting(0.2, 0.0, 1.0, live=True,
        doc='A find with this score gets one of the windows again in the next frame.')


class Sweep(Component[SweepSettings]):
    """Cuts the frame into tiles, and visits those whose wait times their promise is greatest."""

    def __init__(
        self, settings: SweepSettings, colours: ColourModel, reach: Array, marked: Array
    ) -> None:
        """``reach`` (2,) is the widths and heights that one window searches."""
        self.settings = settings
        self._colours = colours
        self._reach = reach
        self._marked = self._earlier = self._next_earlier = marked
        self._ageing = Schedule()
        self.restart()

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Keep a pose from before whatever may end in a loss."""
        if verdict.trusted and self._ageing.due(_SHAPE_AGE, True):
            self._earlier, self._next_earlier = self._next_earlier, choice.pose

    def shapes(self, last: Array) -> Array:
        """Return poses (3, 6) whose angle, size and shape are looked for in turn.

        The last one alone would not do: what lost the target often bent the box first.
        """
        return np.array([last, self._earlier, self._marked])

    def restart(self) -> None:
        """Forget which tiles were visited."""
        self._waits = np.empty((0, 0))

    def next_poses(self, frame: PreparedFrame, last: Array, count: int) -> Array:
        """Return poses (count or fewer, 6) in the middles of the next tiles."""
        extent = geometry.extent(frame)
        reach = np.minimum(geometry.size(last), geometry.size(self._earlier)) * self._reach
        pitch = reach + math.sin(last[ANGLE]) ** 2 * (reach[::-1] - reach)
        columns, rows = np.minimum(np.ceil(extent / pitch), _MOST_TILES_A_SIDE).astype(int)
        if self._waits.shape != (rows, columns):
            self._lay_tiles(extent, rows, columns, last)

        self._waits += 1
        promise = 1 + (self.settings.colour_preference - 1) * self._colour_evidence(frame, last)
        promise *= self._nearness
        chosen = np.argsort(-(self._waits * promise).ravel(), kind='stable')[:count]
        poses = self.shapes(last).take(self._visits[chosen], axis=0, mode='wrap')
        poses[:, CENTER] = self._centers[chosen]
        steps = np.take(_SCALE_STEPS, self._visits[chosen], mode='wrap')
        poses[:, SCALE] += self.settings.scale_step * steps
        self._waits.flat[chosen] = 0
        self._visits[chosen] += 1
        return poses

    def _lay_tiles(self, extent: Array, rows: int, columns: int, last: Array) -> None:
        cells = np.indices((rows, columns))[::-1].reshape(2, -1).T
        self._centers = (cells + 0.5) * extent / (columns, rows)
        self._visits = np.zeros(len(cells), int)
        distances = np.linalg.norm(
            (self._centers - last[CENTER]) * (columns, rows) / extent, axis=1
        ).reshape(rows, columns)
        self._nearness = 1 + _NEAR_PREFERENCE * np.exp(-(distances**2) / (2 * _NEAR_TILES**2))
        # The tiles near the last place count as having waited longest.
        self._waits = len(cells) / (1 + distances)

    def _colour_evidence(self, frame: PreparedFrame, last: Array) -> Array:
        """Return, in [0, 1] for each tile, how much its best spot stands out in the colours."""
        rows, columns = self._waits.shape
        affordable = math.isqrt(_THUMBNAIL_PIXELS // (rows * columns))
        side = int(clamp(affordable, 1, round(_TARGET_PIXELS * self._reach.max())))
        extent, shape = geometry.extent(frame), (columns * side, rows * side)
        posterior = self._colours.posterior(
            geometry.resample(frame, geometry.PIXELS, (0, 0), extent, shape)
        )
        box = np.clip(geometry.size(last) * shape / extent, 1, shape).round().astype(int)
        contrast = cv2.blur(posterior, box.tolist()) - cv2.blur(posterior, (3 * box).tolist())
        best = contrast.reshape(rows, side, -1).max(axis=1).reshape(rows, columns, side).max(axis=2)
        return (np.maximum(best, 0) / max(best.max(), 1e-3)) ** 4

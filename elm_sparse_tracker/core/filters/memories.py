"""The dense ELM's output weights: the recent ones, and those of the marked frame."""

import copy
import math
from dataclasses import dataclass

from elm_sparse_tracker.core.arrays import Array, Pair
from elm_sparse_tracker.core.filters.cell_grid import CellGrid
from elm_sparse_tracker.core.filters.dense_elm import DenseElm, blended, centered
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Status


@dataclass(frozen=True)
class DenseSettings:
    """How the dense ELM picks its peak, and how it is trained."""

    # fmt: off
    colour_weight: float = setting(0.75, 0.0, 2.0, live=True,
        doc="Weight of a box's colours beside the ELM's output. It is multiplied by 0.5 while "
        'the target looks as it was marked, and by up to 1.5 once that look is gone.')
    recent_rate: float = setting(0.06, 0.0, 1.0, live=True,
        doc='Share of the training sample that a frame replaces. The first are averaged evenly.')
    first_weight: float = setting(0.9, 0.0, 5.0,
        doc="Weight of the marked frame's output weights in a candidate's confidence. It pulls "
        'the box back onto what was marked.')
    mirror_share: float = setting(0.3, 0.0, 0.5,
        doc="Share of the marked frame's mirror image in its training sample. Most objects are "
        'roughly symmetric, or turn round, and their backgrounds are not.')
    familiar_above: float = setting(0.38, 0.01, 2.0, live=True,
        doc='From this response of those weights up, the target still looks as it was marked.')
    penalty: float = setting(0.6, 0.001, 1000.0, live=True,
        doc='ADMM penalty for each cell of the box. Higher changes the weights more slowly.')
    interval: int = setting(2, 1, 1000, live=True, doc='Frames between training steps.')
    first_steps: int = setting(20, 1, 200, doc='Training steps on the marked frame.')
    first_share: float = setting(0.1, 0.0, 1.0, live=True,
        doc="Share of the marked frame's weights in finding the peak. Higher takes the target back "
        'from an occluder sooner, and follows a change of pose less.')


class Memories:
    """Trains the recent weights, and keeps the first ones."""

    weights: Array
    """The supported cells (k, channels) of the recent weights, plus some of the first."""

    def __init__(self, settings: DenseSettings, grid: CellGrid, spectrum: Array) -> None:
        """Train on the rfft2 of the marked window's hidden outputs."""
        self._grid = grid
        self._training, self._learned = Schedule(), 0
        self._elm = DenseElm(grid.labels, spectrum.shape[-1])
        self._sample = centered(spectrum, grid.middle)
        self._first_weights: Array | float = 0.0
        self._train(settings, settings.first_steps)
        self._first_weights = settings.first_weight * self.weights
        self.weights += self._first_weights
        self.first = self.recent
        """The spectrum of the marked frame's weights."""
        self._save()

    @property
    def recent(self) -> Array:
        """The spectrum of the recent weights."""
        return self._elm.spectrum

    def learn(self, settings: DenseSettings, spectrum: Array, cell: Pair, status: Status) -> None:
        """Take in a window's spectrum with the target at ``cell``, as far as the status allows.

        A loss goes back to the last training step in a trusted frame.
        """
        if status is Status.LOST:
            elm, self.weights, self._sample = self._saved
            self._elm = copy.copy(elm)
        elif status.learns:
            self._learned += 1
            rate = max(settings.recent_rate, 1 / (self._learned + 1))
            self._sample = blended(self._sample, spectrum, cell, rate)
        if self._training.due(settings.interval, status.learns):
            self._train(settings, steps=1)
            if status is Status.TRUSTED:
                self._save()

    def _save(self) -> None:
        self._saved: tuple = copy.copy(self._elm), self.weights, self._sample

    def _train(self, settings: DenseSettings, steps: int) -> None:
        penalty = settings.penalty * math.prod(self._grid.target)
        beta = self._elm.train(self._sample, self._grid.support, penalty, steps)
        cells = beta.reshape(self._grid.cells**2, -1)
        self.weights = cells.take(self._grid.supported, axis=0) + self._first_weights

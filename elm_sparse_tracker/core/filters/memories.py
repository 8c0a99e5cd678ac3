"""The dense ELM's output weights at three ages: recent, old, and from the marked frame."""

import copy
import math
from dataclasses import dataclass

from elm_sparse_tracker.core.appearance.colours import ColourModel
from elm_sparse_tracker.core.arrays import Array, Pair
from elm_sparse_tracker.core.filters.cell_grid import CellGrid
from elm_sparse_tracker.core.filters.dense_elm import DenseElm, blended, centered
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.settings import setting


@dataclass(frozen=True)
class DenseSettings:
    """How the dense ELM picks its peak, and how it is trained."""

    # fmt: off
    colour_weight: float = setting(0.85, 0.0, 2.0, live=True,
        doc="Weight of a box's colours beside the ELM's output.")
    convincing: float = setting(0.65, 0.0, 2.0, live=True,
        doc='Below this share of the usual peak, the wider windows are examined too.')
    usual_rate: float = setting(0.03, 0.0, 1.0, live=True,
        doc='Share of the usual peak and confidence that each frame replaces.')
    recent_rate: float = setting(0.092, 0.0, 1.0, live=True,
        doc='Share of the recent training sample that each frame replaces.')
    lasting_rate: float = setting(0.015, 0.0, 1.0, live=True,
        doc='Share of the lasting training sample that each training step replaces.')
    lasting_share: float = setting(0.18, 0.0, 1.0, live=True,
        doc='Weight of the lasting sample in training. Higher drifts less and adapts less.')
    first_weight: float = setting(0.9, 0.0, 5.0,
        doc="Weight of the marked frame's output weights in a candidate's confidence. It pulls "
        'the box back onto what was marked.')
    silhouette_power: float = setting(0.28, 0.0, 2.0, live=True,
        doc="How strongly the weights are confined to the target's colours.")
    penalty: float = setting(0.9, 0.001, 1000.0, live=True,
        doc='ADMM penalty for each cell of the box. Higher changes the weights more slowly.')
    interval: int = setting(2, 1, 1000, live=True, doc='Frames between training steps.')
    first_steps: int = setting(20, 1, 200, doc='Training steps on the marked frame.')
    old_age: int = setting(13, 1, 10000, live=True,
        doc='The old weights are one to two times this many trusted frames behind the recent '
        'ones.')
    old_first_share: float = setting(0.33, 0.0, 1.0, live=True,
        doc="Share of the marked frame's weights in the old ones.")
    old_share: float = setting(0.22, 0.0, 1.0, live=True,
        doc='Share of the old weights in finding the peak. Higher takes the target back from an '
        'occluder sooner, and follows a change of pose less.')


class Memories:
    """Trains the recent weights. The old ones have not seen what was learned lately."""

    weights: Array
    """The supported cells (k, channels) of the recent weights, plus some of the first."""

    def __init__(
        self, settings: DenseSettings, grid: CellGrid, colours: ColourModel, spectrum: Array
    ) -> None:
        """Train on the rfft2 of the marked window's hidden outputs."""
        self._grid, self._colours = grid, colours
        self._elm = DenseElm(grid.labels, spectrum.shape[-1])
        self._training, self._ageing = Schedule(), Schedule()
        self.recent_sample = self._lasting_sample = centered(spectrum, grid.middle)
        """The spectrum of the recent windows' mean, centred on the target."""
        self._first_weights: Array | float = 0.0
        self._train(settings, settings.first_steps)
        self._first_weights = settings.first_weight * self.weights
        self.weights += self._first_weights
        self.first = self.old = self._next_old = self.recent
        """The spectra of the marked frame's weights, and of the old ones."""
        self._save()

    @property
    def recent(self) -> Array:
        """The spectrum of the recent weights."""
        return self._elm.spectrum

    def observe(self, settings: DenseSettings, spectrum: Array, cell: Pair) -> None:
        """Take in a window's spectrum, with the target at ``cell``."""
        self.recent_sample = blended(self.recent_sample, spectrum, cell, settings.recent_rate)

    def advance(self, settings: DenseSettings, sure: bool, trusted: bool, busy: bool) -> None:
        """Count a frame, and train or age the weights if that is due.

        So that no frame is slow, training waits one frame longer if this one was ``busy``.
        """
        if self._training.due(settings.interval + busy, sure):
            rate = settings.lasting_rate
            self._lasting_sample = _mixed(self._lasting_sample, self.recent_sample, rate)
            self._train(settings, steps=1)
            if trusted:
                self._save()
        if trusted and self._ageing.due(settings.old_age, True):
            self.old = _mixed(self._next_old, self.first, settings.old_first_share)
            self._next_old = self.recent

    def roll_back(self) -> None:
        """Go back to the last training step in a trusted frame."""
        elm, self.weights, self.recent_sample = self._saved
        self._elm = copy.copy(elm)

    def _save(self) -> None:
        self._saved: tuple[DenseElm, Array, Array] = (
            copy.copy(self._elm),
            self.weights,
            self.recent_sample,
        )

    def _train(self, settings: DenseSettings, steps: int) -> None:
        grid = self._grid
        sample = _mixed(self.recent_sample, self._lasting_sample, settings.lasting_share)
        support = grid.support * self._colours.silhouette(grid.offsets) ** settings.silhouette_power
        penalty = settings.penalty * math.prod(grid.target)
        beta = self._elm.train(sample, support / support.max(), penalty, steps)
        cells = beta.reshape(grid.cells**2, -1)
        self.weights = cells.take(grid.supported, axis=0) + self._first_weights


def _mixed(spectrum: Array, other: Array, share: float) -> Array:
    return blended(spectrum, other, (0, 0), share)

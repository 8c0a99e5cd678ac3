"""Candidate reduction by an ELM that scores every place in a window at once."""

from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.cell_features import CellFeatures
from elm_sparse_tracker.core.appearance.colours import CORE, ColourModel
from elm_sparse_tracker.core.arrays import Array, Image, clamp
from elm_sparse_tracker.core.filters.cell_grid import CellGrid
from elm_sparse_tracker.core.filters.dense_elm import (
    DenseElm,
    blend_centered,
    confidences_under,
    everywhere,
)
from elm_sparse_tracker.core.filters.stencil import Stencil
from elm_sparse_tracker.core.fourier import rfft2
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.learning import RunningMean, Schedule
from elm_sparse_tracker.core.proposals.search import Plan, Window
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Candidates, Choice, Component, PatchExtractor, Verdict

_RIVAL_MEMORY = 0.97
_UNSEEN_OVER_SEEN = 0.7
"""A guess at the confidence on later frames, over that on the frame that was trained on."""


@dataclass(frozen=True)
class DenseSettings:
    """How the dense ELM picks its peak, and how it is trained."""

    colour_weight: float = setting(0.37, 0.0, 2.0, live=True)
    """Weight of a box's colours beside the ELM's output."""
    convincing: float = setting(0.47, 0.0, 2.0, live=True)
    """Below this share of the usual peak, the wider windows are examined too."""
    usual_rate: float = setting(0.03, 0.0, 1.0, live=True)
    """Share of the usual peak and confidence that each frame replaces."""
    recent_rate: float = setting(0.09, 0.0, 1.0, live=True)
    """Share of the recent training sample that each frame replaces."""
    lasting_rate: float = setting(0.015, 0.0, 1.0, live=True)
    """Share of the lasting training sample that each training step replaces."""
    lasting_share: float = setting(0.2, 0.0, 1.0, live=True)
    """Weight of the lasting sample in training. Higher drifts less and adapts less."""
    first_weight: float = setting(0.5, 0.0, 5.0)
    """Weight of the marked frame's output weights in a candidate's confidence. It pulls the box
    back onto what was marked."""
    silhouette_power: float = setting(0.3, 0.0, 2.0, live=True)
    """How strongly the weights are confined to the target's colours."""
    penalty: float = setting(1.0, 0.001, 1000.0, live=True)
    """ADMM penalty for each cell of the box. Higher changes the weights more slowly."""
    interval: int = setting(4, 1, 1000, live=True)
    """Frames between training steps."""
    first_steps: int = setting(20, 1, 200)
    """Training steps on the marked frame."""


@dataclass(frozen=True)
class _Peak:
    """The best place in a window."""

    merit: float
    """The confidence and the colours, weighted by how likely the place was beforehand."""
    runner_up: float
    """The best merit in the rest of the window."""
    pose: Array
    window: Window
    hidden: Array
    spectrum: Array


class DenseFilter(Component[DenseSettings]):
    """Scores a box at every cell of each window, and keeps a stencil of poses around the best."""

    def __init__(
        self,
        settings: DenseSettings,
        grid: CellGrid,
        features: CellFeatures,
        colours: ColourModel,
        extractor: PatchExtractor,
        stencil: Stencil,
    ) -> None:
        self.settings = settings
        self._grid, self._features, self._colours = grid, features, colours
        self._extractor, self._stencil = extractor, stencil
        self._schedule = Schedule()
        self._rival = 0.0

    def start(self, frame: PreparedFrame, pose: Array) -> None:
        """Train on the marked frame."""
        window = Window(pose, focused=True)
        _, hidden = self._look(frame, window)
        self._elm = DenseElm(self._grid.labels, len(hidden))
        self._recent = np.zeros_like(self._elm.spectrum)
        blend_centered(self._recent, rfft2(hidden), self._grid.middle, 1.0)
        self._lasting = self._recent.copy()
        self._first_weights: Array | float = 0.0
        self._train(self.settings.first_steps)
        self._first_weights = self.settings.first_weight * self._weights
        self._weights += self._first_weights
        peak = self._examine(frame, window)
        self._usual_merit = RunningMean(_UNSEEN_OVER_SEEN * peak.merit)
        self._usual = RunningMean(_UNSEEN_OVER_SEEN * float(self._confidences(peak, pose[None])[0]))

    def keep_best(self, frame: PreparedFrame, plan: Plan) -> Candidates:
        """Return the stencil around the best peak, with confidences that are usually 1."""
        peaks = [self._examine(frame, window) for window in plan.windows]
        if max(peak.merit for peak in peaks) < self.settings.convincing * self._usual_merit.level:
            peaks += [self._examine(frame, window) for window in plan.reserve()]
        self._peak = max(peaks, key=lambda peak: peak.merit)
        poses = self._stencil.around(self._peak.pose)
        confidences = self._confidences(self._peak, poses) / self._usual.level
        return Candidates(
            poses, self._extractor.cut(frame, poses), confidences, self._rivalry(peaks)
        )

    def confidence_at(self, frame: PreparedFrame, pose: Array) -> float:
        """Return the confidence of the best peak near a pose, or 0 if that lies off the box."""
        peak = self._examine(frame, Window(pose, focused=True))
        if geometry.distance(pose, peak.pose) > 0.5:
            return 0.0
        return float(self._confidences(peak, peak.pose[None])[0]) / self._usual.level

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Train on the window that was just examined, moved to centre on the result."""
        settings, peak = self.settings, self._peak
        if verdict.believed:
            self._usual.follow(choice.confidence * self._usual.level, settings.usual_rate)
            self._usual_merit.follow(peak.merit, settings.usual_rate)
        if verdict.sure and peak.window.focused:
            cell = self._grid.cell_of(peak.window.pose, choice.pose)
            blend_centered(self._recent, peak.spectrum, cell, settings.recent_rate)
        if self._schedule.due(settings.interval, verdict.sure):
            blend_centered(self._lasting, self._recent, (0, 0), settings.lasting_rate)
            self._train(steps=1)

    def _rivalry(self, peaks: list[_Peak]) -> float:
        """Compare the best peak with all other places, remembering those of earlier frames."""
        best = self._peak
        rivals = [
            peak.merit if geometry.distance(best.pose, peak.pose) > 1 else peak.runner_up
            for peak in peaks
        ]
        self._rival = max(self._rival * _RIVAL_MEMORY, *rivals)
        return self._rival / max(best.merit, 1e-6)

    def _look(self, frame: PreparedFrame, window: Window) -> tuple[Image, Array]:
        """Return a window's pixels and hidden outputs."""
        image = geometry.sample_around(frame, window.pose, self._grid.span, self._features.pixels)
        return image, self._features.hidden(image, self._grid.taper if window.focused else None)

    def _examine(self, frame: PreparedFrame, window: Window) -> _Peak:
        settings, grid = self.settings, self._grid
        image, hidden = self._look(frame, window)
        spectrum = rfft2(hidden)
        confidences = everywhere(spectrum, self._elm.spectrum)
        prior = window.weight * (grid.prior if window.focused else grid.inside)
        merits = (confidences + settings.colour_weight * self._box_colours(image)) * prior
        row, column = divmod(int(merits.argmax()), grid.cells)
        cell = np.array([_summit(confidences[row], column), _summit(confidences[:, column], row)])
        pose = grid.pose_at(window.pose, cell)
        merit, reach = float(merits[row, column]), round(grid.target.prod() ** 0.5)
        merits[
            max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1
        ] = 0
        return _Peak(merit, float(merits.max()), pose, window, hidden, spectrum)

    def _box_colours(self, image: Image) -> Array:
        """Return the mean colour posterior (n, n) in the core of the box at each cell."""
        posterior = self._colours.posterior(cv2.resize(image, (2 * self._grid.cells,) * 2))
        width, height = (2 * round(CORE * side) + 1 for side in self._grid.target.tolist())
        return cv2.blur(posterior, (width, height))[::2, ::2]

    def _confidences(self, peak: _Peak, poses: Array) -> Array:
        grid, window = self._grid, peak.window.pose
        return confidences_under(
            self._weights, grid.supported_offsets, peak.hidden, window, poses, *grid.target
        )

    def _train(self, steps: int) -> None:
        settings, grid = self.settings, self._grid
        sample = self._recent + settings.lasting_share * (self._lasting - self._recent)
        support = (
            grid.support * self._colours.silhouette(*grid.offsets) ** settings.silhouette_power
        )
        penalty = settings.penalty * grid.target.prod()
        self._elm.train(sample, support / support.max(), penalty, steps)
        self._weights = self._elm.beta[:, grid.supported].T.copy() + self._first_weights


def _summit(values: Array, index: int) -> float:
    """Return where the parabola through three neighbours peaks, within half a cell."""
    before, at, after = values.take([index - 1, index, index + 1], mode='wrap').tolist()
    return index + clamp((before - after) / (2 * min(before - 2 * at + after, -1e-6)), -0.5, 0.5)

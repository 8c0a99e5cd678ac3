"""Candidate reduction by an ELM that scores every place in a window at once."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from elm_sparse_tracker.core import pose as poses_
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.cell_features import CellFeatures
from elm_sparse_tracker.core.colours import CORE, ColourModel
from elm_sparse_tracker.core.dense_elm import DenseElm, offsets
from elm_sparse_tracker.core.refiner import Stencil
from elm_sparse_tracker.core.search import Plan, Window
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Candidates, Choice, Cutter, Schedule, Usual, Verdict

_LONGEST_LOG_ASPECT = 1.2
_FEWEST_TARGET_CELLS = 4
_UNSEEN_OVER_SEEN = 0.6
"""A guess at the confidence on later frames, over that on the frame that was trained on."""


@dataclass(frozen=True)
class DenseSettings:
    """The dense ELM's window and training. Lengths are in box sizes."""

    cells: int = setting(40, 'Side of the window in cells.', 32, 56)
    span: float = setting(4.4, 'Side of the window. Wider survives faster motion.', 3.5, 10.0)
    smallest_cell: float = setting(
        1.5, 'Fewest pixels of the frame to a cell; this widens the window of a small target.',
        0.1, 10.0,
    )  # fmt: skip
    elongation: float = setting(
        0.67, "How much of the box's shape its cells keep: 0 makes it square, 1 keeps all.",
        0.0, 1.0,
    )  # fmt: skip
    taper: float = setting(0.7, 'Power of the Hann taper of a focused window.', 0.0, 2.0)
    motion_deviation: float = setting(
        1.5, 'How far from the middle of a focused window the target is expected.', 0.1, 10.0
    )
    colour_weight: float = setting(
        0.36, "Weight of a box's colours beside the ELM's output.", 0.0, 2.0, live=True
    )
    wide_weight: float = setting(
        0.66, 'Weight of a find in an unfocused window, against one in a focused window.', 0.0, 1.0,
        live=True,
    )  # fmt: skip
    convincing: float = setting(
        0.52, 'Below this share of the usual confidence, the wider windows are examined too.',
        0.0, 2.0, live=True,
    )  # fmt: skip
    label_deviation: float = setting(0.06, 'Width of the Gaussian training label.', 0.01, 1.0)
    support: float = setting(1.3, 'Side of the region that has output weights.', 0.5, 1.5)
    silhouette_power: float = setting(
        0.33, "How strongly the weights are confined to the target's colours.", 0.0, 2.0, live=True
    )
    penalty: float = setting(
        1.0, 'ADMM penalty for each cell of the box. Higher changes the weights more slowly.',
        0.001, 1000.0, live=True,
    )  # fmt: skip
    rate: float = setting(
        0.08, 'Share of the training sample that each frame replaces.', 0.0, 1.0, live=True
    )
    interval: int = setting(3, 'Frames between training steps.', 1, 1000, live=True)
    first_steps: int = setting(20, 'Training steps on the marked frame.', 1, 200)
    usual_rate: float = setting(
        0.04, 'Share of the usual confidence that each frame replaces.', 0.0, 1.0, live=True
    )


@dataclass(frozen=True)
class _Peak:
    """The best place in a window."""

    merit: float
    """The confidence and the colours, weighted by how likely the place was beforehand."""
    confidence: float
    pose: Array
    window: Window
    hidden: Array
    spectrum: Array


class DenseFilter:
    """Scores some 1,600 places a window, and keeps a stencil of poses around the best."""

    def __init__(
        self,
        settings: DenseSettings,
        features: CellFeatures,
        colours: ColourModel,
        cutter: Cutter,
        stencil: Stencil,
    ) -> None:
        self.settings = settings
        self._features = features
        self._colours = colours
        self._cutter = cutter
        self._stencil = stencil
        self._schedule = Schedule()

    def start(self, frame: Image, pose: Array) -> None:
        """Lay the cells over the marked box, and train on it."""
        settings = self.settings
        self.grid = grid = CellGrid(settings, pose)
        window = Window(pose, focused=True)
        spectrum = fft.rfft2(self._hidden(self._image(frame, window), window))
        self._elm = DenseElm(grid.labels, spectrum, np.full(2, grid.middle))
        self._train(settings.first_steps)
        peak = self._examine(frame, window)
        self._usual = Usual(_UNSEEN_OVER_SEEN * peak.confidence)
        self._usual_merit = Usual(peak.merit - (1 - _UNSEEN_OVER_SEEN) * peak.confidence)

    def keep_best(self, frame: Image, plan: Plan) -> Candidates:
        """Return the stencil around the best peak, with confidences of 1 where they are usual."""
        peaks = [self._examine(frame, window) for window in plan.windows]
        if self._usual_merit.ratio(max(peak.merit for peak in peaks)) < self.settings.convincing:
            peaks += [self._examine(frame, window) for window in plan.reserve()]
        self._peak = peak = max(peaks, key=lambda peak: peak.merit)
        poses = self._stencil.around(peak.pose)
        confidences = self._elm.under(peak.hidden, self.grid.maps(peak.window.pose, poses))
        return Candidates(poses, self._cutter.cut(frame, poses), self._usual.ratio(1) * confidences)

    def learn(self, frame: Image, choice: Choice, verdict: Verdict) -> None:
        """Train on the window that was just examined, moved to centre on the result."""
        settings, peak = self.settings, self._peak
        if verdict.believed:
            self._usual.follow(peak.confidence, settings.usual_rate)
            self._usual_merit.follow(peak.merit, settings.usual_rate)
        if verdict.sure and peak.window.focused:
            center = self.grid.maps(peak.window.pose, choice.pose[None])[0, :, 2]
            self._elm.remember(peak.spectrum, center, settings.rate)
        if self._schedule.due(settings.interval, verdict.sure):
            self._train(steps=1)

    def _examine(self, frame: Image, window: Window) -> _Peak:
        image = self._image(frame, window)
        hidden = self._hidden(image, window)
        spectrum = fft.rfft2(hidden)
        confidences = self._elm.everywhere(spectrum)
        prior = self.grid.prior if window.focused else self.settings.wide_weight * self.grid.inside
        merits = (confidences + self.settings.colour_weight * self._box_colours(image)) * prior
        row, column = divmod(int(merits.argmax()), len(merits))
        cell = np.array([_summit(confidences[row], column), _summit(confidences[:, column], row)])
        pose = poses_.shifted(window.pose, ((cell - self.grid.middle) / self.grid.target)[None])[0]
        merit, confidence = float(merits[row, column]), float(confidences[row, column])
        return _Peak(merit, confidence, pose, window, hidden, spectrum)

    def _image(self, frame: Image, window: Window) -> Image:
        side = self._features.pixels
        return poses_.sample_around(frame, window.pose, self.grid.span, (side, side))

    def _hidden(self, image: Image, window: Window) -> Array:
        hidden = self._features.hidden(image)
        if window.focused:
            hidden *= self.grid.taper
        return hidden

    def _box_colours(self, image: Image) -> Array:
        """Return the mean colour posterior (n, n) in the core of the box at each cell."""
        cells = self.settings.cells
        posterior = self._colours.posterior(cv2.resize(image, (2 * cells, 2 * cells)))
        width, height = (2 * round(CORE * side) + 1 for side in self.grid.target.tolist())
        return cv2.blur(posterior, (width, height))[::2, ::2]

    def _train(self, steps: int) -> None:
        settings, grid = self.settings, self.grid
        support = grid.box * self._colours.silhouette(*grid.places) ** settings.silhouette_power
        self._elm.train(support / support.max(), settings.penalty * grid.target.prod(), steps)


class CellGrid:
    """A window's cells, over which the target always has the same size."""

    def __init__(self, settings: DenseSettings, pose: Array) -> None:
        cells = settings.cells
        side = min(cells / settings.span, math.exp(pose[poses_.SCALE]) / settings.smallest_cell)
        side = max(side, _FEWEST_TARGET_CELLS)
        aspect = pose[poses_.ASPECT] * settings.elongation
        aspect = min(max(aspect, -_LONGEST_LOG_ASPECT), _LONGEST_LOG_ASPECT)
        self.target = side * np.exp([aspect / 2, -aspect / 2])
        """The box's width and height in cells."""
        self.span = cells / self.target
        """The window's width and height in box sizes."""
        self.middle = (cells - 1) / 2

        # Around cell (0, 0), as the output weights are.
        across, down = np.meshgrid(offsets(cells), offsets(cells))
        self.places = across / self.target[0], down / self.target[1]
        self.labels = np.exp(-(across**2 + down**2) / (2 * (settings.label_deviation * side) ** 2))
        reach = settings.support * self.target / 2 + 0.5
        box = (reach[0] - np.abs(across)).clip(0, 1) * (reach[1] - np.abs(down)).clip(0, 1)
        self.box = box.astype(np.float32)

        # Around the middle, as a window is.
        ticks = np.abs(np.arange(cells) - self.middle)
        across, down = np.meshgrid(ticks / self.target[0], ticks / self.target[1])
        self.prior = np.exp(-(across**2 + down**2) / (2 * settings.motion_deviation**2))
        self.inside = (across < (self.span[0] - 1) / 2) & (down < (self.span[1] - 1) / 2)
        hann = np.hanning(cells + 2)[1:-1] ** settings.taper
        self.taper = np.outer(hann, hann).astype(np.float32)

    def maps(self, window: Array, poses: Array) -> Array:
        """Return the maps (r, 2, 3) from the cells around each pose into a window's cells."""
        maps = np.linalg.solve(poses_.matrices(window), poses_.matrices(poses))[:, :2]
        maps *= self.target[:, None]
        maps[..., :2] /= self.target
        maps[..., 2] += self.middle
        return maps


def _summit(values: Array, index: int) -> float:
    """Return where the parabola through three neighbours peaks, within half a cell."""
    before, at, after = values.take([index - 1, index, index + 1], mode='wrap').tolist()
    shift = (before - after) / (2 * min(before - 2 * at + after, -1e-6))
    return index + min(max(shift, -0.5), 0.5)

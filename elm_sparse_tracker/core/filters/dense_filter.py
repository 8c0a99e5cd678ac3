"""Candidate reduction by an ELM that scores every place in a window at once."""

import cv2

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.cell_features import CellFeatures
from elm_sparse_tracker.core.appearance.colours import CORE, ColourModel, box_colours
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.filters.cell_grid import CellGrid
from elm_sparse_tracker.core.filters.dense_elm import confidences_under, everywhere
from elm_sparse_tracker.core.filters.lookalikes import Lookalikes
from elm_sparse_tracker.core.filters.memories import DenseSettings, Memories
from elm_sparse_tracker.core.filters.response import (
    APART,
    Peak,
    Response,
    best_outputs,
    find_summits,
)
from elm_sparse_tracker.core.filters.scenery import Scenery
from elm_sparse_tracker.core.filters.stencil import Stencil
from elm_sparse_tracker.core.filters.surroundings import Surroundings, window_cosine
from elm_sparse_tracker.core.fourier import rfft2
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.learning import RunningMean
from elm_sparse_tracker.core.proposals.search import Plan, Window
from elm_sparse_tracker.core.stages import (
    Candidates,
    Choice,
    Component,
    Evidence,
    PatchExtractor,
    Verdict,
)

_UNSEEN_OVER_SEEN = 0.7
"""A guess at the confidence on later frames, over that on the frame that was trained on."""
_OLD_SHARE_WHILE_LOST = 0.5
_PEAKS = 3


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
        lookalikes: Lookalikes,
    ) -> None:
        self.settings = settings
        self._grid, self._features, self._colours = grid, features, colours
        self._extractor, self._stencil, self._lookalikes = extractor, stencil, lookalikes
        self._lost = self._busy = False

    def start(self, frame: PreparedFrame, pose: Array) -> None:
        """Train on the marked frame."""
        window = Window(pose, focused=True)
        hidden = self._look(frame, window)[1]
        spectrum = rfft2(hidden)
        self._memories = Memories(self.settings, self._grid, self._colours, spectrum)
        self._surroundings = Surroundings(self._grid, spectrum, hidden)
        self._scenery = Scenery(frame, pose)
        self._usual_merit = RunningMean(1.0)
        peak = self._examine(frame, [window])[0]
        confidence = float(self._confidences(peak, pose[None])[0])
        self._usual_merit = RunningMean(_UNSEEN_OVER_SEEN * peak.merit)
        self._usual_confidence = RunningMean(_UNSEEN_OVER_SEEN * confidence)

    def keep_best(self, frame: PreparedFrame, plan: Plan) -> Candidates:
        """Return the stencil around the best peak, with confidences that are usually 1."""
        usual, expected = self._usual_merit.level, plan.expected
        peaks, foreseen = self._examine(frame, plan.windows), [expected]
        if max(peak.merit for peak in peaks) < self.settings.convincing * usual:
            reserve = plan.reserve()
            peaks += self._examine(frame, reserve)
            foreseen += [window.pose for window in reserve]
        self._busy = len(foreseen) > 1
        self._peak = peak = self._lookalikes.choose(peaks, expected, usual)
        pose = peak.response.window.pose.copy()
        pose[geometry.CENTER] = peak.place
        poses = self._stencil.around(pose)
        confidences = self._confidences(peak, poses) / self._usual_confidence.level
        evidence = self._evidence(
            frame, pose, jump=min(geometry.distance(it, pose) for it in foreseen)
        )
        return Candidates(poses, self._extractor.cut(frame, poses), confidences, evidence)

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Train on the window that was just examined, moved to centre on the result."""
        settings, response, self._lost = self.settings, self._peak.response, verdict.lost
        if verdict.believed:
            usual = self._usual_confidence
            usual.follow(choice.confidence * usual.level, settings.usual_rate)
            self._usual_merit.follow(self._peak.merit, settings.usual_rate)
        if verdict.sure and response.window.focused:
            cell = self._grid.cell_of(response.window.pose, choice.pose)
            self._memories.observe(settings, response.spectrum, cell)
            if verdict.trusted:
                self._surroundings.observe(response.spectrum, response.hidden, cell)
                self._busy |= self._scenery.observe(frame, choice.pose)
        self._memories.advance(settings, verdict.sure, verdict.trusted, self._busy)

    def roll_back(self) -> None:
        """Go back to the recent weights as they were last trusted."""
        self._memories.roll_back()

    def relocate(self, frame: PreparedFrame, pose: Array) -> None:
        """End a loss."""
        self._lost = False

    def _evidence(self, frame: PreparedFrame, pose: Array, jump: float) -> Evidence:
        peak, response = self._peak, self._peak.response
        grid = self._grid
        old, old_rival, first, cell = best_outputs(
            response.outputs, grid.inside, peak.cell, grid.target
        )
        x, y = grid.place_of(response.window.pose, cell)
        as_target, as_surroundings = self._surroundings.likeness(response.hidden, peak.cell)
        is_scenery = self._lost and self._scenery.held(frame, pose)
        if is_scenery:
            self._lookalikes.add(peak)
        return Evidence(
            rivalry=self._lookalikes.rivalry,
            lookalike=is_scenery or self._lookalikes.is_known(peak),
            old=old,
            old_rival=old_rival,
            first=first,
            first_offset=(x - peak.place[0], y - peak.place[1]),
            as_target=as_target,
            as_surroundings=as_surroundings,
            stillness=window_cosine(response.spectrum, self._memories.recent_sample, peak.cell),
            jump=jump,
        )

    def _look(self, frame: PreparedFrame, window: Window) -> tuple[Image, Array]:
        """Return a window's pixels and hidden outputs."""
        image = geometry.sample_around(frame, window.pose, self._grid.span, self._features.pixels)
        return image, self._features.hidden(image, self._grid.taper if window.focused else None)

    def _examine(self, frame: PreparedFrame, windows: list[Window]) -> list[Peak]:
        """Return the best peaks of each window."""
        settings, grid, memories = self.settings, self._grid, self._memories
        old_share = _OLD_SHARE_WHILE_LOST if self._lost else settings.old_share
        weights, usual = (memories.recent, memories.old, memories.first), self._usual_merit.level
        apart = round(APART * grid.target[0]), round(APART * grid.target[1])
        peaks = []
        for window in windows:
            image, hidden = self._look(frame, window)
            spectrum = rfft2(hidden)
            response = Response(window, hidden, spectrum, everywhere(spectrum, weights))
            summits = find_summits(
                response.outputs,
                self._box_colours(image),
                grid.maps[window.focused],
                old_share,
                settings.colour_weight,
                window.bonus * usual,
                apart,
                _PEAKS,
            )
            for height, merit, x, y in summits.tolist():
                place = grid.place_of(window.pose, (x, y))
                peaks.append(Peak(height, window.weight * merit, (x, y), place, response))
        return peaks

    def _box_colours(self, image: Image) -> Array:
        """Return the mean colour posterior (n, n) in the core of the box at each cell."""
        cells, (width, height) = self._grid.cells, self._grid.target
        if len(image) != 4 * cells:
            image = cv2.resize(image, (2 * cells,) * 2)
        core = 2 * round(CORE * width) + 1, 2 * round(CORE * height) + 1
        return box_colours(image, self._colours.table, cells, *core)

    def _confidences(self, peak: Peak, poses: Array) -> Array:
        weights, grid, response = self._memories.weights, self._grid, peak.response
        return confidences_under(
            weights,
            grid.supported_offsets,
            response.hidden,
            response.window.pose,
            poses,
            grid.target,
        )

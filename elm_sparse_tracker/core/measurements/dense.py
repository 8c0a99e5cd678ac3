"""The paper's two stages: an ELM scores every place in a window, and sparse codes refine one."""

import math

import cv2

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.cell_features import CellFeatures
from elm_sparse_tracker.core.appearance.colours import ColourModel, box_colours
from elm_sparse_tracker.core.arrays import TINY, Array, Image, clamp
from elm_sparse_tracker.core.choosers.refiner import Refiner, Stencil
from elm_sparse_tracker.core.decision.state import Cues, Measurement, State
from elm_sparse_tracker.core.filters.cell_grid import CellGrid
from elm_sparse_tracker.core.filters.dense_elm import confidences_under, everywhere
from elm_sparse_tracker.core.filters.memories import DenseSettings, Memories
from elm_sparse_tracker.core.filters.response import Peak, Response, best_near, find_peaks
from elm_sparse_tracker.core.filters.surroundings import Surroundings
from elm_sparse_tracker.core.fourier import rfft2
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.stages import Component, Status

_PEAKS = 3


class DenseMeasurer(Component[DenseSettings]):
    """Finds the peaks of the response map, and measures the pose at one of them."""

    def __init__(
        self,
        settings: DenseSettings,
        grid: CellGrid,
        features: CellFeatures,
        colours: ColourModel,
        stencil: Stencil,
        refiner: Refiner,
        peak_distance: float,
    ) -> None:
        self.settings = settings
        self._grid, self._features, self._colours = grid, features, colours
        self._stencil, self._refiner = stencil, refiner
        self._apart = round(peak_distance * grid.target[0]), round(peak_distance * grid.target[1])

    def start(self, frame: PreparedFrame, pose: Array) -> None:
        """Train on the marked frame, blended with its mirror image."""
        image, hidden = self._look(frame, pose)
        self._surroundings = Surroundings(self._grid, rfft2(hidden), hidden)
        mirrored = self._features.hidden(cv2.flip(image, 1), self._grid.taper)
        sample = hidden + self.settings.mirror_share * (mirrored - hidden)
        self._memories = Memories(self.settings, self._grid, rfft2(sample))

    def peaks(self, frame: PreparedFrame, windows: list[Array], unfamiliarity: float) -> list[Peak]:
        """Return the best peaks of the windows around some poses, at the recent unfamiliarity."""
        settings, grid, memories = self.settings, self._grid, self._memories
        peaks, weight = [], settings.colour_weight * (1 / 2 + unfamiliarity)
        for window in windows:
            image, hidden = self._look(frame, window)
            spectrum = rfft2(hidden)
            outputs = everywhere(spectrum, (memories.recent, memories.first))
            colours = self._box_colours(image)
            merits, found = find_peaks(
                outputs, colours, grid.maps, settings.first_share, weight, self._apart, 2 * _PEAKS
            )
            response = Response(window, hidden, spectrum, outputs, merits)
            own: list[Peak] = []
            for height, merit, x, y in found.tolist():
                pose = window.copy()
                pose[geometry.CENTER] = grid.place_of(window, (x, y))
                # Beyond the frame its edge is repeated, and those peaks would crowd out real ones.
                if not own or geometry.share_outside(pose, frame) < 1:
                    own.append(Peak(height, merit, (x, y), pose, response))
                if len(own) == _PEAKS:
                    break
            peaks += own
        return peaks

    def measure(self, frame: PreparedFrame, peak: Peak, state: State) -> Measurement:
        """Refine a peak's pose among eleven candidates."""
        grid, response = self._grid, peak.response
        poses, weights = self._stencil.around(peak.pose), self._memories.weights
        confidences = confidences_under(
            weights, grid.supported_offsets, response.hidden, response.window, poses, grid.target
        )
        usual = max(state.usual['confidence'], TINY)
        steps, cues = self._refiner.refine(frame, poses, confidences / usual)
        # A poor match says little about the shape, and is often an occluder's doing.
        steps[geometry.ANGLE :] *= clamp(confidences.item(0) / usual, 0, 1)
        pose = peak.pose + steps @ (poses[1 : 1 + len(steps)] - peak.pose)

        as_target, as_surroundings = self._surroundings.likeness(response.hidden, peak.cell)
        cues |= {
            'as_target': as_target,
            'as_surroundings': as_surroundings,
            'confidence': confidences.item(0),
            'first': best_near(response.outputs[1], peak.cell, grid.target),
            'relative_confidence': math.log(clamp(confidences.item(0) / usual, 1 / 20, 1)),
        }
        return Measurement(geometry.confined(pose, frame), cues)

    def unfamiliarity(self, cues: Cues) -> float:
        """Return 0 where the marked frame's weights know a box well, and up to 1 elsewhere."""
        return clamp(1 - cues['first'] / self.settings.familiar_above, 0, 1)

    def learn_from(
        self, frame: PreparedFrame, peak: Peak, pose: Array, rival: Peak | None, status: Status
    ) -> None:
        """Train on a peak's window, moved to centre on ``pose``."""
        response = peak.response
        cell = self._grid.cell_of(response.window, pose)
        self._memories.learn(self.settings, response.spectrum, cell, status)
        if status is Status.TRUSTED:
            self._surroundings.observe(response.spectrum, response.hidden, cell)
        if status is Status.TRUSTED and rival:
            self._refiner.note_distractor(frame, rival.pose)

    def _look(self, frame: PreparedFrame, window: Array) -> tuple[Image, Array]:
        """Return a window's pixels and hidden outputs."""
        image = geometry.sample_around(frame, window, self._grid.span, self._features.pixels)
        return image, self._features.hidden(image, self._grid.taper)

    def _box_colours(self, image: Image) -> Array:
        """Return the mean colour posterior (n, n) in the core of the box at each cell."""
        cells, core = self._grid.cells, self._colours.settings.core
        if len(image) != 4 * cells:
            image = cv2.resize(image, (2 * cells,) * 2)
        width, height = (2 * round(core * it) + 1 for it in self._grid.target)
        return box_colours(image, self._colours.table, cells, width, height)

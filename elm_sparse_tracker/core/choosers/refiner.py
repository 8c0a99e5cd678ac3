"""Settle position, angle, scale and aspect from the sparse errors of a stencil of poses."""

import math
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.colours import ColourModel
from elm_sparse_tracker.core.arrays import Array, clamp
from elm_sparse_tracker.core.choosers.edges import Edges
from elm_sparse_tracker.core.filters.stencil import DOWN, MIDDLE, UP
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.sparse.coding import SparseCoder
from elm_sparse_tracker.core.sparse.templates import Dictionary
from elm_sparse_tracker.core.stages import Candidates, Choice, Component, Evidence, Verdict

_BARELY_KNOWN = 0.11
"""A lower peak of the marked frame's weights may be noise."""
_LONGEST_MOVE = 1.5
"""In steps; a parabola through three points says little about what lies beyond them."""


@dataclass(frozen=True)
class RefineSettings:
    """What a candidate is worth, and how readily the pose moves toward a better one."""

    # fmt: off
    fit_weight: float = setting(0.55, 0.0, 10.0, live=True, doc='Weight of the sparse fit.')
    confidence_weight: float = setting(1.1, 0.0, 10.0, live=True,
        doc="Weight of the filter's confidence.")
    position_damping: float = setting(0.025, 1e-3, 10.0, live=True,
        doc='Higher moves the centre less.')
    angle_damping: float = setting(0.18, 1e-3, 10.0, live=True, doc='Higher turns more slowly.')
    scale_damping: float = setting(0.026, 1e-3, 10.0, live=True, doc='Higher resizes more slowly.')
    aspect_damping: float = setting(0.24, 1e-3, 10.0, live=True, doc='Higher reshapes more slowly.')
    caution: float = setting(1.0, 0.0, 10.0, live=True,
        doc='Power of the confidence that scales a change of angle, size or shape.')
    aspect_spring: float = setting(0.008, 0.0, 1.0, live=True,
        doc='Share of the way back to the marked shape that each frame goes.')
    angle_spring: float = setting(0.06, 0.0, 1.0, live=True,
        doc='The same for the way back to upright.')
    scale_spring: float = setting(0.1, 0.0, 1.0, live=True,
        doc='The same for the way back to the size that was last trusted.')
    first_pull: float = setting(0.2, 0.0, 1.0, live=True,
        doc="Share of the way to a clear peak of the marked frame's weights that each frame goes.")
    colour_pull: float = setting(0.7, 0.0, 1.0, live=True,
        doc="Share of the way to the middle of the target's colours that each frame goes, where "
        'they stand out. It keeps the box from sliding off a target that bends.')
    edge_gain: float = setting(1.0, 0.0, 3.0, live=True,
        doc="How far the reported box's sides follow the target's colours and edges, once the "
        "marked frame's look is gone.")
    edge_pull: float = setting(0.35, 0.0, 1.0, live=True,
        doc='Share of the way to the middle of those sides that each frame goes.')
    # fmt: on

    @property
    def damping(self) -> Array:
        """The damping (5,) of each axis."""
        shape = self.angle_damping, self.scale_damping, self.aspect_damping
        return np.array([self.position_damping, self.position_damping, *shape])


class Refiner(Component[RefineSettings]):
    """Codes a stencil's candidates together, and takes a damped Newton step along each axis."""

    def __init__(
        self,
        settings: RefineSettings,
        coder: SparseCoder,
        dictionary: Dictionary,
        colours: ColourModel,
    ) -> None:
        self.settings = settings
        self._coder = coder
        self._dictionary = dictionary
        self._colours = colours
        self._growth = self._stretch = self._last_growth = self._last_stretch = 0.0

    def start(self, frame: PreparedFrame, pose: Array) -> None:
        """Note where the colours lie in the marked box; half of that offset is taken as meant."""
        self._edges = Edges(self._colours, frame, pose)
        self._marked_centroid = np.divide(self._colours.centroid(frame, pose)[0], 2)

    def choose(self, frame: PreparedFrame, candidates: Candidates) -> Choice:
        """Return the summit of the candidates' worth."""
        settings, confidence = self.settings, float(candidates.confidences[MIDDLE])
        fits = self._coder.fits(candidates, self._dictionary.templates)
        fit = float(fits.max())
        worth = settings.fit_weight * fits + settings.confidence_weight * candidates.confidences
        shares = newton_step(worth, settings.damping)
        # A poor match says little about the shape, and is often an occluder's doing.
        boldness = clamp(confidence, 0, 1) ** settings.caution
        shares[geometry.ANGLE :] *= boldness
        peak = candidates.poses[MIDDLE]
        move = shares @ (candidates.poses[UP] - peak)
        move[geometry.ASPECT] -= settings.aspect_spring * self._stretch
        move[geometry.SCALE] -= settings.scale_spring * self._growth
        self._last_growth, self._last_stretch = move[geometry.SCALE], move[geometry.ASPECT]
        evidence = candidates.evidence
        move[geometry.ANGLE] -= (
            settings.angle_spring * evidence.strangeness * math.sin(peak[geometry.ANGLE])
        )
        move[geometry.CENTER] += self._pull(frame, peak, evidence, boldness)
        gain = settings.edge_gain * evidence.strangeness
        outline = self._edges.outline(frame, peak, gain, boldness)
        taken = settings.edge_pull * boldness * outline[geometry.CENTER]
        move[geometry.CENTER] += taken
        outline[geometry.CENTER] -= taken
        pose = geometry.confined(peak + move, frame)
        return Choice(pose, None, confidence, fit, evidence, outline)

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Keep count of how far shape and size have moved from the marked and the trusted one."""
        if verdict.lost:  # The search tries sizes of its own.
            self._growth = 0.0
        elif verdict.believed:
            self._stretch += self._last_stretch
            self._growth = 0.0 if verdict.trusted else self._growth + self._last_growth
            self._edges.accept()

    def relocate(self, frame: PreparedFrame, pose: Array) -> None:
        """Take the given shape as the marked one."""
        self._growth = self._stretch = 0.0
        self._edges.reset()

    def _pull(
        self, frame: PreparedFrame, peak: Array, evidence: Evidence, boldness: float
    ) -> Array:
        """Return a move (2,) against drift: toward the colours, and the marked frame's peak."""
        settings = self.settings
        centroid, contrast = self._colours.centroid(frame, peak)
        offset = geometry.matrix(peak)[:2, :2] @ (centroid - self._marked_centroid)
        to_colours = settings.colour_pull * evidence.strangeness * boldness * contrast * offset
        known = clamp((evidence.first - _BARELY_KNOWN) / _BARELY_KNOWN, 0, 1)
        return to_colours + settings.first_pull * known * np.array(evidence.first_offset)


def newton_step(worth: Array, damping: Array) -> Array:
    """Return the steps (5,) toward the summit of each axis's parabola through a stencil's (11,).

    Where the worth is flat, as on a blurred or bent target, the damping keeps the pose still.
    """
    up, down = worth[UP], worth[DOWN]
    curvature = np.maximum(2 * worth[MIDDLE] - up - down, 0)
    return ((up - down) / 2 / (curvature + damping)).clip(-_LONGEST_MOVE, _LONGEST_MOVE)

"""Settle position, angle, scale and aspect by sparse codes of a stencil of poses."""

from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.sparse.coding import SparseCoder, huber_codes
from elm_sparse_tracker.core.sparse.templates import Dictionary
from elm_sparse_tracker.core.stages import Component, PatchExtractor

_AXES = 5
"""All of a pose but its skew."""
_DISTRACTOR_INTERVAL = 6
_UP, _DOWN = slice(1, 1 + _AXES), slice(1 + _AXES, None)


@dataclass(frozen=True)
class StencilSettings:
    """How far the candidates lie from the dense ELM's peak. 0 holds that parameter still."""

    # fmt: off
    position: float = setting(0.04, 0.0, 0.3, live=True, doc='Step in box sizes.')
    angle: float = setting(0.09, 0.0, 0.3, live=True, basic=True,
        doc='Step, in radians, by which turns of the box are tried. 0 keeps it upright, which '
        'suits people and vehicles seen from the side.')
    scale: float = setting(0.05, 0.0, 0.2, live=True, doc='Relative step in size.')
    aspect: float = setting(0.07, 0.0, 0.2, live=True, doc='Relative step in width over height.')


@dataclass(frozen=True)
class RefineSettings:
    """A damped Newton step on the candidates' confidence and sparse fit."""

    # fmt: off
    fit_weight: float = setting(0.5, 0.0, 10.0, live=True,
        doc="Weight of the sparse fit beside the dense ELM's confidence.")
    position_damping: float = setting(0.023, 1e-3, 10.0, live=True,
        doc='Higher moves the centre less.')
    angle_damping: float = setting(0.16, 1e-3, 10.0, live=True, doc='Higher turns more slowly.')
    scale_damping: float = setting(0.014, 1e-3, 10.0, live=True,
        doc='Higher resizes more slowly.')
    aspect_damping: float = setting(0.2, 1e-3, 10.0, live=True,
        doc='Higher reshapes more slowly.')
    distractor_templates: int = setting(2, 0, 20,
        doc="Templates of the strongest other peaks, which compete with the target's.")


class Stencil(Component[StencilSettings]):
    """A pose, and a step either way along each of its five axes."""

    def around(self, pose: Array) -> Array:
        """Return (11, 6): the pose, then five steps up, then five steps down."""
        settings = self.settings
        steps = np.zeros((1 + 2 * _AXES, 6))
        steps[1:3, :2] = settings.position * geometry.matrix(pose)[:2, :2].T
        steps[3, 2], steps[4, 3], steps[5, 4] = settings.angle, settings.scale, settings.aspect
        steps[_DOWN] = -steps[_UP]
        return pose + steps


class Refiner(Component[RefineSettings]):
    """Codes a stencil's candidates together, over the target's and the distractors' templates."""

    def __init__(
        self,
        settings: RefineSettings,
        coder: SparseCoder,
        dictionary: Dictionary,
        extractor: PatchExtractor,
    ) -> None:
        self.settings = settings
        self._coder, self._dictionary, self._extractor = coder, dictionary, extractor
        self._distractors = np.zeros((extractor.length, settings.distractor_templates), np.float32)
        self._schedule = Schedule()

    def refine(
        self, frame: PreparedFrame, poses: Array, confidences: Array
    ) -> tuple[Array, dict[str, float]]:
        """Return the steps (5,) toward the best pose, in those of the stencil, and the cues."""
        settings, sparse, own = self.settings, self._coder.settings, self._dictionary.templates
        patches, templates = self._extractor.cut(frame, poses), np.hstack([own, self._distractors])
        codes, fits = huber_codes(
            patches, templates, confidences, sparse.sparsity, sparse.manifold, sparse.iterations
        )
        damping = settings.angle_damping, settings.scale_damping, settings.aspect_damping
        worth = confidences + settings.fit_weight * fits
        steps = newton_step(worth, np.array([settings.position_damping] * 2 + [*damping]))
        code, patch = codes[0], patches[0]
        # What the target's templates leave of each third of the patch.
        left = patch - own @ code[: own.shape[1]]
        squares = np.add.reduceat(left * left, np.arange(3) * len(left) // 3)
        return steps, {
            'fit': 1 - float(squares.sum()),
            'occlusion': float(np.ptp(squares)),
            'distractor_code': float(code[own.shape[1] :].sum()),
        }

    def note_distractor(self, frame: PreparedFrame, pose: Array) -> None:
        """Replace the oldest distractor template, if that is due."""
        if self._schedule.due(_DISTRACTOR_INTERVAL, True):
            patch = self._extractor.cut(frame, pose[None]).T
            self._distractors = np.hstack([self._distractors, patch])[:, 1:]


def newton_step(worth: Array, damping: Array) -> Array:
    """Return the steps (5,) toward the summit of each axis's parabola through a stencil's (11,).

    Where the worth is flat, as on a blurred or bent target, the damping keeps the pose still. A
    parabola through three points says little about what lies far beyond them.
    """
    up, down = worth[_UP], worth[_DOWN]
    curvature = np.maximum(2 * worth[0] - up - down, 0)
    return ((up - down) / (curvature + damping)).clip(-3, 3) / 2

"""The candidates that the dense filter keeps: its peak, and a step either way along each axis."""

from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Component

_AXES = 5
"""All of a pose but its skew."""

MIDDLE, UP, DOWN = 0, slice(1, 1 + _AXES), slice(1 + _AXES, None)
"""The rows of a stencil."""


@dataclass(frozen=True)
class StencilSettings:
    """How far the candidates lie from the dense filter's peak. 0 holds that parameter still."""

    # fmt: off
    position: float = setting(0.04, 0.0, 0.3, live=True, doc='Step in box sizes.')
    angle: float = setting(0.09, 0.0, 0.3, live=True, basic=True,
        doc='Step, in radians, by which turns of the box are tried. 0 keeps it upright, which '
        'suits people and vehicles seen from the side.')
    scale: float = setting(0.05, 0.0, 0.2, live=True, doc='Relative step in size.')
    aspect: float = setting(0.07, 0.0, 0.2, live=True, doc='Relative step in width over height.')


class Stencil(Component[StencilSettings]):
    """A pose, and a step either way along each of its five axes."""

    def __init__(self, settings: StencilSettings) -> None:
        self.settings = settings

    def around(self, pose: Array) -> Array:
        """Return (11, 6): the pose, then five steps up, then five steps down."""
        settings = self.settings
        across, down = geometry.axes(pose)
        steps = np.zeros((1 + 2 * _AXES, 6))
        steps[1:3, :2] = across, down
        steps[1:3] *= settings.position
        steps[3, 2], steps[4, 3], steps[5, 4] = settings.angle, settings.scale, settings.aspect
        steps[DOWN] = -steps[UP]
        return pose + steps

"""The one filter that owns the target's position and size."""

import math
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.decision.state import Box, Hypothesis, Measurement, State
from elm_sparse_tracker.core.geometry import ANGLE, ASPECT, CENTER, SCALE
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Component, Status


@dataclass(frozen=True)
class FusionSettings:
    """The motion model, and how the measurements move the box."""

    # fmt: off
    velocity_rate: float = setting(0.3, 0.0, 1.0, live=True,
        doc='Learning rate of the velocity.')
    outline_gain: float = setting(0.4, 0.0, 1.0, live=True,
        doc='Share of the way to the measured outline that the reported box goes in a frame.')
    shrink_weight: float = setting(0.55, 0.0, 1.0, live=True,
        doc='Weight of a smaller outline against a larger one. It often holds only a part.')
    position_feedback: float = setting(0.7, 0.0, 1.0, live=True,
        doc="Largest share of the outline's offset in position that the models take in a frame.")
    size_feedback: float = setting(0.06, 0.0, 1.0, live=True,
        doc='The same for its width and height.')
    angle_spring: float = setting(0.06, 0.0, 1.0, live=True,
        doc='Share of the way back to upright that a frame goes once the marked look is gone.')
    aspect_spring: float = setting(0.02, 0.0, 1.0, live=True,
        doc='The same for the way back to the marked shape.')


class Fusion(Component[FusionSettings]):
    """A complementary filter: the dense ELM gives the motion, and all give the outline."""

    def predict(self, state: State, steps: int) -> Array:
        """Return the pose (6,) that is expected ``steps`` frames later."""
        pose = state.expected.copy()
        pose[CENTER] += state.velocity * (steps * math.exp(pose[SCALE]))
        return pose

    def fuse(
        self, offset: Array | None, measurements: list[Measurement], unfamiliarity: float
    ) -> Box:
        """Move a box's offset toward the weighted sum of the measured offsets.

        Args:
            offset: The offset (6,) in the last frame, or None for a new object.
            measurements: The dense ELM's, and then the others.
            unfamiliarity: From 0, while the marked frame's appearance holds the box more exactly
                than anything else does, to 1.
        """
        dense, *others = measurements
        offsets = [unfamiliarity * it.gains * geometry.offset(dense.pose, it.pose) for it in others]
        mean: Array = sum(offsets, np.zeros(6))
        mean[SCALE] *= self.settings.shrink_weight if mean[SCALE] < 0 else 1
        if offset is not None:
            mean = offset + self.settings.outline_gain * (mean - offset)
        return Box(dense.pose, mean)

    def fed_back(self, state: State, hypothesis: Hypothesis, unfamiliarity: float) -> Box:
        """Hand a part of the offset to the pose, so that the models learn the whole object.

        Where the ELM and the sparse fit both know the box, an outline that differs from it
        probably takes in a neighbour, so less is handed over.
        """
        settings, box, cues = self.settings, hypothesis.box, hypothesis.cues
        known = math.exp(cues['relative_confidence']) * max(cues['fit'], 0)
        position, size = settings.position_feedback, settings.size_feedback
        taken = (1 - known) ** 2 * box.offset * (position, position, 0, size, size, 0)
        pose = geometry.displaced(box.pose, taken)
        pose[ANGLE] -= settings.angle_spring * unfamiliarity * math.sin(pose[ANGLE])
        reshaped = pose[ASPECT] - state.marked[ASPECT]
        pose[ASPECT] -= settings.aspect_spring * math.sqrt(unfamiliarity) * reshaped
        return Box(pose, box.offset - taken)

    def velocity(self, state: State, pose: Array | None, steps: int) -> Array:
        """Return the next velocity (2,), given the pose at which the target was seen, if it was."""
        if pose is None or state.status is Status.LOST:  # The jump to a find is not a move.
            return np.zeros(2)
        move = geometry.offset(state.expected, pose)[CENTER] / steps
        return state.velocity + self.settings.velocity_rate * (move - state.velocity)

"""The smoothed difference between the network's box and the pose of the other stages."""

import dataclasses
import math

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, clamp
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import SCALE
from elm_sparse_tracker.core.networks.finder import Match
from elm_sparse_tracker.core.networks.settings import NetworkSettings
from elm_sparse_tracker.core.stages import Choice

_LARGEST = np.array([0.6, 0.6, 0.0, 0.7, 1.0, 0.0])
_POSITION_CALIBRATION = 0.28
_AGREEMENT_POWER = 2.4
_WEAK_BELOW = 0.67
_WEAK_SIZE_RATE = 0.5
_WEAK_FEEDBACK = np.array([0.8, 0.8, 0.0, 0.17, 0.17, 0.0])
"""What a filter without any confidence adds to the rate of the size, and to the feedback."""
_STEADY_FIT, _STEADY_CONFIDENCE = 0.75, 0.8
_STEADY_RATE, _STEADY_FEEDBACK = 0.37, 0.84
"""The shares of the rates and of the feedback that a steady choice withholds."""
_RIGID_RISE, _RIGID_FALL, _RIGID_SHIFT = 0.1, 0.015, 0.55
"""A target that was lately steady is rigid. When part of it is hidden, the network centres on the
rest, so this share of its shift is withheld."""
_ASPECT_FEEDBACK = 0.55
"""As a share of the size's."""
_WELL_KNOWN = 0.55
"""Where the marked frame's weights answer so strongly, they hold the box more exactly."""
_POSITION_RAMP, _SIZE_RAMP = 0.35, 0.45


class Correction:
    """An offset (6,) to a pose, with the centre in target sizes."""

    _offset: Array
    _next_offset: Array

    def __init__(self, settings: NetworkSettings, marked: Array, match: Match) -> None:
        """The network draws its own box around the ``marked`` one; that part is not a change."""
        self._bias = _by_axis(_POSITION_CALIBRATION, settings.calibration) * _toward(marked, match)
        self._rigidity = 0.5
        self.reset()

    def pixels(self, pose: Array) -> Array:
        """Return what to add (6,) to a pose for the network's box."""
        return _in_pixels(self._offset, pose)

    def apply(
        self,
        settings: NetworkSettings,
        frame: PreparedFrame,
        choice: Choice,
        match: Match | None,
        selectivity: float,
    ) -> Choice:
        """Move a choice's pose by part of the correction, and add the rest to its outline.

        ``match`` is this frame's run, if there was one.
        """
        offset, steady, weak = self._offset, _steadiness(choice), weakness(choice)
        change = steady - self._rigidity
        self._rigidity += (_RIGID_RISE if change > 0 else _RIGID_FALL) * change
        rigid = max(steady, self._rigidity)
        feedback = _by_axis(settings.position_feedback, settings.size_feedback)
        feedback[geometry.ASPECT] *= _ASPECT_FEEDBACK
        if match is not None:
            size_rate = min(settings.size_rate + _WEAK_SIZE_RATE * weak, 1)
            rates = _by_axis(settings.position_rate, size_rate) * (1 - _STEADY_RATE * steady)
            rates *= match.agreement**_AGREEMENT_POWER * math.sqrt(selectivity)
            offset = offset + rates * (_toward(choice.pose, match) - self._bias - offset)
            feedback = np.minimum(feedback + _WEAK_FEEDBACK * weak * match.agreement, 1)
        strange = _WELL_KNOWN - choice.evidence.first
        heeded = offset * _by_axis(strange / _POSITION_RAMP, strange / _SIZE_RAMP).clip(0, 1)
        taken = heeded * feedback * selectivity**0.8
        taken *= 1 - _STEADY_FEEDBACK * _by_axis(steady, rigid)
        self._next_offset = offset - taken
        pose = geometry.confined(choice.pose + _in_pixels(taken, choice.pose), frame)
        reported = _by_axis(1 - _RIGID_SHIFT * rigid**2, settings.size_share)
        outline = _in_pixels((heeded - taken) * reported, pose)
        return dataclasses.replace(choice, pose=pose, outline=choice.outline + outline)

    def accept(self) -> None:
        """Go on from the last choice."""
        self._offset = self._next_offset

    def grow(self, growth: float) -> None:
        """Add to the logarithm of the size."""
        self._offset[SCALE] += growth

    def reset(self) -> None:
        """Put the network's box back on the pose."""
        self._offset = self._next_offset = np.zeros(6)


def weakness(choice: Choice) -> float:
    """From 0 to 1, where the filter has no confidence and the network had better lead."""
    return clamp(1 - choice.confidence / _WEAK_BELOW, 0.0, 1.0)


def _steadiness(choice: Choice) -> float:
    """From 0 to 1, where both stages know the target: a box that differs spans a passer-by."""
    fit = min(choice.fit / _STEADY_FIT, 1.0)
    return fit**2 * clamp(choice.confidence / _STEADY_CONFIDENCE, 0.0, 1.0)


def _toward(pose: Array, match: Match) -> Array:
    return ((match.pose - pose) * _by_axis(math.exp(-pose[SCALE]), 1)).clip(-_LARGEST, _LARGEST)


def _by_axis(position: float, size: float) -> Array:
    return np.array([position, position, 0.0, size, size, 0.0])


def _in_pixels(offset: Array, pose: Array) -> Array:
    return offset * _by_axis(math.exp(pose[SCALE]), 1)

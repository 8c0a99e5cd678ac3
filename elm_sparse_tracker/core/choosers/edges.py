"""Move the sides of the reported box toward where the target's colours and edges end."""

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.colours import ColourModel
from elm_sparse_tracker.core.arrays import Array, clamp
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey

_SIDE = 32
"""Pixels across the two box sizes that are sampled."""
_COLOUR_GAIN, _GRADIENT_GAIN = 0.25, 0.2
_OWN_FILL = 0.25
"""Share of a marked side's difference from the others that is taken as meant."""
_RATE = 0.25

_X, _Y = np.meshgrid(*[np.linspace(-1, 1, 2 * _SIDE + 1)[1::2]] * 2)
_SIDES = (_X, _Y), (-_X, _Y), (_Y, _X), (-_Y, _X)
_REACH = np.maximum(abs(_X), abs(_Y))
_MASKS = [
    *(
        (abs(out - at) < 0.125) & (abs(along) < 0.375)
        for at in (0.375, 0.625)
        for out, along in _SIDES
    ),
    _REACH < 0.3,
    _REACH > 0.7,
]
_MEANS = np.array([mask.ravel() / mask.sum() for mask in _MASKS], np.float32)
"""Over a band inside the right, left, bottom and top side, one outside each, the core, the rim."""


class Edges:
    """A side that holds more of the target than the marked box's sides did lies too far in.

    The models never take its size: fed back to them, that correction runs away.
    """

    _moves: Array
    """How far outward (4,) each side lies, in box sizes."""
    _next_moves: Array

    def __init__(self, colours: ColourModel, frame: PreparedFrame, pose: Array) -> None:
        self._colours = colours
        fills, _, gradients = self._measure(frame, pose)
        self._wanted_fills = fills.mean() + _OWN_FILL * (fills - fills.mean())
        self._wanted_gradient = gradients.mean()
        self.reset()

    def outline(self, frame: PreparedFrame, pose: Array, gain: float, boldness: float) -> Array:
        """Return what to add (6,) to a pose. ``boldness``, up to 1, weighs this frame."""
        fills, contrast, gradients = self._measure(frame, pose)
        moves = gain * _COLOUR_GAIN * contrast * (fills - self._wanted_fills)
        moves += gain * _GRADIENT_GAIN * (gradients - self._wanted_gradient)
        self._next_moves = self._moves + _RATE * boldness * (moves - self._moves)
        right, left, bottom, top = self._next_moves.tolist()
        x, y = geometry.to_frame(pose, ((right - left) / 2, (bottom - top) / 2))
        wider, taller = right + left, bottom + top
        return np.array([x - pose[0], y - pose[1], 0, (wider + taller) / 2, wider - taller, 0])

    def accept(self) -> None:
        """Go on from the last outline."""
        self._moves = self._next_moves

    def reset(self) -> None:
        """Put the sides back on the pose."""
        self._moves = self._next_moves = np.zeros(4)

    def _measure(self, frame: PreparedFrame, pose: Array) -> tuple[Array, float, Array]:
        """Return each side's fill with the colours (4,), their contrast, and its gradients (4,)."""
        image = geometry.sample_around(frame, pose, (2, 2), _SIDE)
        colours = _MEANS @ self._colours.posterior(image).ravel()
        core, rim = colours[8:].tolist()
        steps = _MEANS @ cv2.morphologyEx(to_grey(image), cv2.MORPH_GRADIENT, None).ravel()
        *inner, _, _, _, _, at_core, at_rim = steps.tolist()
        gradients = (steps[:4] + steps[4:8]) / (at_core + at_rim + sum(inner) / 4 + 15)
        fills = (colours[:4] - rim) / max(core - rim, 0.2)
        return fills, clamp((core - rim - 0.1) / 0.4, 0.0, 1.0), gradients

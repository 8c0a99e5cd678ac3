"""Where a target should be: a Kalman filter on its centre, with a velocity that fades."""

import math
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.arrays import Array, Point

# Lengths are in target sizes, so that one set of values serves near and far targets.
_USUAL_SPEED = 1.5
"""Deviation of the velocity along each axis, a second."""
_STEADY_SECONDS = 3.0
"""How long a velocity lasts."""
_NOISE = 0.1
"""Deviation of a measured centre."""


@dataclass(frozen=True)
class Motion:
    """The rows of `state` (2, 2) are centre and velocity; x and y share `covariance` (2, 2)."""

    state: Array
    covariance: Array

    @classmethod
    def at(cls, center: Point, side: float) -> 'Motion':
        """Start at a measured centre, with an unknown velocity."""
        return cls(
            np.array([center, (0, 0)], float), np.diag([_NOISE, _USUAL_SPEED]) ** 2 * side**2
        )

    @property
    def center(self) -> tuple[float, float]:
        """The expected centre."""
        x, y = self.state[0].tolist()
        return x, y

    def variance(self, side: float) -> float:
        """Return the variance of a measured centre around the expected one, along each axis."""
        return float(self.covariance[0, 0]) + (_NOISE * side) ** 2

    def after(self, seconds: float, side: float) -> 'Motion':
        """Predict, with the velocity as an Ornstein-Uhlenbeck process."""
        ratio = max(seconds, 0) / _STEADY_SECONDS
        faded = -math.expm1(-ratio)
        step = np.array([[1, _STEADY_SECONDS * faded], [0, 1 - faded]])
        spread = _STEADY_SECONDS**2 * (2 * (ratio - faded) - faded**2)
        cross = _STEADY_SECONDS * faded**2
        noise = np.array([[spread, cross], [cross, faded * (2 - faded)]])
        return Motion(
            step @ self.state,
            step @ self.covariance @ step.T + (_USUAL_SPEED * side) ** 2 * noise,
        )

    def seen(self, center: Point, side: float) -> 'Motion':
        """Take in a measured centre."""
        gain = self.covariance[:, :1] / self.variance(side)
        return Motion(
            self.state + gain * (center - self.state[0]),
            self.covariance - gain * self.covariance[0],
        )

    def moved(self, offset: Array) -> 'Motion':
        """Move the centre by `offset` (2,), which is a correction and not a motion."""
        return Motion(self.state + np.outer((1, 0), offset), self.covariance)

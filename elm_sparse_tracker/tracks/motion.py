"""Where a target should be: a Kalman filter on its centre, with a velocity that fades."""

import math
from typing import NamedTuple

from elm_sparse_tracker.core.arrays import Pair

# Lengths are in target sizes, so that one set of values serves near and far targets.
_USUAL_SPEED = 1.5
"""Deviation of the velocity along each axis, a second."""
_STEADY_SECONDS = 3.0
"""How long a velocity lasts."""
_NOISE = 0.1
"""Deviation of a measured centre."""


class Motion(NamedTuple):
    """A centre and a velocity as x + iy. Both axes share one covariance of the two."""

    place: complex
    velocity: complex
    place_variance: float
    covariance: float
    velocity_variance: float

    @classmethod
    def at(cls, center: Pair, side: float) -> 'Motion':
        """Start at a measured centre, with an unknown velocity."""
        return cls(complex(*center), 0j, (_NOISE * side) ** 2, 0.0, (_USUAL_SPEED * side) ** 2)

    @property
    def center(self) -> Pair:
        """The expected centre."""
        return self.place.real, self.place.imag

    def variance(self, side: float) -> float:
        """Return the variance of a measured centre around the expected one, along each axis."""
        return self.place_variance + (_NOISE * side) ** 2

    def after(self, seconds: float, side: float) -> 'Motion':
        """Predict, with the velocity as an Ornstein-Uhlenbeck process."""
        ratio = max(seconds, 0) / _STEADY_SECONDS
        faded = -math.expm1(-ratio)
        reach, kept, noise = _STEADY_SECONDS * faded, 1 - faded, (_USUAL_SPEED * side) ** 2
        carried = self.covariance + reach * self.velocity_variance
        spread = _STEADY_SECONDS**2 * (2 * (ratio - faded) - faded**2)
        return Motion(
            self.place + reach * self.velocity,
            kept * self.velocity,
            self.place_variance + reach * (self.covariance + carried) + noise * spread,
            kept * carried + noise * reach * faded,
            kept**2 * self.velocity_variance + noise * faded * (2 - faded),
        )

    def seen(self, center: Pair, side: float) -> 'Motion':
        """Take in a measured centre."""
        surprise, variance = complex(*center) - self.place, self.variance(side)
        place_gain, velocity_gain = self.place_variance / variance, self.covariance / variance
        return Motion(
            self.place + place_gain * surprise,
            self.velocity + velocity_gain * surprise,
            (1 - place_gain) * self.place_variance,
            (1 - place_gain) * self.covariance,
            self.velocity_variance - velocity_gain * self.covariance,
        )

    def moved(self, offset: Pair) -> 'Motion':
        """Move the centre by `offset`, which is a correction and not a motion."""
        return self._replace(place=self.place + complex(*offset))

"""Where a target should be: a Kalman filter on its centre, with a velocity that fades."""

import math
from typing import NamedTuple

from elm_sparse_tracker.tracks.settings import TrackSettings


class Motion(NamedTuple):
    """A centre and a velocity as x + iy. Both axes share one covariance of the two."""

    place: complex
    velocity: complex
    place_variance: float
    covariance: float
    velocity_variance: float

    @classmethod
    def at(cls, place: complex, side: float, settings: TrackSettings) -> 'Motion':
        """Start at a measured centre, with an unknown velocity. `side` is the object's size."""
        noise, speed = settings.position_deviation * side, settings.speed_deviation * side
        return cls(place, 0j, noise**2, 0.0, speed**2)

    def after(self, seconds: float, side: float, settings: TrackSettings) -> 'Motion':
        """Predict, with the velocity as an Ornstein-Uhlenbeck process."""
        steady, noise = settings.velocity_time, (settings.speed_deviation * side) ** 2
        ratio = max(seconds, 0) / steady
        faded = -math.expm1(-ratio)
        reach, kept = steady * faded, 1 - faded
        carried = self.covariance + reach * self.velocity_variance
        spread = steady**2 * (2 * (ratio - faded) - faded**2)
        return Motion(
            self.place + reach * self.velocity,
            kept * self.velocity,
            self.place_variance + reach * (self.covariance + carried) + noise * spread,
            kept * carried + noise * reach * faded,
            kept**2 * self.velocity_variance + noise * faded * (2 - faded),
        )

    def seen(self, place: complex, noise_variance: float) -> 'Motion':
        """Take in a measured centre."""
        surprise, variance = place - self.place, self.place_variance + noise_variance
        place_gain, velocity_gain = self.place_variance / variance, self.covariance / variance
        return Motion(
            self.place + place_gain * surprise,
            self.velocity + velocity_gain * surprise,
            (1 - place_gain) * self.place_variance,
            (1 - place_gain) * self.covariance,
            self.velocity_variance - velocity_gain * self.covariance,
        )

    def moved(self, offset: complex) -> 'Motion':
        """Move the centre by `offset`, which is a correction or the camera's motion."""
        return self._replace(place=self.place + offset)

"""Where a target should be: a Kalman filter on its centre, with a velocity that fades."""

import math
from typing import NamedTuple

from elm_sparse_tracker.tracks.settings import TrackSettings


class Motion(NamedTuple):
    """A centre and a velocity as x + iy, with one 2x2 covariance that both axes share."""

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

    def predicted(self, seconds: float, side: float, settings: TrackSettings) -> 'Motion':
        """Predict, with the velocity as an Ornstein-Uhlenbeck process."""
        time_constant, noise = settings.velocity_time, (settings.speed_deviation * side) ** 2
        ratio = max(seconds, 0) / time_constant
        faded = -math.expm1(-ratio)
        reach, kept = time_constant * faded, 1 - faded
        carried = self.covariance + reach * self.velocity_variance
        spread = time_constant**2 * (2 * (ratio - faded) - faded**2)
        return Motion(
            self.place + reach * self.velocity,
            kept * self.velocity,
            self.place_variance + reach * (self.covariance + carried) + noise * spread,
            kept * carried + noise * reach * faded,
            kept**2 * self.velocity_variance + noise * faded * (2 - faded),
        )

    def corrected(self, place: complex, noise_variance: float) -> 'Motion':
        """Return the Kalman update for a measured centre."""
        innovation, variance = place - self.place, self.place_variance + noise_variance
        place_gain, velocity_gain = self.place_variance / variance, self.covariance / variance
        return Motion(
            self.place + place_gain * innovation,
            self.velocity + velocity_gain * innovation,
            (1 - place_gain) * self.place_variance,
            (1 - place_gain) * self.covariance,
            self.velocity_variance - velocity_gain * self.covariance,
        )

    def doubted(self, place: complex, noise_variance: float) -> 'Motion':
        """Scale the covariance up until it explains a measured centre, as after a manoeuvre."""
        factor = max(abs(place - self.place) ** 2 / (self.place_variance + noise_variance) / 2, 1)
        return Motion(self.place, self.velocity, *(factor * it for it in self[2:]))

    def moved(self, offset: complex) -> 'Motion':
        """Move the centre by `offset`, which is a correction or the camera's motion."""
        return self._replace(place=self.place + offset)

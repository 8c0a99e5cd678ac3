"""The particle filter's prediction: Gaussian poses around the last estimate (section 2.1)."""

import math
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import CENTER, SCALE
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, Status

_REFERENCE_SIZE = 50


@dataclass(frozen=True)
class ParticleSettings:
    """How many poses are drawn, and how widely: the diagonal of Omega in (3)."""

    # fmt: off
    count: int = setting(600, 1, 5000, symbol='M', live=True,
        doc='Poses drawn each frame. More are more exact and slower.')
    position_deviation: float = setting(3.0, 0.0, 200.0, symbol='sigma_1, sigma_2', live=True,
        doc='Pixels, for a 50-pixel target; it grows with the square root of the size.')
    speed_gain: float = setting(0.7, 0.0, 5.0, live=True,
        doc="Widens the position's deviation by this many times the recent speed. 0 keeps it "
        'fixed.')
    speed_memory: float = setting(0.8, 0.0, 0.99, live=True,
        doc='Share of the recent speed that is still remembered a frame later.')
    angle_deviation: float = setting(0.006, 0.0, 1.0, symbol='sigma_3', live=True,
        doc='Radians of in-plane rotation a frame.')
    scale_deviation: float = setting(0.012, 0.0, 0.3, symbol='sigma_4', live=True,
        doc='Relative change of size a frame.')
    aspect_deviation: float = setting(0.003, 0.0, 0.3, symbol='sigma_5', live=True,
        doc='Relative change of width over height a frame.')
    skew_deviation: float = setting(0.0, 0.0, 0.3, symbol='sigma_6', live=True,
        doc='Change of shear a frame.')


class Particles(Component[ParticleSettings]):
    """Draws from N(last pose, Omega)."""

    def __init__(self, settings: ParticleSettings, random: np.random.Generator) -> None:
        self.settings = settings
        self._random = random
        self._speed = 0.0
        self._origin = np.zeros(2)
        self._steps = 1

    def propose(self, pose: Array, steps: int) -> Array:
        """Return (count, 6) poses. The variance grows with the steps, as a random walk's does."""
        settings = self.settings
        self._origin, self._steps = pose[CENTER], steps
        position = math.hypot(
            settings.position_deviation * math.sqrt(math.exp(pose[SCALE]) / _REFERENCE_SIZE),
            min(settings.speed_gain * self._speed, math.exp(pose[SCALE])),
        )
        shape = settings.scale_deviation, settings.aspect_deviation, settings.skew_deviation
        deviations = np.array([position, position, settings.angle_deviation, *shape])
        noise = self._random.standard_normal((settings.count, 6))
        noise[0] = 0  # The mode itself, so that a target which stays still can be met exactly.
        return pose + math.sqrt(steps) * deviations * noise

    def learn(self, frame: PreparedFrame, choice: Choice, status: Status) -> None:
        """Remember the fastest recent move."""
        speed = math.dist(choice.pose[CENTER], self._origin) / self._steps
        self._speed = max(speed, self.settings.speed_memory * self._speed)

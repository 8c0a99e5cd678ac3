"""A Kalman filter for a point that moves at a nearly constant velocity."""

from dataclasses import dataclass

import numpy as np

UNKNOWN_SPEED = 10.0
"""The deviation of a velocity that has not been measured yet, in m/s."""


@dataclass(frozen=True)
class State:
    """A Gaussian over position and velocity: the (6,) mean and the (6, 6) covariance."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def at(cls, position: np.ndarray, noise: np.ndarray) -> 'State':
        """Start from one measured (3,) position with its (3, 3) covariance."""
        covariance = UNKNOWN_SPEED**2 * np.eye(6)
        covariance[:3, :3] = noise
        return cls(np.append(position, np.zeros(3)), covariance)

    def predicted(self, seconds: float, acceleration: float) -> 'State':
        """Return x' = F x and P' = F P F^T + Q, for white noise as the acceleration.

        `acceleration` is the deviation of the velocity's change over one second.
        """
        transition = np.eye(6) + seconds * np.eye(6, k=3)
        moments = [[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]]
        noise = acceleration**2 * np.kron(moments, np.eye(3))
        return State(transition @ self.mean, transition @ self.covariance @ transition.T + noise)

    def innovation(self, position: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return y = z - H x and its covariance S = H P H^T + R."""
        return position - self.mean[:3], self.covariance[:3, :3] + noise

    def corrected(self, position: np.ndarray, noise: np.ndarray) -> 'State':
        """Return x + K y with K = P H^T S^-1; Joseph's form keeps the covariance positive."""
        residual, spread = self.innovation(position, noise)
        gain = np.linalg.solve(spread, self.covariance[:3]).T
        kept = np.eye(6) - gain @ np.eye(3, 6)
        covariance = kept @ self.covariance @ kept.T + gain @ noise @ gain.T
        return State(self.mean + gain @ residual, covariance)

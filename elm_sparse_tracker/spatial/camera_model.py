"""The direction of a pixel, from the camera's calibration."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.polynomial import Polynomial

_FISHEYE_MODELS = ('equidistant', 'fisheye')
_PINHOLE_MODELS = ('plumb_bob', 'rational_polynomial', '')
_PINHOLE_COEFFICIENTS = (4, 5, 8, 12, 14)
# OpenCV's default of five steps is degrees off at the edge of a wide lens.
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)
_undistort = getattr(cv2, 'undistortPointsIter', cv2.undistortPoints)  # one function in OpenCV 5
_MIN_FOCAL_LENGTH = 2.0  # pixels; drivers without a calibration send 0 or 1
_OFF_CENTRE = 0.2  # of the image, along both axes
_TOLERANCE = 0.5  # pixels between a point and its ray's projection
_NO_DIRECTION = 'the calibration gives no direction for this pixel'


class CameraModel:
    """A pinhole or fisheye camera. Rays are in the optical frame: x right, y down, z ahead."""

    def __init__(self, info: Any, rectified: bool = False) -> None:
        """Read an object with the fields of a CameraInfo; raise ValueError if it cannot be used."""
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        if not _is_camera_matrix(matrix):
            name = 'P' if rectified else 'K'
            raise ValueError(f'the camera is not calibrated: {name} is not a camera matrix')
        self._matrix = matrix
        self._coefficients = np.array([] if rectified else info.d, float)
        self._fisheye = not rectified and info.distortion_model in _FISHEYE_MODELS
        self._check_distortion(info.distortion_model)
        self._binning = np.maximum((info.binning_x, info.binning_y), 1)
        self._offset = np.array((info.roi.x_offset, info.roi.y_offset))
        sensor = (info.roi.width or info.width, info.roi.height or info.height)
        self.size = sensor / self._binning
        """Width and height of the images; zero where the calibration leaves them out."""
        full = np.array((info.width, info.height))
        if full.all() and (np.abs(matrix[:2, 2] - full / 2) > _OFF_CENTRE * full).all():
            raise ValueError(
                f'the camera matrix is not one for {info.width}x{info.height} images: its '
                'principal point is far from their middle'
            )

    def check_size(self, width: int, height: int) -> None:
        """Raise ValueError if the calibration is for images of another size."""
        if self.size.all() and np.abs(self.size - (width, height)).max() >= 1:
            raise ValueError(
                f'camera_info describes {self.size[0]:.0f}x{self.size[1]:.0f} images, '
                f'but they are {width}x{height}'
            )

    def rays(self, points: np.ndarray | Sequence[Sequence[float]]) -> np.ndarray:
        """Return the (N, 3) unit rays through (N, 2) points, or raise ValueError."""
        # A calibration puts a pixel's centre at its index.
        pixels = self._binning * np.asarray(points, float) + self._offset - 0.5
        if not np.isfinite(pixels).all():
            raise ValueError(_NO_DIRECTION)
        distorted = np.linalg.solve(self._matrix[:2, :2], (pixels - self._matrix[:2, 2]).T).T
        if self._fisheye:
            return np.array([self._fisheye_ray(x, y) for x, y in distorted])
        rays = self._pinhole_rays(distorted)
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def _check_distortion(self, model: str) -> None:
        coefficients = self._coefficients
        if not np.isfinite(coefficients).all():
            raise ValueError('the calibration gives no direction: D is not finite')
        if self._fisheye:
            known = not coefficients[4:].any()
        else:
            known = model in _PINHOLE_MODELS and len(coefficients) in _PINHOLE_COEFFICIENTS
        if coefficients.any() and not known:
            raise ValueError(
                f'cannot undo {model!r} distortion with {len(coefficients)} coefficients'
            )

    def _pinhole_rays(self, distorted: np.ndarray) -> np.ndarray:
        ones, lens = np.ones((len(distorted), 1)), (np.eye(3), self._coefficients)
        if not self._coefficients.any():
            return np.hstack([distorted, ones])
        points = np.ascontiguousarray(distorted[:, None])
        points = _undistort(points, *lens, R=None, P=None, criteria=_UNTIL_CONVERGED)
        rays = np.hstack([points.reshape(-1, 2), ones])
        # Where the lens model folds back, OpenCV silently returns a wrong point.
        projected = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), *lens)[0].reshape(-1, 2)
        if not np.abs(projected - distorted).max() * self._matrix[0, 0] < _TOLERANCE:
            raise ValueError(_NO_DIRECTION)
        return rays

    def _fisheye_ray(self, x: float, y: float) -> tuple[float, float, float]:
        """Solve r = t (1 + k1 t^2 + ... + k4 t^8) for the angle t from the axis.

        OpenCV returns a point on the plane z = 1, which cannot lie beyond 90 degrees.
        """
        radius = math.hypot(x, y)
        if radius < 1e-9:
            return (0.0, 0.0, 1.0)
        k1, k2, k3, k4 = np.append(self._coefficients, np.zeros(4))[:4]
        error = Polynomial([-radius, 1, 0, k1, 0, k2, 0, k3, 0, k4]).trim(1e-12)
        angle = _first_root(error)
        if angle > min(math.pi, _first_root(error.deriv())):
            raise ValueError(_NO_DIRECTION)
        return (math.sin(angle) * x / radius, math.sin(angle) * y / radius, math.cos(angle))


def ray_through(
    point: tuple[float, float], image_size: tuple[int, int], info: Any, rectified: bool
) -> np.ndarray:
    """Return the unit ray through a point of an image, or raise ValueError with the cause."""
    camera = CameraModel(info, rectified)
    camera.check_size(*image_size)
    return camera.rays([point])[0]


def _is_camera_matrix(matrix: np.ndarray) -> bool:
    """Refuse a transposed matrix too, and one without a principal point."""
    return bool(
        np.isfinite(matrix).all()
        and min(matrix[0, 0], matrix[1, 1]) >= _MIN_FOCAL_LENGTH
        and matrix[:2, 2].any()
        and np.allclose([matrix[1, 0], *matrix[2]], (0, 0, 0, 1))
    )


def _first_root(polynomial: Polynomial) -> float:
    roots = polynomial.roots()
    return min(roots.real[(np.abs(roots.imag) < 1e-9) & (roots.real > 0)], default=math.inf)

"""The direction of a pixel, from the camera's calibration."""

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo

_FISHEYE_MODELS = ('equidistant', 'fisheye')
_PINHOLE_MODELS = ('plumb_bob', 'rational_polynomial', '')
# OpenCV's default of five steps is degrees off at the edge of a wide lens.
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)
_undistort = getattr(cv2, 'undistortPointsIter', cv2.undistortPoints)  # one function in OpenCV 5


def ray_through(
    point: tuple[float, float], image_size: tuple[int, int], info: CameraInfo, rectified: bool
) -> np.ndarray:
    """Return the unit ray in the optical frame, or raise ValueError with why there is none."""
    matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
    if not (np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise ValueError(f'the camera is not calibrated: {"P" if rectified else "K"} is not set')
    pixel = _on_sensor(point, image_size, info)
    x, y, _ = np.linalg.solve(matrix, [*pixel, 1.0])
    if not rectified:
        x, y = _undistorted(x, y, info)
    ray = np.array([x, y, 1.0])
    if not np.isfinite(ray).all():
        raise ValueError('the calibration gives no direction for this pixel')
    return ray / np.linalg.norm(ray)


def _on_sensor(
    point: tuple[float, float], image_size: tuple[int, int], info: CameraInfo
) -> np.ndarray:
    """Undo binning and cropping. A calibration puts a pixel's centre at its index."""
    binning = np.maximum((info.binning_x, info.binning_y), 1)
    described = np.array((info.roi.width or info.width, info.roi.height or info.height)) / binning
    if described.all() and np.abs(described - image_size).max() >= 1:
        raise ValueError(
            f'camera_info describes {described[0]:.0f}x{described[1]:.0f} images, '
            f'but they are {image_size[0]}x{image_size[1]}'
        )
    return binning * point + (info.roi.x_offset, info.roi.y_offset) - 0.5


def _undistorted(x: float, y: float, info: CameraInfo) -> np.ndarray:
    points, coefficients = np.array([[[x, y]]]), np.array(info.d, float)
    model = info.distortion_model
    try:
        if model in _FISHEYE_MODELS:
            four = np.append(coefficients, np.zeros(4))[:4]
            return cv2.fisheye.undistortPoints(points, np.eye(3), four).ravel()
        if not coefficients.any():
            return points.ravel()
        if model in _PINHOLE_MODELS:
            return _undistort(
                points, np.eye(3), coefficients, R=None, P=None, criteria=_UNTIL_CONVERGED
            ).ravel()
    except cv2.error:
        pass
    raise ValueError(f'cannot undo {model!r} distortion with {len(coefficients)} coefficients')

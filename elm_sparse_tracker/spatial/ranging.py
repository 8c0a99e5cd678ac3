"""A box in an image to a point in the world, by depth, by the ground or by a known height."""

import math
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.spatial.camera_model import CameraModel
from elm_sparse_tracker.spatial.depth import DepthImage, surfaces_in
from elm_sparse_tracker.spatial.poses import Pose

UP = np.array([0.0, 0.0, 1.0])

_EDGES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])  # left, right, top, bottom
_MIN_SIDE = 1.0  # pixels
_MAX_SIDE = 2**15  # of an image whose calibration gives no size
_BORDER = (4.0, 0.06)  # pixels, and a share of the box; nearer the border, it counts as cut off
_SHALLOW, _STEEP = math.radians(45), math.radians(65)
_DEPTH_NOISE = 0.01  # as a share of the depth
_ROUGHNESS = 0.02  # metres of the ground
_USUAL_SPEED = 1.0  # m/s, by which a target may have moved between the two images


@dataclass(frozen=True)
class Measurement:
    """A point in the world, its (3, 3) covariance, and the unit ray from the camera to it."""

    position: np.ndarray
    covariance: np.ndarray
    ray: np.ndarray
    extent: tuple[float, float]
    """The box's width and height at that distance, in metres."""


class BoxRays:
    """A box as seen from a pose: the rays, in the world, through its centre and its edges."""

    def __init__(self, box: Box, camera: CameraModel, pose: Pose, box_noise: float) -> None:
        """`box_noise` is the deviation of a side, as a share of the root of the box's area."""
        self._corner, self._size = np.array(box[:2]), np.array(box[2:])
        if not (np.isfinite(box).all() and self._size.min() >= _MIN_SIDE):
            raise ValueError('the box is empty, smaller than a pixel or not finite')
        center, self._image_size = self._corner + self._size / 2, camera.size
        limit = np.where(camera.size > 0, camera.size, _MAX_SIDE)
        if (center < 0).any() or (center > limit).any():
            raise ValueError('the box lies outside the image that camera_info describes')
        if (self._size > 4 * limit).any():
            raise ValueError('the box is far larger than the image')
        points = center + _EDGES * self._size / 2
        margin = np.maximum(_BORDER[0], _BORDER[1] * self._size)
        self._cut = ((points < margin) | (points > limit - margin)) & (_EDGES != 0)
        rays = camera.rays([center, *points.clip(0, limit)]) @ pose.rotation.T
        self._pose, self._ray, self._edges = pose, rays[0], rays[1:]
        spans = (self._edges[1::2] - self._edges[::2]).T
        pixels = np.diff(points.clip(0, limit), axis=0)[(0, 2), (0, 1)]
        self._per_pixel = spans / pixels  # (3, 2): the ray's change along x and y
        self._angles = np.linalg.norm(self._per_pixel, axis=0) * self._size
        noise = self._per_pixel * max(box_noise * math.sqrt(self._size.prod()), 0.5)
        self._ray_covariance = noise @ noise.T

    def by_depth(self, image: DepthImage, pose: Pose, seconds_apart: float) -> list[Measurement]:
        """Return the points on the centre's ray at each surface that may be the target.

        `pose` is the camera's when it took the depth image. The box is moved by the turn since,
        and each surface is a plane in front of that pose.
        """
        if not self._image_size.all():
            raise ValueError('camera_info gives no width and height to scale the depth image by')
        turned = self._pose.rotation @ pose.rotation.T @ self._ray
        shift = np.linalg.lstsq(self._per_pixel, turned - self._ray, rcond=None)[0]
        scale = image.pixels.shape[::-1] / self._image_size
        (x, y), (width, height) = (self._corner + shift) * scale, self._size * scale
        axis, measurements = pose.rotation[:, 2], []
        for surface in surfaces_in(image, (x, y, width, height)):
            ahead = surface.depth + axis @ (pose.position - self._pose.position)
            if min(ahead, axis @ self._ray) <= 0.01:
                raise ValueError('no valid depth: the target is not in front of the camera')
            deviation = math.hypot(
                _DEPTH_NOISE * surface.depth, surface.spread / 2, _USUAL_SPEED * seconds_apart
            )
            measurements.append(self._along_ray(ahead / (axis @ self._ray), deviation))
        return measurements

    def on_ground(self, ground_height: float, target_height: float) -> Measurement:
        """Return the point under the target on the plane z = `ground_height`.

        From the side, that is where the box's lowest edge meets the ground. From above, the edge
        is the target's outline, and its centre is met at half its height. Between, both count.
        """
        altitude = self._pose.position[2] - ground_height
        if altitude <= 0:
            raise ValueError('the camera is not above the ground; see ground_height')
        depression = math.asin(np.clip(-self._ray[2], -1, 1))
        from_above = float(np.clip((depression - _SHALLOW) / (_STEEP - _SHALLOW), 0, 1))
        lowest = self._lowest_edge(UP)
        if from_above < 1 and self._cut[lowest].any():
            raise ValueError("the target's foot may be outside the image")
        ray = self._edges[lowest]
        if from_above:
            height = self._apparent_height(lowest, depression, altitude)
            middle = altitude - min(height, target_height, altitude) / 2
            under_center = self._ray * middle / -self._ray[2]
            under_center[2] = -altitude
            ray = (1 - from_above) * ray * altitude / -ray[2] + from_above * under_center
            ray /= np.linalg.norm(ray)
        # Nearer to the horizon, the box's own error would move the point by half its distance.
        if -ray[2] <= 2 * math.sqrt(self._ray_covariance[2, 2]):
            raise ValueError('the ray is above the horizon, or too near it to meet the ground')
        distance = altitude / -ray[2]
        jacobian = distance * (np.eye(3) - np.outer(ray, UP) / ray[2])
        covariance = jacobian @ self._ray_covariance @ jacobian.T + _ROUGHNESS**2 * np.outer(UP, UP)
        return self._measurement(ray, distance, covariance)

    def by_height(self, target_height: float, up: np.ndarray) -> Measurement:
        """Return the middle of an upright target: d = height / (tan(top) - tan(bottom)).

        d is the level distance, and the angles are the edges' elevations, with `up` as vertical.
        """
        lowest = self._lowest_edge(up)
        ends = [lowest, lowest ^ 1]
        if self._cut[ends].any():
            raise ValueError("the target's top or foot may be outside the image")
        if abs(self._ray @ up) > math.sin(_STEEP):
            raise ValueError('the view is too steep to show the height of the target')
        foot, top = (ray / np.linalg.norm(np.cross(ray, up)) for ray in self._edges[ends])
        rise = (top - foot) @ up
        if rise <= 0:
            raise ValueError('the view is too steep to show the height of the target')
        level = target_height / rise
        flat = self._ray - (self._ray @ up) * up
        middle = level * (flat / np.linalg.norm(flat) + up * ((top + foot) @ up) / 2)
        distance = float(np.linalg.norm(middle))
        length, width = self._angles[lowest // 2], self._angles[1 - lowest // 2]
        # Seen from above or below, the target's unknown thickness lengthens the box.
        error = math.hypot(
            2 * math.sqrt(up @ self._ray_covariance @ up), width * (self._ray @ up) / 2
        )
        return self._along_ray(distance, distance * error / length, middle / distance)

    def _lowest_edge(self, up: np.ndarray) -> int:
        """Return the edge that faces down most, which is the bottom unless the camera is rolled."""
        outward = _EDGES @ (self._per_pixel / np.linalg.norm(self._per_pixel, axis=0)).T
        return int((outward @ up).argmin())

    def _apparent_height(self, lowest: int, depression: float, altitude: float) -> float:
        """Solve length = h cos(depression) + width sin(depression) for an upright cylinder."""
        sizes = self._angles * altitude / math.sin(depression)
        length, width = sizes[lowest // 2], sizes[1 - lowest // 2]
        return max(0.0, length - width * math.sin(depression)) / max(math.cos(depression), 1e-6)

    def _along_ray(
        self, distance: float, deviation: float, ray: np.ndarray | None = None
    ) -> Measurement:
        ray = self._ray if ray is None else ray
        covariance = distance**2 * self._ray_covariance + deviation**2 * np.outer(ray, ray)
        return self._measurement(ray, distance, covariance)

    def _measurement(self, ray: np.ndarray, distance: float, covariance: np.ndarray) -> Measurement:
        width, height = distance * self._angles
        return Measurement(self._pose.position + distance * ray, covariance, ray, (width, height))

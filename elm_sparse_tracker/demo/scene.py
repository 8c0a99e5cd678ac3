"""Vehicles on farmland as a camera above them sees it, and exactly where they are in its image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.demo import artwork

VGA = (640, 480)
VEHICLE_SIZE = (64, 36)
WOOD_RADIUS = 95
FOCAL_LENGTH = 0.8
"""As a share of the image's width."""

_UNDER_THE_WOOD = 7.5  # seconds


def camera_matrix(width: int, height: int) -> np.ndarray:
    """Return K for images of that size."""
    focal = FOCAL_LENGTH * width
    return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])


@dataclass(frozen=True)
class Camera:
    """Where the camera looks in the world. At a zoom of 1 it sees 640 units from side to side."""

    center: tuple[float, float]
    zoom: float = 1.0
    size: tuple[int, int] = VGA

    @property
    def scale(self) -> float:
        """Pixels to a unit of the world."""
        return self.zoom * self.size[0] / 640

    def project(self, point: np.ndarray) -> np.ndarray:
        """Return where a point of the world lies in the image."""
        return (point - self.center) * self.scale + np.array(self.size) / 2


@dataclass(frozen=True)
class Vehicle:
    """A pickup that drives along a road of its own."""

    paint: artwork.Colour
    start: tuple[float, float]
    velocity: tuple[float, float] = (62, 0)
    bend: float = 0.0
    """Half of how far the road winds to the south and back."""

    def position(self, seconds: float) -> np.ndarray:
        """Return its centre in the world."""
        south = self.bend * (1 - math.cos(seconds / 2))
        return np.array(self.velocity) * seconds + self.start + (0, south)

    def heading(self, seconds: float) -> float:
        """Return its angle, counter-clockwise on screen."""
        east, south = self.position(seconds + 1e-3) - self.position(seconds - 1e-3)
        return math.atan2(-south, east)


VEHICLES = (
    Vehicle((44, 52, 214), start=(380, 500), bend=55),
    Vehicle((206, 120, 30), start=(380, 360), bend=55),
)


class Scene:
    """The world. The first of VEHICLES passes under a wood, out of sight for two seconds."""

    def __init__(self, vehicles: Sequence[Vehicle] = VEHICLES[:1]) -> None:
        random = np.random.default_rng(0)
        self._vehicles = vehicles
        times = np.arange(-7, 21, 0.1)
        roads = [np.array([vehicle.position(time) for time in times]) for vehicle in self._vehicles]
        self._ground = artwork.draw_ground(roads, random)
        self._sprites = [artwork.draw_vehicle(VEHICLE_SIZE, it.paint) for it in self._vehicles]
        self._wood = artwork.draw_wood(WOOD_RADIUS, random)
        self._wood_center = VEHICLES[0].position(_UNDER_THE_WOOD)

    def render(self, seconds: float, camera: Camera) -> np.ndarray:
        """Return the camera's BGR image."""
        middle = camera.project(np.array(artwork.GROUND_SIZE) / 2)
        placement = _placement(self._ground, middle, camera.scale, 0.0)
        image = cv2.warpAffine(self._ground, placement, camera.size, borderMode=cv2.BORDER_REFLECT)
        for vehicle, sprite in zip(self._vehicles, self._sprites, strict=True):
            center = camera.project(vehicle.position(seconds))
            scale = camera.scale / artwork.SPRITE_SCALE
            _paste(image, sprite, center, scale, vehicle.heading(seconds))
        _paste(image, self._wood, camera.project(self._wood_center), camera.scale, 0.0)
        return image

    def truth(self, seconds: float, camera: Camera, vehicle: int = 0) -> Estimate:
        """Return a vehicle's rectangle, with the share of it that is in sight as the score."""
        pickup = self._vehicles[vehicle]
        position, heading = pickup.position(seconds), pickup.heading(seconds)
        shares = np.linspace(-0.5, 0.5, 9)
        grid = np.stack(np.meshgrid(shares, shares), axis=-1).reshape(-1, 2) * VEHICLE_SIZE
        points = position + grid @ _rotation(heading).T
        pixels = camera.project(points)
        in_view = ((pixels >= 0) & (pixels < camera.size)).all(axis=1)
        visible = float(np.mean(in_view & ~self._under_leaves(points)))
        x, y = camera.project(position).tolist()
        width, height = (side * camera.scale for side in VEHICLE_SIZE)
        return Estimate((x, y), (width, height), heading, visible, lost=visible == 0)

    def _under_leaves(self, points: np.ndarray) -> np.ndarray:
        side = len(self._wood)  # Its border is transparent, so far points may be clipped to it.
        columns, rows = (points - self._wood_center + side / 2).clip(0, side - 1).astype(int).T
        return self._wood[rows, columns, 3] > 127


def _rotation(angle: float) -> np.ndarray:
    cosine, sine = math.cos(angle), math.sin(angle)
    return np.array([[cosine, sine], [-sine, cosine]])


def _placement(picture: np.ndarray, center: np.ndarray, scale: float, angle: float) -> np.ndarray:
    """Return the affine map that puts a picture's centre at `center`, in OpenCV's pixel indices."""
    linear = scale * _rotation(angle)
    middle = np.array(picture.shape[1::-1]) / 2
    return np.column_stack([linear, center - 0.5 - linear @ (middle - 0.5)])


def _paste(
    image: np.ndarray, picture: np.ndarray, center: np.ndarray, scale: float, angle: float
) -> None:
    """Lay a BGRA picture with premultiplied alpha over the image."""
    reach = scale * math.hypot(*picture.shape[:2]) / 2 + 1
    left, top = np.maximum(center - reach, 0).astype(int).tolist()
    right, bottom = np.maximum(center + reach, 0).astype(int).tolist()
    region = image[top:bottom, left:right]
    if region.size:
        placement = _placement(picture, center - (left, top), scale, angle)
        layer = cv2.warpAffine(picture, placement, region.shape[1::-1])
        behind = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR)
        region[:] = cv2.add(cv2.multiply(region, behind, scale=1 / 255), layer[..., :3])

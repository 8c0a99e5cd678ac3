"""A walker on open ground, drawn in colour and depth for a camera at any pose."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.demo import artwork
from elm_sparse_tracker.demo.scene import camera_matrix
from elm_sparse_tracker.spatial.poses import Pose

SPEED = 1.4
HEIGHT = 1.7
DURATION = 30.0
VAN_TIME = 10.0
"""When a van that crosses behind the walker is squarely in between; it takes two seconds."""

_WIDTH = 0.6
_VAN_SIZE, _VAN_SPEED, _VAN_GAP = (3.2, 2.2), 1.5, 1.4
_METRES_PER_PIXEL = 0.05
_SKY = np.array([[(235, 206, 170)]], np.uint8)
_CORNERS = np.array([(0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 1)])
_RINGS = (20 + np.arange(25) % 3 * 4) * np.exp(1j * np.arange(25)) + 12j  # around the stroll
_TREES = np.column_stack([_RINGS.real, _RINGS.imag, np.zeros(25)])
_STEP = 0.01
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Panel:
    """A BGRA picture in the world: its top left corner, and the vectors along its two sides."""

    picture: np.ndarray
    corner: np.ndarray
    across: np.ndarray
    down: np.ndarray

    @classmethod
    def upright(
        cls, picture: np.ndarray, foot: np.ndarray, across: np.ndarray, height: float
    ) -> 'Panel':
        """Stand a picture on the ground, with the middle of its lower edge at `foot`."""
        return cls(picture, foot - across / 2 + height * _UP, across, -height * _UP)


def camera_pose(position: np.ndarray, yaw: float, pitch: float) -> Pose:
    """Return the optical frame of a camera that is turned left by `yaw` and down by `pitch`."""
    right = np.array([math.sin(yaw), -math.cos(yaw), 0.0])
    ahead = math.cos(pitch) * np.cross(_UP, right) - math.sin(pitch) * _UP
    return Pose(position, np.column_stack([right, np.cross(ahead, right), ahead]))


class Walk:
    """The walker sets off along x, turns left, is hidden by the van, turns right and stops."""

    _BARE = False

    def __init__(self, size: tuple[int, int], van: bool = False) -> None:
        self._matrix, self.size, self._has_van = camera_matrix(*size), size, van
        times = np.arange(0, DURATION + 1, _STEP)
        speeds = np.interp(times, (0, 1.5, 27, 28), (0, SPEED, SPEED, 0))
        headings = np.interp(times, (3, 5.5, 18, 20), (0, math.pi / 2, math.pi / 2, 0))
        steps = _STEP * speeds * np.array([np.cos(headings), np.sin(headings), 0 * times])
        self._path = np.cumsum(steps.T, axis=0)
        ground = artwork.draw_ground([], np.random.default_rng(0), self._BARE)
        across, down = _METRES_PER_PIXEL * np.array([[len(ground[0]), 0, 0], [0, -len(ground), 0]])
        corner = -0.35 * across - 0.75 * down
        self._ground = Panel(cv2.cvtColor(ground, cv2.COLOR_BGR2BGRA), corner, across, down)
        self._van = _draw_van()
        self._from_above = _draw_from_above()

    def position(self, seconds: float) -> np.ndarray:
        """Return the point under the walker."""
        return self._path[round(max(seconds, 0) / _STEP)]

    def render(self, seconds: float, camera: Pose) -> tuple[np.ndarray, np.ndarray]:
        """Return the BGR image, and the depth in metres, which is 0 in the sky."""
        image = cv2.resize(_SKY, self.size, interpolation=cv2.INTER_NEAREST)
        inverse_depth = np.zeros(image.shape[:2], np.float32)  # linear on a plane
        for panel in [self._ground, self._walker(seconds, camera), *self._others(seconds, camera)]:
            self._paint(panel, camera, image, inverse_depth)
        return image, np.divide(1, inverse_depth, out=inverse_depth, where=inverse_depth > 0)

    def box(self, seconds: float, camera: Pose) -> Box:
        """Return the walker's box, hidden or not."""
        (left, top), (right, bottom) = self._bounds(self._walker(seconds, camera), camera) + 0.5
        return (left, top, right - left, bottom - top)

    def _walker(self, seconds: float, camera: Pose) -> Panel:
        """Return a picture that faces the camera, or lies flat for one that looks down."""
        foot = self.position(seconds)
        if camera.rotation[2, 2] < -0.9:
            across, down = np.array([0.0, -1.0, 0.0]), np.array([-1.0, 0.0, 0.0])
            return Panel(self._from_above, foot - (across + down) / 2 + 0.01 * _UP, across, down)
        across = np.cross(foot - camera.position, _UP)
        stride = math.sin(5 * np.abs(foot).sum())
        return Panel.upright(
            _draw_walker(stride), foot, _WIDTH * across / np.linalg.norm(across), HEIGHT
        )

    def _others(self, seconds: float, camera: Pose) -> list[Panel]:
        if not self._has_van or abs(seconds - VAN_TIME) > 4:
            return []
        length, height = _VAN_SIZE
        foot = self.position(VAN_TIME - 1) + np.array(
            [_VAN_SPEED * (seconds - VAN_TIME), -_VAN_GAP, 0]
        )
        return [Panel.upright(self._van, foot, np.array([length, 0, 0]), height)]

    def _homography(self, panel: Panel, camera: Pose) -> np.ndarray:
        """Return the map from (u, v, 1), as shares of a panel's sides, to depth * (x, y, 1)."""
        sides = np.column_stack([panel.across, panel.down, panel.corner - camera.position])
        return self._matrix @ camera.rotation.T @ sides

    def _bounds(self, panel: Panel, camera: Pose) -> np.ndarray:
        """Return a panel's least and greatest pixel; endless if it reaches behind the camera."""
        points = _CORNERS @ self._homography(panel, camera).T
        if points[:, 2].min() <= 0:
            return np.array([[-1e9, -1e9], [1e9, 1e9]])
        pixels = points[:, :2] / points[:, 2:]
        return np.array([pixels.min(axis=0), pixels.max(axis=0)])

    def _paint(
        self, panel: Panel, camera: Pose, image: np.ndarray, inverse_depth: np.ndarray
    ) -> None:
        """Draw a panel where it is opaque and nearer than what is there."""
        bounds = self._bounds(panel, camera) + np.array([[0], [2]])
        (left, top), (right, bottom) = bounds.clip(0, self.size).astype(int).tolist()
        if right <= left or bottom <= top:
            return
        height, width = panel.picture.shape[:2]
        shift = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]])
        warp = shift @ self._homography(panel, camera) / (width, height, 1)
        layer = cv2.warpPerspective(panel.picture, warp, (right - left, bottom - top))
        along_x, along_y, constant = np.linalg.pinv(warp)[2].astype(np.float32)
        rows, columns = (np.arange(side, dtype=np.float32) for side in layer.shape[:2])
        plane = along_x * columns + (along_y * rows + constant)[:, None]
        region = np.s_[top:bottom, left:right]
        shown = (layer[..., 3] > 127) & (plane > inverse_depth[region])
        np.copyto(inverse_depth[region], plane, where=shown)
        colours = cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR)
        image[region] = cv2.copyTo(colours, shown.view(np.uint8), image[region].copy())


class Stroll(Walk):
    """A walk without an end, among trees."""

    _BARE = True

    def position(self, seconds: float) -> np.ndarray:
        """Go round a circle of 12 m at 1 m/s."""
        return 12 * np.array([math.sin(seconds / 12), 1 - math.cos(seconds / 12), 0])

    def _others(self, seconds: float, camera: Pose) -> list[Panel]:
        """Return the trees that are in front of the camera, turned to face it."""
        feet = [it for it in _TREES if (it - camera.position) @ camera.rotation[:, 2] > 1]
        across = 5.2 * camera.rotation[:, 0]
        return [Panel.upright(_draw_tree(), foot, across, 6.0) for foot in feet]


@functools.cache
def _draw_tree() -> np.ndarray:
    """Return a tree from the side."""
    picture = np.zeros((180, 158, 4), np.uint8)
    crown = artwork.draw_wood(55, np.random.default_rng(1))
    cv2.rectangle(picture, (73, 90), (85, 179), (40, 62, 90, 255), -1)
    np.copyto(picture[:158], crown, where=crown[..., 3:] == 255)
    return picture


def _draw_walker(stride: float) -> np.ndarray:
    """Return a person from behind, in a red jacket, with a rucksack; `stride` is from -1 to 1."""
    picture = np.zeros((204, 72, 4), np.uint8)
    for side in (-1, 1):
        lift = round(14 * max(0.0, side * stride))
        cv2.line(
            picture, (36 + 11 * side, 108), (36 + 13 * side, 194 - lift), (96, 56, 30, 255), 19
        )
        cv2.circle(picture, (36 + 13 * side, 196 - lift), 8, (230, 230, 230, 255), -1)
        cv2.line(picture, (36 + 25 * side, 42), (36 + 29 * side, 92 + lift), (36, 40, 176, 255), 13)
    cv2.rectangle(picture, (13, 33), (59, 110), (44, 52, 214, 255), -1)
    cv2.rectangle(picture, (22, 44), (50, 90), (40, 200, 240, 255), -1)
    cv2.rectangle(picture, (27, 68), (45, 84), (40, 40, 40, 255), -1)
    cv2.circle(picture, (36, 22), 11, (130, 170, 220, 255), -1)
    cv2.circle(picture, (36, 14), 14, (30, 44, 70, 255), -1)
    return picture


def _draw_van() -> np.ndarray:
    """Return a van from the side."""
    picture = np.zeros((330, 480, 4), np.uint8)
    cv2.rectangle(picture, (0, 0), (479, 295), (190, 186, 176, 255), -1)
    cv2.rectangle(picture, (0, 170), (479, 190), (150, 90, 30, 255), -1)
    for left in (30, 180, 330):
        cv2.rectangle(picture, (left, 40), (left + 120, 140), (70, 50, 36, 255), -1)
    for x in (95, 385):
        cv2.circle(picture, (x, 285), 44, (24, 24, 24, 255), -1)
        cv2.circle(picture, (x, 285), 20, (160, 160, 160, 255), -1)
    return picture


def _draw_from_above() -> np.ndarray:
    """Return the walker under a striped umbrella."""
    picture = np.zeros((64, 64, 4), np.uint8)
    for sector, colour in enumerate(4 * [(44, 52, 214, 255), (240, 240, 240, 255)]):
        cv2.ellipse(picture, (32, 32), (31, 31), 45 * sector, 0, 45, colour, -1)
    return picture

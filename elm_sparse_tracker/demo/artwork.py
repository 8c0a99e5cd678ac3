"""Draw the ground, the vehicles and the wood. One unit of the world is one pixel of the ground."""

import cv2
import numpy as np

Colour = tuple[int, int, int]

GROUND_SIZE = (1600, 1100)
SPRITE_SCALE = 3
"""Pixels of a vehicle's picture to a unit of the world, so that it stays sharp when enlarged."""

_CROPS = ((84, 142, 104), (96, 168, 150), (112, 176, 196), (74, 124, 92), (104, 138, 164))
_FIELD = (200, 157)
_SMOOTH = cv2.LINE_AA


def draw_ground(
    roads: list[np.ndarray], random: np.random.Generator, bare: bool = False
) -> np.ndarray:
    """Return BGR farmland with roads along (N, 2) points; if `bare`, without barns and trees."""
    width, height = GROUND_SIZE
    ground = np.zeros((height, width, 3), np.uint8)
    for top in range(0, height, _FIELD[1]):
        for left in range(0, width, _FIELD[0]):
            _draw_field(ground[top : top + _FIELD[1], left : left + _FIELD[0]], random)
    for x, y in random.integers((0, 0), GROUND_SIZE, (0 if bare else 45, 2)).tolist():
        _draw_barn(ground, x, y, random)
    for x, y in random.integers((0, 0), GROUND_SIZE, (0 if bare else 170, 2)).tolist():
        _draw_tree(ground, x, y, random)
    for road in roads:
        points = np.round(road).astype(np.int32)
        cv2.polylines(ground, [points], False, (150, 168, 176), 64, _SMOOTH)
        cv2.polylines(ground, [points], False, (104, 102, 100), 56, _SMOOTH)
        dashes = [points[start : start + 3] for start in range(0, len(points) - 3, 6)]
        cv2.polylines(ground, dashes, False, (190, 196, 198), 1, _SMOOTH)
    grain = cv2.GaussianBlur(random.normal(0, 12, (height, width)).astype(np.float32), (0, 0), 0.9)
    return np.clip(ground + grain[..., None], 0, 255).astype(np.uint8)


def draw_vehicle(size: tuple[int, int], paint: Colour) -> np.ndarray:
    """Return a BGRA picture of a loaded pickup that fills `size` and faces right."""
    width, height = (side * SPRITE_SCALE for side in size)
    sprite = np.zeros((height, width, 4), np.uint8)
    dark = tuple(channel // 2 for channel in paint)
    glass, tyre, lamp = (70, 50, 36), (24, 24, 24), (200, 250, 255)
    panels = [  # left, top, right and bottom, as shares of the size
        (0.12, 0.00, 0.28, 1.00, tyre),
        (0.70, 0.00, 0.86, 1.00, tyre),
        (0.00, 0.07, 1.00, 0.93, paint),
        (0.04, 0.17, 0.42, 0.83, dark),
        (0.07, 0.23, 0.22, 0.56, (110, 190, 226)),
        (0.25, 0.44, 0.39, 0.78, (225, 225, 215)),
        (0.45, 0.16, 0.76, 0.84, glass),
        (0.49, 0.20, 0.66, 0.80, (240, 240, 240)),
        (0.55, 0.30, 0.60, 0.70, (30, 150, 250)),
        (0.78, 0.43, 1.00, 0.57, (240, 240, 240)),
        (0.95, 0.12, 1.00, 0.30, lamp),
        (0.95, 0.70, 1.00, 0.88, lamp),
    ]
    for left, top, right, bottom, colour in panels:
        rows = slice(round(top * height), round(bottom * height))
        sprite[rows, round(left * width) : round(right * width)] = (*colour, 255)
    return cv2.GaussianBlur(sprite, (0, 0), SPRITE_SCALE / 3)


def draw_wood(radius: int, random: np.random.Generator) -> np.ndarray:
    """Return a square BGRA picture of treetops, opaque within `radius` of its centre."""
    middle = radius + 24
    wood = np.zeros((2 * middle, 2 * middle, 4), np.uint8)
    cv2.circle(wood, (middle, middle), radius, (30, 62, 34, 255), -1, _SMOOTH)
    for _ in range(radius**2 // 45):
        distance, angle = (radius - 6) * np.sqrt(random.random()), random.uniform(0, 2 * np.pi)
        x, y = middle + distance * np.cos(angle), middle + distance * np.sin(angle)
        _draw_tree(wood, round(x), round(y), random)
    return wood


def _draw_field(field: np.ndarray, random: np.random.Generator) -> None:
    rows, columns = np.indices(field.shape[:2])
    direction = random.choice((0.0, 0.2, 1.4, np.pi / 2))
    across = rows * np.cos(direction) + columns * np.sin(direction)
    furrows = 1 + 0.05 * np.sin(across * random.uniform(0.5, 1.0))
    field[:] = furrows[..., None] * _CROPS[random.integers(len(_CROPS))]
    field[:3] = field[:, :3] = (56, 96, 64)


def _draw_barn(ground: np.ndarray, x: int, y: int, random: np.random.Generator) -> None:
    width, half = random.integers((26, 9), (50, 15)).tolist()
    roof = np.array(((150, 150, 156), (88, 112, 158), (128, 116, 104))[random.integers(3)])
    ground[y + 4 : y + 2 * half + 4, x + 4 : x + width + 4] //= 2
    ground[y : y + half, x : x + width] = roof * 1.15
    ground[y + half : y + 2 * half, x : x + width] = roof * 0.85


def _draw_tree(canvas: np.ndarray, x: int, y: int, random: np.random.Generator) -> None:
    radius, light = int(random.integers(8, 16)), random.uniform(0.8, 1.25)
    for offset, share, leaves in (
        (2, 1.0, (26, 54, 30)),
        (0, 0.9, (44, 98, 54)),
        (-2, 0.5, (60, 124, 76)),
    ):
        colour = (*(light * channel for channel in leaves), 255)
        cv2.circle(canvas, (x + offset, y + offset), round(radius * share), colour, -1, _SMOOTH)

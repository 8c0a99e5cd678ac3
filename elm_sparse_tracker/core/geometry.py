"""The six affine parameters of section 2.1, as the last axis of an array.

A pose maps the square [-1/2, 1/2]^2 onto the target. Scale and aspect are logarithms, so poses
can be averaged and disturbed by adding.
"""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from elm_sparse_tracker.core import boxes
from elm_sparse_tracker.core.arrays import Array, Image, Pair, Point, clamp
from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.kernels import kernel

X, Y, ANGLE, SCALE, ASPECT, SKEW = range(6)
CENTER = slice(X, Y + 1)

PIXELS = np.zeros(6)
"""The pose whose unit square is one pixel, for sampling in the frame's own coordinates."""

_SMALLEST_SIDE = 1.0
_LARGEST_SIDE_IN_FRAMES = 2.0
_LARGEST_SKEW = 1.0


def from_box(box: Sequence[float], frame: PreparedFrame | Image) -> Array:
    """Return the pose of the part of ``(x, y, w, h)`` in the frame, or raise ValueError."""
    try:
        values = np.asarray(box, dtype=float)
    except (TypeError, ValueError, OverflowError):
        values = np.empty(0)
    if values.shape != (4,) or not np.isfinite(values).all():
        raise ValueError(f'the box must be four finite numbers (x, y, w, h), not {box!r}')
    x, y, width, height = values.tolist()
    described = f'the box ({x:g}, {y:g}, {width:g}, {height:g})'
    if width <= 0 or height <= 0:
        raise ValueError(f'{described} is empty: its width and height must be positive')
    if x >= frame.shape[1] or y >= frame.shape[0] or x + width <= 0 or y + height <= 0:
        raise ValueError(f'{described} is outside the {frame.shape[1]}x{frame.shape[0]} frame')
    start = np.maximum((x, y), 0)
    end = np.minimum((x + width, y + height), extent(frame))
    return _assemble((start + end) / 2, np.maximum(end - start, _SMALLEST_SIDE), 0.0, 0.0)


def upright(box: Sequence[float]) -> Array:
    """Return the pose of ``(x, y, w, h)``, which is neither checked nor clipped."""
    x, y, width, height = box
    return _assemble((x + width / 2, y + height / 2), (width, height), 0, 0)


def to_estimate(pose: Array, score: float, lost: bool = False, measured: bool = True) -> Estimate:
    """Report a pose, without its skew."""
    x, y, angle, scale, aspect, _ = pose.tolist()
    angle = math.remainder(angle, math.tau)
    return Estimate((x, y), _sides(scale, aspect), angle, score, lost, measured)


def extent(frame: PreparedFrame | Image) -> Array:
    """Return the frame's (width, height)."""
    return np.array(frame.shape[1::-1], dtype=float)


def size(pose: Array) -> Array:
    """Return the (width, height) of one pose."""
    return np.array(_sides(pose.item(SCALE), pose.item(ASPECT)))


def side(pose: Array) -> float:
    """Return the geometric mean of one pose's width and height: its size."""
    return math.exp(pose.item(SCALE))


def offset(pose: Array, other: Array) -> Array:
    """Return the change (6,) of position, scale and aspect to another pose; x and y in sizes."""
    x, y, _, scale, aspect, _ = (other - pose).tolist()
    unit = side(pose)
    return np.array([x / unit, y / unit, 0, scale, aspect, 0])


def displaced(pose: Array, change: Array) -> Array:
    """Return a pose with an ``offset`` applied."""
    unit = side(pose)
    return pose + change * (unit, unit, 1, 1, 1, 1)


def center(pose: Array) -> Pair:
    """Return the (x, y) of one pose."""
    return pose.item(X), pose.item(Y)


def affine(pose: Array) -> tuple[float, float, float, float, float, float]:
    """Return the two rows of the map from the unit square to the frame, as plain numbers."""
    x, y, angle, scale, aspect, skew = pose.tolist()
    width, height = math.exp(scale + aspect / 2), math.exp(scale - aspect / 2)
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * width, (cos * skew + sin) * height, x, -sin * width, (cos - sin * skew) * height, y


def matrix(pose: Array) -> Array:
    """Return the map (3, 3) from the unit square to the frame."""
    return np.array([*affine(pose), 0, 0, 1]).reshape(3, 3)


def to_frame(pose: Array, point: Pair) -> Pair:
    """Return where a point of a pose's unit square lies in the frame."""
    xx, xy, x, yx, yy, y = affine(pose)
    return xx * point[0] + xy * point[1] + x, yx * point[0] + yy * point[1] + y


def to_square(pose: Array, place: Pair) -> Pair:
    """Return where a place in the frame lies in a pose's unit square."""
    xx, xy, x, yx, yy, y = affine(pose)
    across, down, area = place[0] - x, place[1] - y, xx * yy - xy * yx
    return (yy * across - xy * down) / area, (xx * down - yx * across) / area


def relative(reference: Array, poses: Array) -> Array:
    """Return the maps (N, 2, 3) from the unit square of each of poses (N, 6) to a reference's."""
    angle, scale, aspect, skew = poses.T[ANGLE:]
    # As complex numbers, so that the two axes and the centre take few array operations.
    columns = np.empty((len(poses), 3), complex)
    columns[:, 0] = np.exp(scale + aspect / 2 - 1j * angle)
    columns[:, 1] = columns[:, 0] * np.exp(-aspect) * (skew + 1j)
    columns[:, 2] = (poses[:, CENTER] - reference[CENTER]) @ (1, 1j)
    inverse = cv2.invertAffineTransform(matrix(reference)[:2])[:, :2]
    return inverse @ columns.view(float).reshape(-1, 3, 2).transpose(0, 2, 1)


def shifted(pose: Array, offsets: Array) -> Array:
    """Copy a pose to each of ``offsets`` (N, 2), given in its own widths and heights."""
    poses = pose[None].repeat(len(offsets), axis=0)
    poses[:, CENTER] += offsets @ matrix(pose)[:2, :2].T
    return poses


def share_outside(pose: Array, frame: PreparedFrame) -> float:
    """Return the share of a pose's upright box that lies beyond the frame."""
    (x, y), (width, height) = center(pose), _sides(pose.item(SCALE), pose.item(ASPECT))
    across = clamp(x + width / 2, 0, frame.shape[1]) - clamp(x - width / 2, 0, frame.shape[1])
    down = clamp(y + height / 2, 0, frame.shape[0]) - clamp(y - height / 2, 0, frame.shape[0])
    return 1 - across * down / (width * height)


def within(pose: Array, shape: Sequence[int]) -> Array:
    """Keep the centre in a frame of (rows, columns)."""
    x, y, *rest = pose.tolist()
    return np.array([clamp(x, 0, shape[1]), clamp(y, 0, shape[0]), *rest])


def confined(pose: Array, frame: PreparedFrame) -> Array:
    """Keep the centre in the frame, and the sides between a pixel and twice the frame."""
    x, y, angle, scale, aspect, skew = pose.tolist()
    rows, columns = frame.shape[:2]
    largest = _LARGEST_SIDE_IN_FRAMES * max(rows, columns)
    return _assemble(
        (clamp(x, 0, columns), clamp(y, 0, rows)),
        [clamp(it, _SMALLEST_SIDE, largest) for it in _sides(scale, aspect)],
        angle,
        clamp(skew, -_LARGEST_SKEW, _LARGEST_SKEW),
    )


def rescaled(pose: Array, factors: Array) -> Array:
    """Carry a pose into a frame whose width and height were multiplied by ``factors``."""
    axes = factors[:, None] * matrix(pose)[:2, :2]
    width = math.hypot(*axes[:, 0])
    height = np.linalg.det(axes) / width
    angle = math.atan2(-axes[1, 0], axes[0, 0])
    return _assemble(pose[CENTER] * factors, np.array([width, height]), angle, pose[SKEW])


def resample(
    frame: PreparedFrame, pose: Array, low: Point, high: Point, shape: Sequence[int]
) -> Image:
    """Sample the rectangle from ``low`` to ``high`` of a pose's square at (columns, rows).

    The cost follows ``shape`` and not the frame. Beyond the frame, its edge is repeated.
    """
    columns, rows = int(shape[0]), int(shape[1])
    pixels = warp(frame.pixels, pose, low[0], low[1], high[0], high[1], columns, rows)
    return pixels if frame.levels is None else cv2.LUT(pixels, frame.levels)


@kernel
def warp(
    image: Image,
    pose: Array,
    left: float,
    top: float,
    right: float,
    bottom: float,
    columns: int,
    rows: int,
) -> Image:
    """Interpolate a rectangle of a pose's square bilinearly, as (rows, columns) pixels."""
    across, down = (right - left) / columns, (bottom - top) / rows
    from_pixels = [[across, 0, left + across / 2], [0, down, top + down / 2], [0, 0, 1]]
    to_image = matrix(pose)[:2] @ from_pixels
    to_image[:, 2] -= 0.5  # OpenCV puts pixel i's centre at i.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_image, (columns, rows), None, flags, cv2.BORDER_REPLICATE)


def sample_around(frame: PreparedFrame, pose: Array, span: Point, pixels: int) -> Image:
    """Sample ``span`` widths and heights around a pose's centre at pixels x pixels."""
    across, down = span[0] / 2, span[1] / 2
    return resample(frame, pose, (-across, -down), (across, down), (pixels, pixels))


def distance(pose: Array, other: Array) -> float:
    """Return how far apart two centres are, in the first pose's mean side."""
    x, y, _, scale, _, _ = pose.tolist()
    return math.hypot(x - other.item(X), y - other.item(Y)) / math.exp(scale)


def overlap(pose: Array, other: Array) -> float:
    """Return the intersection over union of two poses' upright boxes."""
    return boxes.overlap(to_estimate(pose, 1).box, to_estimate(other, 1).box)


def _sides(scale: float, aspect: float) -> Pair:
    return math.exp(scale + aspect / 2), math.exp(scale - aspect / 2)


def _assemble(middle: Iterable[float], sides: Iterable[float], angle: float, skew: float) -> Array:
    log_width, log_height = map(math.log, sides)
    return np.array([*middle, angle, (log_width + log_height) / 2, log_width - log_height, skew])

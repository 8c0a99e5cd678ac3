"""The six affine parameters of section 2.1, as the last axis of an array.

A pose maps the square [-1/2, 1/2]^2 onto the target. Scale and aspect are logarithms, so poses
can be averaged and disturbed by adding.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.estimate import Estimate

X, Y, ANGLE, SCALE, ASPECT, SKEW = range(6)
CENTER = slice(X, Y + 1)

_SMALLEST_SIDE = 1.0
_LARGEST_SIDE_IN_FRAMES = 2.0
_LARGEST_SKEW = 1.0


def from_box(box: Sequence[float], frame: Image) -> Array:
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


def to_estimate(pose: Array, score: float, lost: bool) -> Estimate:
    """Report a pose, without its skew."""
    x, y = pose[CENTER].tolist()
    width, height = size(pose).tolist()
    return Estimate((x, y), (width, height), math.remainder(pose[ANGLE], math.tau), score, lost)


def extent(frame: Image) -> Array:
    """Return the frame's (width, height)."""
    return np.array(frame.shape[1::-1], dtype=float)


def size(pose: Array) -> Array:
    """Return the (width, height) of one pose."""
    return np.exp((pose[SCALE] + pose[ASPECT] / 2, pose[SCALE] - pose[ASPECT] / 2))


def matrices(poses: Array) -> Array:
    """Turn poses (..., 6) into maps (..., 3, 3) from the unit square to the frame."""
    x, y, angle, scale, aspect, skew = poses.T
    width, height = np.exp(scale + aspect / 2), np.exp(scale - aspect / 2)
    cos, sin = np.cos(angle), np.sin(angle)
    result = np.zeros((*poses.shape[:-1], 3, 3))
    result[..., 0, 0], result[..., 0, 1] = cos * width, (cos * skew + sin) * height
    result[..., 1, 0], result[..., 1, 1] = -sin * width, (cos - sin * skew) * height
    result[..., 0, 2], result[..., 1, 2], result[..., 2, 2] = x, y, 1
    return result


def shifted(pose: Array, offsets: Array) -> Array:
    """Copy a pose to each of ``offsets`` (N, 2), given in its own widths and heights."""
    poses = np.tile(pose, (len(offsets), 1))
    poses[:, CENTER] += offsets @ matrices(pose)[:2, :2].T
    return poses


def confined(pose: Array, frame: Image) -> Array:
    """Keep the centre in the frame, and the sides between a pixel and twice the frame."""
    limit = extent(frame)
    return _assemble(
        np.minimum(np.maximum(pose[CENTER], 0), limit),
        np.minimum(np.maximum(size(pose), _SMALLEST_SIDE), _LARGEST_SIDE_IN_FRAMES * limit.max()),
        pose[ANGLE],
        min(max(pose[SKEW], -_LARGEST_SKEW), _LARGEST_SKEW),
    )


def rescaled(pose: Array, factors: Array) -> Array:
    """Carry a pose into a frame whose width and height were multiplied by ``factors``."""
    axes = factors[:, None] * matrices(pose)[:2, :2]
    width = math.hypot(*axes[:, 0])
    height = np.linalg.det(axes) / width
    angle = math.atan2(-axes[1, 0], axes[0, 0])
    return _assemble(pose[CENTER] * factors, np.array([width, height]), angle, pose[SKEW])


def resample(frame: Image, matrix: Array, low: Array, high: Array, shape: Sequence[int]) -> Image:
    """Sample the rectangle from ``low`` to ``high`` of ``matrix``'s square at (columns, rows).

    The cost follows ``shape`` and not the frame. Beyond the frame, its edge is repeated.
    """
    step = (high - low) / shape
    warp = matrix[:2].copy()
    warp[:, 2] += warp[:, :2] @ (low + step / 2) - 0.5  # OpenCV puts pixel i's centre at i.
    warp[:, :2] *= step
    return cv2.warpAffine(
        frame,
        warp,
        (int(shape[0]), int(shape[1])),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def sample_around(frame: Image, pose: Array, span: Array | float, shape: Sequence[int]) -> Image:
    """Sample ``span`` widths and heights around a pose's centre, in its own axes."""
    corner = np.full(2, 0.5) * span
    return resample(frame, matrices(pose), -corner, corner, shape)


def distance(pose: Array, other: Array) -> float:
    """Return how far apart two centres are, in the first pose's mean side."""
    return math.dist(pose[CENTER], other[CENTER]) / math.exp(pose[SCALE])


def _assemble(center: Array, sides: Array, angle: float, skew: float) -> Array:
    log_width, log_height = np.log(sides)
    return np.array([*center, angle, (log_width + log_height) / 2, log_width - log_height, skew])

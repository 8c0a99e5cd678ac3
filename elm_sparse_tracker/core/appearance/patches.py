"""Cut the grey patches that the classifiers and the sparse coders see."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.kernels import kernel
from elm_sparse_tracker.core.settings import setting

_OVERSAMPLING = 3
"""Region pixels to a patch pixel: enough to blur before shrinking, and to skip interpolation."""
_BATCH = 64
"""Pixels of a patch that are cut at a time, so that their coordinates stay in the cache."""
_LARGEST_REGION = 512
_SHORTEST = 1e-3
"""A patch no longer than this is only rounding noise, and must not be blown up."""


@dataclass(frozen=True)
class PatchSettings:
    """How a pose becomes a vector of unit length."""

    # fmt: off
    size: int = setting(32, 8, 64, symbol='sqrt(d)', doc='Side of a patch in pixels.')
    kind: str = setting('blocks', choices=('blocks', 'raw', 'channels'),
        doc='blocks evens out brightness and contrast in each block, so that no bright part '
        'rules; raw keeps the intensities, which are never negative; channels adds edges and '
        'colour.')
    blocks: int = setting(8, 1, 16,
        doc='Blocks along a side; it must divide the size. 1 normalises the patch as a whole.')
    contrast_floor: float = setting(40.0, 0.1, 255.0,
        doc="Grey levels added to a block's deviation before dividing by it. Higher amplifies "
        'flat blocks less.')
    blur: float = setting(0.3, 0.0, 3.0,
        doc='Deviation, in patch pixels, of the blur before shrinking.')
    margin: float = setting(1.28, 0.5, 2.0,
        doc='Side of the patch over the side of the box. Above 1 includes the outline.')
    focus: float = setting(2.8, 0.0, 20.0,
        doc='Weighs a pixel by exp(-focus r^2), at r box sizes from the centre, so that the '
        'background in the corners pulls less. Not for raw patches.')


class GreyPatches:
    """Cuts many nearby poses at once, touching only the region that they cover."""

    def __init__(self, settings: PatchSettings) -> None:
        self.settings = settings
        self.length = settings.size**2
        blocks = settings.blocks if settings.kind == 'blocks' else 1
        self._grid = pixel_grid(settings.size, blocks, settings.margin)
        self._weights = np.exp(-settings.focus * (self._grid[:2] ** 2).sum(axis=0))

    def cut(self, frame: PreparedFrame, poses: Array) -> Array:
        """Return the normalised float32 patches (N, d) of ``poses`` (N, 6)."""
        settings = self.settings
        region, bounds = covering(frame, poses, settings, _OVERSAMPLING, _LARGEST_REGION)
        grey = to_grey(region).astype(np.float32)
        if settings.blur > 0:
            density = maps_into(grey, bounds, poses[:1])[0].diagonal()
            across, down = (settings.blur * (density * settings.margin / settings.size)).tolist()
            grey = cv2.GaussianBlur(grey, (0, 0), sigmaX=across, sigmaY=down)
        blocks = settings.blocks**2 if settings.kind == 'blocks' else 0
        return grey_patches(
            grey, bounds, poses, self._grid, self._weights, blocks, settings.contrast_floor
        )


@kernel
def grey_patches(
    region: Array,
    bounds: Array,
    poses: Array,
    grid: Array,
    weights: Array,
    blocks: int,
    floor: float,
) -> Array:
    """Return unit patches (N, d) of the nearest pixels to each pose's grid (3, d).

    Unless ``blocks`` is 0, they are first normalised in that many runs, and weighted by (d,).
    """
    across, down = maps_into(region, bounds, poses).transpose(1, 2, 0).copy()
    # A pixel of every patch lies together in memory, so that each loop below is a long one.
    pixels = np.empty((len(weights), len(poses)), np.float32)
    for start in range(0, len(weights), _BATCH):
        points, out = grid[:, start : start + _BATCH].T, pixels[start : start + _BATCH]
        cv2.remap(region, points @ across, points @ down, cv2.INTER_NEAREST, out)
    if blocks:
        normalize_blocks(pixels, blocks, floor)
        pixels *= weights[:, None]
    return unit_rows(pixels.T)


def covering(
    frame: PreparedFrame, poses: Array, settings: PatchSettings, oversampling: int, largest: int
) -> tuple[Image, Array]:
    """Sample the region that the patches of poses (N, 6) cover, and return it with its bounds.

    The region has ``oversampling`` pixels to a patch pixel, up to ``largest`` a side.
    """
    bounds = patch_bounds(poses, settings.margin * (settings.size + 2) / (2 * settings.size))
    left, top, right, bottom = bounds.tolist()
    density = oversampling * settings.size / settings.margin
    # Even, so that it can be halved.
    shape = [min(2 * math.ceil(it * density / 2), largest) for it in (right - left, bottom - top)]
    return geometry.resample(frame, poses[0], (left, top), (right, bottom), shape), bounds


@kernel
def patch_bounds(poses: Array, reach: float) -> Array:
    """Return (left, top, right, bottom) around each pose's +-reach, in the first pose's square."""
    maps = geometry.relative(poses[0], poses)
    half = np.abs(maps[..., :2]).sum(axis=2) * reach
    return np.concatenate([(maps[..., 2] - half).min(axis=0), (maps[..., 2] + half).max(axis=0)])


def maps_into(region: Array, bounds: Array, poses: Array) -> Array:
    """Return the float32 maps (N, 2, 3) from each pose's unit square to a region's pixels."""
    maps = geometry.relative(poses[0], poses)
    density = region.shape[1::-1] / (bounds[2:] - bounds[:2])
    maps[..., 2] -= bounds[:2] + 0.5 / density
    return (maps * density[:, None]).astype(np.float32)


def normalize_blocks(pixels: Array, blocks: int, contrast_floor: float) -> None:
    """Centre each run of d / blocks rows of (d, N), and even out its contrast, in place."""
    runs = pixels.reshape(blocks, -1, pixels.shape[1])
    runs -= runs.mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.einsum('bin,bin->bn', runs, runs) / runs.shape[1])
    runs *= 1 / (deviations[:, None] + contrast_floor)


def unit_rows(rows: Array) -> Array:
    """Scale each row of (N, d) to length 1, in place. A blank row becomes exactly zero."""
    lengths = np.sqrt(np.einsum('ij,ij->i', rows, rows))[:, None]
    rows *= (lengths > _SHORTEST) / (lengths + _SHORTEST)
    return rows


def pixel_grid(size: int, blocks: int, margin: float) -> Array:
    """Return homogeneous pixel centres (3, d), block by block, so each block is contiguous."""
    ticks = (np.arange(size) - (size - 1) / 2) / size * margin
    grid = np.stack([*np.meshgrid(ticks, ticks), np.ones((size, size))])
    tiles = grid.reshape(3, blocks, size // blocks, blocks, size // blocks)
    return tiles.transpose(0, 1, 3, 2, 4).reshape(3, -1).astype(np.float32)

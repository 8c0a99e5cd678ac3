"""Cut the grey patches that the classifiers and the sparse coders see."""

from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core import pose as poses_
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.frames import to_grey
from elm_sparse_tracker.core.settings import setting

_OVERSAMPLING = 3
"""Region pixels to a patch pixel: enough to blur before shrinking, and to skip interpolation."""
_BATCH = 40
"""Patches cut at a time, so that their coordinates stay in the processor's cache."""
_LARGEST_REGION = 512
_TINY = 1e-6


@dataclass(frozen=True)
class PatchSettings:
    """How a pose becomes a vector of unit length."""

    size: int = setting(32, 'Side of a patch in pixels.', 8, 64, symbol='sqrt(d)')
    kind: str = setting(
        'blocks',
        'blocks evens out brightness and contrast in each block, so that no bright part rules; '
        'raw keeps the intensities, which are never negative.',
        choices=('blocks', 'raw'),
    )
    blocks: int = setting(
        4, 'Blocks along a side; it must divide the size. 1 normalises the patch as a whole.', 1, 16
    )
    contrast_floor: float = setting(
        12.5, "Grey levels added to a block's deviation before dividing by it. "
        'Higher amplifies flat blocks less.', 0.1, 255.0,
    )  # fmt: skip
    blur: float = setting(
        0.4, 'Deviation, in patch pixels, of the blur before shrinking.', 0.0, 3.0
    )
    margin: float = setting(
        1.0, 'Side of the patch over the side of the box. Above 1 includes the outline.', 0.5, 2.0
    )


class PatchCutter:
    """Cuts many nearby poses at once, touching only the region that they cover."""

    def __init__(self, settings: PatchSettings) -> None:
        self.settings = settings
        self.length = settings.size**2
        blocks = settings.blocks if settings.kind == 'blocks' else 1
        self._grid = _block_ordered_grid(settings.size, blocks, settings.margin)

    def cut(self, frame: Image, poses: Array) -> Array:
        """Return the normalised float32 patches (N, d) of ``poses`` (N, 6)."""
        region, maps = self._region(frame, poses)
        patches = np.empty((len(poses), self.length), np.float32)
        for start in range(0, len(poses), _BATCH):
            batch = slice(start, start + _BATCH)
            columns, rows = maps[batch, 0] @ self._grid, maps[batch, 1] @ self._grid
            cv2.remap(region, columns, rows, cv2.INTER_NEAREST, patches[batch])
        if self.settings.kind == 'raw':
            return unit_rows(patches)
        return normalize_blocks(patches, self.settings.blocks**2, self.settings.contrast_floor)

    def _region(self, frame: Image, poses: Array) -> tuple[Image, Array]:
        """Return a blurred region in the first pose's axes, and the maps (N, 2, 3) into it."""
        settings = self.settings
        matrices = poses_.matrices(poses)
        maps = (np.linalg.inv(matrices[0]) @ matrices)[:, :2]
        reach = np.abs(maps[..., :2]).sum(axis=2) * settings.margin * (0.5 + 1 / settings.size)
        low, high = (maps[..., 2] - reach).min(axis=0), (maps[..., 2] + reach).max(axis=0)
        patch_density = settings.size / settings.margin
        shape = np.minimum(np.ceil((high - low) * patch_density * _OVERSAMPLING), _LARGEST_REGION)
        region = to_grey(poses_.resample(frame, matrices[0], low, high, shape))
        density = shape / (high - low)
        region = region.astype(np.float32)
        if settings.blur > 0:
            across, down = settings.blur * density / patch_density
            region = cv2.GaussianBlur(region, (0, 0), sigmaX=across, sigmaY=down)
        maps[..., 2] -= low + 0.5 / density
        return region, (maps * density[:, None]).astype(np.float32)


def normalize_blocks(patches: Array, blocks: int, contrast_floor: float) -> Array:
    """Centre each run of d / blocks pixels and even out its contrast, then make rows unit length.

    Works in place on ``patches`` (N, d).
    """
    count, length = len(patches), patches.shape[1] // blocks
    runs = patches.reshape(-1, length)
    runs -= (runs @ np.full(length, 1 / length, np.float32))[:, None]
    norms = np.sqrt(np.einsum('ij,ij->i', runs, runs)).reshape(count, blocks)
    gains = 1 / (norms + contrast_floor * length**0.5)
    gains /= np.linalg.norm(gains * norms, axis=1, keepdims=True) + 1000 * _TINY
    runs *= gains.reshape(-1, 1)
    return patches


def unit_rows(rows: Array) -> Array:
    """Scale each row of (N, d) to length 1, in place. A row of zeros stays one."""
    rows /= np.sqrt(np.einsum('ij,ij->i', rows, rows))[:, None] + _TINY
    return rows


def _block_ordered_grid(size: int, blocks: int, margin: float) -> Array:
    """Homogeneous pixel centres (3, d), block by block, so that a block is contiguous memory."""
    ticks = ((np.arange(size) + 0.5) / size - 0.5) * margin
    grid = np.stack([*np.meshgrid(ticks, ticks), np.ones((size, size))])
    tiles = grid.reshape(3, blocks, size // blocks, blocks, size // blocks)
    return tiles.transpose(0, 1, 3, 2, 4).reshape(3, -1).astype(np.float32)

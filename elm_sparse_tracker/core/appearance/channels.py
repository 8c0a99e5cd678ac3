"""Patches of brightness, edge direction and colour, for a target that bends or changes light."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core.appearance.cell_features import gradients
from elm_sparse_tracker.core.appearance.colours import ColourModel, look_up_colours
from elm_sparse_tracker.core.appearance.patches import (
    PatchSettings,
    covering,
    maps_into,
    pixel_grid,
    unit_rows,
)
from elm_sparse_tracker.core.arrays import TINY, Array, Image
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.kernels import kernel
from elm_sparse_tracker.core.settings import setting

_OVERSAMPLING = 2
_LARGEST_REGION = 256


@dataclass(frozen=True)
class ChannelSettings:
    """The colours' channel beside those of brightness and edges."""

    # fmt: off
    silhouette: float = setting(2.7, 0.0, 10.0,
        doc="Weight of the outline of the target's colours.")


class ChannelPatches:
    """Computes four channels once around the poses, and samples each pose from them."""

    def __init__(
        self, settings: PatchSettings, weights: ChannelSettings, colours: ColourModel
    ) -> None:
        self.settings = settings
        self.length = 4 * settings.size**2
        self._channel_weights = weights
        self._colours = colours
        self._grid = pixel_grid(settings.size, 1, settings.margin)
        focus = np.exp(-settings.focus * (self._grid[:2] ** 2).sum(axis=0))
        # The silhouette has no background to hold down: it is flat there.
        self._weights = np.column_stack([focus, focus, focus, np.ones_like(focus)]).ravel()
        blur = settings.blur * _OVERSAMPLING
        self._blur = cv2.getGaussianKernel(2 * math.ceil(3 * blur) + 1, blur, cv2.CV_32F)

    def cut(self, frame: PreparedFrame, poses: Array) -> Array:
        """Return the unit patches (N, 4 d) of ``poses`` (N, 6)."""
        settings, weights = self.settings, self._channel_weights
        region, bounds = covering(frame, poses, settings, 2 * _OVERSAMPLING, _LARGEST_REGION)
        block = _OVERSAMPLING * settings.size // settings.blocks | 1
        gains = settings.contrast_floor, weights.silhouette
        channels = patch_channels(region, self._colours.table, self._blur, block, *gains)
        return channel_patches(channels, bounds, poses, self._grid, self._weights)


@kernel
def patch_channels(
    image: Image, table: Array, blur: Array, block: int, floor: float, silhouette: float
) -> Array:
    """Return (H/2, W/2, 4): local contrast, the doubled angle of edges, and colour posterior."""
    region = cv2.resize(image, (image.shape[1] // 2, len(image) // 2), interpolation=cv2.INTER_AREA)
    grey = to_grey(region).astype(np.float32)
    detail = grey - cv2.blur(grey, (block, block))
    detail /= np.sqrt(np.abs(cv2.blur(detail * detail, (block, block)))) + floor

    across, down, lengths = gradients(grey)
    gains = 1 / ((cv2.blur(lengths, (block, block)) + floor) * (lengths + TINY))
    doubled = (across * across - down * down) * gains, 2 * across * down * gains
    channels = cv2.merge([detail, *doubled, silhouette * look_up_colours(region, table)])
    return cv2.sepFilter2D(channels, -1, blur, blur)


@kernel
def channel_patches(
    channels: Array, bounds: Array, poses: Array, grid: Array, weights: Array
) -> Array:
    """Interpolate channels (H, W, 4) on each pose's grid (3, d), as weighted unit rows (N, 4 d)."""
    maps = maps_into(channels, bounds, poses)
    columns, rows = maps[:, 0] @ grid, maps[:, 1] @ grid
    patches = cv2.remap(channels, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    patches[..., 3] -= patches[..., 3].mean(axis=1, keepdims=True)
    return unit_rows(patches.reshape(len(poses), -1) * weights)

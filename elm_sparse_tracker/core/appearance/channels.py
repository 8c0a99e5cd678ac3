"""Patches of brightness, edge direction and colour, for a target that bends or changes light."""

from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core.appearance.cell_features import gradients
from elm_sparse_tracker.core.appearance.colours import ColourModel
from elm_sparse_tracker.core.appearance.patches import (
    PatchSettings,
    covering,
    pixel_grid,
    unit_rows,
)
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.frames import to_grey
from elm_sparse_tracker.core.settings import setting

_OVERSAMPLING = 2
_LARGEST_REGION = 256


@dataclass(frozen=True)
class ChannelSettings:
    """The weights of the channels beside brightness."""

    edges: float = setting(1.0, 0.0, 10.0)
    """Weight of the direction of edges."""
    silhouette: float = setting(2.5, 0.0, 10.0)
    """Weight of the outline of the target's colours."""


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

    def cut(self, frame: Image, poses: Array) -> Array:
        """Return the unit patches (N, 4 d) of ``poses`` (N, 6)."""
        region, maps = covering(frame, poses, self.settings, 2 * _OVERSAMPLING, _LARGEST_REGION)
        half = cv2.resize(region, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        maps /= 2
        maps[..., 2] -= 0.25
        columns, rows = maps[:, 0] @ self._grid, maps[:, 1] @ self._grid
        patches = cv2.remap(
            self._channels(half), columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        patches[..., 3] -= patches[..., 3].mean(axis=1, keepdims=True)
        return unit_rows(patches.reshape(len(poses), -1) * self._weights)

    def _channels(self, region: Image) -> Array:
        """Return (H, W, 4): local contrast, the doubled angle of edges, and colour posterior."""
        settings, weights = self.settings, self._channel_weights
        block = (_OVERSAMPLING * settings.size // settings.blocks | 1,) * 2
        grey = to_grey(region).astype(np.float32)
        detail = grey - cv2.blur(grey, block)
        detail /= np.sqrt(np.abs(cv2.blur(detail * detail, block))) + settings.contrast_floor

        across, down, lengths = gradients(grey)
        contrast = cv2.blur(lengths, block) + settings.contrast_floor
        gains = weights.edges / (contrast * (lengths + 1e-3))
        channels = cv2.merge(
            [
                detail,
                (across * across - down * down) * gains,
                2 * across * down * gains,
                weights.silhouette * self._colours.posterior(region),
            ]
        )
        blur = settings.blur * _OVERSAMPLING
        return cv2.GaussianBlur(channels, (0, 0), blur) if blur else channels

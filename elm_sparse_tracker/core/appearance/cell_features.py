"""The dense ELM's hidden layer: the same fixed nodes, applied at every cell of a window."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.frames import to_bgr, to_grey
from elm_sparse_tracker.core.settings import setting

_OPPONENTS = np.array([[1, 1, 1], [-6, 0, 6], [-4.5, 9, -4.5]]) / (3 * 128)
"""BGR to brightness and two colour differences, which vary less and so are amplified."""


@dataclass(frozen=True)
class FeatureSettings:
    """What a cell says about its gradients and its colour."""

    cell: int = setting(4, 2, 8)
    """Side of a cell, in pixels of the window."""
    orientations: int = setting(6, 2, 12)
    """Gradient directions in half a turn. Each gives two signed channels and one unsigned."""
    smoothing: float = setting(0.17, 0.0, 0.33)
    """Share of a cell's gradients that goes to each neighbour."""
    contrast_floor: float = setting(1.6, 0.01, 100.0)
    """Gradients below this many grey levels count as noise."""
    cap: float = setting(0.4, 0.01, 2.0)
    """Largest value of a normalised gradient channel."""
    colour_nodes: int = setting(14, 1, 64, symbol='L')
    """Random sigmoid nodes on a cell's colour."""
    colour_deviation: float = setting(2.0, 0.01, 100.0)
    """Deviation of their weights. Higher makes them more selective."""
    colour_gain: float = setting(0.6, 0.0, 10.0)
    """Their weight beside the gradients."""


class CellFeatures:
    """Turns a window of ``cells`` x ``cells`` cells into hidden outputs."""

    def __init__(
        self, settings: FeatureSettings, cells: int, target: Image, random: np.random.Generator
    ) -> None:
        self.settings = settings
        self.cells = cells
        self.pixels = cells * settings.cell
        cell = np.arange(self.pixels) // settings.cell
        self._cell_of_pixel = cell[:, None] * cells + cell
        self._pooling = _direction_pooling(settings.orientations)

        weights = random.normal(0, settings.colour_deviation, (settings.colour_nodes, 3))
        self._weights = (weights @ _OPPONENTS).astype(np.float32)
        # Each node's steep part passes through a colour of the target, so none is saturated.
        anchors = random.choice(to_bgr(target).reshape(-1, 3), settings.colour_nodes)
        self._biases = -(self._weights * anchors).sum(axis=1, keepdims=True)

    def hidden(self, window: Image) -> Array:
        """Return float32 (channels, cells, cells), each channel with a mean of zero."""
        channels = np.concatenate([self._gradients(window), self._colours(window)])
        channels -= cv2.reduce(channels, 1, cv2.REDUCE_AVG)
        return channels.reshape(-1, self.cells, self.cells)

    def _gradients(self, window: Image) -> Array:
        """Histograms of direction (3 orientations, cells^2), relative to the local contrast."""
        settings, cells = self.settings, self.cells
        across, down, lengths = gradients(to_grey(window))
        angles = cv2.phase(across, down)
        directions = self._pooling.shape[1]
        bins = cv2.convertScaleAbs(angles, alpha=(directions - 1) / math.tau).astype(np.intp)
        bins *= cells**2
        bins += self._cell_of_pixel
        counts = np.bincount(bins.ravel(), lengths.ravel(), directions * cells**2)
        pooled = self._pooling @ counts.astype(np.float32).reshape(directions, -1)

        # One tall image: channels leak into each other only along the window's rim.
        taps = np.array([settings.smoothing, 1 - 2 * settings.smoothing, settings.smoothing], 'f4')
        pooled = cv2.sepFilter2D(pooled.reshape(-1, cells), -1, taps, taps).reshape(-1, cells**2)
        unsigned = pooled[-settings.orientations :]
        energy = cv2.blur(np.einsum('ij,ij->j', unsigned, unsigned).reshape(cells, cells), (3, 3))
        pooled *= 1 / np.sqrt(energy.ravel() + (settings.contrast_floor * settings.cell**2) ** 2)
        return cv2.threshold(pooled, settings.cap, 0, cv2.THRESH_TRUNC, pooled)[1]

    def _colours(self, window: Image) -> Array:
        """The random nodes' outputs (colour_nodes, cells^2)."""
        for cells in (2 * self.cells, self.cells):  # Two halvings are faster than one quartering.
            window = cv2.resize(window, (cells, cells))
        colours = to_bgr(window).reshape(-1, 3).astype(np.float32)
        return self.settings.colour_gain / (1 + cv2.exp(self._weights @ colours.T + self._biases))


def gradients(grey: Array) -> tuple[Array, Array, Array]:
    """Return the central differences across and down, and their length, each float32 (H, W)."""
    across = cv2.Sobel(grey, cv2.CV_32F, 1, 0, ksize=1)
    down = cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=1)
    # cv2.magnitude rounds differently with an array's alignment, so two runs would part ways.
    return across, down, np.sqrt(across * across + down * down)


def _direction_pooling(orientations: int) -> Array:
    """Share half-step directions, 0 to a full turn inclusive, among signed and unsigned bins."""
    count = 2 * orientations
    apart = np.arange(2 * count + 1) / 2 - np.arange(count)[:, None]
    signed = np.maximum(1 - np.abs((apart + orientations) % count - orientations), 0)
    return np.vstack([signed, signed[:orientations] + signed[orientations:]]).astype(np.float32)

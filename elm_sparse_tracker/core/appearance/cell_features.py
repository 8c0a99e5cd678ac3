"""The dense ELM's hidden layer: the same fixed nodes, applied at every cell of a window."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.fourier import LANES
from elm_sparse_tracker.core.frames import to_bgr, to_grey
from elm_sparse_tracker.core.kernels import kernel
from elm_sparse_tracker.core.settings import setting

_OPPONENTS = np.array([[2, 2, 2], [-12, 0, 12], [-9, 18, -9]]) / (3 * 256)
"""BGR to brightness and two colour differences, which vary less and so are amplified."""


@dataclass(frozen=True)
class FeatureSettings:
    """What a cell says about its gradients and its colour."""

    # fmt: off
    cell: int = setting(4, 2, 8, doc='Side of a cell, in pixels of the window.')
    orientations: int = setting(8, 2, 12,
        doc='Gradient directions in half a turn. Each gives two signed channels and one unsigned.')
    smoothing: float = setting(0.17, 0.0, 0.33,
        doc="Share of a cell's gradients that goes to each neighbour.")
    contrast_floor: float = setting(1.05, 0.01, 100.0,
        doc='Gradients below this many grey levels count as noise.')
    cap: float = setting(0.32, 0.01, 2.0, doc='Largest value of a normalised gradient channel.')
    colour_nodes: int = setting(8, 1, 64, symbol='L',
        doc="Random sigmoid nodes on a cell's colour.")
    colour_deviation: float = setting(2.8, 0.01, 100.0,
        doc='Deviation of their weights. Higher makes them more selective.')
    colour_gain: float = setting(0.85, 0.0, 10.0, doc='Their weight beside the gradients.')


class CellFeatures:
    """Turns a window of ``cells`` x ``cells`` cells into hidden outputs."""

    def __init__(
        self, settings: FeatureSettings, cells: int, target: Image, random: np.random.Generator
    ) -> None:
        self.settings = settings
        self.cells = cells
        self.pixels = cells * settings.cell
        weights = random.normal(0, settings.colour_deviation, (settings.colour_nodes, 3))
        weights = weights @ _OPPONENTS
        # Each node's steep part passes through a colour of the target, so none is saturated.
        anchors = random.choice(to_bgr(target).reshape(-1, 3), settings.colour_nodes)
        self._nodes = np.column_stack([weights, -(weights * anchors).sum(axis=1)]).astype('f4')

    def hidden(self, window: Image, taper: Array) -> Array:
        """Return the hidden outputs (cells, cells, channels), weighted by a taper."""
        settings = self.settings
        return cell_features(
            window,
            taper,
            self._nodes,
            settings.orientations,
            settings.smoothing,
            settings.contrast_floor * settings.cell**2,
            settings.cap,
            settings.colour_gain,
        )


@kernel
def cell_features(
    window: Image,
    taper: Array,
    nodes: Array,
    orientations: int,
    smoothing: float,
    floor: float,
    cap: float,
    colour_gain: float,
) -> Array:
    """Return float32 (n, n, channels): each channel less its mean, times taper (n, n).

    The channels are a cell's gradient histogram and 1 / (1 + exp(w . bgr + b)) of its mean colour,
    for each row (w, b) of nodes (L, 4), and then zeros up to a multiple of LANES.
    """
    cells = len(taper)
    means = cv2.resize(to_bgr(window).astype('f4'), (cells, cells), interpolation=cv2.INTER_AREA)
    colours = colour_gain / (1 + cv2.exp(nodes[:, :3] @ means.reshape(-1, 3).T + nodes[:, 3:]))
    histograms = _histograms(to_grey(window), cells, orientations, smoothing, floor)
    zeros = np.zeros((-(len(histograms) + len(colours)) % LANES, cells**2), np.float32)
    channels = np.concatenate([np.minimum(histograms, cap, out=histograms), colours, zeros])
    channels -= channels.mean(axis=1, keepdims=True)
    channels *= taper.ravel()
    return cv2.transpose(channels).reshape(cells, cells, -1)


def _histograms(
    grey: Image, cells: int, orientations: int, smoothing: float, floor: float
) -> Array:
    """Return the histograms of direction (3 orientations, n^2), relative to the local contrast."""
    across, down, lengths = gradients(grey)
    pooling = _direction_pooling(orientations)
    directions = pooling.shape[1]
    bins = cv2.convertScaleAbs(cv2.phase(across, down), alpha=(directions - 1) / math.tau)
    places = bins.astype(np.intp) * cells**2 + _cell_of_pixel(len(grey), cells)
    counts = np.bincount(places.ravel(), lengths.ravel(), directions * cells**2)
    pooled = pooling @ counts.astype(np.float32).reshape(directions, -1)

    spread = _spread(cells, smoothing)
    pooled = (spread @ pooled.reshape(-1, cells, cells) @ spread.T).reshape(-1, cells**2)
    unsigned = pooled[-orientations:]
    energy = cv2.blur(np.einsum('ij,ij->j', unsigned, unsigned).reshape(cells, cells), (3, 3))
    pooled *= 1 / np.sqrt(energy.ravel() + floor**2)
    return pooled


def gradients(grey: Array) -> tuple[Array, Array, Array]:
    """Return the central differences across and down, and their length, each float32 (H, W)."""
    across = cv2.Sobel(grey, cv2.CV_32F, 1, 0, ksize=1)
    down = cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=1)
    # cv2.magnitude rounds differently with an array's alignment, so two runs would part ways.
    return across, down, np.sqrt(across * across + down * down)


@functools.lru_cache(8)
def _cell_of_pixel(pixels: int, cells: int) -> Array:
    cell = np.arange(pixels) * cells // pixels
    return cell[:, None] * cells + cell


@functools.lru_cache(8)
def _spread(cells: int, share: float) -> Array:
    """Return the matrix (n, n) that gives a share of each cell to each neighbour along an axis."""
    taps = np.array([[share], [1 - 2 * share], [share]])
    return cv2.filter2D(np.eye(cells, dtype=np.float32), -1, taps)


@functools.cache
def _direction_pooling(orientations: int) -> Array:
    """Share half-step directions, 0 to a full turn inclusive, among signed and unsigned bins."""
    count = 2 * orientations
    apart = np.arange(2 * count + 1) / 2 - np.arange(count)[:, None]
    signed = np.maximum(1 - np.abs((apart + orientations) % count - orientations), 0)
    return np.vstack([signed, signed[:orientations] + signed[orientations:]]).astype(np.float32)

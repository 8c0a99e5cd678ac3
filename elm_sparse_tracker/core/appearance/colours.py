"""How likely each colour is to belong to the target rather than to its surroundings."""

from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.frames import PreparedFrame, to_bgr
from elm_sparse_tracker.core.kernels import kernel
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, Status

_BINS = 16**3
_RARE = 1 / (2 * _BINS)
_SIDE, _BOX = 60, 20
"""Pixels across the target with its surroundings, and across its box."""
_SPAN = _SIDE / _BOX


@dataclass(frozen=True)
class ColourSettings:
    """The histograms of the target and of its surroundings; on a grey camera, of brightness."""

    # fmt: off
    rate: float = setting(0.08, 0.0, 1.0, live=True,
        doc='Share of the histograms that an update replaces.')
    interval: int = setting(2, 1, 1000, live=True, doc='Frames between updates.')
    core: float = setting(0.7, 0.1, 1.0, live=True,
        doc='Side, in box sizes, of the part whose colours speak for a box.')
    outline_weight: float = setting(1.2, 0.0, 3.0, live=True,
        doc="Gain on the offset from the dense ELM's box to the colours' outline.")
    radius: float = setting(0.62, 0.1, 0.7,
        doc="The target's colours are taken within this radius, in box sizes.")
    background_weight: float = setting(2.0, 0.1, 20.0,
        doc='Prior odds that a pixel is background. Higher ignores colours that both have.')
    other_light: float = setting(12.0, 0.1, 255.0, live=True,
        doc="A change of so many grey levels in the whole picture halves the stripes' worth.")


class ColourModel(Component[ColourSettings]):
    """Keeps P(target | colour)."""

    def __init__(self, settings: ColourSettings, frame: PreparedFrame, pose: Array) -> None:
        self.settings = settings
        ticks = np.abs(np.arange(_SIDE) - (_SIDE - 1) / 2) / _BOX
        target = np.maximum(1 - np.add.outer(ticks**2, ticks**2) / settings.radius**2, 0)
        surroundings = np.maximum.outer(ticks, ticks) > (_BOX / 2 + 1) / _BOX
        self._weights = np.array([it.ravel() / it.sum() for it in (target, surroundings)], 'f4')
        self._weights[1] *= settings.background_weight
        self._histograms = np.zeros((2, _BINS), np.float32)
        self._schedule = Schedule()
        self._blend(frame, pose, 1.0)
        self._save()

    def learn(self, frame: PreparedFrame, choice: Choice, status: Status) -> None:
        """Blend in the result's colours at the interval."""
        if status is Status.LOST:  # Go back to the last update in a trusted frame.
            self._histograms[:], self.table = self._saved
        if self._schedule.due(self.settings.interval, status.learns):
            self._blend(frame, choice.pose, self.settings.rate)
            if status is Status.TRUSTED:
                self._save()

    def _save(self) -> None:
        self._saved: tuple = self._histograms.copy(), self.table

    def _blend(self, frame: PreparedFrame, pose: Array, rate: float) -> None:
        image = geometry.sample_around(frame, pose, (_SPAN, _SPAN), _SIDE)
        self.table = update_histograms(self._histograms, image, self._weights, rate, _RARE)


@kernel
def look_up_colours(image: Image, table: Array) -> Array:
    """Return the entry (H, W) of a table (4096,) for each pixel's colour."""
    return table.take(_bins(image))


@kernel
def box_colours(image: Image, table: Array, cells: int, width: int, height: int) -> Array:
    """Return the mean entry (n, n) of a table in a box of width x height half cells at each cell.

    The square image has two or four pixels to a cell.
    """
    posterior = look_up_colours(cv2.resize(image, (2 * cells,) * 2), table)
    return cv2.blur(posterior, (width, height))[::2, ::2]


@kernel
def update_histograms(
    histograms: Array, image: Image, weights: Array, rate: float, floor: float
) -> Array:
    """Blend pixels into the histograms (2, 4096) of target and surroundings, by weights (2, H W).

    Return P(target | colour) (4096,), which tends to 0 for a colour that is rarer than ``floor``.
    """
    bins = _bins(image).ravel()
    for histogram, shares in zip(histograms, weights, strict=True):
        histogram += rate * (np.bincount(bins, shares, _BINS) - histogram)
    target, surroundings = histograms
    return target / (target + surroundings + floor)


def _bins(image: Image) -> Array:
    blue, green, red = cv2.split(to_bgr(image) >> 4)
    return blue.astype(np.uint16) * 256 + (green * 16 + red)

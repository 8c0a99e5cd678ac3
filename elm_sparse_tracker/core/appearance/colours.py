"""How likely each colour is to belong to the target rather than to its surroundings."""

from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Image, Pair, clamp
from elm_sparse_tracker.core.frames import PreparedFrame, to_bgr
from elm_sparse_tracker.core.kernels import kernel
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, Verdict

_BINS = 16**3
_SPAN = 2.5
"""Side, in box sizes, of the target with its surroundings."""
_SIDE = 60
_SURROUNDINGS_FROM = 0.55
_UNSEEN_POSTERIOR = 0.18
_UNSEEN_WEIGHT = 1e-4
CORE = 0.8
"""Side, in box sizes, of the part whose colours speak for a box."""

_TICKS = np.linspace(-0.95, 0.95, 20)
_ACROSS, _DOWN = np.array(np.meshgrid(_TICKS, _TICKS)).reshape(2, -1)
_REACH = np.maximum(abs(_ACROSS), abs(_DOWN))
_CORE_AND_RIM = [part / part.sum() for part in (_REACH < CORE / 2, _REACH > 0.7)]
_MOMENTS = np.array([_ACROSS, _DOWN, np.ones_like(_DOWN)]) * np.exp(-2 * (_ACROSS**2 + _DOWN**2))
_CENTROID_WEIGHTS = np.array([*_CORE_AND_RIM, *_MOMENTS], np.float32)


@dataclass(frozen=True)
class ColourSettings:
    """The histograms of the target and of its surroundings; on a grey camera, of brightness."""

    # fmt: off
    rate: float = setting(0.11, 0.0, 1.0, live=True,
        doc='Share of the histograms that an update replaces.')
    lasting_rate: float = setting(0.03, 0.0, 1.0, live=True,
        doc='The same for the lasting histogram, which only checks a result.')
    interval: int = setting(2, 1, 1000, live=True, doc='Frames between updates.')
    radius: float = setting(0.55, 0.1, 0.7,
        doc="The target's colours are taken within this radius, in box sizes.")


class ColourModel(Component[ColourSettings]):
    """Keeps P(target | colour), and where in the box the target's colours lie."""

    def __init__(self, settings: ColourSettings, frame: PreparedFrame, pose: Array) -> None:
        self.settings = settings
        ticks = np.abs((np.arange(_SIDE) + 0.5) / _SIDE - 0.5) * _SPAN
        target = np.maximum(1 - np.add.outer(ticks**2, ticks**2) / settings.radius**2, 0)
        surroundings = np.maximum.outer(ticks, ticks) > _SURROUNDINGS_FROM
        self._weights = np.array([it.ravel() / it.sum() for it in (target, surroundings)], 'f4')
        self._histograms = np.zeros((2, _BINS), np.float32)
        self._schedule = Schedule()
        self._blend(frame, pose, 1.0)
        self._box_weights = (target[np.ix_(ticks < 0.5, ticks < 0.5)] / target.sum()).astype('f4')
        self._lasting_roots = self._marked_roots = np.sqrt(self._histograms[0])
        self._save()

    def posterior(self, image: Image) -> Array:
        """Return P(target | colour) for each pixel, (H, W)."""
        return look_up_colours(image, self.table)

    def likeness(self, frame: PreparedFrame, pose: Array) -> float:
        """Return the mean posterior in the core of a box."""
        posterior = self.posterior(geometry.sample_around(frame, pose, (CORE, CORE), 16))
        return float(posterior.sum()) / posterior.size

    def overlaps(self, frame: PreparedFrame, pose: Array) -> Pair:
        """Return the Bhattacharyya coefficients of a box with the lasting and marked colours."""
        image = geometry.sample_around(frame, pose, (1, 1), len(self._box_weights))
        return box_overlaps(image, self._box_weights, self._lasting_roots, self._marked_roots)

    def centroid(self, frame: PreparedFrame, pose: Array) -> tuple[Pair, float]:
        """Return where, in box sizes, the target's colours lie, and how well they stand out.

        The second is 0 if the box is much like its surroundings, and 1 if it is clearly not.
        """
        image = geometry.sample_around(frame, pose, (2, 2), len(_TICKS))
        centroid, contrast = colour_centroid(image, self.table, _CENTROID_WEIGHTS)
        return centroid, clamp((contrast - 0.15) / 0.35, 0.0, 1.0)

    def silhouette(self, offsets: Array) -> Array:
        """Return the posterior in the last update, at offsets (2, H, W) in box sizes."""
        side = len(self._silhouette)
        columns, rows = (offsets * (side / _SPAN) + (side - 1) / 2).astype(np.float32)
        return cv2.remap(self._silhouette, columns, rows, cv2.INTER_LINEAR)

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Blend in the result's colours at the interval."""
        if self._schedule.due(self.settings.interval, verdict.sure):
            self._blend(frame, choice.pose, self.settings.rate)
            if verdict.trusted:
                rate, target = self.settings.lasting_rate, self._histograms[0]
                self._lasting_roots = np.sqrt((1 - rate) * self._lasting_roots**2 + rate * target)
                self._save()

    def roll_back(self) -> None:
        """Go back to the last update in a trusted frame."""
        self._histograms[:], self.table, self._silhouette = self._saved

    def _save(self) -> None:
        self._saved: tuple[Array, Array, Array] = (
            self._histograms.copy(),
            self.table,
            self._silhouette,
        )

    def _blend(self, frame: PreparedFrame, pose: Array, rate: float) -> None:
        image = geometry.sample_around(frame, pose, (_SPAN, _SPAN), _SIDE)
        self.table = update_histograms(
            self._histograms, image, self._weights, rate, _UNSEEN_POSTERIOR, _UNSEEN_WEIGHT
        )
        self._silhouette = cv2.resize(
            self.posterior(image), (_SIDE // 4, _SIDE // 4), interpolation=cv2.INTER_AREA
        )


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
def box_overlaps(image: Image, weights: Array, lasting: Array, marked: Array) -> Pair:
    """Return the products of the root of an image's weighted histogram with two others (4096,)."""
    roots = np.sqrt(np.bincount(_bins(image).ravel(), weights.ravel(), _BINS), dtype=np.float32)
    return float(roots @ lasting), float(roots @ marked)


@kernel
def colour_centroid(image: Image, table: Array, weights: Array) -> tuple[Pair, float]:
    """Return the centroid of the posterior above its background, and that of core less rim.

    The rows of weights (5, H W) are the core, the rim, and the moments in x, in y and of order 0.
    """
    posterior = look_up_colours(image, table).ravel()
    inside, outside = (weights[:2] @ posterior).tolist()
    mass = (posterior - (outside + 0.3 * (inside - outside))).clip(0) + 1e-6
    across, down, total = (weights[2:] @ mass).tolist()
    return (across / total, down / total), inside - outside


@kernel
def update_histograms(
    histograms: Array,
    image: Image,
    weights: Array,
    rate: float,
    unseen_posterior: float,
    unseen_weight: float,
) -> Array:
    """Blend pixels into the histograms (2, 4096) of target and surroundings, by weights (2, H W).

    Return P(target | colour) (4096,), which tends to ``unseen_posterior`` for a rare colour.
    """
    bins = _bins(image).ravel()
    for histogram, shares in zip(histograms, weights, strict=True):
        histogram += rate * (np.bincount(bins, shares, _BINS) - histogram)
    target, surroundings = histograms
    return (target + unseen_posterior * unseen_weight) / (target + surroundings + unseen_weight)


def _bins(image: Image) -> Array:
    blue, green, red = cv2.split(to_bgr(image) >> 4)
    return blue.astype(np.uint16) * 256 + (green * 16 + red)

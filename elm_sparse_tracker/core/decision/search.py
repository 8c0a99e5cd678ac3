"""Where to look when the target is not where it was expected."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.colours import ColourModel, look_up_colours
from elm_sparse_tracker.core.arrays import TINY, Array, Image
from elm_sparse_tracker.core.decision.state import State
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.geometry import ANGLE, CENTER, SCALE
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, Status

_TARGET, _TEMPLATE = 5, 9
"""Pixels across the target, and across the template around it, in the map of proposals."""
_MOST_SAMPLES = np.array([200, 150])
_WEIGHTS = cv2.getGaussianKernel(_TEMPLATE, _TEMPLATE / 4, cv2.CV_32F)
_RING = np.pad(np.zeros((_TARGET + 2,) * 2, np.float32), 3, constant_values=1)
_CONTRAST_FLOOR = 2
"""In grey levels. It keeps the noise of an empty sky from matching."""


@dataclass(frozen=True)
class SearchSettings:
    """Re-detection. The longer the target is unseen, the more the search spreads out."""

    # fmt: off
    proposals: int = setting(2, 0, 50, live=True,
        doc='Further windows in a frame. More find the target sooner and cost more.')
    spread_frames: int = setting(32, 1, 10000, live=True,
        doc='Unseen frames after which the search covers all places, sizes and angles. For as '
        'long, a loss and the look-alikes that were seen bear on the score.')
    size_deviation: float = setting(1.1, 0.0, 2.0, live=True,
        doc='Largest deviation of the logarithm of the size and of the angle that are tried.')


class Search(Component[SearchSettings]):
    """Proposes places where a coarse template, the target's colours or motion stand out."""

    def __init__(
        self,
        settings: SearchSettings,
        colours: ColourModel,
        random: np.random.Generator,
        frame: PreparedFrame,
        pose: Array,
    ) -> None:
        self.settings = settings
        self._colours, self._random = colours, random
        self._template, self._marked = _coarse(frame, pose), (_coarse(frame, pose), colours.table)

    def shape(self, frame: PreparedFrame, state: State) -> Array:
        """Draw a pose whose size and angle the target may have by now."""
        random, pose = self._random, state.trusted.copy()
        if random.integers(2):
            pose[ANGLE:] = state.marked[ANGLE:]
        deviation = self.settings.size_deviation * self._spread(state)
        scale, angle = random.normal(0, deviation, 2)
        pose[SCALE] += scale
        pose[ANGLE] += angle * random.integers(2)
        return geometry.confined(pose, frame)

    def neighbours(self, frame: PreparedFrame, pose: Array) -> list[Array]:
        """Return a pose turned and resized either way, by about half of the largest deviation."""
        steps = np.eye(6)[[ANGLE, SCALE]] * self._random.uniform(1, 3, (2, 1)) / 4
        steps = self.settings.size_deviation * np.vstack([steps, -steps])
        return [geometry.confined(it, frame) for it in pose + steps]

    def proposals(
        self, frame: PreparedFrame, state: State, expected: Array, differences: Image
    ) -> list[Array]:
        """Return the poses of the most promising windows, at a cost that no frame size raises.

        ``differences`` shows, over the whole frame, what moves on its own.
        """
        settings, random, extent = self.settings, self._random, geometry.extent(frame)
        # What lost the target may have spoiled the models first, so the marked ones take turns.
        template, table = (self._marked, (self._template, self._colours.table))[random.integers(2)]
        shape = self.shape(frame, state)
        pitch = geometry.size(shape) / _TARGET
        reach = _TARGET * _TEMPLATE * (1 + (3 + state.frames_unseen) * random.random())
        samples = np.minimum(np.ceil(extent / pitch), np.minimum(_MOST_SAMPLES, reach)).astype(int)
        region = samples * pitch
        middle = expected[CENTER]
        if random.random() < self._spread(state):
            middle = random.random(2) * extent
        corner = np.minimum(middle - region / 2, extent - region).clip(0)
        finer = min(math.isqrt(2 * _MOST_SAMPLES.prod() // samples.prod()), 3)
        image = geometry.resample(frame, geometry.PIXELS, corner, corner + region, finer * samples)
        maps = _maps(image, samples.tolist(), template, table)
        maps.append(_moving(differences, corner / extent, region / extent, samples.tolist()))
        # Each kind of evidence fails on some targets, so their weights change from frame to frame.
        weights = random.rayleigh(size=len(maps))
        promise = sum(its / (it.std() + TINY) * it for it, its in zip(maps, weights, strict=True))

        poses = []
        for _ in range(2 * settings.proposals):
            x, y = cv2.minMaxLoc(promise)[3]
            cv2.circle(promise, (x, y), _TARGET + 1, -math.inf, cv2.FILLED)
            poses.append(np.concatenate([corner + pitch * (x, y) + pitch / 2, shape[ANGLE:]]))
        # The best one, and others by chance, so that a few distractors cannot hide the target.
        rest = random.permutation(poses[1:])[: settings.proposals - 1]
        return [geometry.within(it, frame.shape) for it in (*poses[:1], *rest)]

    def learn(self, frame: PreparedFrame, choice: Choice, status: Status) -> None:
        """Blend a trusted view into the template."""
        if status is Status.TRUSTED:
            rate = self._colours.settings.rate
            cv2.accumulateWeighted(_coarse(frame, choice.pose), self._template, rate)

    def _spread(self, state: State) -> float:
        """Draw, from 0 to 1, how far afield to look."""
        return min(state.frames_unseen / self.settings.spread_frames, 1) * self._random.random()


def _maps(image: Image, shape: list[int], template: Array, table: Array) -> list[Array]:
    """Return how well each place matches a template, has the target's colours, and is a speck."""
    fine = to_grey(image).astype(np.float32)
    posterior, grey, detail = (
        cv2.resize(it, shape, interpolation=cv2.INTER_AREA)
        for it in (look_up_colours(image, table), fine, (fine - cv2.blur(fine, (3, 3))) ** 2)
    )
    weights = _WEIGHTS @ _WEIGHTS.T
    template = template - np.vdot(weights, template)
    mean, square = (cv2.sepFilter2D(it, -1, _WEIGHTS, _WEIGHTS) for it in (grey, grey * grey))
    matches = cv2.filter2D(grey, -1, weights * template)
    matches /= np.sqrt(np.abs(square - mean * mean) + _CONTRAST_FLOOR**2)
    colours = cv2.blur(posterior, (3, 3)) - cv2.blur(posterior, template.shape)
    ring = cv2.filter2D(detail, -1, _RING / _RING.sum())
    isolation = np.sqrt(np.abs(cv2.blur(detail, (3, 3)) / (ring + 1 / 4)))
    return [matches, colours, isolation]


def _moving(differences: Image, corner: Array, region: Array, shape: list[int]) -> Array:
    """Return the logarithm of how much more each place has changed than its surroundings.

    The region and its corner are given in frame sizes.
    """
    low, high = geometry.extent(differences) * np.array([corner, corner + region])
    pixels = geometry.resample(PreparedFrame(differences), geometry.PIXELS, low, high, shape)
    near, far = (cv2.boxFilter(pixels, cv2.CV_32F, (it, it)) for it in (_TARGET, 4 * _TARGET + 1))
    return cv2.log((2 * near + 1) / (2 * far + 1))


def _coarse(frame: PreparedFrame, pose: Array) -> Array:
    span = _TEMPLATE / _TARGET
    grey = to_grey(geometry.sample_around(frame, pose, (span, span), 2 * _TEMPLATE))
    return cv2.resize(grey, (_TEMPLATE,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)

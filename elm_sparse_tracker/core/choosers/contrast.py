"""Choose by contrast with background templates, as robust dictionary learning does."""

from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import TINY, Array
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.sparse.apg import accelerate
from elm_sparse_tracker.core.sparse.coding import SparseCoder, explained_share
from elm_sparse_tracker.core.sparse.templates import Dictionary
from elm_sparse_tracker.core.stages import Candidates, Choice, Component, PatchExtractor, Status

_SELECTION_ITERATIONS = 30


@dataclass(frozen=True)
class BackgroundSettings:
    """The templates of the contrast chooser, drawn anew each frame. Lengths are in box sizes."""

    # fmt: off
    count: int = setting(100, 1, 500, live=True, doc='Background templates.')
    deviation: float = setting(0.125, 0.01, 2.0, live=True,
        doc='Deviation of their offsets from the target.')
    clearance: float = setting(0.25, 0.0, 2.0, live=True,
        doc='Offsets within this in both directions are too near to count as background.')
    pixel_penalty: float = setting(0.05, 0.0, 1.0, live=True,
        doc='L1 penalty of the regression that selects the pixels, as a share of the penalty that '
        'would select none.')


class ContrastChooser(Component[BackgroundSettings]):
    """Takes the candidate that is most made of target templates and least of background."""

    def __init__(
        self,
        settings: BackgroundSettings,
        coder: SparseCoder,
        dictionary: Dictionary,
        extractor: PatchExtractor,
        random: np.random.Generator,
    ) -> None:
        self.settings = settings
        self._coder = coder
        self._dictionary = dictionary
        self._extractor = extractor
        self._random = random

    def start(self, frame: PreparedFrame, pose: Array) -> None:
        """Draw the background (d, count) from around a pose."""
        offsets = background_offsets(self.settings, self._random)
        self._background = self._extractor.cut(frame, geometry.shifted(pose, offsets)).T

    def choose(self, frame: PreparedFrame, candidates: Candidates) -> Choice:
        """Maximise |U_o v_o|_1 - |U_b v_b|_1 over the pixels that tell the two apart."""
        target = self._dictionary.templates
        count = target.shape[1]
        pixels = select_pixels(target, self._background, self.settings.pixel_penalty)
        templates = np.hstack([target, self._background])[pixels]
        patches = candidates.patches.T[pixels]
        codes = self._coder.encode(patches, templates, candidates.confidences)
        of_target = templates[:, :count] @ codes[:count]
        of_background = templates[:, count:] @ codes[count:]
        contrast = (np.abs(of_target) - np.abs(of_background)).sum(axis=0)
        best = int(contrast.argmax())
        energy = float(np.sum(patches[:, best] ** 2))
        fit = float(explained_share(patches, of_target)[best]) / energy if energy else 0.0
        return candidates.pick(best, fit=min(fit, 1.0))

    def learn(self, frame: PreparedFrame, choice: Choice, status: Status) -> None:
        """Draw the next frame's background from around this result."""
        if status.seen:
            self.start(frame, choice.pose)


def background_offsets(settings: BackgroundSettings, random: np.random.Generator) -> Array:
    """Draw Gaussian offsets (count, 2), rejecting those within the clearance.

    If too few pass, the farthest of the rest are pushed out to it, so the time is bounded.
    """
    offsets = random.normal(0, settings.deviation, (20 * settings.count, 2))
    reach = np.abs(offsets).max(axis=1)
    chosen = np.argsort(-np.minimum(reach, settings.clearance), kind='stable')[: settings.count]
    return offsets[chosen] * np.maximum(settings.clearance / reach[chosen], 1)[:, None]


def select_pixels(target: Array, background: Array, penalty: float) -> Array:
    """Mark the pixels (d,) that an L1 logistic regression of (d, n) against (d, m) keeps.

    The classes weigh equally, and the samples are centred between them, so it needs no intercept.
    """
    from scipy.special import expit

    middle = (target.mean(axis=1, keepdims=True) + background.mean(axis=1, keepdims=True)) / 2
    signed = np.hstack([target - middle, middle - background])
    counts = target.shape[1], background.shape[1]
    shares = np.repeat(1 / (2 * np.array(counts, signed.dtype)), counts)
    length = 4 / (float((signed**2).sum(axis=0) @ shares) + TINY)
    threshold = length * penalty * float(np.abs(signed @ shares).max()) / 2

    def step(weights: Array) -> Array:
        moved = weights + length * (signed @ (shares * expit(-weights @ signed)))
        return moved - moved.clip(-threshold, threshold)

    kept = accelerate(step, np.zeros(len(signed), signed.dtype), _SELECTION_ITERATIONS) != 0
    return kept if kept.any() else ~kept

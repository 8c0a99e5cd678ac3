"""Turn any array that a camera might send into eight-bit grey or BGR."""

import copy
import functools
import math

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import TINY, Array, Image

MAX_PIXELS = 2**25
"""The largest frame; 8K video fits."""

MAX_SIDE = 2**15 - 2
"""OpenCV's warps address pixels with 16-bit integers."""

_RANGE_SAMPLES = 20_000
_OUTLIERS = 1000
"""One sample in so many, at either end, may be a dead pixel."""
_PERCENTILES = np.arange(3, 98)
_LARGEST_OBJECT = 25
"""In percent of the picture. A hot or cold object up to this size does not set the range."""


class PreparedFrame:
    """An image that was checked and converted once, for the trackers of several targets."""

    def __init__(self, image: Array) -> None:
        self.pixels = as_frame(image)
        self.shape = self.pixels.shape
        self.levels: Array | None = None
        """A table (256, 1, channels) that is applied to every sample, to undo a change of light."""

    @functools.cached_property
    def preview(self) -> Image:
        """The whole frame at 128x96 pixels."""
        return cv2.resize(self.pixels, (128, 96))

    @functools.cached_property
    def thumbnail(self) -> Image:
        """The whole frame at 64x48 pixels."""
        return cv2.resize(self.preview, (64, 48))

    @functools.cached_property
    def light(self) -> list[tuple[float, float]]:
        """The thumbnail's mean and deviation in each channel."""
        means, deviations = (it.ravel().tolist() for it in cv2.meanStdDev(self.thumbnail))
        return list(zip(means, deviations, strict=True))

    @functools.cached_property
    def pattern(self) -> Array:
        """The thumbnail's brightness less its mean, as a vector no longer than 1."""
        grey = to_grey(self.thumbnail)
        values = np.subtract(grey.ravel(), cv2.mean(grey)[0], dtype=np.float32)
        return values / (math.sqrt(values @ values) + TINY)

    @functools.cached_property
    def overview(self) -> 'PreparedFrame':
        """The whole frame in grey, at 320x240 pixels."""
        grey = to_grey(cv2.resize(self.pixels, (320, 240)))
        return PreparedFrame(cv2.GaussianBlur(grey, (3, 3), 0))

    def with_levels(self, levels: Array | None) -> 'PreparedFrame':
        """Return the same pixels under another table."""
        frame = copy.copy(self)
        frame.levels = levels
        return frame


def prepare(image: Array | PreparedFrame) -> PreparedFrame:
    """Return ``image`` prepared, unless it already is."""
    return image if isinstance(image, PreparedFrame) else PreparedFrame(image)


def as_frame(image: Array) -> Image:
    """Return ``image`` as uint8 (H, W) or (H, W, 3), or raise ValueError naming the cause.

    Alpha is dropped. Deeper pixels are stretched over the range that they use, since 12-bit and
    thermal cameras fill only a sliver of their type.
    """
    _check(image)
    if image.ndim == 3:
        # OpenCV 4.5 refuses a colour image of one pixel.
        image = image[..., :3] if 1 < image.shape[2] < image.size else image[..., 0]
    if image.dtype != np.uint8:
        image = _stretch(image)
    return np.ascontiguousarray(image)


def to_grey(image: Image) -> Image:
    """Return the brightness of a grey or BGR image."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def to_bgr(image: Image) -> Image:
    """Return a grey or BGR image with three channels."""
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def _check(image: object) -> None:
    if not isinstance(image, np.ndarray):
        raise ValueError(f'the image must be a numpy array, not {type(image).__name__}')
    if image.dtype.kind not in 'buif':
        raise ValueError(f'the image must hold real numbers, not {image.dtype}')
    if image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f'the image must be grey, BGR or BGRA, but its shape is {image.shape}')
    height, width = image.shape[:2]
    if image.size == 0:
        raise ValueError(f'the image is empty: {width}x{height}')
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise ValueError(
            f'the image is too large: {width}x{height}; '
            f'the limits are {MAX_PIXELS} pixels and {MAX_SIDE} a side'
        )


def _stretch(image: Array) -> Image:
    low, high = _used_range(image)
    with np.errstate(all='ignore'):
        scaled = np.subtract(image, low, dtype=np.result_type(image.dtype, np.float32))
        scaled *= 255 / (high - low) if high > low else 0
    np.rint(scaled, out=scaled)
    # Unlike clip, fmax turns NaN (no reading) into black.
    return np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled).astype(np.uint8)


def _used_range(image: Array) -> tuple[float, float]:
    """Percentiles of a sample, so that a dead pixel or a hot object does not flatten the rest."""
    stride = math.isqrt(image.size // _RANGE_SAMPLES) + 1
    sample = _finite(image[::stride, ::stride])
    with np.errstate(all='ignore'):
        low, high = np.quantile(sample, np.array([1, _OUTLIERS - 1]) / _OUTLIERS)
        levels = np.percentile(sample, _PERCENTILES)
        dark, bright = _before_a_gap(levels[::-1]), _before_a_gap(levels)
        if reach := (bright - dark) / 2:
            low, high = max(low, dark - reach), min(high, bright + reach)
    if low == high:  # A small object on an even ground is all outliers.
        everything = _finite(image)
        low, high = everything.min(), everything.max()
    return float(low), float(high)


def _before_a_gap(levels: Array) -> float:
    """Return the last of some sorted levels, unless a far one comes late: then the one before."""
    spans = np.abs(levels[-_LARGEST_OBJECT:] - levels[_LARGEST_OBJECT])
    gaps = np.flatnonzero((np.diff(spans) > 4 * spans[:-1]) & (spans[:-1] > 0))
    return float(levels[gaps[0] - _LARGEST_OBJECT if len(gaps) else -1])


def _finite(values: Array) -> Array:
    finite = values[np.isfinite(values)].astype(np.float64)
    return finite if finite.size else np.zeros(1)

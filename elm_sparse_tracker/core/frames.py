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
_QUANTILES = np.array([1, *range(10, 1000, 10), 999]) / 1000
"""Each percentile. One sample in a thousand, at either end, may be a dead pixel."""
_GAP = 16
"""A step between two percentiles is a gap if it is so many times their upper quartile."""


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
    levels, greys = _tone_curve(image)
    if image.dtype == np.uint16:
        return np.rint(np.interp(np.arange(2**16), levels, greys)).astype(np.uint8).take(image)
    # NaN is no reading, and fmax turns it into black.
    return np.fmax(np.rint(np.interp(image, levels, greys)), 0).astype(np.uint8)


def _tone_curve(image: Array) -> tuple[Array, Array]:
    """Return some levels and their greys, so that a hot or cold object does not flatten the rest.

    The scene ends at the first gap either way from the median, and gets a line. Each percentile
    far beyond it gets two greys, since the target may be there, as on warm ground below a cold sky.
    """
    stride = math.isqrt(image.size // _RANGE_SAMPLES) + 1
    with np.errstate(all='ignore'):
        levels = np.quantile(_finite(image[::stride, ::stride]), _QUANTILES)
        steps = np.diff(levels)
        gaps = np.flatnonzero(steps > _GAP * np.quantile(steps, 3 / 4))
        # An index is a percentile. The outer three may be a small object, with or without a gap.
        dark, bright = levels[[max([2, *gaps[gaps < 50]]) + 1, min([97, *gaps[gaps >= 50]])]]
        reach = (bright - dark) / 2 or math.inf
        low, high = max(levels[0], dark - reach), min(levels[-1], bright + reach)
        if low == high:  # A small object on an even ground is all outliers.
            levels = np.quantile(_finite(image), (0, 1))
            return levels, 255 * (levels > levels[0])
    levels = np.unique([low, high, *levels[(levels < low) | (levels > high)]])
    greys = np.append(0, np.where(levels[1:] == high, 255, 2).cumsum())
    return levels, 255 * greys / greys[-1]


def _finite(values: Array) -> Array:
    finite = values[np.isfinite(values)].astype(np.float64)
    return finite if finite.size else np.zeros(1)

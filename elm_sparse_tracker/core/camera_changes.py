"""Tell a sudden change of the whole picture (light, zoom or a cut) from one of the target."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Image, Pair
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.matching import best_match
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Component

_FLAT = 2.0
"""A thumbnail whose deviation is lower, in grey levels, shows nothing to compare."""
_MOST_GAIN = 8.0
_UNCLIPPED = np.array(1.0), np.array(245.0)
_ZOOMS = [2 ** (step / 4) for step in range(-6, 7) if step]
_FINE_ZOOMS = [2 ** (step / 20) for step in range(-2, 3)]
_LEVELS = np.arange(256.0)[:, None, None]


@dataclass(frozen=True)
class CameraSettings:
    """Changes of the whole picture from one frame to the next."""

    # fmt: off
    follow_light: bool = setting(False, live=True,
        doc='Undo a step in exposure or colour balance, so that the target keeps its look.')
    least_light_step: float = setting(5.0, 0.0, 255.0, live=True,
        doc='Least such step, in grey levels. Learning keeps up with a smaller one.')
    light_rate: float = setting(0.005, 0.0, 1.0, live=True,
        doc='Share of that correction that each frame gives up, while the models learn the new '
        'light.')
    follow_zoom: bool = setting(False, live=True,
        doc='Move and resize the box with a step in zoom, of up to a factor of 3. After a cut to '
        'another view, the target must be found again.')
    least_mismatch: float = setting(0.1, 0.0, 2.0, live=True,
        doc='A zoom is looked for when 1 less the correlation of two frames jumps above this.')
    cut_mismatch: float = setting(0.3, 0.0, 2.0, live=True,
        doc='If it stays above this after any zoom or pan, there was a cut.')
    unexplained: float = setting(0.4, 0.0, 1.0, live=True,
        doc='A step counts if undoing it leaves less than this share of the difference.')


class CameraChanges(Component[CameraSettings]):
    """Compares each frame's thumbnail with the last one."""

    has_cut = has_zoomed = False
    """Whether the last frame showed another view than the one before, or that one zoomed."""

    def __init__(self, settings: CameraSettings, frame: PreparedFrame) -> None:
        self.settings = settings
        self._last, self._light, self._pattern = frame.thumbnail, frame.light, frame.pattern
        self._gain, self._offset = np.ones(1), np.zeros(1)
        self._levels: Array | None = None
        self._mismatches = deque([0.0], maxlen=3)

    def follow(self, frame: PreparedFrame, pose: Array) -> tuple[PreparedFrame, Array]:
        """Return the next frame in the light that the models know, and the pose under its zoom."""
        settings, before, after = self.settings, self._last, frame.thumbnail
        self._last, self.has_cut = after, False
        self.has_zoomed &= after is before  # A correction may show the same frame twice.
        if settings.follow_zoom:
            pose = self._follow_zoom(before, frame, pose)
        if before.shape != after.shape or not settings.follow_light:
            self._gain, self._offset, self._levels = np.ones(1), np.zeros(1), None
        else:
            # Much of the difference to a darker scene would pass for a step in the light too.
            changed = not self.has_cut and any(
                abs(old[0] - new[0]) + abs(old[1] - new[1]) >= settings.least_light_step
                for old, new in zip(self._light, frame.light, strict=True)
            )
            self._follow_light(light_step(settings, before, after) if changed else None)
        self._light, self._pattern = frame.light, frame.pattern
        return self.corrected(frame), pose

    def corrected(self, frame: PreparedFrame) -> PreparedFrame:
        """Return a frame with the present correction of light."""
        fits = self._levels is not None and frame.thumbnail.shape == self._last.shape
        return frame.with_levels(self._levels) if fits else frame

    def _follow_light(self, step: tuple[Array, Array] | None) -> None:
        if step is None and self._levels is None:
            return
        gain, offset = step or (np.ones(1), np.zeros(1))
        kept = 1 - self.settings.light_rate
        self._offset = kept * (self._offset + self._gain * offset)
        self._gain = (self._gain * gain).clip(1 / _MOST_GAIN, _MOST_GAIN) ** kept
        faded = np.abs([self._offset, 255 * (self._gain - 1) + self._offset]).max() < 1
        self._levels = None if faded else _table(self._gain, self._offset)

    def _follow_zoom(self, before: Image, frame: PreparedFrame, pose: Array) -> Array:
        mismatch = 1 - float(self._pattern @ frame.pattern)
        sudden = mismatch > max(self.settings.least_mismatch, sum(self._mismatches))
        self._mismatches.append(mismatch)
        if not sudden:
            return pose
        views = to_grey(before), to_grey(self._last)
        if (step := zoom_step(self.settings, *views)) is None:
            # A large bright object can spoil a correlation, but few of the gradients' signs.
            old, new = (np.sign(np.diff(it.astype(int))) for it in views)
            panned = _pan_mismatch(*(cv2.GaussianBlur(it, (3, 3), 0) for it in views))
            self.has_cut = min(mismatch, panned, (old != new).mean()) > self.settings.cut_mismatch
            return pose
        (zoom, shift), self.has_zoomed = step, True
        moved = geometry.rescaled(pose, np.full(2, zoom))
        moved[geometry.CENTER] += shift * geometry.extent(frame)
        return geometry.confined(moved, frame)


def light_step(settings: CameraSettings, before: Image, after: Image) -> tuple[Array, Array] | None:
    """Return each channel's (gain, offset) with before = gain after + offset, if that is a step."""
    first, second = np.atleast_3d(before, after)
    lines = [_line(first[..., channel], second[..., channel]) for channel in range(first.shape[2])]
    if None in lines:
        return None
    gain, offset = np.array(lines).T
    pictures = after, before, cv2.LUT(before, _table(1 / gain, -offset / gain))
    seen, *others = (cv2.blur(it, (5, 5)) for it in pictures)
    unclipped = cv2.inRange(to_grey(cv2.dilate(after, None, iterations=2)), 0, _UNCLIPPED[1].item())
    change, left = (cv2.norm(it, seen, cv2.NORM_L1, unclipped) for it in others)
    return (gain, offset) if left < settings.unexplained * change else None


def _table(gain: Array, offset: Array) -> Array:
    """Return what becomes (256, 1, channels) of each level."""
    return np.rint(_LEVELS * gain + offset).clip(0, 255).astype(np.uint8)


def _line(before: Image, after: Image) -> Pair | None:
    """Match the mean and the deviation of one channel's pixels that neither picture has clipped."""
    usable = cv2.inRange(before, *_UNCLIPPED) & cv2.inRange(after, *_UNCLIPPED)
    mean, deviation, new_mean, new_deviation = (
        it.item() for image in (before, after) for it in cv2.meanStdDev(image, mask=usable)
    )
    if min(deviation, new_deviation) < _FLAT:
        return None
    gain = deviation / new_deviation
    return gain, mean - gain * new_mean


def zoom_step(settings: CameraSettings, before: Image, after: Image) -> tuple[float, Array] | None:
    """Return (zoom, shift) with after = zoom before + shift in frame sizes, if that fits."""
    panned, half = _pan_mismatch(before, after), (before.shape[1] // 2, before.shape[0] // 2)
    if panned <= settings.least_mismatch:
        return None
    least, coarse, _ = _best_zoom(cv2.resize(before, half), cv2.resize(after, half), _ZOOMS)
    if least > 2 * settings.unexplained * panned:  # Its steps are long, and its pixels large.
        return None
    mismatch, zoom, shift = _best_zoom(before, after, [coarse * it for it in _FINE_ZOOMS])
    most = min(settings.unexplained * panned, settings.cut_mismatch)
    return (zoom, shift) if mismatch < most else None


def _pan_mismatch(before: Image, after: Image) -> float:
    """Return 1 less the best correlation of one picture's middle in another; 0 if one is blank."""
    rows, columns = before.shape
    middle = before[rows // 4 : -(rows // 4), columns // 4 : -(columns // 4)]
    return 0 if min(middle.std(), after.std()) < _FLAT else 1 - best_match(after, middle)[0]


def _best_zoom(before: Image, after: Image, zooms: list[float]) -> tuple[float, float, Array]:
    """Find the narrower view in the wider one; return the least mismatch, its zoom and shift."""
    rows, columns = before.shape
    fits = []
    for zoom in zooms:
        wide, narrow = (before, after) if zoom > 1 else (after, before)
        width, height = (round(side * min(zoom, 1 / zoom)) for side in (columns, rows))
        part = cv2.resize(narrow, (width, height), interpolation=cv2.INTER_AREA)
        match, (x, y) = best_match(wide, part)
        fits.append((1 - match, zoom, (x + width / 2) / columns, (y + height / 2) / rows))
    mismatch, zoom, *place = min(fits)
    middle = np.array(place)
    return mismatch, zoom, (1 - 2 * zoom * middle) / 2 if zoom > 1 else middle - zoom / 2

"""Estimate from boxes and bearings how far a target is, and where it can have moved to."""

import math
from dataclasses import dataclass

import numpy as np

Ray = tuple[float, float, float]
"""A direction in the optical frame: x right, y down, z ahead."""

REACH_MARGIN = 0.5
"""Metres that a target may seem to move in no time, because its box is not exact."""

_PERSON_HEIGHT = 1.7  # metres; the longer side of a target whose distance is not measured
_USUAL_DISTANCE = 4.0  # metres, where two sightings do not show the focal length
_CAMERA_SHAKE = 0.05  # radians
_MIN_BASELINE = 0.05  # radians between two sightings that show the focal length
_LEAST_RESIZE = 0.05  # as a share; a box jitters by less
_STEADY = 0.02  # radians between two sightings that show the factor of a resize
_BORDER = 0.03  # as a share of half the image


@dataclass(frozen=True)
class Sighting:
    """The target in one frame."""

    center: np.ndarray
    size: np.ndarray
    """The box's (2,) width and height in pixels."""
    ray: Ray
    stamp_ns: int
    arrival: float
    turned: np.ndarray
    """The sum of the turns commanded until then, as (2,) angles to the left and up."""

    @property
    def angles(self) -> np.ndarray:
        """The (2,) angles to the left of the optical axis and above it."""
        right, down, ahead = self.ray
        return np.array([math.atan2(-right, ahead), math.atan2(-down, math.hypot(right, ahead))])


def distance_ratio(chosen: Sighting, now: Sighting) -> float:
    """Return the target's distance over the one at which it was chosen, or 1 if that is unclear.

    Distance scales both sides of a box alike. Sitting down, turning or an occluder changes one,
    so the side that changed less counts. A box that the image's border cuts never says "farther".
    """
    lower, upper = sorted(chosen.size / now.size)
    ratio = float(np.clip(1.0, lower, upper))
    focal = _focal_length(chosen, now)
    cut, was_cut = _cut_edges(now, focal), _cut_edges(chosen, focal)
    # A near person's head or feet may be outside the image all along.
    return min(ratio, 1.0) if cut[:, 0].any() or (cut & ~was_cut).any() else ratio


def resolution_change(before: Sighting, after: Sighting) -> float | None:
    """Return the factor by which the image was resized between two sightings, or 1.

    Resizing scales the box and its place in pixels alike, and leaves its bearing as it was. If the
    bearing or the image's shape has changed too, the factor is unknown, and None is returned.
    """
    angle = math.dist(before.angles, after.angles)
    lengths = [math.hypot(*it.center) + 1 for it in (before, after)]
    place, size = math.log(lengths[1] / lengths[0]), np.log(after.size / before.size).mean()
    if abs(place) <= max(_LEAST_RESIZE + 3 * angle, 2 * abs(size - place)):
        return 1.0
    reshaped = math.dist(after.center / lengths[1], before.center / lengths[0]) > _LEAST_RESIZE
    return None if reshaped or angle > _STEADY else math.exp(place)


def direction_in_reach(first: Sighting, last: Sighting, new: Sighting, speed: float) -> bool:
    """Tell whether a target that went from `first` to `last` can be in the direction of `new`.

    It may have gone on or stopped, and strayed from that at `speed` in m/s. The robot may have
    turned as it was told, or not. Angles become metres by taking the target for a person.
    """
    seconds, span = new.arrival - last.arrival, last.arrival - first.arrival
    path = last.angles + last.turned - first.angles - first.turned
    moves = (path * seconds / max(span, 0.2), last.turned - new.turned)
    focal = _focal_length(last, new)
    distance = _PERSON_HEIGHT * focal / last.size.max() if focal else _USUAL_DISTANCE
    angle = distance_outside(new.angles - last.angles, *moves) - _CAMERA_SHAKE
    return bool(angle * distance <= REACH_MARGIN + speed * seconds)


def size_in_reach(last: Sighting, new: Sighting, scale: float, speed: float) -> bool:
    """Tell whether moving at `speed` in m/s explains both sides of a box, resized by `scale`."""
    lower, upper = sorted(np.log(last.size * scale / new.size))
    reach = _PERSON_HEIGHT + speed * (new.arrival - last.arrival)
    return bool(max(lower, -upper) <= math.log(1 + reach / _USUAL_DISTANCE))


def distance_outside(offset: np.ndarray, *moves: np.ndarray) -> float:
    """Return how far `offset` lies outside the box that any parts of the `moves` add up to."""
    low, high = np.minimum(moves, 0).sum(axis=0), np.maximum(moves, 0).sum(axis=0)
    return float(np.linalg.norm(offset - np.clip(offset, low, high)))


def _focal_length(one: Sighting, other: Sighting) -> float:
    """Return the pixels for each radian, or 0 if the two sightings lie too close to show it."""
    angle = math.dist(one.angles, other.angles)
    return math.dist(one.center, other.center) / angle if angle > _MIN_BASELINE else 0.0


def _cut_edges(sighting: Sighting, focal: float) -> np.ndarray:
    """Return [[left, top], [right, bottom]]: whether the box reaches that border of the image.

    The optical axis is taken to meet the middle of the image, which gives the image's size.
    """
    middle = sighting.center + focal * sighting.angles
    near, far = sighting.center - sighting.size / 2, sighting.center + sighting.size / 2
    return np.array([near < _BORDER * middle, (far > (2 - _BORDER) * middle) & (focal > 0)])

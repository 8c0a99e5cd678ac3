"""Each target's position and velocity over time, from the measurements that can be believed."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.spatial.kalman import State
from elm_sparse_tracker.spatial.ranging import Measurement
from elm_sparse_tracker.spatial.settings import LocalizerSettings

MAX_TARGETS = 1024
MEMORY = 2.0
"""Seconds, beyond `occlusion_timeout`, for which a target that is not measured keeps its filter."""

_GATE = 5.0  # Mahalanobis distance beyond which a filter restarts
_MIN_JUMP = 0.3  # metres; a limb or a turn moves the depth by less
_OCCLUDER_SPEED = 2.0  # m/s along the ray
_LASTING_ERROR = 2.0  # times a measurement's covariance, which then covers real tracks
_STANDING = (0.15, 0.4)  # m/s; below the first a target stands, and above the second it moves
_STANDING_SHARE = 0.2  # of target_acceleration, for a target that stands
_MOVING_GATE = 2.0  # Mahalanobis distance beyond which a standing target has begun to move
_MAX_LATENESS = 1.0  # seconds; a stamp further back is the start of another recording


@dataclass(frozen=True)
class Location:
    """A target at one stamp: the state to publish, and the box's extent in metres."""

    state: State
    extent: tuple[float, float]


@dataclass(frozen=True)
class _Occluder:
    since_ns: int
    stamp_ns: int
    position: np.ndarray

    def explains(self, measurement: Measurement, stamp_ns: int, predicted: State) -> bool:
        """Whether the occluder can have moved to a measurement, and is nearer than the target."""
        reach = _MIN_JUMP + _OCCLUDER_SPEED * (stamp_ns - self.stamp_ns) / 1e9
        own, targets = (
            np.linalg.norm(measurement.position - it) for it in (self.position, predicted.mean[:3])
        )
        along = abs((measurement.position - self.position) @ measurement.ray)
        return bool(along < reach and own < targets)


@dataclass
class _Target:
    state: State
    stamp_ns: int
    occluder: _Occluder | None = None


class TargetFilters:
    """A Kalman filter for each id. The one updated longest ago makes way for a new one."""

    def __init__(self) -> None:
        self._targets: OrderedDict[str, _Target] = OrderedDict()

    def forget(self, target_id: str) -> None:
        """Start afresh with the next measurement of an id."""
        self._targets.pop(target_id, None)

    def update(
        self,
        target_id: str,
        stamp_ns: int,
        candidates: Sequence[Measurement],
        settings: LocalizerSettings,
    ) -> Location:
        """Update a filter with the nearest candidate, or start it on the first.

        A depth that jumps along the ray raises ValueError. Any other jump restarts the filter, so
        that it never shows as a velocity.
        """
        target, measurement, state = self._targets.get(target_id), candidates[0], None
        seconds = (stamp_ns - target.stamp_ns) / 1e9 if target else 0.0
        if -_MAX_LATENESS < seconds < 0:
            raise ValueError('the detection is older than the one before it')
        if target and 0 < seconds < settings.occlusion_timeout + MEMORY:
            predicted = target.state.predicted(seconds, settings.target_acceleration)
            if settings.range_source == 'depth':
                candidates = _without_occluder(target, predicted, stamp_ns, candidates, settings)
            if candidates:
                measurement = min(candidates, key=lambda it: _mahalanobis(predicted, it))
                if _mahalanobis(predicted, measurement) < _GATE:
                    state = _corrected(target.state, seconds, measurement, settings)
        state = state or State.at(measurement.position, measurement.covariance)
        self.forget(target_id)
        self._targets[target_id] = _Target(state, stamp_ns)
        if len(self._targets) > MAX_TARGETS:
            self._targets.popitem(last=False)
        # A tracker's box errs the same way for many frames, which no filter averages out.
        covariance = state.covariance.copy()
        covariance[:3, :3] += _LASTING_ERROR * measurement.covariance
        return Location(State(state.mean, covariance), measurement.extent)


def _corrected(
    state: State, seconds: float, measurement: Measurement, settings: LocalizerSettings
) -> State:
    """Advance a filter. A target that stands is expected to stay, while the measurements agree.

    That keeps the slow drift of its box from showing as a speed.
    """
    share = float(np.interp(np.linalg.norm(state.mean[3:]), _STANDING, (_STANDING_SHARE, 1.0)))
    predicted = state.predicted(seconds, share * settings.target_acceleration)
    if _mahalanobis(predicted, measurement) > _MOVING_GATE:
        predicted = state.predicted(seconds, settings.target_acceleration)
    return predicted.corrected(measurement.position, measurement.covariance)


def _without_occluder(
    target: _Target,
    predicted: State,
    stamp_ns: int,
    candidates: Sequence[Measurement],
    settings: LocalizerSettings,
) -> list[Measurement]:
    """Return the candidates that are not an occluder, or [] once `occlusion_timeout` has passed.

    The occluder is followed, since the prediction soon grows too vague to refuse it.
    """
    occluder = target.occluder
    clear = [
        measurement
        for measurement in candidates
        if not _jumps(predicted, measurement)
        and not (occluder and occluder.explains(measurement, stamp_ns, predicted))
    ]
    since_ns = occluder.since_ns if occluder else stamp_ns
    if clear or (stamp_ns - since_ns) / 1e9 >= settings.occlusion_timeout:
        return clear
    first = candidates[0]
    target.occluder = _Occluder(since_ns, stamp_ns, first.position)
    jump = (first.position - predicted.mean[:3]) @ first.ray
    raise ValueError(f'the depth has jumped by {jump:+.1f} m; an occluder may hide the target')


def _jumps(predicted: State, measurement: Measurement) -> bool:
    """Whether a measurement lies in the predicted direction, but at another distance."""
    residual, spread = predicted.innovation(measurement.position, measurement.covariance)
    ray = measurement.ray
    along = residual @ ray
    aside = np.linalg.norm(residual - along * ray)
    allowed = max(_MIN_JUMP, _GATE * np.sqrt(ray @ spread @ ray))
    return bool(abs(along) > allowed and aside < max(_MIN_JUMP, *measurement.extent))


def _mahalanobis(predicted: State, measurement: Measurement) -> float:
    residual, spread = predicted.innovation(measurement.position, measurement.covariance)
    return float(np.sqrt(residual @ np.linalg.solve(spread, residual)))

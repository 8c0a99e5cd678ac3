"""Follow the filter's other peaks, so that a look-alike is known as one before it is mistaken."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.filters.response import APART, Peak
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import CENTER, SCALE
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, Verdict

_KNOWN_AFTER = 3
"""Frames for which a peak must have been seen beside the target."""
_SAME_PEAK = 0.5
"""How far, in target sizes, a peak may move in a frame."""
_MOST_GROWTH = 1.35
"""A peak that is higher than a look-alike by more is something else in its place."""
_MOST_MISSED = 3
"""While lost, the search does not look at a place, or for a shape, in every frame."""
_RIVAL_MEMORY = 0.97
_MOST_RIVALRY = 1.5


@dataclass(frozen=True)
class LookalikeSettings:
    """Other objects near the target that the filter also answers to."""

    # fmt: off
    least_height: float = setting(0.45, 0.0, 10.0, live=True,
        doc="A peak is followed if it reaches this share of the target's usual one.")
    discount: float = setting(0.3, 0.0, 1.0, live=True,
        doc="Share that a known look-alike's peak loses against the others; while lost, all.")


class _Lookalike(NamedTuple):
    place: tuple[float, float]
    height: float
    age: int
    missed: int = 0


class Lookalikes(Component[LookalikeSettings]):
    """Chooses the target's peak, and keeps the places of the others."""

    def __init__(self, settings: LookalikeSettings) -> None:
        self.settings = settings
        self._followed: list[_Lookalike] = []
        self._best_rival = 0.0
        self._lost = False

    def choose(self, peaks: list[Peak], expected: Array, usual_height: float) -> Peak:
        """Return the best peak, once the known look-alikes are discounted."""
        settings = self.settings
        self._expected, self._side = expected[CENTER].tolist(), math.exp(expected[SCALE])
        discount = 1.0 if self._lost else settings.discount
        self._chosen = best = max(
            peaks, key=lambda peak: peak.merit * (1 - discount * self.is_known(peak))
        )
        self._high = [peak for peak in peaks if peak.height > settings.least_height * usual_height]
        rivals = [peak.merit for peak in peaks if self._is_other(peak)]
        self._best_rival = max([self._best_rival * _RIVAL_MEMORY, *rivals])
        self.rivalry = min(self._best_rival / max(best.merit, 1e-6), _MOST_RIVALRY)
        return best

    def is_known(self, peak: Peak) -> bool:
        """Tell whether a peak lies nearer to a known look-alike than to the expected place."""
        reach = min(_SAME_PEAK * self._side, math.dist(peak.place, self._expected))
        return self._age_near(peak, reach) >= _KNOWN_AFTER

    def add(self, peak: Peak) -> None:
        """Take a peak for a look-alike from now on."""
        self._followed.append(_Lookalike(peak.place, peak.height, _KNOWN_AFTER))

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Move on to this frame's peaks. They age only while the target is recognised elsewhere."""
        self._lost = verdict.lost
        seen = [
            _Lookalike(peak.place, peak.height, age)
            for peak in self._high
            if (self._is_other(peak) or not verdict.believed)
            and (age := self._age_near(peak, _SAME_PEAK * self._side) + verdict.trusted)
        ]
        unseen = [
            it._replace(missed=it.missed + 1)
            for it in self._followed
            if verdict.lost and it.missed < _MOST_MISSED
        ]
        self._followed = seen + unseen
        if not verdict.believed:  # Where the two may have met, neither can be told from the other.
            self._forget_near(self._expected)

    def relocate(self, frame: PreparedFrame, pose: Array) -> None:
        """Forget any look-alike where the target turns out to be."""
        self._side = math.exp(pose[SCALE])
        self._forget_near(pose[CENTER].tolist())

    def _forget_near(self, center: list[float]) -> None:
        reach = APART * self._side
        self._followed = [it for it in self._followed if math.dist(it.place, center) > reach]

    def _is_other(self, peak: Peak) -> bool:
        return math.dist(peak.place, self._chosen.place) > APART * self._side

    def _age_near(self, peak: Peak, reach: float) -> int:
        ages = (
            it.age
            for it in self._followed
            if math.dist(it.place, peak.place) < reach and peak.height < _MOST_GROWTH * it.height
        )
        return max(ages, default=0)

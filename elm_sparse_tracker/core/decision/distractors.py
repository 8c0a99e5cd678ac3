"""Follow the dense ELM's other peaks, so that a distractor is known before it is mistaken."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import TINY, Array, Pair
from elm_sparse_tracker.core.decision.scenery import Scenery
from elm_sparse_tracker.core.decision.state import Cues, State
from elm_sparse_tracker.core.filters.response import Peak
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Component, Status


@dataclass(frozen=True)
class DistractorSettings:
    """Other objects that the dense ELM also responds to."""

    # fmt: off
    distance: float = setting(0.7, 0.1, 2.0,
        doc='Peaks this many box sizes apart are different objects.')
    discount: float = setting(0.42, 0.0, 1.0, live=True,
        doc="Share that a known distractor's peak loses against the others; while lost, all.")
    look_alike: float = setting(0.25, 0.0, 1.0, live=True,
        doc="A distractor with the target's colours and this share of its usual peak is a "
        'look-alike. It stays known where the target has left at the edge.')


class _Distractor(NamedTuple):
    place: Pair
    height: float
    age: int
    is_known: bool
    missed: int = 0


class Distractors(Component[DistractorSettings]):
    """Keeps the places of the peaks that were seen together with the target."""

    def __init__(self, settings: DistractorSettings, frame: PreparedFrame, pose: Array) -> None:
        self.settings = settings
        self.followed: list[_Distractor] = []
        self._scenery, self._look_alike_height = Scenery(frame, pose), math.inf
        self._has_look_alike = self._has_left = False

    def are_apart(self, pose: Array, other: Array) -> bool:
        """Tell whether two poses are on different objects."""
        return geometry.distance(pose, other) > self.settings.distance

    def choose(self, peaks: list[Peak], state: State) -> Peak:
        """Return the best peak, once the known distractors are discounted."""
        discount = 1 if state.status.lost else self.settings.discount
        return max(peaks, key=lambda it: it.merit * (1 - discount * self._is_known(it, state)))

    def rivals(self, peak: Peak, peaks: list[Peak]) -> list[Peak]:
        """Return the peaks on other objects, the best first."""
        others = [it for it in peaks if self.are_apart(peak.pose, it.pose)]
        return sorted(others, key=lambda it: -it.merit)

    def cues(self, frame: PreparedFrame, state: State, peak: Peak, rivals: list[Peak]) -> Cues:
        """Say how a peak stands among its rivals, and whether it was there before."""
        best = max(rivals[0].merit, 0) if rivals else 0
        strayed = state.status.lost or self.are_apart(state.expected, peak.pose)
        return {
            'rival': 2 * best / (best + abs(peak.merit) + TINY),
            'distractor': float(self._is_known(peak, state)),
            'strayed': float(strayed),
            'scenery': self._scenery.likeness(frame, peak.pose) if strayed else 0,
        }

    def follow(
        self, frame: PreparedFrame, state: State, peaks: list[Peak], chosen: Peak, least_age: int
    ) -> Peak | None:
        """Move on to this frame's peaks, given the state after it; return the strongest rival.

        A peak ages only while the target is trusted elsewhere, and is known from ``least_age``.
        """
        seen, trusted = state.status.seen, state.status is Status.TRUSTED
        if trusted:
            self._scenery.observe(frame, state.expected)
        strong = (it.is_known and it.height > self._look_alike_height for it in self.followed)
        self._has_look_alike &= any(strong)  # Once it is gone, what comes may be the target.
        at_edge = geometry.share_outside(state.expected, frame) > TINY
        self._has_left = not seen and self._has_look_alike and (at_edge or self._has_left)
        others = self.rivals(chosen, peaks) if seen else peaks
        followed = [
            _Distractor(geometry.center(peak.pose), peak.height, age, age >= least_age)
            for peak in others
            if (age := max((it.age for it in self._near(peak, math.inf)), default=0) + trusted)
        ]
        self.followed = followed + [
            it._replace(missed=it.missed + 1)
            for it in self.followed
            if state.status.lost and it.missed < least_age
        ]
        # Where the two may have met, neither can be told from the other. At the edge they have not.
        if not (seen or self._has_left):
            self.forget_at(state.expected)
        return others[0] if others and seen else None

    def note_look_alike(self, state: State, has_same_colours: bool) -> None:
        """Take a frame that shows the target, and whether the strongest rival has its colours."""
        self._look_alike_height = self.settings.look_alike * state.usual['confidence']
        self._has_look_alike = has_same_colours

    def forget_at(self, pose: Array) -> None:
        """Forget the distractors at a pose."""
        place, reach = geometry.center(pose), self.settings.distance * geometry.side(pose)
        self.followed = [it for it in self.followed if math.dist(it.place, place) > reach]

    def _is_known(self, peak: Peak, state: State) -> bool:
        """Tell whether a peak lies nearer to a known distractor than to the expected place."""
        reach = math.dist(geometry.center(peak.pose), geometry.center(state.expected))
        return any(it.is_known for it in self._near(peak, reach))

    def _near(self, peak: Peak, reach: float) -> list[_Distractor]:
        """Return the distractors at a peak. A much higher peak is something else there."""
        place, reach = geometry.center(peak.pose), min(reach, geometry.side(peak.pose) / 2)
        least = (1 - self.settings.discount) * peak.height
        if self._has_left:  # The search's other sizes and weights may double a look-alike's peak.
            least = min(least, self._look_alike_height)
        near = (it for it in self.followed if math.dist(it.place, place) < reach)
        return [it for it in near if it.height > least]

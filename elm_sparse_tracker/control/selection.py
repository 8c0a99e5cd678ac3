"""Decide whether the target that the operator chose is in sight, whichever program reports it."""

import math
from dataclasses import dataclass
from typing import Generic, TypeVar

from elm_sparse_tracker.control.follow import Ray
from elm_sparse_tracker.control.settings import FollowerSettings

_Value = TypeVar('_Value')

_JUMP = 1.4  # A size that changes by this factor between two detections is that of another box.
_JUMP_IF_MOVED = (
    1.1  # So is this, if the centre has moved by half the size, as at a new resolution.
)
_SETTLING = 2  # detections after a choice; the first may still be of the box before it
_MOST_WITHOUT_BEARING = 3  # detections


@dataclass(frozen=True)
class Reading(Generic[_Value]):
    """A value with its frame's stamp, and its arrival in seconds on a steady clock."""

    value: _Value
    stamp_ns: int
    arrival: float


@dataclass(frozen=True)
class Sighting:
    """The first detection of a frame: its id, its centre, and the root of its area."""

    id: str
    center: tuple[float, float]
    size: float

    def continues(self, earlier: 'Sighting') -> bool:
        """Tell whether motion can explain the change since an earlier sighting."""
        change = max(self.size / earlier.size, earlier.size / self.size)
        moved = math.dist(self.center, earlier.center) > min(self.size, earlier.size) / 2
        return change <= (_JUMP_IF_MOVED if moved else _JUMP)


class Selection:
    """The selected target's bearing and size.

    The first detection of a frame is the selected target only if that is in sight, which a bearing
    proves. The tracker's own word on the selection is used too, where it is heard.
    """

    def __init__(self) -> None:
        self.bearing: Reading[Ray] | None = None
        self.sighting: Reading[Sighting] | None = None
        self.since_ns = 0
        """The stamp of the frame in which the target was taken up."""
        self.has_images = True
        """False while the tracker says that its camera is silent or frozen."""
        self._chosen: str | None = None
        self._followed: Sighting | None = None
        self._first_size = 0.0
        self._settling = self._without_bearing = 0
        self._last_stamp_ns = self._first_since_ns = 0
        self._last_heard: float | None = None
        self._held: str | None = None

    @property
    def held(self) -> bool:
        """Whether the target is back after an outage, and nobody has asked for motion since."""
        return self.sighting is not None and self.sighting.value.id == self._held

    @property
    def size_ratio(self) -> float | None:
        """The first size over the present one, or None unless the selected target is in sight."""
        if self.sighting and self.sighting.value is self._followed and not self.held:
            return self._first_size / self.sighting.value.size
        return None

    def choose(self, target_id: str, now: float) -> None:
        """Take the operator's choice, which may be the same id again, or '' for none."""
        self._chosen, self._settling = target_id, _SETTLING
        self.sighting = self._followed = None
        self.resume(now)

    def resume(self, now: float) -> None:
        """Allow motion again after an outage."""
        self._held = None
        if self._last_heard is not None:
            self._last_heard = now

    def take_bearing(self, bearing: Reading[Ray]) -> None:
        """Take a bearing. One from before the first detection's id changed is another target's."""
        if not 0 < math.hypot(*bearing.value) < math.inf:
            self.bearing = None
        elif not 0 < bearing.stamp_ns < self._first_since_ns:
            self.bearing, self._without_bearing = bearing, 0
            if self.sighting and self.sighting.stamp_ns == bearing.stamp_ns:
                self._follow(self.sighting)

    def take_detections(
        self, first: Sighting | None, stamp_ns: int, now: float, settings: FollowerSettings
    ) -> None:
        """Take a frame's first detection, or None if it has none."""
        if first or self.has_images:  # A frozen camera's empty answers do not end an outage.
            self._note_silence(now, settings)
        if first and (self._chosen == '' or self._chosen not in (None, first.id)):
            first = None
        if first is None:
            self.sighting = None
            self._first_since_ns = 0
            return
        if self._followed and first.id != self._followed.id and not self._is_first(first.id):
            self._first_since_ns = stamp_ns
            if self.bearing and self.bearing.stamp_ns < max(stamp_ns, self._last_stamp_ns + 1):
                self.bearing = None
        self._first_since_ns = min(self._first_since_ns, stamp_ns)  # Time may run back.
        self.since_ns, self._last_stamp_ns = min(self.since_ns, stamp_ns), stamp_ns
        self.sighting = Reading(first, stamp_ns, now)
        if self.bearing and self.bearing.stamp_ns <= stamp_ns:
            self._without_bearing += 1
        if self.bearing and (
            self._without_bearing > _MOST_WITHOUT_BEARING
            or now - self.bearing.arrival > settings.timeout
        ):
            self.bearing = None
        if self.bearing:
            self._follow(self.sighting)

    def _is_first(self, target_id: str) -> bool:
        return self.sighting is not None and self.sighting.value.id == target_id

    def _note_silence(self, now: float, settings: FollowerSettings) -> None:
        """After a silence, the same id may be a new target of a tracker that has restarted."""
        silence = 0.0 if self._last_heard is None else now - self._last_heard
        self._last_heard = now
        if silence > settings.timeout:
            self._settling = max(self._settling, 1)
            if silence > settings.resume_timeout:
                self._held = self._followed.id if self._followed else self._chosen

    def _follow(self, sighting: Reading[Sighting]) -> None:
        new, old = sighting.value, self._followed
        if new is old:
            return
        if old is None or new.id != old.id or self._settling:
            self._first_size, self.since_ns = new.size, sighting.stamp_ns
            self._settling = max(self._settling - 1, 0)
        elif not new.continues(old):
            self._first_size = new.size
        if new.id != self._held:
            self._held = None
        self._followed = new

"""The target that the operator chose: where it was last seen, and whether it is still that one."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.control import sightings
from elm_sparse_tracker.control.clock import TimeoutClock
from elm_sparse_tracker.control.settings import METRIC_MODES, FollowerSettings
from elm_sparse_tracker.control.sightings import Ray, Sighting

OUT_OF_REACH = 'the target came back where it could not have got to'
_REPLACED = 'another object was selected'

_SAME_FRAME_NS = 10**7  # between the stamps of a detection and its bearing
_RECENT = 10  # sightings
_SETTLING = 2  # sightings after a choice; the first may still show the box before it
_GAP = 2.5  # usual periods between two sightings; more means that the target was away


class TargetBox(NamedTuple):
    """A `detection` message: the target's id, and its box's centre and size in pixels."""

    id: str
    center: tuple[float, float]
    size: tuple[float, float]
    stamp_ns: int


class Selection:
    """Pairs detections with their bearings, and says when the operator must confirm the target."""

    def __init__(self, clock: TimeoutClock, settings: FollowerSettings) -> None:
        self._clock, self.settings = clock, settings
        self.id = ''
        self.hold = ''
        """Why the target may be another than the operator meant, or empty."""
        self.turned = np.zeros(2)
        """The sum of the turns that the follower has commanded, as angles to the left and up."""
        self.resized_ns = 0
        """The stamp of the first frame after the last change of the images' size."""
        self.chosen: Sighting | None = None
        """The sighting at the operator's choice, whose size the mode `size` keeps."""
        self.hears_resizes = False
        """Whether the tracker announces every such change, so that none need be suspected."""
        self._announced = self._had_target = self._has_zoomed = False
        self._start('')

    def choose(self, target_id: str, restarted: bool = False) -> None:
        """Take a message of `tracker/selected`. The same id from the same tracker confirms it."""
        self._announced = True
        if restarted:
            self.note_restart()
        if restarted or target_id != self.id:
            self._start(target_id)
        elif target_id:
            if self.hold or not self.in_sight():
                self._recent.clear()
            self._settling = _SETTLING
            self.resume()

    def note_restart(self) -> None:
        """Hold, since a new tracker counts its ids anew, and may pick `initial_roi` by itself."""
        if self._had_target:
            self.hold = 'the tracker was started again'

    def note_zoom(self) -> None:
        """Hold, and take the size anew until that ends, since a box needs some frames to fit."""
        if self.id and self.settings.mode == 'size':
            self.hold = self.hold or 'the camera has zoomed'
            self.chosen, self._has_zoomed = None, True

    def note_refit(self, factors: np.ndarray, stamp_ns: int) -> None:
        """Take the factors (2,) by which a detector changed the box's sides in a frame."""
        if np.isfinite(factors).all() and factors.min() > 0:
            self._refits.append((factors, stamp_ns))

    def resume(self) -> None:
        """End the hold, and give a hidden target another `resume_timeout` to come back."""
        self.hold, self._last_heard, self._has_zoomed = '', self._clock.now(), False

    def take_box(self, box: TargetBox) -> None:
        """Take a detection. Without `tracker/selected`, its id says which target is selected."""
        if not (np.isfinite([box.center, box.size]).all() and min(box.size) > 0):
            self._refuse('the detection is empty or not finite')
        elif problem := self.stamp_problem(box.stamp_ns):
            self._refuse(problem)
        elif self._announced and (box.id != self.id or not self.id):
            self._refuse('the detection is not of the selected target')
        else:
            if (target_id := box.id or 'without an id') != self.id:
                self._start(target_id)
            self.check_absence()
            self._last_heard = self._box_arrival = self._clock.now()
            self._boxes.append(box)
            self._pair()

    def take_bearing(self, ray: Ray, stamp_ns: int) -> None:
        """Take a bearing, which counts once the detection of its frame is there too."""
        if 0 < math.hypot(*ray) < math.inf:
            self._bearings.append((ray, stamp_ns))
            self._pair()
        else:
            self._refuse('the bearing is zero or not finite')

    def check_absence(self) -> None:
        """Hold if the target has been out of sight for longer than `resume_timeout`."""
        longest = max(self.settings.resume_timeout, self.settings.timeout)
        if self.id and self._clock.now() - self._last_heard > longest:
            self.hold = self.hold or f'the target was out of sight for more than {longest:g} s'

    def stamp_problem(self, stamp_ns: int) -> str:
        """Say why a frame is outside `max_age`, or return ''."""
        age = self._clock.age(stamp_ns)
        if not 0 < self.settings.max_age < abs(age):
            return ''
        if not stamp_ns:
            return 'the frames have no stamps; to steer by them all the same, set max_age to 0'
        when = f'{age:.1f} s ago' if age > 0 else f'{-age:.1f} s ahead'
        return f'the frames are stamped {when}; check the clocks, use_sim_time and max_age'

    def is_fresh(self, stamp_ns: int, arrival: float) -> bool:
        """Tell whether an input is within both `timeout` and `max_age`."""
        silence = self._clock.now() - arrival
        return silence <= self.settings.timeout and not self.stamp_problem(stamp_ns)

    def in_sight(self) -> bool:
        """Tell whether the latest sighting may steer."""
        return self.latest is not None and self.is_fresh(self.latest.stamp_ns, self.latest.arrival)

    def silence(self) -> float:
        """Return the seconds since the target's last usable detection."""
        return self._clock.now() - self._box_arrival

    def why_unseen(self) -> str:
        """Say why no sighting may steer."""
        if self._refusal:
            return self._refusal
        if not self.id:
            return 'no target is selected'
        if len(self._boxes) > 1 and self.silence() <= self.settings.timeout:
            return 'detections come without a bearing; is the camera calibrated?'
        return 'the target is out of sight'

    def _start(self, target_id: str) -> None:
        """Forget the target. Only one that was dropped while in sight may be replaced freely."""
        if self.id and (target_id or self.silence() > self.settings.timeout):
            self.hold = self.hold or (_REPLACED if target_id else 'the target was lost')
        self.id, self._refusal, self._settling = target_id, '', _SETTLING
        self._last_heard, self._box_arrival = self._clock.now(), -math.inf
        self._boxes: deque[TargetBox] = deque(maxlen=_RECENT)
        self._bearings: deque[tuple[Ray, int]] = deque(maxlen=_RECENT)
        self._refits: deque[tuple[np.ndarray, int]] = deque(maxlen=_RECENT)
        self._recent: deque[Sighting] = deque(maxlen=_RECENT)
        self.latest: Sighting | None = None
        self.chosen = None
        self.since_ns = math.inf
        """The stamp of this target's first frame."""

    def _refuse(self, reason: str) -> None:
        self.latest, self._refusal = None, reason

    def _pair(self) -> None:
        for box in reversed(self._boxes):
            for ray, stamp_ns in reversed(self._bearings):
                if abs(stamp_ns - box.stamp_ns) <= _SAME_FRAME_NS:
                    self._boxes = _later(self._boxes, box.stamp_ns)
                    self._bearings = _later(self._bearings, stamp_ns)
                    center, size, now = np.array(box.center), np.array(box.size), self._clock.now()
                    self._add(Sighting(center, size, ray, box.stamp_ns, now, self.turned))
                    return

    def _add(self, new: Sighting) -> None:
        scale = sightings.resolution_change(self._recent[-1], new) if self._recent else 1.0
        scale = 1.0 if scale is None and self.hears_resizes else scale
        if self._recent and (doubt := self._reason_to_hold(new, scale or 1.0)):
            self.hold = self.hold or doubt
            self._recent.clear()
        if self._settling or self.chosen is None or self._has_zoomed:
            self.chosen, self._settling = new, max(self._settling - 1, 0)
        else:
            self.chosen = self._in_the_pixels_of(new, self._refitted(self.chosen, new), scale)
        self._refits = _later(self._refits, new.stamp_ns)
        if new.stamp_ns >= self.resized_ns:
            self.resized_ns = 0
        self._recent.append(new)
        self._had_target = True
        self.latest, self._refusal = new, ''
        self.since_ns = min(self.since_ns, new.stamp_ns)

    def _refitted(self, chosen: Sighting, new: Sighting) -> Sighting:
        """Resize the chosen box as the target's was refitted, which is no change of distance."""
        for factors, stamp_ns in self._refits:
            if chosen.stamp_ns < stamp_ns <= new.stamp_ns:
                chosen = replace(chosen, size=factors * chosen.size)
        return chosen

    def _in_the_pixels_of(self, new: Sighting, chosen: Sighting, scale: float | None) -> Sighting:
        """Rescale the chosen sighting. After a resize by an unknown factor, hold and start anew."""
        if scale and scale != 1:
            center, size = scale * chosen.center, scale * chosen.size
            return replace(chosen, center=center, size=size, stamp_ns=new.stamp_ns)
        if scale and not chosen.stamp_ns < self.resized_ns <= new.stamp_ns:
            return chosen
        if self.settings.mode == 'size':
            self.hold = self.hold or "the camera's resolution has changed"
        return new

    def _reason_to_hold(self, new: Sighting, scale: float) -> str:
        """Say why a sighting cannot be of the same object as those before it, or return ''."""
        first, last, speed = self._recent[0], self._recent[-1], self.settings.stray_speed
        if self._settling:  # A new box under the old id may lie on anything.
            return '' if sightings.direction_in_reach(last, last, new, speed) else _REPLACED
        if self.settings.mode in METRIC_MODES or not was_away(self._recent, new.arrival):
            return ''  # The metric modes judge by the position, which allows for their own motion.
        in_reach = sightings.direction_in_reach(first, last, new, speed)
        return '' if in_reach and sightings.size_in_reach(last, new, scale, speed) else OUT_OF_REACH


def was_away(recent: deque, arrival: float) -> bool:
    """Tell whether frames were missed between the `recent` inputs and one that arrives now."""
    periods = np.diff([it.arrival for it in recent])
    return bool(arrival - recent[-1].arrival > _GAP * (np.median(periods) if len(periods) else 0))


def _later(waiting: deque, stamp_ns: int) -> deque:
    return deque((it for it in waiting if it[-1] > stamp_ns), _RECENT)

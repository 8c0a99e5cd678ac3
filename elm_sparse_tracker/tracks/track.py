"""One target: its id, its class, its state and its tracker."""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from elm_sparse_tracker.core.arrays import Pair
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.tracks.alignment import AlignedTracker, moved, way_to
from elm_sparse_tracker.tracks.appearance import Appearance, signature
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.motion import Motion
from elm_sparse_tracker.tracks.remote import AnyTracker, RemoteTracker, Worker

LEAST_SCORE = 0.01
"""A lower score reads as 0.00: the tracker has no evidence for the box."""

_AGREEMENT = 0.3
"""Least overlap of a tracker's box and a detection that show the same object."""
_CENTER_SECONDS, _SIZE_SECONDS = 0.3, 1.0
"""The times over which a detector's centres and sizes are averaged."""
_EDGE, _ENTRY = 0.75, 2.0
"""How near to the edge, in widths or heights, a centre is as it leaves and once it has entered."""
_TOP_SPEED = 3.0
"""In target sizes a second."""
_LEAST_GAIN = 0.1
_SIZE_DEVIATION = 0.4
"""A detection that is wider, taller or shorter by this logarithm counts half, as it may show a
group or a part. A narrower one is believed, or a track that started on a group would stay wide."""
_SIGNATURE_PERIOD = 0.3
"""Seconds between the signatures learned of a target that no detector reports."""


def is_sighting(estimate: Estimate) -> bool:
    """Tell whether the frame showed the target at this box, so that it may be published."""
    return estimate.measured and estimate.score >= LEAST_SCORE


@dataclass(frozen=True)
class State:
    """What a track believed in one frame."""

    stamp_ns: int
    estimate: Estimate
    motion: Motion

    @property
    def side(self) -> float:
        """The target's size: the mean side of its box."""
        return math.sqrt(math.prod(self.estimate.size))

    @property
    def expected(self) -> Box:
        """The box where the target was seen, or else where its motion has taken it."""
        if is_sighting(self.estimate):
            return self.estimate.box
        (x, y), (width, height) = self.motion.center, self.estimate.size
        return x - width / 2, y - height / 2, width, height

    @property
    def variance(self) -> float:
        """Of the expected centre, along each axis."""
        return self.motion.variance(self.side)

    def moved(self, offset: Pair, scale: Pair) -> 'State':
        """Move the box by `offset` and multiply its sides by `scale`."""
        return State(self.stamp_ns, moved(self.estimate, offset, scale), self.motion.moved(offset))


class Track:
    """Follows one target, and keeps its states for as long as the history keeps their frames."""

    def __init__(
        self, tracker: AnyTracker, frame: StoredFrame, image: PreparedFrame, box: Box, class_id: str
    ) -> None:
        self.aligned = AlignedTracker(tracker, image, box, frame.seconds)
        self.appearance = Appearance(signature(image, box))
        self.id = ''
        """Empty until the track is confirmed."""
        self.class_id, self.first_box = class_id, box
        self.frame = frame
        """The frame that `estimate` speaks of."""
        self.chosen = False
        """Whether it was ever selected. If so, only `lost_timeout` ends it."""
        self.hits = self.misses = 0
        """Its detections in all, and the detector's frames in a row without one."""
        self.returns = 0
        """The detector's frames in a row that showed its double away from it."""
        self.age = self.lost_seconds = self.unseen_seconds = self.undetected_seconds = 0.0
        first = self.aligned.estimate
        motion = Motion.at(first.center, math.sqrt(math.prod(first.size)))
        self._states = deque([State(frame.stamp_ns, first, motion)])
        self._extent = image.shape[1::-1]
        self._signature_due = _SIGNATURE_PERIOD
        self._resumed = False

    @property
    def worker(self) -> Worker | None:
        """The process that runs its tracker, or None for this one."""
        tracker = self.aligned.tracker
        return tracker.worker if isinstance(tracker, RemoteTracker) else None

    @property
    def state(self) -> State:
        """The latest state."""
        return self._states[-1]

    @property
    def estimate(self) -> Estimate:
        """The latest estimate."""
        return self.state.estimate

    @property
    def in_sight(self) -> bool:
        """Whether the track is confirmed and its last frame showed it."""
        return bool(self.id) and is_sighting(self.estimate)

    @property
    def has_left(self) -> bool:
        """Whether it was lost at the edge of the image."""
        return self.estimate.lost and self._from_edge(self.estimate) < _EDGE

    def could_reach(self, box: Box, seconds_ago: float) -> bool:
        """A target that has left comes back at an edge, or no faster than it could have moved."""
        found = Estimate.from_box(box)
        distance = math.dist(found.center, self.estimate.center) / self.state.side
        in_time = distance < _TOP_SPEED * (self.unseen_seconds - seconds_ago)
        return not self.has_left or in_time or self._from_edge(found) < _ENTRY

    def state_at(self, frame: StoredFrame) -> State:
        """Return the state nearest in time to a frame of the history."""
        return min(reversed(self._states), key=lambda state: abs(state.stamp_ns - frame.stamp_ns))

    def forget_before(self, frame: StoredFrame) -> None:
        """Drop the states that neither `frame` nor a later one needs."""
        while len(self._states) > 1 and self._states[1].stamp_ns <= frame.stamp_ns:
            self._states.popleft()

    def advance(self, frame: StoredFrame, image: PreparedFrame) -> None:
        """Carry the state into the next frame, where the target has not been seen yet."""
        seconds, self.frame = frame.seconds_since(self.frame), frame
        self.age += seconds
        self.undetected_seconds += seconds
        self.unseen_seconds += seconds
        self.lost_seconds = self.lost_seconds + seconds if self.estimate.lost else 0.0
        state, extent = self.state, image.shape[1::-1]
        if extent != self._extent:  # The same view at another resolution.
            (x, y), (wider, taller) = (
                state.estimate.center,
                np.divide(extent, self._extent).tolist(),
            )
            state = state.moved(((wider - 1) * x, (taller - 1) * y), (wider, taller))
            self._extent = extent
            self._states.clear()
        estimate = replace(state.estimate, measured=False)
        self._record(State(frame.stamp_ns, estimate, state.motion.after(seconds, state.side)))

    def take_estimate(self, image: PreparedFrame, learn: bool) -> None:
        """Make the tracker's result for the latest frame the track's."""
        state, estimate = self.state, self.aligned.estimate
        motion = state.motion
        if is_sighting(estimate):
            motion, self.unseen_seconds = motion.seen(estimate.center, state.side), 0.0
            if learn and not self.hits and self.age >= self._signature_due:
                self.appearance.learn(signature(image, estimate.box))
                self._signature_due = self.age + _SIGNATURE_PERIOD
        self._record(State(state.stamp_ns, estimate, motion))

    def lose(self) -> None:
        """Count the target as lost in the latest frame."""
        self._record(replace(self.state, estimate=replace(self.estimate, score=0.0, lost=True)))

    def has_followed(self, frame: StoredFrame, box: Box) -> bool:
        """Tell whether the tracker was on `box` in `frame`, and has kept its target since."""
        then = self.state_at(frame)
        since = (state for state in self._states if state.stamp_ns >= then.stamp_ns)
        return (
            is_sighting(then.estimate)
            and overlap(then.estimate.box, box) >= _AGREEMENT
            and not any(state.estimate.lost for state in since)
        )

    def adjust(
        self, frame: StoredFrame, box: Box, weight: float, latest: PreparedFrame, learn: bool
    ) -> None:
        """Move every state since `frame` toward a detection that the tracker has followed."""
        then = self.state_at(frame)
        (across, down), scale = way_to(then.estimate, Estimate.from_box(box))
        surprise = math.hypot(max(math.log(scale[0]), 0), math.log(scale[1])) / _SIZE_DEVIATION
        weight /= 1 + surprise**2 * (1 - 1 / self.hits)
        share = weight * self._gain(self.undetected_seconds / _CENTER_SECONDS)
        offset = share * across, share * down
        scale = _raised(scale, weight * self._gain(self.undetected_seconds / _SIZE_SECONDS))
        self._states = deque(
            state.moved(offset, scale) if state.stamp_ns >= then.stamp_ns else state
            for state in self._states
        )
        self._resumed = False
        self.aligned.align(latest, self.estimate.box, learn and is_sighting(self.estimate))

    def resume(self, frame: StoredFrame, image: PreparedFrame, box: Box, learn: bool) -> None:
        """Go back to `frame`, and put the target at a box where the tracker did not have it.

        A tracker that needs this twice running has learned the wrong thing, and may `learn` anew.
        """
        then, found = self.state_at(frame), Estimate.from_box(box)
        gain = self._gain(self.undetected_seconds / _SIZE_SECONDS)
        scale = _raised(way_to(found, then.estimate)[1], 1 - gain)
        self.aligned.move(image, moved(found, (0, 0), scale).box, learn and self._resumed)
        self._resumed = True
        if overlap(then.expected, box) > 0:
            motion = then.motion.seen(found.center, then.side)
        else:  # The jump is no motion.
            motion = Motion.at(found.center, then.side)
        self.age -= self.frame.seconds_since(frame)
        self.frame, self.lost_seconds, self.unseen_seconds = frame, 0.0, 0.0
        self._record(State(frame.stamp_ns, self.aligned.estimate, motion))

    def _from_edge(self, estimate: Estimate) -> float:
        center = np.array(estimate.center)
        return float((np.minimum(center, self._extent - center) / estimate.size).min())

    def _gain(self, staleness: float) -> float:
        """Return the share by which a detection moves the box: more if it is the first in long."""
        return max(1 / self.hits, -math.expm1(-staleness), _LEAST_GAIN)

    def _record(self, state: State) -> None:
        """Make a state the latest. Those of the same or a later stamp are void."""
        while self._states and self._states[-1].stamp_ns >= state.stamp_ns:
            self._states.pop()
        self._states.append(state)


def _raised(scale: Pair, power: float) -> Pair:
    return scale[0] ** power, scale[1] ** power

"""One object over time. A target has an id and a tracker; a bystander has neither."""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakSet

import numpy as np

from elm_sparse_tracker.core.arrays import Array, Pair
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.tracker import Tracker
from elm_sparse_tracker.tracks.appearance import Appearance, signature
from elm_sparse_tracker.tracks.camera_motion import CameraMotion
from elm_sparse_tracker.tracks.detection import DEFAULT_CLASS, Detection
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.motion import Motion
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.state import State
from elm_sparse_tracker.tracks.trajectory import Trajectory


class Crossing(NamedTuple):
    """A meeting of a target with another track."""

    time: float
    look_alike: float
    """The similarity to the target that the other object may have of itself."""
    lead: float = 0.0
    """The evidence that the two were swapped."""


class Track:
    """Follows one object, and keeps its states for as long as the history keeps their frames."""

    def __init__(
        self, frame: StoredFrame, image: PreparedFrame, found: Detection, settings: TrackSettings
    ) -> None:
        self.settings, self.frame = settings, frame
        self.id = ''
        self.tracker: Tracker | None = None
        self.was_selected = False
        """Whether it was ever selected. If so, only `lost_timeout` ends it."""
        self.was_detected = False
        """Whether a detector has ever reported the object, also to an earlier track."""
        self.is_marked = False
        """Whether its box is still the operator's, and no detection has replaced it."""
        self.appearance = Appearance(signature(image, found.box), settings)
        self.class_id, self._classes = found.class_id, Counter[str]()
        self.companions: WeakSet[Track] = WeakSet()
        """The tracks that were detected beside it, and so are other objects."""
        self.neighbours: WeakSet[Track] = WeakSet()
        """The tracks that were once detected where they covered little of it, or beside it."""
        self.rivals: dict[Track, Crossing] = {}
        """The tracks that it has lately crossed."""
        self.stranger: State | None = None
        """While it is lost, where its tracker last found an object that cannot be it."""
        self.hits = self.chances = 0
        """The detector's frames that reported it, and those in which it was in sight."""
        self.misses = self.reid_hits = 0
        """The detector's frames in a row that missed it, and that re-identified it elsewhere."""
        self.support = 0.0
        self.last_seen = self.last_detected = self._last_held = self._last_learned = frame.time
        first = Estimate.from_box(found.box, min(found.score, 1))
        self._last_place = self._detected_place = complex(*first.center)  # They follow the camera.
        self.detected_velocity = 0j
        motion = Motion.at(self._last_place, math.sqrt(math.prod(first.size)), settings)
        self.trajectory = Trajectory(State(frame.time, first, motion))
        self.origin = self.state
        self._extent = np.array(image.shape[1::-1])
        self._moved = self._relocated = False
        self._refit = np.ones(2)

    @property
    def state(self) -> State:
        """The latest state, which is that of `frame`."""
        return self.trajectory.latest

    @property
    def estimate(self) -> Estimate:
        """The latest estimate."""
        return self.state.estimate

    @property
    def in_sight(self) -> bool:
        """Whether the last frame showed the object."""
        return self.state.seen

    @property
    def confirmed(self) -> bool:
        """Whether it is known to be an object, and no false detection."""
        return bool(self.id) or self.hits >= self.settings.confirm_detections

    @property
    def detectable(self) -> bool:
        """Whether the detector usually finds it."""
        return self.hits > self.settings.min_detection_rate * self.chances

    @property
    def has_look_alike(self) -> bool:
        """Whether it is selected and detected, and something has looked much like it."""
        is_alike = self.appearance.distractors > self.settings.neutral_similarity
        return self.was_selected and self.keeps_to_path and is_alike

    @property
    def has_twin(self) -> bool:
        """Whether such a look-alike would pass for it. A marked part, such as a face, has none."""
        is_twin = self.appearance.distractors > self.settings.reid_similarity
        return self.was_selected and self.detectable and is_twin

    @property
    def keeps_to_path(self) -> bool:
        """Whether its tracker may find it only where it could have got to, and not anywhere."""
        return self.detectable or (self.was_selected and self.was_detected)

    @property
    def lost_seconds(self) -> float:
        """For how long it has been lost."""
        return self.frame.time - self._last_held

    @property
    def is_supported(self) -> bool:
        """Whether its recent detections outweigh its misses by enough for an id."""
        return self.support >= self.settings.confirm_detections

    @property
    def is_present(self) -> bool:
        """Whether it is tracked, or was lost so recently that its prediction still counts."""
        return self.confirmed and self.lost_seconds <= self.settings.max_coast_time

    @property
    def is_unpredictable(self) -> bool:
        """Whether it has left the image, or has been lost for too long to be predicted."""
        return not self.is_present or self._has_left

    @property
    def has_expired(self) -> bool:
        """Whether it has been lost for so long that it is given up."""
        settings, brief = self.settings, not self.was_selected and (self._has_left or not self.id)
        limits = settings.lost_timeout, settings.exit_timeout if brief else 0
        return any(0 < limit < self.lost_seconds for limit in limits)

    @property
    def places(self) -> tuple[complex, complex, complex]:
        """Where it was last seen, is predicted, and was last detected, as a tracker may drift."""
        return self._last_place, self.state.place, self._detected_place

    def margins(self, place: complex, size: Pair) -> Array:
        """Return a centre's distances (4,) to the image's edges, in widths or heights of a box."""
        center = np.array([place.real, place.imag])
        return np.ravel(np.array([center, self._extent - center]) / size)

    def inside(self, box: Box) -> Box:
        """Return the part of a box that lies in the image, or the box if none does."""
        corners = np.clip([box[:2], np.add(box[:2], box[2:])], 0, self._extent)
        (left, top), (right, bottom) = corners.tolist()
        return (left, top, right - left, bottom - top) if right > left and bottom > top else box

    def is_undetected(self, max_silence: float) -> bool:
        """Tell whether the detector has missed it, or been silent, for long enough to lose it."""
        settings, seconds = self.settings, self.frame.time - self.last_detected
        doubted = seconds > settings.max_coast_time or not self.is_supported
        missed = self.misses >= settings.max_misses and doubted
        leaving = self.misses and self._is_at_edge
        return not self.was_selected and bool(missed or leaving or seconds > max_silence)

    def is_new_in(self, frame: StoredFrame) -> bool:
        """Tell whether it began so shortly before a frame that its object is still in doubt."""
        return frame.time - self.origin.time < self.settings.reid_time

    def includes(self, other: 'Track') -> bool:
        """Tell whether another track is this one, or has covered this selected one from its start.

        It may then be on the target's shadow, its bicycle or the target itself, and is no occluder.
        """
        is_separate = other.was_selected or other in self.neighbours
        is_separate = is_separate or other.origin.time > self.last_seen
        return other is self or (self.was_selected and not is_separate)

    def other_boxes(self, boxes: dict['Track', Box]) -> list[Box]:
        """Return the boxes of the tracks that it does not include."""
        return [box for track, box in boxes.items() if not self.includes(track)]

    def similarity(self, seen: Array) -> Array:
        """Return how much signatures look like it. A shadow must not decide between twins."""
        return self.appearance.similarity(seen, in_any_light=self.has_twin)

    def resembles(self, other: 'Track') -> bool:
        """Tell whether another track has its class, or enough of its colours to be taken for it."""
        similarity = self.similarity(other.appearance.mean)
        return other.class_id == self.class_id or bool(similarity > self.settings.min_similarity)

    def may_be(self, class_id: str) -> bool:
        """Tell whether a class fits it. A selected target may have any that it was ever given."""
        is_known = self.was_selected and class_id in self._classes
        return is_known or len({self.class_id, class_id} - {DEFAULT_CLASS}) < 2

    def state_at(self, frame: StoredFrame) -> State:
        """Return the state nearest in time to a frame of the history."""
        return self.trajectory.at(frame.time)

    def advance(self, frame: StoredFrame, image: PreparedFrame, camera: CameraMotion) -> None:
        """Predict the state in the next frame, after the scene has moved with the camera."""
        state, extent = self.state, np.array(image.shape[1::-1])
        if (extent != self._extent).any():  # The same view at another resolution.
            (x, y), (wider, taller) = state.estimate.center, (extent / self._extent).tolist()
            state = state.moved(complex((wider - 1) * x, (taller - 1) * y), (wider, taller))
            self._extent, self.trajectory = extent, Trajectory(replace(state, time=frame.time))
            self._last_place = self._detected_place = state.place
        motion = state.motion.predicted(frame.time - self.frame.time, state.side, self.settings)
        self.frame, self._last_place = frame, self._last_place + camera.at(self._last_place)
        self._detected_place += camera.at(self._detected_place)
        self.origin = self.origin.moved(camera.at(self.origin.place))
        self.stranger = self.stranger and self.stranger.moved(camera.at(self.stranger.place))
        size = camera.zoom * state.estimate.size[0], camera.zoom * state.estimate.size[1]
        estimate = replace(state.estimate, size=size, measured=False)
        motion = motion.moved(camera.at(motion.place))
        self.trajectory.record(State(frame.time, estimate, motion, seen=False, camera=camera))

    def is_sighting(self, estimate: Estimate) -> bool:
        """Tell whether the frame showed the object at this box, so that it may be published."""
        return estimate.measured and estimate.score >= self.settings.min_track_score

    def accept(self, estimate: Estimate, crossing: bool = False) -> None:
        """Make an estimate that of the latest frame."""
        state, place = self.state, complex(*estimate.center)
        motion, seen = state.motion, self.is_sighting(estimate)
        if seen:
            noise = self.settings.position_deviation**2
            if crossing and state.time > self.last_seen:
                noise += self.settings.crossing_noise**2 / (state.time - self.last_seen)
            motion = motion.corrected(place, noise * state.side**2)
            self.last_seen, self._last_place, self.stranger = state.time, place, None
        if not (estimate.lost and state.estimate.lost):
            self._last_held = state.time
        self.trajectory.record(State(state.time, estimate, motion, seen, crossing, state.camera))

    def lose(self) -> None:
        """Count the object as lost in the latest frame."""
        self.accept(replace(self.estimate, score=0.0, lost=True))

    def learn_undetected(self, image: PreparedFrame) -> None:
        """Now and then, learn the appearance of a target that no detector reports."""
        due = self.frame.time >= self._last_learned + self.settings.appearance_period
        if due and self.in_sight and not self.hits:
            self.appearance.learn(signature(image, self.estimate.box), self.settings)
            self._last_learned = self.frame.time

    def take_refit(self) -> Array | None:
        """Return the factors (2,) by which refits have changed its sides since the last call."""
        factors, self._refit = self._refit, np.ones(2)
        return None if (factors == 1).all() else factors

    def tracker_stamp(self) -> float | None:
        """Return the frame's time, or None after a move, which must not count as dropped frames."""
        moved, self._moved = self._moved, False
        return None if moved else self.frame.seconds

    def move_tracker(self, image: PreparedFrame, box: Box, restart: bool = False) -> None:
        """Put the tracker at `box`, with all that it has learned unless it is to `restart`."""
        if self.tracker is not None:
            size = np.array(box[2:])
            corner = np.clip(box[:2], -size / 2, self._extent - size / 2)
            (self.tracker.init if restart else self.tracker.correct)(image, (*corner, *size))
            self._moved = True

    def count_frame(self, is_missed: bool) -> None:
        """Note a frame that the detector has answered."""
        self.misses, self.support = self.misses + is_missed, max(self.support - is_missed, 0)
        self.chances += self.in_sight or not is_missed

    def count_hit(self, detection: Detection, weight: float, histograms: Array | None) -> None:
        """Note a detection of the object, with its colours if they are to be learned."""
        self.hits, self.misses, self.was_detected = self.hits + 1, 0, True
        most = max(self.settings.max_support, self.settings.confirm_detections)
        self.support = min(self.support + weight, most)
        if histograms is not None:
            self.appearance.learn(histograms, self.settings)
        if detection.class_id != DEFAULT_CLASS:
            self._classes[detection.class_id] += 1
            self.class_id = max([self.class_id, detection.class_id], key=self._classes.__getitem__)

    def has_followed(self, frame: StoredFrame, box: Box) -> bool:
        """Tell whether the track was on `box` in `frame`, and has kept its object since."""
        then, *_ = since = self.trajectory.since(frame.time)
        agrees = then.seen and overlap(then.estimate.box, box) >= self.settings.match_iou
        return agrees and not any(state.estimate.lost for state in since)

    def correct(self, frame: StoredFrame, box: Box, weight: float) -> bool:
        """Move every state since `frame` toward a detection that the track has followed.

        The first one after a mark or a long silence is a refit, which replaces the box at once.
        Return whether the tracker's box was so far off that the tracker should restart.
        """
        then, settings = self.state_at(frame), self.settings
        found, silence = Estimate.from_box(box), frame.time - self.last_detected
        place, scale = complex(*found.center), np.divide(found.size, then.estimate.size)
        is_refit = self.is_marked or 0 < settings.detector_timeout < silence
        if not is_refit:
            # A narrower box is believed, or a track that started on a group would stay wide.
            surprise = math.hypot(max(math.log(scale[0]), 0), math.log(scale[1]))
            weight /= 1 + (surprise / settings.size_outlier) ** 2 * (1 - 1 / self.hits)
        own, offset = self.estimate.box, place - then.place
        measured = self.state.moved(weight * offset, scale**weight).estimate.box
        gain = weight if is_refit else weight * self._gain(frame)
        self.trajectory.move_since(frame.time, gain * offset, scale**gain)
        self._last_place += gain * offset
        self._detected_place = place + self.trajectory.scene_shift(frame.time, place)
        self.last_detected, self._relocated = frame.time, False
        self.detected_velocity = then.motion.velocity
        if self.tracker is None or not self.in_sight:
            return False
        self.tracker.measure(self.estimate.box)
        if is_refit:
            self._refit, self.is_marked = self._refit * scale**gain, self.is_marked and gain < 1
        return overlap(own, measured) < settings.restart_iou

    def relocate(self, frame: StoredFrame, image: PreparedFrame, box: Box, learn: bool) -> None:
        """Go back to `frame`, and put the object at a box where the track did not have it.

        A tracker that needs this twice in a row has learned the wrong thing, and may `learn` anew.
        """
        then, found, settings = self.state_at(frame), Estimate.from_box(box), self.settings
        misfit = math.dist(found.size, then.estimate.size) ** 2  # It may show a part, or a group.
        scale = np.divide(found.size, then.estimate.size) ** self._gain(frame)
        if self.is_marked:  # A smaller box may mean a loose mark, and must not draw the robot on.
            self._refit, self.is_marked = self._refit * scale.clip(max=1), False
        place, (width, height) = complex(*found.center), scale * then.estimate.size
        found = replace(found, size=(float(width), float(height)))
        self.move_tracker(image, found.box, restart=learn and self._relocated)
        noise = (settings.position_deviation * then.side) ** 2 + misfit
        if overlap(then.expected, box) > 0:
            motion = (
                then.motion.doubted(place, noise) if self.was_selected else then.motion
            ).corrected(place, noise)
        else:  # The jump is no motion.
            motion = Motion.at(place, then.side, settings)
        self.origin = self.origin.moved(-self.trajectory.scene_shift(frame.time, self.origin.place))
        self._last_place = self._detected_place = place
        self.frame, self._relocated = frame, True
        self.detected_velocity = motion.velocity
        self.last_seen = self.last_detected = self._last_held = frame.time
        self.trajectory.record(State(frame.time, found, motion, camera=then.camera))

    @property
    def _has_left(self) -> bool:
        """Whether it was lost at the edge of the image, or the camera has turned away."""
        return self.estimate.lost and self._is_at_edge

    @property
    def _is_at_edge(self) -> bool:
        margins = self.margins(self._last_place, self.estimate.size)
        return bool(margins.min() < self.settings.edge_margin)

    def _gain(self, frame: StoredFrame) -> float:
        """Return the share of the way to a detection that the box goes. It grows since the last."""
        seconds = abs(frame.time - self.last_detected)
        return max(1 / self.hits, -math.expm1(-seconds / self.settings.detection_time))

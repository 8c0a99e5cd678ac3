"""Frames, boxes and commands in, tracks out. The node and the command line both use this."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.frames import prepare
from elm_sparse_tracker.core.tracker import Tracker
from elm_sparse_tracker.tracks.detection import (
    OTHER_PIXELS,
    ClassCheck,
    Detection,
    Request,
    check_count,
    filter_detections,
)
from elm_sparse_tracker.tracks.flow import View
from elm_sparse_tracker.tracks.history import History, StoredFrame
from elm_sparse_tracker.tracks.picking import track_under
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.track import Track
from elm_sparse_tracker.tracks.track_set import Report, TrackSet

_MAX_EARLY = 8
"""Frames' worth of detections that may wait for their images."""


class TrackManager:
    """Brings each request and detection to the frame of its stamp, and keeps the selection."""

    def __init__(
        self, inform: Report, warn: Report, create: Callable[[TrackerConfig], Tracker] = Tracker
    ) -> None:
        """`inform` and `warn` take messages for the user, and `create` makes a target's tracker."""
        self._inform, self._warn = inform, warn
        self._set = TrackSet(inform, create)
        self._early: deque[tuple[int, Sequence[Detection]]] = deque()
        self._waiting_since, self._resized_at = math.inf, -math.inf
        self._class_check = ClassCheck()
        self.history = History()
        self.selections = 0
        """Counts every choice of a target, also that of the same id again."""
        self.waiting: Request | None = None
        """The request whose frame is still to come."""

    @property
    def settings(self) -> TrackSettings:
        """The settings that were last given."""
        return self._set.settings

    @property
    def selected(self) -> Track | None:
        """The target to steer by. Only a request or a selection makes a track that."""
        return self._set.selected

    @property
    def tracks(self) -> list[Track]:
        """The targets, lost ones too, with the selected one first."""
        return self._set.targets

    @property
    def in_sight(self) -> list[Track]:
        """The targets to publish, with the selected one first."""
        return [track for track in self.tracks if track.in_sight]

    @property
    def objects(self) -> list[Track]:
        """Those targets, and then the bystanders in view, whose id is empty."""
        others = (it for it in self._set.all if it.confirmed and not it.id)
        return self.in_sight + [track for track in others if not track.estimate.lost]

    @property
    def state(self) -> str:
        """`idle`, `tracking` or `lost`, of the selected target."""
        if self.selected is None:
            return 'idle'
        return 'lost' if self.selected.estimate.lost else 'tracking'

    def configure(self, settings: TrackSettings, config: TrackerConfig) -> None:
        """Take new values. Raises ValueError if `candidates_size` cannot be read."""
        self._set.configure(settings, config)

    def clear(self) -> None:
        """Forget every track and all that waits for a frame. The frames stay."""
        self._set.clear()
        self._early.clear()
        self.waiting = None

    def find(self, track_id: str) -> Track:
        """Return the target with an id, or raise ValueError."""
        for track in self.tracks:
            if track.id == track_id:
                return track
        known = ', '.join(track.id for track in self.tracks) or 'none'
        raise ValueError(f'no target has the id {track_id!r:.42}; there are: {known}')

    def select(self, track_id: str) -> None:
        """Select a target, or none for ''. Raises ValueError for an unknown id."""
        self._choose(self.find(track_id) if track_id else None)

    def track_at(self, x: float, y: float, stamp_ns: int = 0) -> Track | None:
        """Return the target or bystander under a pixel in the frame of a stamp, if there is one.

        Raises ValueError if that frame is no longer kept, or had another resolution.
        """
        frames = self._since(stamp_ns) or self._since(0)
        return track_under(complex(x, y), self._set.states_in(frames[0])) if frames else None

    def check_inside(self, x: float, y: float) -> None:
        """Raise ValueError for a point outside the images, as from a view in other pixels."""
        if self.history.newest:
            width, height = self._set.latest.extent
            if not (0 <= x <= width and 0 <= y <= height):
                raise ValueError(f'({x:g}, {y:g}) is outside the {width:.0f}x{height:.0f} image')

    def select_at(self, x: float, y: float, stamp_ns: int = 0) -> bool:
        """Select what `track_at` finds, and return whether there is such a track."""
        track = self.track_at(x, y, stamp_ns)
        if track and (track.id or track.in_sight):
            self._choose(track)
        elif track and (frame := next(iter(self._since(stamp_ns)), self.history.newest)):
            # The bystander is hidden now, so its tracker must learn it in the frame of the pick.
            self.request(Request(track.state_at(frame).expected, frame=frame))
        return track is not None

    def pick(self, box: Box, stamp_ns: int = 0) -> None:
        """Select the object at the centre of a box, or else request that box."""
        self.check_inside(*(center := Estimate.from_box(box).center))
        if not self.select_at(*center, stamp_ns):
            self.request(Request(box, stamp_ns))

    def remove(self, track_id: str) -> None:
        """Forget a target. Raises ValueError for an unknown id."""
        self._set.drop(self.find(track_id))

    def request(self, request: Request) -> bool:
        """Start on a new target and select it, or wait for its frame. Return whether it started.

        Raises ValueError, and changes no track, if the box, its stamp or its id is of no use.
        """
        self.waiting, self._waiting_since = request, math.inf
        return self._start_if_due()

    def detect(self, detections: Sequence[Detection], stamp_ns: int = 0) -> None:
        """Take a detector's output for the frame of that stamp. Refusals go to `warn`."""
        try:
            check_count(len(detections))
            if frames := self._since(stamp_ns):
                self._apply(detections, frames)
                return
            self._early.append((stamp_ns, detections))
            if len(self._early) > _MAX_EARLY:
                self._early.popleft()
                raise ValueError('no image has come for their stamp; is it the same clock?')
        except ValueError as error:
            self._warn(f'refused detections: {error}')

    def step(self, frames: Sequence[StoredFrame], trim: bool = True) -> Array:
        """Follow the tracks into the last of `frames` and return its image; the rest are kept.

        A caller in a hurry passes `trim=False`, and calls `trim_history` once it has answered.
        Raises ValueError, and changes nothing, if the last frame cannot be decoded.
        """
        newest, previous = frames[-1], self.history.newest
        view = View(prepare(image := newest.decode()), self.settings)
        before, self._set.latest = self._set.latest if previous else view, view
        if self.waiting is not None and previous and newest.stamp_ns < previous.stamp_ns:
            self.waiting = None  # Its stamp may come again, but on another image.
            self._warn('refused a target: the clock went back before its image came')
        if self.waiting is not None and not self.waiting.stamp_ns:  # It waits for the first image.
            self.waiting = replace(self.waiting, stamp_ns=frames[0].stamp_ns)
        for frame in frames:
            self.history.add(frame, self.settings)
        if previous is None or (view.extent != before.extent).any():
            self._resized_at = newest.time if previous else -math.inf
        if previous is not None and self._set.all:
            # Both clocks must show an outage, so that a paused bag keeps the targets.
            outage = min(newest.time - previous.time, newest.arrival - previous.arrival)
            if 0 < self.settings.lost_timeout < outage:
                self._inform(f'gave every target up, after {outage:.1f} s without images')
                self._set.clear()
        self._set.follow(newest, before, view, list(self._set.all))
        try:
            self._start_if_due()
        except ValueError as error:
            self._warn(f'refused a target: {error}')
        early, self._early = self._early, deque()
        for stamp_ns, detections in early:
            self.detect(detections, stamp_ns)
        if trim:
            self.trim_history()
        return image

    def trim_history(self) -> None:
        """Compress and forget old frames."""
        self.history.trim(self.settings)
        kept = self.history.frames
        for track in self._set.all:
            track.trajectory.forget_before(kept[0].time)

    def _choose(self, track: Track | None) -> None:
        self._set.choose(track)
        self.waiting = None  # It would overrule this later choice.
        self.selections += 1

    def _start_if_due(self) -> bool:
        request, newest = self.waiting, self.history.newest
        if request is None or newest is None:
            return False
        self.waiting = None
        kept = self.history.frames
        held = kept[kept.index(request.frame) :] if request.frame in kept else []
        if frames := self._in_present_pixels(held) or self._since(request.stamp_ns):
            self._set.start(request, frames, self._view(frames[0]))
            self.selections += 1
            return True
        ahead = (request.stamp_ns - newest.stamp_ns) / 1e9
        if ahead > self.settings.max_stamp_jump and request.stamp_ns <= self.history.highest_ns:
            raise ValueError('the clock has gone back since its frame')
        self._waiting_since = min(self._waiting_since, newest.arrival)
        if newest.arrival - self._waiting_since > self.settings.history_duration:
            raise ValueError(f'its stamp is {ahead:.1f} s ahead of the images; is it their clock?')
        self.waiting = request
        return False

    def _apply(self, detections: Sequence[Detection], frames: list[StoredFrame]) -> None:
        view = self._view(frames[0])
        wanted, faults = filter_detections(detections, view.image.pixels, self.settings)
        given, kept = ([it.box for it in some] for some in (detections, wanted))
        if not self._set.pixel_check.passes(given, kept, view.image, self.settings):
            self._set.all = [it for it in self._set.all if it.was_selected]
            raise ValueError(f'the boxes do not lie on the objects in the image; {OTHER_PIXELS}')
        if doubt := self._class_check.doubt(detections, self.settings.classes):
            self._warn(doubt)
        if faults:
            self._warn(f'refused a detection: {faults[0]}')
        if wanted or not faults:  # A broken message does not say that the view is empty.
            self._set.detect(wanted, frames, view)

    def _since(self, stamp_ns: int) -> list[StoredFrame]:
        return self._in_present_pixels(self.history.since(stamp_ns, self.settings.stamp_tolerance))

    def _in_present_pixels(self, frames: list[StoredFrame]) -> list[StoredFrame]:
        """Refuse frames from before a resize, since the tracks keep no places in those pixels."""
        if frames and frames[0].time < self._resized_at:
            raise ValueError('the resolution has changed since that frame')
        return frames

    def _view(self, frame: StoredFrame) -> View:
        if frame is self.history.newest:
            return self._set.latest
        return View(prepare(frame.decode()), self.settings)

"""What the node and the command line run on: frames, boxes and commands in, tracks out."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.frames import PreparedFrame, prepare
from elm_sparse_tracker.core.tracker import Tracker
from elm_sparse_tracker.tracks.detection import Detection, Request, check_count, screen
from elm_sparse_tracker.tracks.history import History, StoredFrame
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.track import Track
from elm_sparse_tracker.tracks.track_set import Report, TrackSet

_MOST_EARLY = 8
"""Frames' worth of detections that may wait for their images."""


class TrackManager:
    """Brings each request and detection to the frame of its stamp, and keeps the selection."""

    def __init__(
        self, inform: Report, warn: Report, create: Callable[[TrackerConfig], Tracker] = Tracker
    ) -> None:
        self._inform, self._warn = inform, warn
        self._set = TrackSet(inform, create)
        self._latest: PreparedFrame | None = None
        self._early: deque[tuple[int, Sequence[Detection]]] = deque()
        self._waiting_since: float | None = None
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
        """The confirmed tracks, lost ones too, with the selected one first."""
        return self._set.confirmed

    @property
    def in_sight(self) -> list[Track]:
        """The tracks to publish, with the selected one first."""
        return [track for track in self.tracks if track.in_sight]

    @property
    def state(self) -> str:
        """`idle`, `tracking` or `lost`, of the selected target."""
        if self.selected is None:
            return 'idle'
        return 'lost' if self.selected.estimate.lost else 'tracking'

    def configure(self, settings: TrackSettings, config: TrackerConfig) -> None:
        """Take new values."""
        self._set.configure(settings, config)

    def clear(self) -> None:
        """Forget every target and all that waits for a frame. The frames stay."""
        self._set.all, self._set.selected, self.waiting = [], None, None
        self._early.clear()

    def find(self, track_id: str) -> Track:
        """Return the track with an id, or raise ValueError."""
        for track in self.tracks:
            if track.id == track_id:
                return track
        known = ', '.join(track.id for track in self.tracks) or 'none'
        raise ValueError(f'no target has the id {track_id[:40]!r}; there are: {known}')

    def select(self, track_id: str) -> None:
        """Select a track, or none for ''. Raises ValueError for an unknown id."""
        self._set.selected = self.find(track_id) if track_id else None
        if self.selected is not None:
            self.selected.chosen = True
        self.waiting = None  # It would overrule this later choice.
        self.selections += 1

    def select_at(self, x: float, y: float) -> bool:
        """Select the track in sight under a pixel. Return whether there is one."""
        under = [
            track
            for track in self.in_sight
            if abs(x - track.estimate.center[0]) <= track.estimate.size[0] / 2
            and abs(y - track.estimate.center[1]) <= track.estimate.size[1] / 2
        ]
        if under:
            self.select(min(under, key=lambda it: math.dist((x, y), it.estimate.center)).id)
        return bool(under)

    def remove(self, track_id: str) -> None:
        """Forget a track. Raises ValueError for an unknown id."""
        self._set.drop(self.find(track_id))

    def request(self, request: Request) -> bool:
        """Start on a new target and select it, or wait for its frame. Return whether it started.

        Raises ValueError, and changes no track, if the box, its stamp or its id is of no use.
        """
        self.waiting, self._waiting_since = request, None
        return self._start_if_due()

    def detect(self, detections: Sequence[Detection], stamp_ns: int = 0) -> None:
        """Take a detector's output for the frame of that stamp. Refusals go to `warn`."""
        try:
            check_count(len(detections))
            if frames := self.history.since(stamp_ns):
                self._apply(detections, frames)
                return
            self._early.append((stamp_ns, detections))
            if len(self._early) > _MOST_EARLY:
                self._early.popleft()
                raise ValueError('no image has come for their stamp; is it the same clock?')
        except ValueError as error:
            self._warn(f'refused detections: {error}')

    def step(self, frames: Sequence[StoredFrame]) -> Array:
        """Follow the targets into the last of `frames` and return its image; the rest are kept.

        Raises ValueError, and changes nothing, if that one cannot be decoded.
        """
        image = frames[-1].decode()
        self._latest = prepare(image)
        self._end_after_outage(frames[-1])
        self._set.drop_dead_workers()
        if self.waiting is not None and not self.waiting.stamp_ns:  # It waits for the first image.
            self.waiting = replace(self.waiting, stamp_ns=frames[0].stamp_ns)
        for frame in frames:
            self.history.add(frame, self.settings.history_duration, self.settings.history_megabytes)
        self._set.follow(frames[-1], self._latest, list(self._set.all))
        for track in self._set.all:
            track.forget_before(self.history.oldest)
        try:
            self._start_if_due()
        except ValueError as error:
            self._warn(f'refused a target: {error}')
        early, self._early = self._early, deque()
        for stamp_ns, detections in early:
            self.detect(detections, stamp_ns)
        return image

    def _end_after_outage(self, frame: StoredFrame) -> None:
        """Both clocks must show it, so that a paused bag or a jumping stamp keeps the targets."""
        if (previous := self.history.newest) is None:
            return
        outage = min(frame.seconds_since(previous), frame.arrival - previous.arrival)
        if 0 < self.settings.lost_timeout < outage and self._set.all:
            self._inform(f'gave every target up, after {outage:.1f} s without images')
            self._set.all, self._set.selected = [], None

    def _start_if_due(self) -> bool:
        request, newest = self.waiting, self.history.newest
        if request is None or newest is None:
            return False
        self.waiting = None
        if frames := self.history.since(request.stamp_ns):
            self._set.start(request, frames, self._image(frames[0]))
            self.selections += 1
            return True
        if self._waiting_since is None:
            self._waiting_since = newest.arrival
        if newest.arrival - self._waiting_since > self.settings.history_duration:
            ahead = (request.stamp_ns - newest.stamp_ns) / 1e9
            raise ValueError(f'its stamp is {ahead:.1f} s ahead of the images; is it their clock?')
        self.waiting = request
        return False

    def _apply(self, detections: Sequence[Detection], frames: list[StoredFrame]) -> None:
        image, latest = self._image(frames[0]), self._image(frames[-1])
        if image.shape[:2] != latest.shape[:2]:
            raise ValueError('the resolution has changed since their frame')
        wanted, faults = screen(detections, image.pixels, self.settings)
        if faults:
            self._warn(f'refused a detection: {faults[0]}')
        if wanted or not faults:  # A broken message does not say that the view is empty.
            self._set.detect(wanted, frames, image, latest)

    def _image(self, frame: StoredFrame) -> PreparedFrame:
        if frame is self.history.newest and self._latest is not None:
            return self._latest
        return prepare(frame.decode())

"""The tracks of one camera: started on the right frame, followed, selected and given up."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.frames import prepare
from elm_sparse_tracker.tracks.association import assign, overlaps
from elm_sparse_tracker.tracks.detection import Detection, Request, check_count, faults
from elm_sparse_tracker.tracks.history import History, StoredFrame, replay
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.track import Track

Report = Callable[[str], object]


class TrackManager:
    """Takes frames, requests and detections, and keeps the tracks and the selection."""

    def __init__(self, inform: Report, warn: Report) -> None:
        self._inform, self._warn = inform, warn
        self._config = TrackerConfig.preset()
        self._ids = itertools.count(1)
        self._waiting_since: float | None = None
        self._tracks: list[Track] = []
        self.settings = TrackSettings()
        self.history = History()
        self.selected: Track | None = None
        self.selections = 0
        """Counts every choice of a target, also that of the same id again."""
        self.waiting: Request | None = None
        """The request whose frame is still to come."""

    @property
    def tracks(self) -> list[Track]:
        """The confirmed tracks, lost ones too, with the selected one first."""
        confirmed = [track for track in self._tracks if track.id]
        return sorted(confirmed, key=lambda track: track is not self.selected)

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
        self.settings, self._config = settings, config
        for track in self._tracks:
            track.tracker.reconfigure(config)
        self._trim(settings.max_targets)

    def clear(self) -> None:
        """Forget every target and all that waits for a frame. The frames stay."""
        self._tracks, self.selected, self.waiting = [], None, None

    def select(self, track_id: str) -> None:
        """Select a track, or none for ''. Raises ValueError for an unknown id."""
        self._select(self._find(track_id) if track_id else None)

    def select_at(self, x: float, y: float) -> bool:
        """Select the track in sight under a pixel. Return whether there is one."""
        under = [
            track
            for track in self.in_sight
            if abs(x - track.estimate.center[0]) <= track.estimate.size[0] / 2
            and abs(y - track.estimate.center[1]) <= track.estimate.size[1] / 2
        ]
        if under:
            self._select(min(under, key=lambda track: math.dist((x, y), track.estimate.center)))
        return bool(under)

    def remove(self, track_id: str) -> None:
        """Forget a track. Raises ValueError for an unknown id."""
        self._drop(self._find(track_id))

    def request(self, request: Request) -> bool:
        """Start on a new target and select it, or wait for its frame. Return whether it started.

        Raises ValueError, and changes no track, if the box or its stamp is of no use.
        """
        self.waiting, self._waiting_since = request, None
        return self._start_if_due()

    def detect(self, detections: Sequence[Detection], stamp_ns: int = 0) -> None:
        """Take a detector's output for the frame of that stamp. Refusals go to `warn`."""
        try:
            check_count(len(detections))
        except ValueError as error:
            self._warn(f'refused detections: {error}')
            return
        found = faults(detections)
        if any(found):
            self._warn(f'refused a detection: {max(found)}')
        usable = [it for it, fault in zip(detections, found, strict=True) if not fault]
        if (frame := self.history.newest) is None:
            return
        boxes = [track.estimate.box for track in self._tracks]
        for row, column in assign(overlaps(boxes, [it.box for it in usable]) - 0.3):
            track = self._tracks[row]
            track.estimate = track.tracker.correct(frame.decode(), usable[column].box)

    def step(self, frames: Sequence[StoredFrame]) -> Array:
        """Follow the targets into the last of `frames` and return its image; the rest are kept.

        Raises ValueError, and changes nothing, if that one cannot be decoded.
        """
        image = frames[-1].decode()
        prepared = prepare(image)
        if self.waiting is not None and not self.waiting.stamp_ns:  # It waits for the first image.
            self.waiting = replace(self.waiting, stamp_ns=frames[0].stamp_ns)
        for frame in frames:
            self.history.add(frame, self.settings.history_duration, self.settings.history_megabytes)
        for track in list(self._tracks):
            track.advance(frames[-1])
            if 0 < self.settings.lost_timeout < track.lost_seconds:
                self._inform(f'gave target {track.id} up, lost for {track.lost_seconds:.1f} s')
                self._drop(track)
            else:
                track.estimate = track.tracker.update(prepared, frames[-1].seconds)
        try:
            self._start_if_due()
        except ValueError as error:
            self._warn(f'refused a target: {error}')
        return image

    def _start_if_due(self) -> bool:
        request, newest = self.waiting, self.history.newest
        if request is None or newest is None:
            return False
        self.waiting = None
        frames = self.history.since(request.stamp_ns)
        if not frames:
            self._waiting_since = self._waiting_since or newest.arrival
            if newest.arrival - self._waiting_since > self.settings.history_duration:
                ahead = (request.stamp_ns - newest.stamp_ns) / 1e9
                raise ValueError(
                    f'its stamp is {ahead:.1f} s ahead of the images; is it their clock?'
                )
            self.waiting = request
            return False
        image = prepare(frames[0].decode())
        track = Track(self._config, frames[0], image, request.box, request.class_id)
        track.id = request.id or str(next(self._ids))
        box = ', '.join(f'{value:.0f}' for value in track.estimate.box)
        self._inform(f'following target {track.id} from the box {box}')
        for frame, image in replay(frames[1:], self.settings.catch_up_time):
            track.advance(frame)
            track.estimate = track.tracker.update(image, frame.seconds)
        self._trim(self.settings.max_targets - 1)
        self._tracks.append(track)
        self._select(track)
        return True

    def _find(self, track_id: str) -> Track:
        for track in self.tracks:
            if track.id == track_id:
                return track
        known = ', '.join(track.id for track in self.tracks) or 'none'
        raise ValueError(f'no target has the id {track_id!r}; there are: {known}')

    def _select(self, track: Track | None) -> None:
        self.selected = track
        self.selections += 1

    def _trim(self, count: int) -> None:
        while len(self._tracks) > count:
            self._drop(max(self._tracks, key=lambda it: (it is not self.selected, it.lost_seconds)))

    def _drop(self, track: Track) -> None:
        self._tracks.remove(track)
        if track is self.selected:
            self.selected = None

"""The life of tracks: started, followed, corrected, confirmed and retired."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from elm_sparse_tracker.core.boxes import coverage, overlaps
from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.tracker import Tracker
from elm_sparse_tracker.tracks import following
from elm_sparse_tracker.tracks.association import COVERED, SAME_OBJECT
from elm_sparse_tracker.tracks.detection import Detection, Request
from elm_sparse_tracker.tracks.history import StoredFrame, replay
from elm_sparse_tracker.tracks.matching import Matching
from elm_sparse_tracker.tracks.remote import MOST_WORKERS, AnyTracker, RemoteTracker, Worker
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.track import Track, is_sighting

Report = Callable[[str], object]

_COAST_SECONDS = 1.0
"""How long a lost target is looked for along its motion, before that is left to the detector."""
_DETECTOR_SILENCE = 3.0
"""Seconds after which the detector counts as gone, and each tracker searches for itself."""
_MISSES, _MISSED_SECONDS = 2, 1.0
"""A target that the detector misses so often in a row, and for so long, is lost."""
_NEW_SECONDS = 10.0
"""An unconfirmed track is dropped after so long without a detection, or after those misses."""
_HIDDEN = 0.6
"""A missed target is lost at once if others cover more of it."""
_SHARED_WEIGHT = 0.3
"""The weight of a detection that may span two objects."""


class TrackSet:
    """Holds at most `max_targets` confirmed tracks, and at most as many unconfirmed ones."""

    def __init__(self, inform: Report, create: Callable[[TrackerConfig], Tracker]) -> None:
        self._inform, self._create = inform, create
        self._config, self.settings = TrackerConfig.preset(), TrackSettings()
        self._ids = map(str, itertools.count(1))
        self._workers: list[Worker] = []
        self._detected: StoredFrame | None = None
        self.all: list[Track] = []
        self.selected: Track | None = None

    @property
    def confirmed(self) -> list[Track]:
        """The tracks with an id, the selected one first."""
        return sorted((it for it in self.all if it.id), key=lambda it: it is not self.selected)

    def configure(self, settings: TrackSettings, config: TrackerConfig) -> None:
        """Take new values."""
        self.drop_dead_workers()
        cores = min(settings.threads, settings.max_targets) if self._create is Tracker else 1
        wanted = min(cores - 1, MOST_WORKERS)
        self._workers[wanted:] = [Worker() for _ in range(wanted - len(self._workers))]
        self.settings, self._config = settings, config
        for track in self.all:
            track.aligned.tracker.reconfigure(config)
        self._trim(settings.max_targets)

    def drop_dead_workers(self) -> None:
        """Give every track up if the worker of one has ended, since a frame may be half done."""
        self._workers = [worker for worker in self._workers if worker.is_alive]
        if any(track.worker and not track.worker.is_alive for track in self.all):
            self._inform('gave every target up, since a child process has ended')
            self.all, self.selected = [], None

    def drop(self, track: Track) -> None:
        """Forget a track."""
        self.all.remove(track)
        if track is self.selected:
            self.selected = None

    def follow(self, frame: StoredFrame, image: PreparedFrame, tracks: Sequence[Track]) -> None:
        """Take some or all of the tracks into the next frame."""
        others = [track.state_at(frame).estimate for track in self.confirmed if track not in tracks]
        taken = [estimate.box for estimate in others if is_sighting(estimate)]
        seen = taken + [track.estimate.box for track in tracks if track.in_sight]
        has_detector = self._detected and frame.seconds_since(self._detected) < _DETECTOR_SILENCE
        searching, guided = [], []
        for track in tracks:
            track.advance(frame, image)
            lost, detected = track.estimate.lost, has_detector and track.hits
            if not track.id and track.undetected_seconds > _NEW_SECONDS:
                self.drop(track)
            elif track.id and self._has_expired(track):
                self._inform(f'gave target {track.id} up, lost for {track.lost_seconds:.1f} s')
                self.drop(track)
            elif detected and (track.lost_seconds > _COAST_SECONDS or _is_overlooked(track)):
                track.lose()
            else:
                searching.append(track)
                if lost and (detected or (coverage(track.state.expected, seen) > COVERED).any()):
                    guided.append(track)
        following.follow(image, searching, guided, taken)

    def start(self, request: Request, frames: list[StoredFrame], image: PreparedFrame) -> None:
        """Start and select a track in the first of `frames`, whose image is given.

        It takes the place of a track on the same object, and its id too unless it brings one.
        """
        track = Track(self._new_tracker(), frames[0], image, request.box, request.class_id)
        replaced = self._replaced_by(request, track)
        for other in replaced:
            self.drop(other)
        if request.id:
            track.id = request.id
        elif self.settings.max_targets > 1 and replaced and replaced[0].id:
            track.id, track.class_id = replaced[0].id, replaced[0].class_id
        else:
            track.id = self._new_id()
        box = ', '.join(f'{value:.0f}' for value in track.estimate.box)
        self._inform(f'following target {track.id} from the box {box}')
        self._trim(self.settings.max_targets - 1)
        self.all.append(track)
        self.selected, track.chosen = track, True
        self._catch_up(frames)

    def detect(
        self,
        detections: Sequence[Detection],
        frames: list[StoredFrame],
        image: PreparedFrame,
        latest: PreparedFrame,
    ) -> None:
        """Apply detections in `image`, the first of `frames`, and carry them to the `latest`."""
        frame = self._detected = frames[0]
        matching = Matching(self.all, frame, image, detections)
        awaited = self._recognize(matching)
        for track in self.all:
            track.misses += 1
        for track, place in matching.matches.items():
            box, clear = detections[place].box, matching.is_clear(track, place)
            learn = clear and matching.is_like(track, place)
            track.hits += 1
            if track.has_followed(frame, box):
                weight = _SHARED_WEIGHT if matching.is_shared(track, place) else 1.0
                track.adjust(frame, box, weight, latest, learn)
            else:
                track.resume(frame, image, box, learn)
            track.misses, track.undetected_seconds = 0, 0.0
            if clear:
                track.appearance.learn(matching.signatures[place])
        for track in [it for it in self.all if not it.id and it.misses >= _MISSES]:
            self.drop(track)
        newcomers, room = matching.newcomers(), self._room()
        for place in newcomers[:room]:
            found = detections[place]
            track = Track(self._new_tracker(), frame, image, found.box, found.class_id)
            track.hits = 1
            self.all.append(track)
        for track in matching.matches:
            track.appearance.note_bystanders([matching.signatures[it] for it in newcomers[room:]])
        self._confirm(it for it in self.all if matching.matches.get(it) not in awaited)
        self._catch_up(frames)
        self._separate()

    def _recognize(self, matching: Matching) -> list[int]:
        """Give tracks the detections that confirm their return, and list those in doubt."""
        returning, awaited = matching.returning(), []
        for track in self.all:
            track.returns = track.returns + 1 if track in returning else 0
        for track, place in returning.items():
            if track.returns < self.settings.confirm_detections:
                awaited.append(place)
                continue
            for stand_in in [it for it, its in matching.matches.items() if its == place]:
                del matching.matches[stand_in]
                self.drop(stand_in)
            matching.matches[track] = place
        return awaited

    def _separate(self) -> None:
        """Of tracks on one object, keep the one that the detector saw."""
        kept: list[Box] = []
        for track in sorted(self.all, key=lambda it: (not it.id, it.misses, -it.hits)):
            if is_sighting(track.estimate):
                box = track.estimate.box
                hidden = track.hits and track.misses and coverage(box, kept).sum() > _HIDDEN
                if hidden or (overlaps(box, kept) > SAME_OBJECT).any():
                    track.lose()
                else:
                    kept.append(box)

    def _confirm(self, tracks: Iterable[Track]) -> None:
        for track in [it for it in tracks if not it.id and not it.estimate.lost]:
            if track.hits < self.settings.confirm_detections:
                continue
            if sum(map(self._holds_its_place, self.confirmed)) < self.settings.max_targets:
                self._trim(self.settings.max_targets - 1)
                track.id = self._new_id()
            else:
                self.drop(track)

    def _catch_up(self, frames: list[StoredFrame]) -> None:
        """Bring the tracks that stand in the first of `frames` to the last."""
        behind = [track for track in self.all if track.frame is frames[0]]
        for frame, image in replay(frames[1:] if behind else [], self.settings.catch_up_time):
            self.follow(frame, image, [track for track in behind if track in self.all])

    def _replaced_by(self, request: Request, new: Track) -> list[Track]:
        """Raises ValueError if the request's id is that of another object in sight."""
        if self.settings.max_targets == 1:
            return list(self.all)
        states = {track: track.state_at(new.frame).estimate for track in self.all}
        replaced = [
            track
            for track, estimate in states.items()
            if is_sighting(estimate) and overlaps(estimate.box, new.estimate.box) > SAME_OBJECT
        ]
        for track in self.confirmed:
            if track.id == request.id and track not in replaced:
                if track.in_sight and not overlaps(states[track].box, new.estimate.box):
                    raise ValueError(f'the id {request.id!r} is that of another target in sight')
                replaced.append(track)
        return replaced

    def _room(self) -> int:
        """Return how many more tracks could be confirmed, in free places or those of lost ones."""
        return max(self.settings.max_targets - sum(map(self._holds_its_place, self.all)), 0)

    def _holds_its_place(self, track: Track) -> bool:
        return not track.id or track is self.selected or track.lost_seconds <= _COAST_SECONDS

    def _trim(self, count: int) -> None:
        """Drop the longest lost, and then the least sure. The selected track stays."""
        others = [track for track in self.confirmed if track is not self.selected]
        others.sort(key=lambda it: (it.estimate.lost, it.unseen_seconds, -it.estimate.score))
        for track in others[count - (self.selected is not None) :]:
            self.drop(track)

    def _has_expired(self, track: Track) -> bool:
        settings = self.settings
        return 0 < settings.lost_timeout < track.lost_seconds or (
            0 < settings.exit_timeout < track.lost_seconds and not track.chosen and track.has_left
        )

    def _new_id(self) -> str:
        used = {track.id for track in self.all}
        return next(name for name in self._ids if name not in used)

    def _new_tracker(self) -> AnyTracker:
        """Return a tracker in the process that has the fewest; this one if it is among them."""
        homes = [track.worker for track in self.all]
        worker = min([None, *self._workers], key=homes.count)
        return RemoteTracker(worker, self._config) if worker else self._create(self._config)


def _is_overlooked(track: Track) -> bool:
    missed = track.misses >= _MISSES and track.undetected_seconds > _MISSED_SECONDS
    return missed and not track.chosen

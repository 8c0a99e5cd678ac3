"""The life of tracks: started, followed, corrected, confirmed and retired."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.core.camera_changes import CameraSettings
from elm_sparse_tracker.core.config import TrackerConfig, read_group
from elm_sparse_tracker.core.tracker import Tracker
from elm_sparse_tracker.tracks.answers import Answers
from elm_sparse_tracker.tracks.association import is_occluded
from elm_sparse_tracker.tracks.camera_motion import CameraMotion, camera_motion
from elm_sparse_tracker.tracks.comparison import Comparison, Matches
from elm_sparse_tracker.tracks.crossings import undo_swaps
from elm_sparse_tracker.tracks.detection import DEFAULT_CLASS, Detection, Request, parse_size
from elm_sparse_tracker.tracks.duplicates import lose_duplicates
from elm_sparse_tracker.tracks.flow import View
from elm_sparse_tracker.tracks.following import FrameUpdate, carry_bystanders
from elm_sparse_tracker.tracks.history import StoredFrame, replay
from elm_sparse_tracker.tracks.learning import apply_detection, note_distractors, note_neighbours
from elm_sparse_tracker.tracks.marks import is_meant
from elm_sparse_tracker.tracks.matching import match
from elm_sparse_tracker.tracks.newcomers import new_objects, supports
from elm_sparse_tracker.tracks.pixel_check import PixelCheck
from elm_sparse_tracker.tracks.reidentification import reidentify
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.state import State
from elm_sparse_tracker.tracks.track import Track

Report = Callable[[str], object]

_REMEMBERED_SCORES = 200


class TrackSet:
    """Holds at most `max_targets` targets, and the bystanders."""

    latest: View
    """The view of the newest frame, which TrackManager sets."""

    def __init__(self, inform: Report, create: Callable[[TrackerConfig], Tracker]) -> None:
        self._inform, self._create = inform, create
        self._config, self.settings = TrackerConfig.preset(), TrackSettings()
        self._ids = map(str, itertools.count(1))
        self._pool = ThreadPoolExecutor(1)  # It starts no thread until it is used.
        self._camera, self._camera_settings = CameraMotion(), CameraSettings()
        self.clear()

    @property
    def targets(self) -> list[Track]:
        """The tracks with an id, the selected one first."""
        return sorted((it for it in self.all if it.id), key=lambda it: it is not self.selected)

    def clear(self) -> None:
        """Forget every track, and what is known about the detector."""
        self.all: list[Track] = []
        self.selected: Track | None = None
        self.pixel_check = PixelCheck()
        self._answers = Answers()
        self._scores = deque([0.0] * (_REMEMBERED_SCORES // 10), _REMEMBERED_SCORES)

    def configure(self, settings: TrackSettings, config: TrackerConfig) -> None:
        """Take new values."""
        parse_size(settings.candidates_size)
        if settings.threads != self.settings.threads:
            self._pool = ThreadPoolExecutor(settings.threads)
        self.settings, self._config = settings, config
        self._camera_settings = read_group(config.values(), CameraSettings)
        for track in self.all:
            track.settings = settings
            if track.tracker is not None:
                track.tracker.reconfigure(config)
        self._trim(settings.max_targets)

    def drop(self, track: Track) -> None:
        """Forget a track."""
        self.all.remove(track)
        if track is self.selected:
            self.selected = None

    def follow(self, frame: StoredFrame, before: View, view: View, tracks: list[Track]) -> None:
        """Take some or all of the tracks from the view `before` into the next frame."""
        settings, image = self.settings, view.image
        alone = len(self.all) == 1 and not self.all[0].was_detected
        earlier, self._camera = self._camera, CameraMotion()
        if tracks and not alone:
            self._camera = camera_motion(before, view, settings, self._camera_settings)
        previous = {it: it.state for it in tracks if not it.estimate.lost}
        # A track that began after a pick may be on the picked object, so it must not block it.
        picked = min((it.origin.time for it in tracks if not it.hits), default=math.inf)
        older = [it for it in self.all if it.confirmed and it.origin.time <= picked]
        others = {it: it.state_at(frame) for it in older if it not in tracks}
        step = FrameUpdate(image, tracks, others, settings, self._each)
        for track in tracks:
            track.advance(frame, image, self._camera)
        present = {it: it.state.expected for it in previous if it.confirmed}
        max_silence = self._answers.max_silence(settings)
        has_detector = frame.time - self._answers.last_time < max_silence
        trackers, guided = {}, []
        for track in tracks:
            lost, detected = track.estimate.lost, has_detector and track.detectable
            covered = lost and is_occluded(
                track.state.expected, step.taken + track.other_boxes(present), settings
            )
            # Once a selected target has vanished, its tracker would take a look-alike for it.
            awaited = track.is_unpredictable or (
                track.was_selected and track.misses and not covered
            )
            if track.has_expired:
                if track.id:
                    self._inform(f'gave target {track.id} up, lost for {track.lost_seconds:.1f} s')
                self.drop(track)
            elif track.is_undetected(max_silence) or (lost and detected and awaited):
                track.lose()
            elif track.tracker is not None:
                trackers[track] = track.tracker
                jolt = self._camera.jolt(earlier, track.state.place)
                if lost and (detected or covered or (track.has_look_alike and track.is_present)):
                    guided.append(track)
                elif not lost and jolt > settings.camera_jolt * track.state.side:
                    track.move_tracker(image, track.state.expected)
        if alone and trackers:
            # There is no other track to check, and the evaluation's peers have only `update`.
            tracks[0].accept(trackers[tracks[0]].update(image.pixels, tracks[0].tracker_stamp()))
            tracks[0].learn_undetected(image)
        elif tracks:
            kept = {it: previous[it] for it in self.all if it in previous and not it.estimate.lost}
            step.run(trackers, guided, carry_bystanders(before, view, kept))

    def choose(self, track: Track | None) -> None:
        """Select a track, or none. A bystander becomes a target."""
        self.selected = track
        if track is not None:
            track.was_selected = True
            if track.tracker is None:
                self._promote(track)
            self._trim(self.settings.max_targets)

    def start(self, request: Request, frames: list[StoredFrame], view: View) -> None:
        """Start and select a target in the first of `frames`, whose view is given.

        A track on the same object goes on if a detector outlines it, and else is replaced. Its id
        stays, unless the request brings one.

        Raises:
            ValueError: The box is of no use, or the id is that of another target in sight.
        """
        frame, settings, tracker = frames[0], self.settings, self._create(self._config)
        box = tracker.init(view.image.pixels, request.box, frame.seconds).box
        boxes = {it: state.expected for it, state in self.states_in(frame).items()}
        best = max(boxes, key=lambda it: overlap(boxes[it], box), default=None)
        track = same = best if best and is_meant(box, boxes[best], settings) else None
        named = next((it for it in self.targets if it.id == request.id and it is not same), None)
        in_use = named and named.in_sight and not overlap(named.state_at(frame).expected, box)
        if in_use and settings.max_targets > 1:
            raise ValueError(f'the id {request.id!r} is that of another target in sight')
        if not (track and track.confirmed and track.detectable and track.in_sight):
            found = Detection(box, 1.0, same.class_id if same else DEFAULT_CLASS)
            self.all.append(track := Track(frame, view.image, found, settings))
            track.tracker, track.is_marked = tracker, True
            track.was_detected = bool(same and same.was_detected)
        track.id = request.id or (same and same.id) or self._new_id()
        if request.class_id != DEFAULT_CLASS:
            track.class_id = request.class_id
        for replaced in filter(None, {same, named} - {track}):
            self.drop(replaced)
        text = ', '.join(f'{value:.0f}' for value in box)
        self._inform(f'following target {track.id} from the box {text}')
        self.choose(track)
        self._catch_up(frames, view)
        for other in [it for it in self.all if it.origin.time > frame.time and it is not track]:
            if track.in_sight and is_meant(track.estimate.box, other.state.expected, settings):
                self.drop(other)  # The detector found the object after the frame of the pick.

    def states_in(self, frame: StoredFrame) -> dict[Track, State]:
        """Return the states of the tracks that had begun by a frame, and were not lost in it."""
        states = {it: it.state_at(frame) for it in self.all if it.origin.time <= frame.time}
        return {it: state for it, state in states.items() if not state.estimate.lost}

    def detect(self, detections: list[Detection], frames: list[StoredFrame], view: View) -> None:
        """Apply detections in `view`, the first of `frames`, and carry them to the last.

        A further message for a frame is matched together with the earlier ones, but only its new
        boxes are hits. Misses are counted once, when the frame is complete.
        """
        frame, settings = frames[0], self.settings
        detections, known, completes = self._answers.add(frame.time, detections, settings)
        if known == len(detections) and not completes:
            return
        period = self._answers.period
        compared = Comparison(self.all, frame, view.image, detections, settings, period)
        matches = match(compared)
        undo_swaps(compared, matches, known)
        awaited = self._confirm_returns(reidentify(compared, matches), matches, known, completes)
        self._scores.extend(it.score for it in detections[known:])
        support = supports(compared, self._scores)
        for track in self.all if completes else []:
            track.count_frame(is_missed=track not in matches)
        note_distractors(compared, matches)
        drifted = [
            track
            for track, column in matches.items()
            if column >= known and apply_detection(compared, matches, track, support[column])
        ]
        self._each(self._restart, drifted)
        self.all = [it for it in self.all if it.confirmed or it.misses < settings.max_misses]
        for column in new_objects(detections, matches.values(), settings):
            if column >= known and self._make_room():
                self.all.append(track := Track(frame, view.image, detections[column], settings))
                track.count_hit(detections[column], support[column], None)
                matches[track] = column
        note_neighbours(compared, matches)
        self._catch_up(frames, view)
        lose_duplicates([it for it in self.all if it.in_sight], settings)
        for track in [it for it in self.all if it.confirmed and it.in_sight and not it.id]:
            held = sum(it is self.selected or it.is_present for it in self.targets)
            due = track.is_supported and matches.get(track) not in awaited
            if due and held < settings.max_targets:
                self._trim(settings.max_targets - 1)
                self._promote(track)

    def _confirm_returns(
        self, returning: Matches, matches: Matches, known: int, completes: bool
    ) -> list[int]:
        """Match the targets that were re-identified often enough. Return the others' detections."""
        awaited = []
        for track in self.all:
            if track in returning:
                track.reid_hits += returning[track] >= known
            elif completes:
                track.reid_hits = 0
        for track, column in returning.items():
            if column < known or track.reid_hits < self.settings.confirm_detections:
                awaited.append(column)
                continue
            for duplicate in [it for it, its in matches.items() if its == column]:
                del matches[duplicate]
                self.drop(duplicate)
            matches[track] = column
        return awaited

    def _make_room(self) -> bool:
        """Tell whether another track fits. If the set is full, drop the one lost for longest."""
        if len(self.all) < self.settings.max_targets + self.settings.max_bystanders:
            return True
        if lost := [it for it in self.all if it.estimate.lost and not it.was_selected]:
            self.drop(min(lost, key=lambda it: it.last_seen))
        return bool(lost)

    def _promote(self, track: Track) -> None:
        track.id, track.tracker = track.id or self._new_id(), self._create(self._config)
        self._restart(track)

    def _restart(self, track: Track) -> None:
        track.move_tracker(self.latest.image, track.state.expected, restart=True)

    def _each(self, work: Callable[[Track], Any], tracks: Collection[Track]) -> dict[Track, Any]:
        """Call `work` for each track, in `threads` threads, and return the results."""
        is_parallel = min(self.settings.threads, len(tracks)) > 1
        results = self._pool.map(work, tracks) if is_parallel else map(work, tracks)
        return dict(zip(tracks, results, strict=True))

    def _catch_up(self, frames: list[StoredFrame], view: View) -> None:
        """Bring the tracks that stand in `view`, the first of `frames`, to the last."""
        behind = [track for track in self.all if track.frame is frames[0]]
        stride = sum(it.time - frames[0].time < self.settings.catch_up_step for it in frames[1:])
        stride = 1 if any(track.tracker for track in behind) else max(stride, 1)
        camera = self._camera
        later = frames[1:] if behind else []
        for frame, image in replay(later, self.settings.catch_up_time, stride):
            before, view = view, View(image, self.settings)
            self.follow(frame, before, view, [track for track in behind if track in self.all])
        self._camera = camera

    def _trim(self, count: int) -> None:
        """Keep `count` targets: the selected one, then those seen last and with the best score."""
        others = [track for track in self.targets if track is not self.selected]
        others.sort(key=lambda it: (it.estimate.lost, -it.last_seen, -it.estimate.score))
        for track in others[count - (self.selected is not None) :]:
            track.id, track.tracker, track.was_selected = '', None, False
            if not track.hits:
                self.drop(track)

    def _new_id(self) -> str:
        used = {track.id for track in self.all}
        return next(name for name in self._ids if name not in used)

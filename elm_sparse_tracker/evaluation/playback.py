"""Play a recording to the track manager, with each message at the time when the node got it."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from elm_sparse_tracker import Detector, Estimate, Tracker, TrackerConfig
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.evaluation.metrics import HELD_OVERLAP, overlap
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.io.bags import boxes as bag_boxes
from elm_sparse_tracker.io.bags.messages import DETECTIONS, YOLO_DETECTIONS
from elm_sparse_tracker.io.bags.operator_log import OperatorLog
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame, Source
from elm_sparse_tracker.io.mot import read_mot
from elm_sparse_tracker.tracks.detection import Detection, Request
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager
from elm_sparse_tracker.tracks.settings import TrackSettings

Detections = Mapping[int, Sequence[Detection]]
"""Boxes by the index of their frame. The detector has not seen a frame that is left out."""

_MAX_WARNINGS = 5


@dataclass(frozen=True)
class DetectionInput:
    """Where a run gets its detections, and the settings for keeping targets behind them."""

    settings: TrackSettings
    recorded: str | None
    """A MOTChallenge file or a bag's topic. Without one, the detector runs."""
    weights: Path
    rate: float
    period: int = 1
    """Only every nth frame of a file is used, as in `every_nth`."""


def every_nth(detections: Detections, period: int) -> Detections:
    """Keep every nth frame, starting midway so as not to favour the annotated frames."""
    if period == 1:
        return detections
    return {index: detections[index] for index in detections if index % period == period // 2}


class Playback:
    """One run of a tracker through a recording."""

    def __init__(self, spec: TrackerSpec, seed: int, settings: TrackSettings) -> None:
        self._warnings: dict[str, str] = {}
        self._refusals = self._index = self._answered_selections = 0
        self._events: deque[bag_boxes.Event] = deque()
        self._own_ids: dict[str, str] = {}
        self._detector: Detector | None = None
        self._topic = ''
        self._config = spec.config or TrackerConfig.preset()
        # No deadline for catching up, so that the result does not depend on this machine's speed.
        self._settings = replace(settings, catch_up_time=1e9)
        # A lone target without detections needs only `init` and `update`, which the peers have.
        self.manager = TrackManager(
            lambda _: None, self._warn, lambda _: cast(Tracker, spec.create(seed))
        )
        self._configure()
        self._detections: Detections = {}
        self.seconds = 0.0
        """The CPU time in the manager after the first frame."""
        self.milliseconds = math.nan
        """Its mean for a frame."""
        self.estimate: Estimate | None = None
        """The selected target's estimate. After that target is gone, it is lost at its last box."""

    @property
    def warnings(self) -> list[str]:
        """The first few messages or boxes that were refused, and how many there were."""
        shown = list(self._warnings.values())
        return shown + [f'{self._refusals} refusals in all'] * (self._refusals > len(shown))

    def add_detections(self, given: DetectionInput, source: Source) -> None:
        """Load the detector, or read the recorded detections. Raises OSError or ValueError."""
        if given.recorded is None:
            self._detector = Detector(given.weights, min_score=max(given.settings.min_score, 0.01))
            self._pace, self._rate = Pace(), given.rate
            self._settings = replace(self._settings, candidates_size='')  # That is another's.
        elif Path(given.recorded).exists():
            file = read_mot(Path(given.recorded))
            self._detections = every_nth(file, given.period)
            if 0 < source.frame_count <= max(file):
                source.warn(
                    f'{file.path} goes up to frame {max(file) + 1}, but the recording has '
                    f'{source.frame_count} frames'
                )
            wanted = {name.strip() for name in self._settings.classes.split(',')} - {''}
            if wanted and not file.names_classes:
                source.warn(f'{file.path} has no column class, so no box was filtered out')
                self._settings = replace(self._settings, classes='')
            elif wanted and wanted.isdisjoint(file.classes):
                source.warn(f'{file.path} has only the classes {", ".join(file.classes[:20])}')
        elif isinstance(source, BagSource):
            self._topic = source.bag.find_topic(given.recorded, DETECTIONS, YOLO_DETECTIONS)
            self._events += bag_boxes.read_boxes(source.bag, self._topic)
        else:
            raise FileNotFoundError(f'{given.recorded}: no such file of detections')
        self._configure()

    def add_commands(self, log: OperatorLog, sent: Sequence[bag_boxes.Event]) -> None:
        """Replay some events of the operator's."""
        self._events += [*sent, *log.answers(sent, self._topic)]
        self._configure()

    def play(self, frames: Iterable[Frame], box: Box | Detection | None = None) -> Iterator[Frame]:
        """Yield each frame once the manager has tracked it. `box` starts a target in the first."""
        for place, frame in enumerate(frames):
            found = self._detections.get(frame.index)
            if self._detector and self._pace.is_due(frame.time_ns / NANOSECONDS, self._rate):
                found = self._detector.detect(frame.image)
            self._index, start = frame.index, time.process_time()
            self._deliver_before(frame.time_ns, is_skipped=not place and frame.index > 0)
            arrival = frame.time_ns / NANOSECONDS
            stored = StoredFrame(frame.image.view, frame.stamp_ns, arrival, frame.image.nbytes)
            self.manager.step([stored])
            if box is not None and not place:
                mark = box if isinstance(box, Detection) else Detection(box)
                self.manager.request(Request(mark.box, 0, mark.id, mark.class_id))
            self._deliver_before(frame.time_ns + 1)
            if found is not None:
                self.manager.detect(found)
            if place:
                self.seconds += time.process_time() - start
                self.milliseconds = 1000 * self.seconds / place
            if self.manager.selected:
                self.estimate = self.manager.selected.estimate
            elif self.estimate:
                self.estimate = replace(self.estimate, score=0.0, lost=True)
            yield frame

    def _configure(self) -> None:
        """Keep earlier frames only if a recorded message may come late."""
        self._events = deque(sorted(self._events, key=lambda event: event.time_ns))
        megabytes = self._settings.history_megabytes if self._events else 0
        self.manager.configure(replace(self._settings, history_megabytes=megabytes), self._config)

    def _deliver_before(self, time_ns: int, is_skipped: bool = False) -> None:
        while self._events and self._events[0].time_ns < time_ns:
            event = self._events.popleft()
            try:
                if not is_skipped:
                    self._deliver(event)
            except ValueError as error:
                self._warn(f'refused a {event.kind}: {error}')

    def _deliver(self, event: bag_boxes.Event) -> None:
        if event.kind == 'boxes':
            self.manager.detect(event.detections, event.stamp_ns)
        elif event.kind == 'mark':
            (mark,) = event.detections
            self.manager.request(Request(mark.box, event.stamp_ns, mark.id, mark.class_id))
        elif event.kind == 'pick':
            self.manager.pick(event.detections[0].box, event.stamp_ns)
        elif event.kind == 'choice':
            self._stand_in(event.detections[0], event.stamp_ns)
        elif event.kind == 'second answer':  # Unless the camera has repeated a stamp.
            if sum(it.stamp_ns == event.stamp_ns for it in self.manager.history.frames) == 1:
                self._stand_in(event.detections[0], event.stamp_ns)
        elif event.kind == 'answer':
            self._match_ids(event.detections)
        else:
            own_id = self._own_ids.get(event.track_id, event.track_id)
            if event.track_id and not own_id:
                raise ValueError(f'the target {event.track_id[:40]!r} is not tracked in this run')
            (self.manager.select if event.kind == 'select' else self.manager.remove)(own_id)

    def _stand_in(self, chosen: Detection, stamp_ns: int) -> None:
        """Select the node's target, unless a replayed message has. It keeps its id if free."""
        manager = self.manager
        has_chosen = manager.selections > self._answered_selections
        if not (has_chosen and self._is_selected(chosen, stamp_ns)):
            free_id = '' if any(track.id == chosen.id for track in manager.tracks) else chosen.id
            manager.request(Request(chosen.box, stamp_ns, free_id, chosen.class_id))
        self._answered_selections = manager.selections
        self._match_ids([chosen])

    def _is_selected(self, chosen: Detection, stamp_ns: int) -> bool:
        history, selected = self.manager.history, self.manager.selected
        frames = history.since(stamp_ns, math.inf) or history.frames[-1:]
        box = selected and selected.state_at(frames[0]).expected
        return bool(box and overlap(chosen.box, box) >= HELD_OVERLAP)

    def _match_ids(self, published: Sequence[Detection]) -> None:
        """Find our ids for the node's, which differ if it ran before the recording began."""
        for theirs in published:
            ours = [(overlap(theirs.box, it.estimate.box), it.id) for it in self.manager.in_sight]
            best, own_id = max(ours, default=(0, ''))
            if theirs.id and (best >= HELD_OVERLAP or theirs.id not in self._own_ids):
                self._own_ids[theirs.id] = own_id if best >= HELD_OVERLAP else ''

    def _warn(self, text: str) -> None:
        self._refusals += 1
        if len(self._warnings) < _MAX_WARNINGS:
            self._warnings.setdefault(text, f'at frame {self._index} (from 0), {text}')

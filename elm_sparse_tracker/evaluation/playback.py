"""Play a recording to the track manager, with its boxes when the node would have got them."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.io.bags.boxes import Mark, read_marks
from elm_sparse_tracker.io.bags.detections import RecordedDetections, read_detections
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame, Source
from elm_sparse_tracker.io.mot import read_mot
from elm_sparse_tracker.tracks.detection import Detection, Request
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager
from elm_sparse_tracker.tracks.settings import TrackSettings

_MOST_WARNINGS = 5
_DECODED_MEGABYTES = 1024.0
"""Frames are kept decoded here, where the node may have kept them compressed."""


class Playback:
    """One run of a tracker through a recording."""

    def __init__(self, spec: TrackerSpec, seed: int, settings: TrackSettings) -> None:
        self._warnings: dict[str, str] = {}
        self._refusals = self._index = 0
        self._recorded: deque[RecordedDetections | Mark] = deque()
        self._config = spec.config or TrackerConfig.preset()
        # A lone target without detections needs only `init` and `update`, which the peers have.
        self.manager = TrackManager(
            lambda _: None, self._warn, lambda _: cast(Tracker, spec.create(seed))
        )
        self.manager.configure(replace(settings, history_megabytes=0), self._config)
        self.detections: Mapping[int, Sequence[Detection]] = {}
        """By the index of their frame. The detector has not seen a frame that has none."""
        self.seconds = 0.0
        """The CPU time in the manager after the first frame."""

    @property
    def warnings(self) -> list[str]:
        """What was refused."""
        shown = list(self._warnings.values())
        more = [f'{self._refusals} refusals in all'] if self._refusals > len(shown) else []
        return shown + more

    def read_detections(self, name: str, source: Source, with_marks: bool) -> None:
        """Read a MOTChallenge file, or a bag's topic and, if wanted, the targets picked in it."""
        settings = self.manager.settings
        if Path(name).exists():
            self.detections = read_mot(Path(name))
            if 0 < source.frame_count <= max(self.detections):
                source.warn(
                    f'{name} goes up to frame {max(self.detections) + 1}, but the recording has '
                    f'{source.frame_count} frames'
                )
            if settings.classes:
                source.warn(f'{name} has no classes, so none was filtered out')
            settings = replace(settings, classes='')
        elif isinstance(source, BagSource):
            marks = read_marks(source.bag) if with_marks else []
            recorded: list[RecordedDetections | Mark] = [*marks, *read_detections(source.bag, name)]
            self._recorded = deque(sorted(recorded, key=lambda message: message.time_ns))
            # No deadline, so that the result does not depend on this machine's speed.
            settings = replace(settings, history_megabytes=_DECODED_MEGABYTES, catch_up_time=1e9)
        else:
            raise FileNotFoundError(f'{name}: no such file of detections')
        self.manager.configure(settings, self._config)

    def play(self, frames: Iterable[Frame], box: Box | None = None) -> Iterator[Frame]:
        """Yield each frame once the manager has tracked it. `box` starts a target in the first."""
        for place, frame in enumerate(frames):
            self._index, start = frame.index, time.process_time()
            while self._recorded and self._recorded[0].time_ns < frame.time_ns:
                message = self._recorded.popleft()
                if place or not frame.index:  # Those before a later start are left out.
                    self._deliver(message)
            self.manager.step([_stored(frame)])
            if box is not None and not place:
                self.manager.request(Request(box))
            while self._recorded and self._recorded[0].time_ns == frame.time_ns:
                self._deliver(self._recorded.popleft())
            if frame.index in self.detections:
                self.manager.detect(self.detections[frame.index])
            self.seconds += time.process_time() - start if place else 0.0
            yield frame

    def _deliver(self, message: RecordedDetections | Mark) -> None:
        if isinstance(message, RecordedDetections):
            self.manager.detect(message.detections, message.stamp_ns)
            return
        try:
            self.manager.request(Request(message.box, message.stamp_ns))
        except ValueError as error:
            self._warn(f'refused a target: {error}')

    def _warn(self, text: str) -> None:
        self._refusals += 1
        if len(self._warnings) < _MOST_WARNINGS:
            self._warnings.setdefault(text, f'at frame {self._index} (from 0), {text}')


def _stored(frame: Frame) -> StoredFrame:
    arrival = frame.time_ns / NANOSECONDS
    return StoredFrame(lambda: frame.image, frame.stamp_ns, arrival, frame.image.nbytes)

"""`benchmark detected`: the suites' targets, each marked once and followed behind the detector."""

import argparse
from pathlib import Path
from typing import NamedTuple

from elm_sparse_tracker import Detection, Detector, TrackerConfig
from elm_sparse_tracker.benchmarks import suites
from elm_sparse_tracker.benchmarks.videos import PEOPLE, Run, Video, play
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.detector.settings import DetectorSettings
from elm_sparse_tracker.io.frame import NANOSECONDS
from elm_sparse_tracker.tracks.detection import Request
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager
from elm_sparse_tracker.tracks.settings import TrackSettings


class DetectorJob(NamedTuple):
    """Some configurations on one video, and the detector's file."""

    job: suites.Job
    weights: Path | None

    def __str__(self) -> str:
        return str(self.job)


class SharedDetector:
    """Runs at the node's rate, and once for all the runs on a video."""

    def __init__(self, weights: Path | None) -> None:
        self._detector, self._pace = Detector(weights), Pace()
        self._found: dict[float, list[Detection] | None] = {}

    def detect(self, frame: PreparedFrame, seconds: float) -> list[Detection] | None:
        """Return the detections in the frame of that time, or None if it is not due."""
        if seconds not in self._found:
            is_due = self._pace.is_due(seconds, DetectorSettings.rate)
            self._found = {seconds: self._detector.detect(frame.pixels) if is_due else None}
        return self._found[seconds]


class DetectedRun(Run):
    """One selected target, with every other detected object as a bystander."""

    def __init__(self, config: TrackerConfig, video: Video, detector: SharedDetector) -> None:
        super().__init__(config, video, *video.targets)
        self._detector, self._fps = detector, video.fps
        self._manager = TrackManager(lambda _: None, lambda _: None)
        self._manager.configure(TrackSettings(lost_timeout=0, history_duration=0), config)

    def see(self, frame: PreparedFrame) -> None:
        manager, seconds = self._manager, 1 + len(self.rows) / self._fps
        manager.step([StoredFrame(frame.pixels.view, round(seconds * NANOSECONDS), seconds)])
        if not self.rows:
            manager.request(Request(tuple(self.truth[0])))
        if (detections := self._detector.detect(frame, seconds)) is not None:
            manager.detect(detections)
        assert manager.selected is not None
        estimate = manager.selected.estimate
        self.rows.append((*estimate.box, estimate.score, not manager.selected.in_sight))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    suites.add_arguments(parser)
    parser.add_argument(
        '--detector', type=Path, dest='weights', metavar='FILE', help='if not the default one'
    )


def run(arguments: argparse.Namespace) -> int:
    """Measure the suites behind the detector."""
    planned = suites.plan(arguments, range(arguments.seeds), arguments.models)
    jobs = [DetectorJob(it, arguments.weights) for it in planned if it.video.suite != PEOPLE]
    results = suites.run_every(measure, jobs, arguments)
    print(suites.tables([score for scores in results for score in scores]))
    return 0


def measure(given: DetectorJob) -> list[suites.Score]:
    """Follow the target of a video with each configuration."""
    (video, configs), detector = given.job, SharedDetector(given.weights)
    runs = [DetectedRun(config, video, detector) for config in configs]
    play(video, runs)
    return [suites.score(video, it) for it in runs]

"""`benchmark identities`: how well people keep their ids behind a detector."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from elm_sparse_tracker import Detection, Detector, TrackerConfig
from elm_sparse_tracker.benchmarks import people
from elm_sparse_tracker.cli.options import count
from elm_sparse_tracker.core.boxes import coverage, overlaps
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.detector.settings import DetectorSettings
from elm_sparse_tracker.evaluation.identities import score
from elm_sparse_tracker.evaluation.playback import Detections
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame, FrameRange
from elm_sparse_tracker.io.mot import read_mot
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.runtime import limit_threads
from elm_sparse_tracker.tracks.detection import Request
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager
from elm_sparse_tracker.tracks.settings import TrackSettings

_EVERYONE = 20
_STEP_PIXELS, _STEP_SECONDS = 120, 2
_PICK_SECONDS, _DETECTED_IOU = 4, 0.5
_ROUGH = 3 / 2, 2 / 3
"""The factors on the sides of a loose and of a tight mark."""


@dataclass(frozen=True)
class Crowd:
    """A video in memory, with its annotation and a detector's boxes by frame."""

    frames: list[Frame]
    fps: float
    truth: Detections
    detections: Detections

    @classmethod
    def read(cls, folder: Path) -> 'Crowd':
        """Read `video.*`, `gt.txt` and `det.txt`, as far as the annotation goes."""
        truth = read_mot(folder / 'gt.txt')
        with open_source(next(folder.glob('video.*'), folder / 'video.mp4')) as source:
            frames = list(source.frames(FrameRange(end_frame=max(truth) + 1)))
        return cls(frames, source.fps, truth, read_mot(folder / 'det.txt'))

    def at_detector_rate(self, detector: Detector | None = None) -> 'Crowd':
        """Have detections only as often as the detector node: the detector's, or the file's."""
        pace, rate = Pace(), DetectorSettings.rate
        due = [it for it in self.frames[2:] if pace.is_due(it.index / self.fps, rate)]

        def people_in(frame: Frame) -> Sequence[Detection]:
            if detector is None:
                return self.detections.get(frame.index, [])
            return [it for it in detector.detect(frame.image) if it.class_id == 'person']

        return replace(self, detections={frame.index: people_in(frame) for frame in due})

    def cropped(self, panning: bool) -> 'Crowd':
        """Look through a narrower window, which stays in the middle or steps to and fro."""
        height, width = self.frames[0].image.shape[:2]
        width -= _STEP_PIXELS
        steps = np.arange(len(self.frames)) // round(_STEP_SECONDS * self.fps) % 2
        lefts = (steps * _STEP_PIXELS if panning else steps * 0 + _STEP_PIXELS // 2).tolist()

        def seen(rows: Detections) -> Detections:
            shifted = {
                index: [replace(it, box=(it.box[0] - left, *it.box[1:])) for it in rows[index]]
                for index, left in enumerate(lefts)
                if index in rows
            }
            return {
                index: [it for it in row if coverage(it.box, (0, 0, width, height)) > 1 / 2]
                for index, row in shifted.items()
            }

        frames = [
            replace(frame, image=frame.image[:, left : left + width])
            for frame, left in zip(self.frames, lefts, strict=True)
        ]
        return Crowd(frames, self.fps, seen(self.truth), seen(self.detections))

    def play(self, manager: TrackManager, start: int, end: int) -> Iterator[int]:
        """Give a manager frames and their detections, and yield each frame's index."""
        for frame in self.frames[start:end]:
            stamp_ns = NANOSECONDS + frame.time_ns
            manager.step([StoredFrame(frame.image.view, stamp_ns, stamp_ns / NANOSECONDS)])
            if frame.index in self.detections:
                manager.detect(self.detections[frame.index])
            yield frame.index


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument('folders', type=Path, nargs='+', help='with video.*, gt.txt and det.txt')
    parser.add_argument('--detector', type=Path, metavar='FILE', help='if not the default one')
    parser.add_argument('--seeds', type=count, default=3, metavar='N', help='(default: 3)')


def run(arguments: argparse.Namespace) -> int:
    """Count swaps of one selected person behind the detector, and score everyone's ids."""
    limit_threads(1)
    configs = [TrackerConfig.preset(seed=seed) for seed in range(arguments.seeds)]
    detector, rows = Detector(arguments.detector), []
    totals: dict[str, list[people.Swaps]] = defaultdict(list)
    for folder in arguments.folders:
        crowd = Crowd.read(folder)
        swaps = _swaps(crowd.at_detector_rate(detector), folder / 'gt.txt', configs)
        rare = crowd.at_detector_rate()
        variants = crowd, rare.cropped(panning=False), rare.cropped(panning=True)
        scores = [np.mean([idf1(it, config) for config in configs]) for it in variants]
        rows.append([folder.name, *_cells(swaps, len(configs)), *(f'{it:.3f}' for it in scores)])
        for kind, runs in swaps.items():
            totals[kind] += runs
    rows.append(['all', *_cells(totals, len(configs)), '', '', ''])
    header = [it for kind in totals for it in (kind, 'swapped', 'on another', 'held')]
    print(markdown(['video', *header, 'IDF1', 'still', 'panning'], rows))
    return 0


def _swaps(
    crowd: Crowd, truth_file: Path, configs: list[TrackerConfig]
) -> dict[str, list[people.Swaps]]:
    """Return the runs of each kind of pick."""
    truth, counts = people.read_crowd(truth_file)
    persons = people.people_in(truth, counts, crowd.frames[0].image.shape, crowd.fps)
    picks = {
        'people': product(persons, [1.0]),
        'later picks': product(later_picks(crowd, truth, counts), [1.0]),
        'rough marks': product(persons, _ROUGH),
    }
    return {
        kind: [follow(crowd, truth, person, it, scale) for person, scale in runs for it in configs]
        for kind, runs in picks.items()
    }


def later_picks(crowd: Crowd, truth: np.ndarray, counts: np.ndarray) -> list[people.Person]:
    """Pick each person again every few seconds, unless the detector misses them there.

    A tracker that starts later knows less of the person and of the bystanders.
    """
    shape, frames = crowd.frames[0].image.shape, np.arange(len(truth))[:, None]
    first, *later = (
        set(people.people_in(truth, counts & (frames >= start), shape, crowd.fps))
        for start in range(0, len(truth), round(_PICK_SECONDS * crowd.fps))
    )

    def is_detected(person: people.Person) -> bool:
        nearest = min(crowd.detections, key=lambda index: abs(index - person.start))
        boxes = [it.box for it in crowd.detections[nearest]]
        return bool((overlaps(truth[person.start, person.column], boxes) > _DETECTED_IOU).any())

    return sorted(filter(is_detected, set().union(*later) - first))


def follow(
    crowd: Crowd, truth: np.ndarray, person: people.Person, config: TrackerConfig, scale: float = 1
) -> people.Swaps:
    """Mark one person with a box of `scale` times their size, and score that only target."""
    manager, boxes, lost = _manager(1, config), [], []
    for index in crowd.play(manager, person.start, person.end):
        if index == person.start:
            corner, size = truth[index, person.column].reshape(2, 2)
            manager.request(Request((*(corner + size * (1 - scale) / 2), *(scale * size))))
        target = manager.selected
        boxes.append(target.estimate.box if target else (0, 0, 1, 1))
        lost.append(not (target and target.in_sight))
    seen = truth[person.start : person.end]
    return people.score_person(np.array(boxes), np.array(lost), seen, person.column, crowd.fps)


def idf1(crowd: Crowd, config: TrackerConfig) -> float:
    """Track everyone, and return the IDF1."""
    manager = _manager(_EVERYONE, config)
    boxes = {
        index: {it.id: it.estimate.box for it in manager.in_sight}
        for index in crowd.play(manager, 0, len(crowd.frames))
    }
    return score(crowd.truth, boxes).idf1


def _manager(max_targets: int, config: TrackerConfig) -> TrackManager:
    manager = TrackManager(lambda _: None, lambda _: None)
    manager.configure(TrackSettings(max_targets=max_targets, history_duration=0), config)
    return manager


def _cells(swaps: dict[str, list[people.Swaps]], seeds: int) -> Iterator[str]:
    for runs in swaps.values():
        yield str(len(runs) // seeds)
        yield from [f'{it:.1%}' for it in np.mean(runs, axis=0)] if runs else ['', '', '']

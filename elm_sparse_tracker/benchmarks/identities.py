"""`benchmark identities`: how well people keep their ids behind a detector."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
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
    firsts: list[people.Swaps] = []
    laters: list[people.Swaps] = []
    for folder in arguments.folders:
        crowd = Crowd.read(folder)
        detected = crowd.at_detector_rate(detector)
        truth, counts = people.read_crowd(folder / 'gt.txt')
        persons = people.people_in(truth, counts, crowd.frames[0].image.shape, crowd.fps)
        first, later = (
            [follow(detected, truth, it, config) for it in picks for config in configs]
            for picks in (persons, later_picks(detected, truth, counts))
        )
        firsts, laters = firsts + first, laters + later
        rare = crowd.at_detector_rate()
        variants = crowd, rare.cropped(panning=False), rare.cropped(panning=True)
        scores = [np.mean([idf1(it, config) for config in configs]) for it in variants]
        cells = *_cells(first, len(configs)), *_cells(later, len(configs))
        rows.append([folder.name, *cells, *(f'{it:.3f}' for it in scores)])
    rows.append(['all', *_cells(firsts, len(configs)), *_cells(laters, len(configs)), '', '', ''])
    shares = 'swapped', 'on another', 'held'
    header = ['video', 'people', *shares, 'later picks', *shares, 'IDF1', 'still', 'panning']
    print(markdown(header, rows))
    return 0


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
    crowd: Crowd, truth: np.ndarray, person: people.Person, config: TrackerConfig
) -> people.Swaps:
    """Mark one person, with `max_targets` at 1, and score the selected target."""
    manager, boxes, lost = _manager(1, config), [], []
    for index in crowd.play(manager, person.start, person.end):
        if index == person.start:
            manager.request(Request(tuple(truth[index, person.column])))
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


def _cells(swaps: list[people.Swaps], seeds: int) -> list[str]:
    shares = [f'{it:.1%}' for it in np.mean(swaps, axis=0)] if swaps else ['', '', '']
    return [str(len(swaps) // seeds), *shares]

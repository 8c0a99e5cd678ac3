"""`benchmark targets` and `benchmark bystanders`: the time and memory that several objects take."""

import argparse
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from elm_sparse_tracker import Detection, Detector, MultiTracker, TrackerConfig
from elm_sparse_tracker.benchmarks.memory import megabytes, read_loop
from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.cli.options import count
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.demo.crossing import DETECTOR_DELAY, DETECTOR_PERIOD
from elm_sparse_tracker.demo.flight import FPS
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.detector.settings import DetectorSettings
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.runtime import keep_freed_memory, limit_threads
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager

_SIZE, _TILES, _TARGETS = (640, 480), 3, 8
_MEMORY_TARGETS = 40
"""Targets over which the memory of one is averaged."""
_BATCH = 25
"""The two runs alternate after this many frames, so that the machine's load affects both."""


class _Frame(NamedTuple):
    cpu: float
    wall: float
    boxes: list[Box]


def add_targets(parser: argparse.ArgumentParser) -> None:
    """Describe the arguments of `benchmark targets`."""
    parser.add_argument('path', type=Path, help='a recording with a first box')
    parser.add_argument('--frames', type=count, default=300, metavar='N', help='(default: 300)')
    parser.add_argument('--tracks', type=count, default=2000, metavar='N', help='(default: 2000)')
    tracker_options.add_single(parser)


def run_targets(arguments: argparse.Namespace) -> int:
    """Time eight targets on one thread and on two, and watch the memory as tracks come and go."""
    config = tracker_options.read(arguments).specs[0].config
    if config is None:
        raise ValueError('several targets need a preset, not a peer')
    limit_threads(1)
    images, boxes = _mosaic(Recording(arguments.path))
    rows = [['a further target, MB', f'{_memory_of_one(config, images):.1f}']]
    runs = [_timed(config, images, boxes, threads) for threads in (1, 2)]
    alone, paired = _alternate(runs, arguments.frames)
    cpu = 1000 * np.array([it.cpu for it in alone])
    gain = sum(it.wall for it in alone) / sum(it.wall for it in paired)
    same = [it.boxes for it in alone] == [it.boxes for it in paired]
    rows += [
        ['targets in sight, mean', f'{np.mean([len(it.boxes) for it in alone]):.1f}'],
        ['one thread, mean ms of CPU time a frame', f'{cpu.mean():.1f}'],
        ['one thread, 99th percentile', f'{np.quantile(cpu, 0.99):.1f}'],
        ['two threads against one, by the clock', f'{gain:.2f}x'],
        ['the same boxes on two threads', 'yes' if same else 'no'],
    ]
    rows += _memory_over_tracks(config, images, boxes, arguments.tracks)
    print(markdown(['eight targets', 'measured'], rows))
    return 0


def add_bystanders(parser: argparse.ArgumentParser) -> None:
    """Describe the arguments of `benchmark bystanders`."""
    parser.add_argument('video', type=Path, help='a recording of five or more people')
    parser.add_argument('--detector', type=Path, metavar='FILE', help='if not the default one')


def run_bystanders(arguments: argparse.Namespace) -> int:
    """Time one target and its bystanders in a 640x480 mosaic of four copies of a video."""
    limit_threads(1)
    keep_freed_memory()
    detector, pace, manager = Detector(arguments.detector), Pace(), TrackManager(len, print)
    answers, tracking, detecting, bystanders = {}, [], [], []
    with open_source(arguments.video) as source:
        for frame in source:
            image = cv2.repeat(
                cv2.resize(frame.image, (320, 240), interpolation=cv2.INTER_AREA), 2, 2
            )
            seconds = 1 + frame.index / FPS
            stamp_ns, start = round(seconds * 1e9), time.process_time()
            if pace.is_due(seconds, DetectorSettings.rate):
                answers[frame.index + DETECTOR_DELAY] = detector.detect(image), stamp_ns
            middle = time.process_time()
            manager.step([StoredFrame(image.view, stamp_ns, seconds, image.nbytes)])
            if frame.index in answers:
                manager.detect(*answers.pop(frame.index))
            if manager.state != 'tracking' and manager.objects:
                manager.select_at(*manager.objects[0].estimate.center)
            tracking.append(1000 * (time.process_time() - middle))
            detecting.append(1000 * (middle - start))
            bystanders.append(len(manager.objects) - len(manager.in_sight))
    load = (np.mean(tracking) + np.mean(detecting)) * FPS / 1000
    rows = [
        ['bystanders in view, mean', f'{np.mean(bystanders):.1f}'],
        ['tracking, mean ms of CPU time a frame', f'{np.mean(tracking):.1f}'],
        ['tracking, 99th percentile', f'{np.quantile(tracking, 0.99):.1f}'],
        ['detector, mean ms a frame', f'{np.mean(detecting):.1f}'],
        [f'share of one core at {FPS} Hz', f'{load:.0%}'],
    ]
    print(markdown(['one target', 'measured'], rows))
    return 0


def _mosaic(recording: Recording) -> tuple[list[np.ndarray], list[Box]]:
    """Return 640x480 images of nine copies of a recording, and the box in eight of them."""
    images, box = read_loop(recording)
    tile = np.array(_SIZE) / _TILES
    x, y, width, height = (np.tile(tile / images[0].shape[1::-1], 2) * box).tolist()
    corners = (tile * divmod(place, _TILES) for place in range(_TARGETS))
    mosaics = [
        cv2.resize(cv2.repeat(image, _TILES, _TILES), _SIZE, interpolation=cv2.INTER_AREA)
        for image in images[:100]
    ]
    return mosaics + mosaics[-2:0:-1], [(x + dx, y + dy, width, height) for dx, dy in corners]


def _timed(
    config: TrackerConfig, images: list[np.ndarray], boxes: list[Box], threads: int
) -> Iterator[_Frame]:
    """Track without end. The last boxes stand in for a detector."""
    tracker = MultiTracker(config, max_targets=_TARGETS, confirm_detections=1, threads=threads)
    tracker.update(images[0], [Detection(box) for box in boxes])
    for index, image in enumerate(itertools.cycle(images)):
        detections = None if index % DETECTOR_PERIOD else [Detection(box) for box in boxes]
        cpu, wall = time.process_time(), time.perf_counter()
        boxes = [estimate.box for estimate in tracker.update(image, detections).values()]
        yield _Frame(time.process_time() - cpu, time.perf_counter() - wall, boxes)


def _alternate(runs: list[Iterator[_Frame]], frames: int) -> list[list[_Frame]]:
    taken: list[list[_Frame]] = [[] for _ in runs]
    for done in range(0, frames, _BATCH):
        for run, own in zip(runs, taken, strict=True):
            own += itertools.islice(run, min(_BATCH, frames - done))
    return taken


def _memory_of_one(config: TrackerConfig, images: list[np.ndarray]) -> float:
    tracker, sizes = MultiTracker(config, max_targets=_MEMORY_TARGETS + 1), []
    boxes = ((10.0 + 70 * (it % 9), 10.0 + 90 * (it // 9), 50.0, 70.0) for it in itertools.count())
    for added in (1, _MEMORY_TARGETS):
        tracker.update(images[0])
        for box in itertools.islice(boxes, added):
            tracker.add(box)
        for image in images[:15]:
            tracker.update(image)
        sizes.append(megabytes())
    return (sizes[1] - sizes[0]) / _MEMORY_TARGETS


def _memory_over_tracks(
    config: TrackerConfig, images: list[np.ndarray], boxes: list[Box], tracks: int
) -> list[list[str]]:
    """Have a detector start one track after another, and remove each after its second frame."""
    tracker, rows = MultiTracker(config), []
    for done, box in zip(range(1, tracks + 1), itertools.cycle(boxes)):
        tracker.update(images[0], [Detection(box)])
        (target_id,) = tracker.update(images[0], [Detection(box)])
        tracker.remove(target_id)
        if done in (tracks // 10, tracks // 2, tracks):
            rows.append([f'resident MB after {done} tracks', f'{megabytes():.1f}'])
    return rows

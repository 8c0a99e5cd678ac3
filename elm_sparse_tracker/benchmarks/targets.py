"""What several targets cost: time on one thread and on two, and memory."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from elm_sparse_tracker import TrackerConfig
from elm_sparse_tracker.benchmarks.memory import read_loop
from elm_sparse_tracker.benchmarks.resident import megabytes
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.tracks.detection import Detection
from elm_sparse_tracker.tracks.multi_tracker import MultiTracker

_SIZE, _TILES, _TARGETS = (640, 480), 3, 8
_DETECTOR_PERIOD = 5
_MANY = 40
"""Targets over which the memory of one is averaged."""
_TURN = 25
"""Frames that one thread and two run in turn, so that both meet the machine's changes of speed."""


class _Frame(NamedTuple):
    cpu: float
    wall: float
    boxes: list[Box]


def targets_table(config: TrackerConfig, recording: Recording, frames: int, tracks: int) -> str:
    """Measure on a 640x480 mosaic of nine copies of a recording, with a target in eight."""
    images, boxes = _mosaic(recording)
    rows = [['a further target, MB', f'{_memory_of_one(config, images):.1f}']]
    alone, paired = _in_turn([_timed(config, images, boxes, it) for it in (1, 2)], frames)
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
    return markdown(['eight targets', 'measured'], rows + _churn(config, images, boxes, tracks))


def _mosaic(recording: Recording) -> tuple[list[np.ndarray], list[Box]]:
    images, box = read_loop(recording)
    tile = np.array(_SIZE) / _TILES
    x, y, width, height = (np.tile(tile / images[0].shape[1::-1], 2) * box).tolist()
    corners = (tile * divmod(place, _TILES) for place in range(_TARGETS))
    mosaics = [
        cv2.resize(cv2.repeat(image, _TILES, _TILES), _SIZE, interpolation=cv2.INTER_AREA)
        for image in images[:100]
    ]
    return mosaics + mosaics[-2:0:-1], [(x + dx, y + dy, width, height) for dx, dy in corners]


def _started(
    config: TrackerConfig, image: np.ndarray, boxes: list[Box], threads: int = 1
) -> MultiTracker:
    tracker = MultiTracker(config, max_targets=_TARGETS, confirm_detections=1, threads=threads)
    tracker.update(image, [Detection(box) for box in boxes])
    return tracker


def _timed(
    config: TrackerConfig, images: list[np.ndarray], boxes: list[Box], threads: int
) -> Iterator[_Frame]:
    """Track without end. The last boxes stand in for a detector."""
    tracker = _started(config, images[0], boxes, threads)
    for index, image in enumerate(itertools.cycle(images)):
        detections = None if index % _DETECTOR_PERIOD else [Detection(box) for box in boxes]
        cpu, wall = time.process_time(), time.perf_counter()
        boxes = [estimate.box for estimate in tracker.update(image, detections).values()]
        yield _Frame(time.process_time() - cpu, time.perf_counter() - wall, boxes)


def _in_turn(runs: list[Iterator[_Frame]], frames: int) -> list[list[_Frame]]:
    taken: list[list[_Frame]] = [[] for _ in runs]
    for done in range(0, frames, _TURN):
        for run, own in zip(runs, taken, strict=True):
            own += itertools.islice(run, min(_TURN, frames - done))
    return taken


def _memory_of_one(config: TrackerConfig, images: list[np.ndarray]) -> float:
    tracker, sizes = MultiTracker(config, max_targets=_MANY + 1), []
    boxes = ((10.0 + 70 * (it % 9), 10.0 + 90 * (it // 9), 50.0, 70.0) for it in itertools.count())
    for count in (1, _MANY):
        tracker.update(images[0])
        for box in itertools.islice(boxes, count):
            tracker.add(box)
        for image in images[:15]:
            tracker.update(image)
        sizes.append(megabytes())
    return (sizes[1] - sizes[0]) / _MANY


def _churn(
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

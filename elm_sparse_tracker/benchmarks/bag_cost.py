"""Measure what `track` costs on a bag, beyond the tracker's own time."""

from __future__ import annotations

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np

from elm_sparse_tracker.benchmarks.child_process import run_command
from elm_sparse_tracker.benchmarks.memory import play, read_loop
from elm_sparse_tracker.benchmarks.speed import VGA
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.io.bag_writer import STORAGES, BagWriter
from elm_sparse_tracker.io.recordings import Recording


class _Cost(NamedTuple):
    """The CPU time of one `track` command, parts of that time, and its memory."""

    seconds: float
    after_start_up: float
    in_tracker: float
    peak_megabytes: float


def bag_table(spec: TrackerSpec, seed: int, recording: Recording, length: int) -> str:
    """Run the whole command, start-up included, on raw bags of `length` and ten times that."""
    if spec.config is None:
        raise ValueError(f'{spec.name} is a peer; choose a preset')
    if length < 2:
        raise ValueError('timing needs at least two frames')
    images, box = _as_vga(*read_loop(recording))
    options = [f'--roi={",".join(map(str, box))}', f'--preset={spec.base}', f'--seed={seed}']
    options += [f'--set={name}={value}' for name, value in spec.config.values().items()]
    rows = []
    for storage in STORAGES:
        for frames in (length, 10 * length):
            cost = _measure(images, frames, storage, options)
            figures = (
                cost.seconds,
                cost.in_tracker,
                cost.seconds / cost.in_tracker,
                cost.after_start_up / cost.in_tracker,
                cost.peak_megabytes,
            )
            rows.append([storage, str(frames), *(figure(value, '.2f') for value in figures)])
    header = ['storage', 'frames', 'track s', 'tracker s', 'ratio', 'without start-up', 'peak MB']
    return markdown(header, rows)


def _as_vga(images: list[np.ndarray], box: Box) -> tuple[list[np.ndarray], Box]:
    scale = np.divide(VGA, images[0].shape[1::-1])
    resized = [cv2.resize(to_bgr(image), VGA) for image in images]
    return resized, tuple(np.multiply(box, np.tile(scale, 2)).tolist())


def _measure(images: list[np.ndarray], frames: int, storage: str, options: list[str]) -> _Cost:
    """Write a bag, and run `track` on it in a process of its own."""
    with TemporaryDirectory(prefix='elm-tracker-') as folder:
        bag = Path(folder, 'bag')
        with BagWriter(bag, storage) as writer:
            for frame in play(images, frames):
                writer.write_image('/image', frame)
        usage = run_command(['track', str(bag), f'--csv={folder}/boxes.csv', *options])
    summary = re.search(r'([\d.]+) s of CPU time, ([\d.]+) s in the tracker', usage.messages)
    if summary is None:
        raise ChildProcessError(f'track gave no times: {usage.messages}')
    return _Cost(usage.cpu_seconds, float(summary[1]), float(summary[2]), usage.peak_megabytes)

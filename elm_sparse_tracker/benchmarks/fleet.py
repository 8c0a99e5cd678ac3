"""Measure `evaluate` on many short bags: a second worker, a rerun, and the coordinator's memory."""

from __future__ import annotations

import itertools
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.benchmarks.child_process import run_command
from elm_sparse_tracker.benchmarks.memory import play
from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.clips import open_clip
from elm_sparse_tracker.io.recordings import Recording


def fleet_table(recording: Recording, count: int, frames: int) -> str:
    """Run the whole command, with a report, on `count` copies of a bag without ground truth."""
    cases = [
        ('one process', count, 1, 'first'),
        ('two workers', count, 2, 'second'),
        ('two workers, again', count, 2, 'second'),
        ('two workers, fewer bags', max(count // 10, 1), 2, 'third'),
    ]
    rows, usages = [], []
    with TemporaryDirectory(prefix='elm-tracker-') as folder:
        bags = [f'{folder}/flight_{number}' for number in range(count)]
        _write_bag(Path(bags[0]), recording, frames)
        for bag in bags[1:]:
            shutil.copytree(bags[0], bag)
        for name, size, jobs, store in cases:
            options = [f'--jobs={jobs}', f'--store={folder}/{store}', f'--report={folder}/report']
            usage = run_command(['evaluate', *bags[:size], *options, '--overwrite'])
            usages.append(usage)
            made = re.findall(r'(\d+) runs made', usage.messages)[0]
            speed = usages[0].seconds / usage.seconds * size / count
            figures = usage.seconds, usage.cpu_seconds, speed, usage.peak_megabytes
            rows.append([name, str(size), made, *(figure(value, '.2f') for value in figures)])
    titles = ['case', 'bags', 'runs made', 'seconds', 'CPU s', 'speed-up', 'coordinator MB']
    return markdown(titles, rows)


def _write_bag(path: Path, recording: Recording, length: int) -> None:
    with open_clip(recording) as clip:
        images = [to_bgr(frame.image) for frame in itertools.islice(clip, length)]
    with BagWriter(path) as writer:
        for frame in play(images + images[-2:0:-1], length):
            writer.write_image('/image/compressed', frame, 'jpeg')
            if frame.index == 0:
                writer.write_detection('/initial_detection', frame, Estimate.from_box(clip.box))

"""Watch the process's memory during a long run."""

import argparse
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.demo.flight import to_frame
from elm_sparse_tracker.evaluation.runs import follow
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.clips import open_clip
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.runtime import limit_threads

_LOOP_BYTES = 24 * 2**20
_CHECKPOINTS = (0.1, 0.5, 1.0)


def megabytes(field: str = 'VmRSS', pid: int | str = 'self') -> float:
    """Return the resident size, its peak for 'VmHWM', or its shared part for 'RssShmem'."""
    status = Path(f'/proc/{pid}/status').read_text()
    return int(re.findall(rf'{field}:\s*(\d+) kB', status)[0]) * 1024 / 1e6


def read_loop(recording: Recording) -> tuple[list[np.ndarray], Box]:
    """Return a recording's first few images, forwards and then backwards, and the first box."""
    with open_clip(recording) as clip:
        length = max(2, _LOOP_BYTES // clip.first.image.nbytes)
        images = [frame.image for frame in itertools.islice(clip, length)]
    return images + images[-2:0:-1], clip.box


def play(images: list[np.ndarray], length: int) -> Iterator[Frame]:
    """Repeat images for `length` frames."""
    return map(to_frame, range(length), itertools.cycle(images))


def run_memory(arguments: argparse.Namespace) -> int:
    """Report the resident size early and late in a long run."""
    choice, length = tracker_options.read(arguments), arguments.frames
    limit_threads(1)
    tracker = choice.specs[0].create(choice.seeds[0])
    images, box = read_loop(Recording(arguments.path))
    checkpoints = {max(1, round(share * length)) for share in _CHECKPOINTS}
    rows = [['before the first frame', f'{megabytes():.1f}']]
    steps = follow(tracker, play(images, length), box)
    for done, _ in enumerate(tqdm(steps, total=length, leave=False, disable=None), 1):
        if done in checkpoints:
            rows.append([f'after {done} frames', f'{megabytes():.1f}'])
    print(markdown(['resident size', 'MB'], [*rows, ['peak', f'{megabytes("VmHWM"):.1f}']]))
    return 0

"""`benchmark bag` and `benchmark fleet`: what whole commands cost, in a process of their own."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.benchmarks.memory import play, read_loop
from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.demo.scene import VGA
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.io.bag_writer import STORAGES, BagWriter
from elm_sparse_tracker.io.recordings import Recording

# A child's own count of its peak is used, because the one from wait4 starts at the parent's size.
_RUN_AND_PRINT_PEAK = """
import sys
from elm_sparse_tracker.cli import main
from elm_sparse_tracker.benchmarks.memory import megabytes
status = main(sys.argv[1:])
print(megabytes('VmHWM'))
sys.exit(status)
"""


def run_bag(arguments: argparse.Namespace) -> int:
    """Time `track` on a raw 640x480 bag, and on one ten times longer, against the tracker alone."""
    if arguments.frames < 2:
        raise ValueError('timing needs at least two frames')
    images, box = read_loop(Recording(arguments.path))
    scale = np.tile(np.divide(VGA, images[0].shape[1::-1]), 2)
    images, box = [cv2.resize(image, VGA) for image in images], tuple(scale * box)
    options, rows = tracker_options.as_track_options(arguments), []
    for storage in STORAGES:
        for frames in (arguments.frames, 10 * arguments.frames):
            with TemporaryDirectory(prefix='elm-tracker-') as folder:
                _write_bag(BagWriter(f'{folder}/bag', storage), images, box, frames, 'raw')
                _, cpu, peak, said = _run('track', f'{folder}/bag', f'--csv={folder}/a', *options)
            running, tracking = map(float, re.findall(r'([\d.]+) s (?:of CPU|in the)', said))
            figures = cpu, tracking, cpu / tracking, running / tracking, peak
            rows.append([storage, str(frames), *(figure(value, '.2f') for value in figures)])
    header = ['storage', 'frames', 'track s', 'tracker s', 'ratio', 'without start-up', 'peak MB']
    print(markdown(header, rows))
    return 0


def run_fleet(arguments: argparse.Namespace) -> int:
    """Time `evaluate` on many short bags: in one process, on two workers, and from the store."""
    cases = [
        ('one process', arguments.bags, 1, 'first'),
        ('two workers', arguments.bags, 2, 'second'),
        ('two workers, again', arguments.bags, 2, 'second'),
        ('two workers, fewer bags', max(arguments.bags // 10, 1), 2, 'third'),
    ]
    rows, rates = [], []
    images, box = read_loop(Recording(arguments.path))
    with TemporaryDirectory(prefix='elm-tracker-') as folder:
        bags = [f'{folder}/flight_{number}' for number in range(arguments.bags)]
        _write_bag(BagWriter(bags[0]), images, box, arguments.frames, 'jpeg')
        for bag in bags[1:]:
            shutil.copytree(bags[0], bag)
        for name, size, jobs, store in cases:
            options = [f'--jobs={jobs}', f'--store={folder}/{store}', f'--report={folder}/report']
            seconds, cpu, peak, said = _run('evaluate', *bags[:size], *options, '--overwrite')
            rates.append(size / seconds)
            figures = (figure(value, '.2f') for value in (seconds, cpu, rates[-1] / rates[0], peak))
            rows.append([name, str(size), *re.findall(r'(\d+) runs made', said), *figures])
    titles = ['case', 'bags', 'runs made', 'seconds', 'CPU s', 'speed-up', 'coordinator MB']
    print(markdown(titles, rows))
    return 0


def _write_bag(bag: BagWriter, images: list[np.ndarray], box: Box, length: int, form: str) -> None:
    with bag:
        for frame in play([to_bgr(image) for image in images], length):
            bag.write_image('/image', frame, form)
            if frame.index == 0:
                bag.write_detection('/initial_detection', frame, Estimate.from_box(box))


def _run(*arguments: str) -> tuple[float, float, float, str]:
    """Return a command's seconds, CPU seconds with its workers', peak MB and messages."""
    before = os.times()
    command = [sys.executable, '-c', _RUN_AND_PRINT_PEAK, *arguments]
    child = subprocess.run(command, capture_output=True, text=True)
    if child.returncode:
        raise ChildProcessError(f'{arguments[0]} failed: {child.stderr}')
    _, _, user, system, seconds = np.subtract(os.times(), before)  # those of the children
    return seconds, user + system, float(child.stdout.split()[-1]), child.stderr

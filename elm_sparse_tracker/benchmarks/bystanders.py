"""`benchmark bystanders`: what one target costs in a crowd, with the detector on the same core."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from elm_sparse_tracker import Detector
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.detector.settings import DetectorSettings
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.runtime import keep_freed_memory, limit_threads
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager

_TILE, _RATE = (320, 240), 30
_DELAY = 3
"""Frames by which the detector's answer is late."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument('video', type=Path, help='a recording of five or more people')
    parser.add_argument('--detector', type=Path, metavar='FILE', help='if not the default one')


def run(arguments: argparse.Namespace) -> int:
    """Time one target and its bystanders in a 640x480 mosaic of four copies of a video."""
    limit_threads(1)
    keep_freed_memory()
    detector, pace, manager = Detector(arguments.detector), Pace(), TrackManager(len, print)
    answers, tracking, detecting, bystanders = {}, [], [], []
    with open_source(arguments.video) as source:
        for frame in source:
            image = cv2.repeat(cv2.resize(frame.image, _TILE, interpolation=cv2.INTER_AREA), 2, 2)
            seconds = 1 + frame.index / _RATE
            stamp_ns, start = round(seconds * 1e9), time.process_time()
            if pace.is_due(seconds, DetectorSettings.rate):
                answers[frame.index + _DELAY] = detector.detect(image), stamp_ns
            middle = time.process_time()
            manager.step([StoredFrame(image.view, stamp_ns, seconds, image.nbytes)])
            if frame.index in answers:
                manager.detect(*answers.pop(frame.index))
            if manager.state != 'tracking' and manager.objects:
                manager.select_at(*manager.objects[0].estimate.center)
            tracking.append(1000 * (time.process_time() - middle))
            detecting.append(1000 * (middle - start))
            bystanders.append(len(manager.objects) - len(manager.in_sight))
    load = (np.mean(tracking) + np.mean(detecting)) * _RATE / 1000
    rows = [
        ['bystanders in view, mean', f'{np.mean(bystanders):.1f}'],
        ['tracking, mean ms of CPU time a frame', f'{np.mean(tracking):.1f}'],
        ['tracking, 99th percentile', f'{np.quantile(tracking, 0.99):.1f}'],
        ['detector, mean ms a frame', f'{np.mean(detecting):.1f}'],
        [f'share of one core at {_RATE} Hz', f'{load:.0%}'],
    ]
    print(markdown(['one target', 'measured'], rows))
    return 0

"""`benchmark redetection`: how often a target is found again after frames of another scene."""

import argparse
import itertools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from elm_sparse_tracker import Tracker
from elm_sparse_tracker.benchmarks import suites
from elm_sparse_tracker.benchmarks.videos import PEOPLE
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.evaluation import metrics
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.io.sources import open_source

BEFORE, AWAY, AFTER = 30, 40, 40
"""The frames of the video, of the other scene, and of the video again."""
RETURNS = {'unchanged': (1, 0), 'smaller': (0.4, 0), 'larger': (2.5, 0), 'turned': (1, 45)}
"""The zoom and the degrees of turn with which the target comes back."""
_TALLEST = 0.8
"""The share of the frame's height beyond which a target is not enlarged."""


class Interruption(NamedTuple):
    """A job, and the video that interrupts its own."""

    job: suites.Job
    other: Path

    def __str__(self) -> str:
        return str(self.job)


def run(arguments: argparse.Namespace) -> int:
    """Count the targets that are found again after another scene, also resized or turned."""
    jobs = suites.plan(arguments, range(arguments.seeds), arguments.models)
    jobs = [it for it in jobs if it.video.suite != PEOPLE and _is_usable(it.video.truth[:, 0])]
    if len(jobs) < 2:
        raise ValueError(f'two videos must show their targets for {BEFORE + AFTER} frames')
    # Neighbours in the list may show one scene.
    others = np.roll([it.video.path for it in jobs], len(jobs) // 2)
    trials = suites.run_every(measure, list(map(Interruption, jobs, others)), arguments)
    means = np.mean(trials, axis=(0, 2))
    rows = [
        [kind, *(figure(it, '.0%') for it in row)] for kind, row in zip(RETURNS, means, strict=True)
    ]
    print(markdown(['it comes back', 'found', 'held', 'false boxes'], rows))
    return 0


def measure(interruption: Interruption) -> Array:
    """Return (returns, seeds, 3): if the target was found, and the shares held and false after."""
    (video, configs), other = interruption
    own, truth = _images(video.path, BEFORE + AFTER), video.truth[:, 0]
    away = [cv2.resize(it, own[0].shape[1::-1]) for it in _images(other, AWAY)]
    head = [PreparedFrame(it) for it in own[:BEFORE] + away]
    figures = np.zeros((len(RETURNS), len(configs), 3))
    for (row, change), (column, config) in itertools.product(
        enumerate(RETURNS.values()), enumerate(configs)
    ):
        random = np.random.default_rng([config.seed, len(truth)])
        tail, boxes = own[BEFORE:], truth[BEFORE : BEFORE + AFTER]
        if change != RETURNS['unchanged']:
            tail, boxes = warped(tail, boxes, *change, random)
        tracker = Tracker(config)
        tracker.init(head[0], truth[0])
        estimates = [tracker.update(it) for it in [*head[1:], *map(PreparedFrame, tail)]][-AFTER:]
        shown = boxes[:, 2] > 0
        overlaps = metrics.overlap([it.box for it in estimates], boxes)[shown]
        published = np.array([not it.lost for it in estimates])[shown]
        held = published & (overlaps >= metrics.HELD_OVERLAP)
        false = published & (overlaps < metrics.FALSE_OVERLAP)
        figures[row, column] = held.any(), held.mean(), false.mean()
    return figures


def warped(
    images: list[Image], boxes: Array, zoom: float, degrees: float, random: np.random.Generator
) -> tuple[list[Image], Array]:
    """Zoom images, turn them either way, and move the target's boxes (n, 4) to a random place."""
    extent, shown = images[0].shape[1::-1], boxes[boxes[:, 2] > 0]
    zoom = min(zoom, max(_TALLEST * extent[1] / shown[:, 3].max(), 1))
    middle = metrics.center(shown).mean(axis=0)
    matrix = cv2.getRotationMatrix2D(middle.tolist(), degrees * random.choice([-1, 1]), zoom)
    matrix[:, 2] += random.uniform(0.3, 0.7, 2) * extent - middle
    centers, sizes = metrics.center(boxes) @ matrix[:, :2].T + matrix[:, 2], zoom * boxes[:, 2:]
    matrix[:, 2] += (matrix[:, :2].sum(axis=1) - 1) / 2  # OpenCV counts from a pixel's centre.
    smooth = [cv2.blur(it, (2, 2)) for it in images] if zoom < 1 else images
    images = [cv2.warpAffine(it, matrix, extent, borderMode=cv2.BORDER_REPLICATE) for it in smooth]
    return images, np.hstack([centers - sizes / 2, sizes])


def _is_usable(truth: Array) -> bool:
    widths = truth[: BEFORE + AFTER, 2]
    return bool(len(widths) == BEFORE + AFTER and widths[0] > 0 and any(widths[BEFORE:] > 0))


def _images(path: Path, count: int) -> list[Image]:
    with open_source(path) as source:
        return [it.image for it in itertools.islice(source, count)]

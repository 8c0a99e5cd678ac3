"""Time trackers side by side, so that the machine's load strikes them alike."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.demo.scene import VGA
from elm_sparse_tracker.evaluation.metrics import center
from elm_sparse_tracker.evaluation.runs import follow
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.io.clips import open_clip
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.recordings import Recording

ULTRA_HD = (3840, 2160)
SIZE_FRAMES = 20
COVERED_FRAMES = 20
_BATCH = 100


@dataclass(frozen=True)
class SpeedJob:
    """All trackers on one video."""

    recording: Recording
    specs: Sequence[TrackerSpec]
    seed: int

    def __str__(self) -> str:
        return self.recording.name


@dataclass(frozen=True)
class Timing:
    """One tracker's seconds in each `update` on one video."""

    frames: np.ndarray
    lost: np.ndarray
    """On the frames where it was lost, among them some of noise that follow the video."""
    vga: np.ndarray
    ultra_hd: np.ndarray


def time_trackers(job: SpeedJob) -> dict[str, Timing]:
    """Time each tracker on frames that are already decoded, taking turns on each batch of them."""
    with open_clip(job.recording) as clip:
        frames = iter(clip)
        first = list(itertools.islice(frames, SIZE_FRAMES))
        if len(first) < 2:
            raise ValueError('timing needs at least two frames')
        copies = itertools.tee(itertools.chain(first, frames, _noise(first[0])), len(job.specs))
        runs = [
            follow(it.create(job.seed), at, clip.box)
            for it, at in zip(job.specs, copies, strict=True)
        ]
        times: list[list[tuple[float, bool]]] = [[] for _ in runs]
        for full in itertools.count(_BATCH, _BATCH):
            for rows, run in zip(times, runs, strict=True):
                rows += [(it.seconds, it.estimate.lost) for it in itertools.islice(run, _BATCH)]
            if len(times[0]) < full:
                break
    timings = {}
    for spec, rows in zip(job.specs, times, strict=True):
        seconds, lost = np.transpose(rows)
        sizes = (_time_at_size(spec, job.seed, first, clip.box, it) for it in (VGA, ULTRA_HD))
        timings[spec.name] = Timing(seconds[1:-COVERED_FRAMES], seconds[lost > 0], *sizes)
    return timings


def speed_table(videos: Sequence[dict[str, Timing]]) -> str:
    """Show times over all videos, and the ratios that carry over to other machines."""

    def pooled(name: str, part: str) -> np.ndarray:
        times = np.hstack([getattr(video[name], part) for video in videos if name in video] or [[]])
        return 1000 * times if times.size else np.array([math.nan])

    rows = []
    for name in videos[0]:
        frames = pooled(name, 'frames')
        median, slow = np.percentile(frames, (50, 99))
        figures = (
            frames.mean(),
            pooled('csrt', 'frames').mean() / frames.mean(),
            median,
            slow,
            slow / median,
            np.percentile(pooled(name, 'lost'), 99) / median,
            pooled(name, 'ultra_hd').mean() / pooled(name, 'vga').mean(),
        )
        rows.append([name, *(figure(value, '.2f') for value in figures)])
    header = ['tracker', 'mean ms', 'rate / CSRT', 'median ms', 'p99 ms', 'p99 / median']
    return markdown([*header, 'lost p99 / median', '4K / VGA'], rows)


def _noise(last: Frame) -> list[Frame]:
    """Frames without any target, so that the search for a lost one is timed on every video."""
    image = np.random.default_rng(0).integers(0, 256, last.image.shape, np.uint8)
    return [dataclasses.replace(last, image=image, stamp_ns=0)] * COVERED_FRAMES


def _time_at_size(
    spec: TrackerSpec, seed: int, frames: list[Frame], box: Box, size: tuple[int, int]
) -> np.ndarray:
    """Time the frames cropped or padded to `size`, which leaves the target's pixels as they are."""
    if spec.config is None:
        return np.array([])
    shift = np.round(np.array(size) / 2 - center(box))
    matrix = np.column_stack([np.eye(2), shift])
    resized = (
        dataclasses.replace(frame, image=_moved(frame.image, matrix, size)) for frame in frames
    )
    steps = follow(spec.create(seed), resized, tuple(np.pad(shift, (0, 2)) + box))
    return np.array([step.seconds for step in steps if not step.estimate.lost][1:])


def _moved(image: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.warpAffine(image, matrix, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)

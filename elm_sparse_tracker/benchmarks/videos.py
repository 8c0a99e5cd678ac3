"""The annotated videos that accuracy is measured on, and a tracker's run on one of them."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.benchmarks.people import Person, people_in, read_crowd
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.io.truth_files import read_truth_file

PEOPLE = 'people'
FOLDS = 4


class Video(NamedTuple):
    """A video, and the objects in it that are followed."""

    suite: str
    path: Path
    fps: float
    truth: np.ndarray
    """Boxes (frames, objects, 4): NaN where a frame is not annotated, and 0 for an absent one."""
    targets: list[Person]
    fold: int = 0
    """Its part of the cross-validation."""

    def __str__(self) -> str:
        return self.path.parent.name


def find_videos(folder: Path) -> list[Video]:
    """Return those in sequences/SUITE/NAME, in people/NAME and in crowd, or raise ValueError."""
    videos = [_sequence(it) for it in sorted(folder.glob('sequences/*/*/video.*'))]
    crowds = [*folder.glob('crowd/video.*'), *sorted(folder.glob('people/*/video.*'))]
    videos += map(_crowd, crowds)
    if not videos:
        raise ValueError(f'{folder}: no video is in sequences/SUITE/NAME, people/NAME or crowd')
    # Two targets of one video, as in Jogging-1 and Jogging-2, share a fold.
    scenes = [str(it).rstrip('0123456789').rstrip('-') for it in videos]
    order = list(dict.fromkeys(scenes))
    return [
        it._replace(fold=order.index(at) % FOLDS) for it, at in zip(videos, scenes, strict=True)
    ]


def _sequence(path: Path) -> Video:
    labels = read_truth_file(path.with_name('groundtruth_rect.txt')).labels
    truth = np.full((max(labels) + 1, 1, 4), np.nan)
    truth[list(labels), 0] = [box or (0, 0, 0, 0) for box in labels.values()]
    with open_source(path) as source:
        return Video(path.parts[-3], path, source.fps, truth, [Person(0, min(labels), len(truth))])


def _crowd(path: Path) -> Video:
    truth, counts = read_crowd(path.with_name('gt.txt'))
    with open_source(path) as source:
        people = people_in(truth, counts, next(iter(source)).image.shape, source.fps)
        return Video(PEOPLE, path, source.fps, truth, people)


class Run:
    """One tracker on one object. It sees the truth of the first frame only."""

    def __init__(self, config: TrackerConfig, video: Video, target: Person) -> None:
        self.tracker, self.target = Tracker(config), target
        self.truth = video.truth[target.start : target.end, target.column]
        self.rows: list[tuple[float, ...]] = []
        """For each frame, x, y, w, h, the score, and whether the target was lost."""

    def see(self, frame: PreparedFrame) -> None:
        """Track the next frame."""
        tracker = self.tracker
        estimate = tracker.update(frame) if self.rows else tracker.init(frame, self.truth[0])
        self.rows.append((*estimate.box, estimate.score, estimate.lost))


def play(video: Video, runs: Sequence[Run]) -> None:
    """Decode a video once, and show each run its frames."""
    with open_source(video.path) as source:
        for frame in itertools.islice(source, max(run.target.end for run in runs)):
            prepared = PreparedFrame(frame.image)
            for run in runs:
                if run.target.start <= frame.index < run.target.end:
                    run.see(prepared)

"""Open a recording at the frame where its target is first marked."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.bags.boxes import find_truth_topic, read_marks, read_truth
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.boxes import doubt_about
from elm_sparse_tracker.io.frame import Frame, Source
from elm_sparse_tracker.io.ground_truth import GroundTruth
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.io.truth_files import read_truth_file


@contextmanager
def open_clip(recording: Recording, with_truth: bool = True) -> Iterator[Clip]:
    """Open a recording for one pass. Ground truth that is not wanted cannot get in the way."""
    with open_source(recording.path, recording.topic) as source:
        yield Clip(recording, source, _read_truth(recording, source) if with_truth else None)


class Clip:
    """Frames, the box in the first of them, and the ground truth if there is any.

    The box is the recording's `roi`, or else the first of the ground truth, or else the first
    `initial_roi` or `initial_detection` in the bag. Frames before that box are left out.
    """

    def __init__(self, recording: Recording, source: Source, truth: GroundTruth | None) -> None:
        self.source = source
        self.truth = truth
        self._frames = source.frames(recording.frame_range)
        if recording.roi is not None:
            self.first, self.box = next(self._frames), recording.roi
        elif self.truth is not None:
            self.first, self.box = self._first_label(self.truth)
        else:
            self.first, self.box = self._first_mark()
        end = min(recording.frame_range.end_frame, recording.frame_range.end_seconds * source.fps)
        self.length = max(0, round(min(end, source.frame_count)) - self.first.index)
        """About how many frames there are, for progress bars; 0 if unknown."""

    def __iter__(self) -> Iterator[Frame]:
        return itertools.chain([self.first], self._frames)

    @property
    def warnings(self) -> list[str]:
        """What the user should know; complete once the frames have been read."""
        texts = [doubt_about(self.box), *self.source.warnings]
        if self.truth is not None:
            texts += [*self.truth.warnings, self.truth.mismatch(self.source.frame_count)]
        return [text for text in texts if text]

    def _first_label(self, truth: GroundTruth) -> tuple[Frame, Box]:
        for frame in self._frames:
            if (box := truth.box_at(frame)) is not None:
                return frame, box
        raise ValueError(f'{truth.name}: no box matches the index or stamp of a chosen frame')

    def _first_mark(self) -> tuple[Frame, Box]:
        marks = read_marks(self.source.bag) if isinstance(self.source, BagSource) else []
        frame = next(self._frames)
        while marks:
            following = next(self._frames, None)
            if mine := [mark for mark in marks if mark.belongs_to(frame, following)]:
                self._frames = itertools.chain([following] if following else [], self._frames)
                if any(mark.box != mine[-1].box for mark in marks):
                    self.source.warn(
                        f'a target was marked {len(marks)} times; following the one at frame '
                        f'{frame.index} throughout (--start chooses a later one)'
                    )
                return frame, mine[-1].box
            if following is None:
                break
            frame = following
        raise ValueError(
            f'{self.source.path}: no first box; give --roi X,Y,W,H (roi:= to a launch file), since '
            'these frames come with no ground truth, initial_roi or initial_detection'
        )


def _read_truth(recording: Recording, source: Source) -> GroundTruth | None:
    if (file := recording.truth_file()) is not None:
        return read_truth_file(file, recording.truth_origin, source.frame_count)
    if isinstance(source, BagSource):
        topic = recording.truth or find_truth_topic(source.bag)
        try:
            return None if topic is None else read_truth(source.bag, topic)
        except ValueError as error:
            raise ValueError(f'{source.path}: cannot read the ground truth: {error}') from None
    if recording.truth is not None:
        raise FileNotFoundError(f'{recording.truth}: no such ground-truth file')
    return None

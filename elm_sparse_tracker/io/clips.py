"""Open a recording at the frame where its target is first marked."""

import itertools
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.bags import boxes as bag_boxes
from elm_sparse_tracker.io.bags.operator_log import OperatorLog
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.boxes import doubt_about
from elm_sparse_tracker.io.frame import Frame, FrameRange, Source
from elm_sparse_tracker.io.ground_truth import GroundTruth
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.io.truth_files import read_truth_file
from elm_sparse_tracker.tracks.detection import Detection


class Clip:
    """Frames, the box in the first of them, and the ground truth if there is any.

    The box is the recording's `roi`, or else the first of the ground truth, or else the first
    `initial_roi` or `initial_detection` in the bag. Frames before that box are left out.
    """

    def __init__(
        self,
        recording: Recording,
        source: Source,
        truth: GroundTruth | None,
        log: OperatorLog | None = None,
    ) -> None:
        """`log` is that of a bag, if it has been read already."""
        self.source, self.truth = source, truth
        self.mark: Detection | None = None
        """The box with its id and class, if it is from a message."""
        self._other_marks = 0
        self._frames = source.frames(recording.frame_range)
        if recording.roi is not None:
            self.first, self.box = next(self._frames), recording.roi
        elif truth:
            self.first, self.box = self._first_label(truth)
        else:
            self.first, self.box = self._first_mark(recording.frame_range, log)
        self._doubt = doubt_about(self.box, self.first.image.shape, bool(recording.roi))
        end = min(recording.frame_range.end_frame, recording.frame_range.end_seconds * source.fps)
        self.length = max(0, round(min(end, source.frame_count)) - self.first.index)
        """About how many frames there are, for progress bars; 0 if unknown."""

    def __iter__(self) -> Iterator[Frame]:
        return itertools.chain([self.first], self._frames)

    @property
    def warnings(self) -> list[str]:
        """What the user should know. The list is complete once the frames have been read."""
        texts = [self._doubt, *self.source.warnings]
        if self._other_marks:
            texts.append(
                f'a target was marked {self._other_marks + 1} times; following the one at frame '
                f'{self.first.index} throughout (--start chooses a later one)'
            )
        if self.truth is not None:
            texts += [*self.truth.warnings, self.truth.mismatch(self.source.frame_count)]
        return [text for text in texts if text]

    def _first_label(self, truth: GroundTruth) -> tuple[Frame, Box]:
        for frame in self._frames:
            if (box := truth.box_at(frame)) is not None:
                return frame, box
        raise ValueError(f'{truth.name}: no box matches the index or stamp of a chosen frame')

    def _first_mark(self, frame_range: FrameRange, log: OperatorLog | None) -> tuple[Frame, Box]:
        marks, steps, source = [], [], self.source
        if isinstance(source, BagSource):
            marks = (log or OperatorLog(source, frame_range)).first_boxes()
            steps = source.steps_back(max((it.time_ns for it in marks if it.stamp_ns), default=0))
        frame: Frame | None = next(self._frames)
        while marks and frame:
            following, (height, width) = next(self._frames, None), frame.image.shape[:2]
            own = [
                mark
                for mark in marks
                if mark.belongs_to(frame, following)
                and overlap(mark.detections[0].box, (0, 0, width, height))
                and not mark.is_repeated_after(frame, steps)
            ]
            if own:
                self._frames = itertools.chain([following] if following else [], self._frames)
                (self.mark,), kind = own[-1].detections, own[-1].kind
                boxes = [mark.detections[0].box for mark in marks if mark.kind == kind]
                self._other_marks = sum(box != self.mark.box for box in boxes)
                return frame, self.mark.box
            frame = following
        raise ValueError(
            f'{source.path}: no first box, because these frames have no ground truth, initial_roi '
            'or initial_detection. Give --roi X,Y,W,H (roi:= to a launch file), or pick the target '
            f'in a browser with: elm-tracker view {shlex.quote(str(source.path))}'
        )


@contextmanager
def open_clip(recording: Recording, with_truth: bool = True) -> Iterator[Clip]:
    """Open a recording for one pass. Raises OSError or ValueError with the cause."""
    with open_source(recording.path, recording.topic) as source:
        yield Clip(recording, source, read_truth(recording, source) if with_truth else None)


def read_truth(recording: Recording, source: Source) -> GroundTruth | None:
    """Return the ground truth that was named, or that comes with the recording."""
    if (file := recording.truth_file()) is not None:
        return read_truth_file(file, recording.truth_origin, source.frame_count)
    if isinstance(source, BagSource):
        topic = recording.truth or bag_boxes.find_truth_topic(source.bag)
        try:
            return None if topic is None else bag_boxes.read_truth(source.bag, topic)
        except ValueError as error:
            raise ValueError(f'{source.path}: cannot read the ground truth: {error}') from None
    if recording.truth is not None:
        raise FileNotFoundError(f'{recording.truth}: no such ground-truth file')
    return None

"""Keep small pictures of a run's start, its end and its most doubtful moments."""

import base64
from collections import Counter
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.evaluation.doubt import Assessment

MAX_MOMENTS = 4
MIN_DOUBT = 0.5
GAP_FRAMES = 10
"""Doubtful frames that lie at most this far apart belong to one moment."""

_PICTURE_SIDE, _JPEG_QUALITY = 360, 80
_CROP_SIZES, _MIN_CROP_PIXELS = 5, 64  # A crop is this many targets wide.


@dataclass(frozen=True)
class Moment:
    """Consecutive doubtful frames, and a picture of one that shows their most frequent cause."""

    frame: int
    first_frame: int
    last_frame: int
    doubt: float
    reason: str
    box: Box
    reference: Box | None = None
    size: tuple[int, int] = (1, 1)
    """The frame's width and height. All boxes are in its pixels."""
    view: Box = (0, 0, 1, 1)
    """The part of the frame that the picture shows."""
    lost: bool = False
    causes: dict[str, int] = field(default_factory=dict)
    """The number of frames for each reason, the most frequent first."""
    jpeg: str = ''
    """The picture in base 64; empty if there is none."""

    @classmethod
    def of(cls, assessment: Assessment, reason: str) -> 'Moment':
        """Take the picture of one frame."""
        frame, estimate = assessment.observation[:2]
        size, reference = (frame.image.shape[1], frame.image.shape[0]), assessment.reference
        boxes = [estimate.box, reference] if reference and reference[2] else [estimate.box]
        x, y, width, height = view = _view(size, boxes[::-1] if assessment.checked else boxes)
        scale = min(1, _PICTURE_SIDE / max(width, height))
        shape = (max(1, round(width * scale)), max(1, round(height * scale)))
        crop = to_bgr(frame.image)[y : y + height, x : x + width]
        small = cv2.resize(crop, shape, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode('.jpg', small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
        place = (frame.index, frame.index, frame.index, assessment.own_doubt, reason)
        text = base64.b64encode(jpeg).decode()
        return cls(*place, estimate.box, reference, size, view, estimate.lost, jpeg=text)

    @property
    def weight(self) -> float:
        """What moments are ranked by: the doubt times the number of frames."""
        return self.doubt * (sum(self.causes.values()) or self.last_frame - self.first_frame + 1)


class MomentPicker:
    """Takes the assessments of a run in order, and keeps the moments of the greatest weight."""

    def __init__(self) -> None:
        self._moments: list[Moment] = []
        self._start: Moment | None = None

    def add(self, assessment: Assessment) -> None:
        """Look at the next frame."""
        self._start, self._last = self._start or Moment.of(assessment, 'start'), assessment
        if assessment.own_doubt < MIN_DOUBT:
            return
        index, reason = assessment.observation.frame.index, assessment.reason
        if self._moments and index - self._moments[-1].last_frame <= GAP_FRAMES:
            first = self._moments.pop().first_frame
        else:
            first, self._causes, self._worst = index, Counter[str](), dict[str, Moment]()
        self._causes[reason] += assessment.frames
        if reason not in self._worst or assessment.own_doubt > self._worst[reason].doubt:
            self._worst[reason] = Moment.of(assessment, reason)
        causes = dict(self._causes.most_common())
        shown = self._worst[next(iter(causes))]
        moment = replace(shown, first_frame=first, last_frame=index, causes=causes)
        self._moments = [*self.moments(), moment]

    def moments(self) -> list[Moment]:
        """Return the doubtful moments, the worst first."""
        return sorted(self._moments, key=lambda moment: -moment.weight)[:MAX_MOMENTS]

    def ends(self) -> list[Moment]:
        """Return the first frame and the last."""
        return [self._start, Moment.of(self._last, 'end')] if self._start else []


def _view(size: tuple[int, int], boxes: list[Box]) -> tuple[int, int, int, int]:
    """Choose the whole frame, or a crop around a small first box, with the other if it is near."""
    frame = np.array(size)
    corners = np.array([(box[:2], np.add(box[:2], box[2:])) for box in boxes])
    width, height = boxes[0][2:]
    share = max(_CROP_SIZES * np.sqrt(width * height), _MIN_CROP_PIXELS) / max(size)
    share = max(share, 2 * width / size[0], 2 * height / size[1])
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    if (needed := 1.2 * max((high - low) / frame)) > 2 * share:
        (low, high), needed = corners[0], 0
    share = max(share, needed)
    extent = np.ceil(frame * (share if share < 0.6 else 1))
    x, y = np.clip((low + high - extent) / 2, 0, frame - extent).astype(int).tolist()
    return x, y, int(extent[0]), int(extent[1])

"""Keep small pictures of a run's start, its end and its most doubtful moments."""

from __future__ import annotations

import base64
from dataclasses import dataclass, replace

import cv2

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.evaluation.doubt import Assessment

MAX_MOMENTS = 4
LEAST_DOUBT = 0.5
GAP_FRAMES = 10
"""Doubtful frames that lie at most this far apart belong to one moment."""

_LONGER_SIDE = 320
_JPEG_QUALITY = 70


@dataclass(frozen=True)
class Moment:
    """Consecutive doubtful frames, and the worst of them with its boxes in full-size pixels."""

    frame: int
    first_frame: int
    last_frame: int
    doubt: float
    reason: str
    box: Box
    reference: Box | None = None
    size: tuple[int, int] = (1, 1)
    jpeg: str = ''
    """A small picture in base 64; empty if there is none."""

    @classmethod
    def of(cls, assessment: Assessment, reason: str) -> Moment:
        """Take the picture of one frame."""
        frame, box = assessment.observation.frame, assessment.observation.estimate.box
        height, width = frame.image.shape[:2]
        scale = min(1, _LONGER_SIDE / max(width, height))
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        small = cv2.resize(to_bgr(frame.image), size, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode('.jpg', small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
        text = base64.b64encode(jpeg).decode()
        span = (frame.index,) * 3
        return cls(
            *span, assessment.own_doubt, reason, box, assessment.reference, (width, height), text
        )

    @property
    def weight(self) -> float:
        """What moments are ranked by: the doubt times the length."""
        return self.doubt * (self.last_frame - self.first_frame + 1)

    def __str__(self) -> str:
        return f'frame {self.frame}: {self.reason}'


class MomentPicker:
    """Sees the assessments of a run in turn, and holds only the few moments that weigh most."""

    def __init__(self) -> None:
        self._moments: list[Moment] = []
        self._start: Moment | None = None

    def add(self, assessment: Assessment) -> None:
        """Look at the next frame."""
        self._start = self._start or Moment.of(assessment, 'start')
        self._last = assessment
        if assessment.own_doubt < LEAST_DOUBT:
            return
        index = first = assessment.observation.frame.index
        moment = None
        if self._moments and index - self._moments[-1].last_frame <= GAP_FRAMES:
            moment = self._moments.pop()
            first = moment.first_frame
        if moment is None or assessment.own_doubt > moment.doubt:
            moment = Moment.of(assessment, assessment.reason)
        self._moments = [*self.moments(), replace(moment, first_frame=first, last_frame=index)]

    def moments(self) -> list[Moment]:
        """Return the doubtful moments, the worst first."""
        return sorted(self._moments, key=lambda moment: -moment.weight)[:MAX_MOMENTS]

    def ends(self) -> list[Moment]:
        """Return the first frame and the last."""
        return [self._start, Moment.of(self._last, 'end')] if self._start else []

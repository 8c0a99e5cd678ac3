"""Several targets, for programs without ROS."""

import logging
import math
import numbers
from collections.abc import Sequence, Sized
from typing import Any

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.clock import check_stamp
from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.frames import as_frame
from elm_sparse_tracker.core.settings import Value, settings_of
from elm_sparse_tracker.core.tracker import Tracker
from elm_sparse_tracker.tracks.detection import Detection, Request, check_count
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager
from elm_sparse_tracker.tracks.settings import TrackSettings

_LOG = logging.getLogger(__name__)
_UNSTAMPED_INTERVAL = 1 / 30


class MultiTracker:
    """Follows several targets. Bad input raises ValueError and leaves the tracks as they were."""

    def __init__(
        self, config: TrackerConfig | None = None, *, max_targets: int = 20, **settings: Value
    ) -> None:
        """Give each target a tracker of `config`.

        The keywords are the node's parameters for targets, such as `min_score`,
        `confirm_detections`, `lost_timeout`, `exit_timeout` and `threads`.
        """
        given: dict[str, Any] = {'max_targets': max_targets, 'history_duration': 0, **settings}
        checked = TrackSettings(**given)
        for name, value in given.items():
            settings_of(TrackSettings)[name].check(value)
        self._manager = TrackManager(_LOG.info, _LOG.warning)
        self._manager.configure(checked, Tracker(config).config)
        self._time = 0.0

    def update(
        self,
        image: Array,
        detections: Sequence[Detection] | None = None,
        stamp: float | None = None,
    ) -> dict[str, Estimate]:
        """Take the next image, and return the targets that it shows, by id.

        `detections` is None if the detector did not see this image, and empty if it found nothing.
        Without stamps, in seconds, images count as 30 a second. A box that is empty, not finite
        or outside the image is skipped, with a warning in the log.
        """
        pixels = as_frame(image).copy()  # `add` reads it later, and cameras reuse their buffers.
        check_stamp(stamp)
        _check([] if detections is None else detections)
        self._time += _UNSTAMPED_INTERVAL
        stamp_ns = round(stamp * 1e9) if stamp is not None and math.isfinite(stamp) else 0
        self._manager.step([StoredFrame(lambda: pixels, stamp_ns, self._time)])
        if detections is not None:
            self._manager.detect(detections)
        return {track.id: track.estimate for track in self._manager.in_sight}

    def add(self, box: Box) -> str:
        """Start a target on (x, y, w, h) in the image last given to `update`, and return its id."""
        if self._manager.history.newest is None:
            raise ValueError('there is no image: call update first')
        self._manager.request(Request(box))
        return self._manager.tracks[0].id

    def remove(self, target_id: str) -> None:
        """Forget a target."""
        self._manager.remove(target_id)

    def class_of(self, target_id: str) -> str:
        """Return the class that the detector has most often given a target."""
        return self._manager.find(target_id).class_id


def _check(detections: Sequence[Detection]) -> None:
    if not isinstance(detections, Sized):
        raise ValueError(f'the detections must be a list, not {type(detections).__name__}')
    check_count(len(detections))
    for it in detections:
        if not isinstance(it, Detection):
            raise ValueError('each detection must be a Detection(box, score, class_id)')
        if np.shape(it.box) != (4,) or not all(isinstance(x, numbers.Real) for x in it.box):
            raise ValueError(f'the box must be four finite numbers (x, y, w, h), not {it.box!r}')
        if not isinstance(it.score, numbers.Real):
            raise ValueError(f'the score must be a number, not {it.score!r}')

"""Several targets, for programs without ROS."""

import logging
import math
from collections.abc import Sequence
from typing import Any

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.clock import check_stamp
from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.core.frames import as_frame
from elm_sparse_tracker.core.settings import settings_of
from elm_sparse_tracker.core.tracker import Tracker
from elm_sparse_tracker.tracks.detection import Detection, Request, check_count, screen
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager
from elm_sparse_tracker.tracks.settings import TrackSettings

_LOG = logging.getLogger(__name__)
_UNSTAMPED_INTERVAL = 1 / 30


class MultiTracker:
    """Follows several targets. Bad input raises ValueError and leaves the tracks as they were."""

    def __init__(
        self,
        config: TrackerConfig | None = None,
        *,
        max_targets: int = 20,
        min_score: float = TrackSettings.min_score,
        confirm_detections: int = TrackSettings.confirm_detections,
        lost_timeout: float = TrackSettings.lost_timeout,
        exit_timeout: float = TrackSettings.exit_timeout,
        threads: int = TrackSettings.threads,
    ) -> None:
        """Each target gets a tracker of `config`. The rest are the node's parameters."""
        given: dict[str, Any] = {
            'max_targets': max_targets,
            'min_score': min_score,
            'confirm_detections': confirm_detections,
            'lost_timeout': lost_timeout,
            'exit_timeout': exit_timeout,
            'threads': threads,
        }
        for name, value in given.items():
            settings_of(TrackSettings)[name].check(value)
        self._manager = TrackManager(_LOG.info, _LOG.warning)
        self._manager.configure(TrackSettings(history_megabytes=0, **given), Tracker(config).config)
        self._time = 0.0

    def update(
        self,
        image: Array,
        detections: Sequence[Detection] | None = None,
        stamp: float | None = None,
    ) -> dict[str, Estimate]:
        """Take the next image, and return the targets that it shows, by id.

        `detections` is None if the detector did not see this image, and empty if it found nothing.
        Without stamps, in seconds, images count as 30 a second.
        """
        pixels = as_frame(image).copy()  # `add` reads it later, and cameras reuse their buffers.
        check_stamp(stamp)
        if detections is not None:
            check_count(len(detections))
            if not all(isinstance(detection, Detection) for detection in detections):
                raise ValueError('each detection must be a Detection(box, score, class_id)')
            if faults := screen(detections, pixels, self._manager.settings)[1]:
                raise ValueError(faults[0])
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
        """Return the class of the detection that started a target."""
        return self._manager.find(target_id).class_id

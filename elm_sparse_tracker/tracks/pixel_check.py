"""A sequential test of whether a detector's boxes are in the image's pixels."""

from collections.abc import Sequence

import numpy as np

from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.tracks.detection import Detection
from elm_sparse_tracker.tracks.flow import View
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.track import Track


class PixelCheck:
    """Counts votes until one side leads by `pixels_votes`. `candidates_size` decides it at once."""

    def __init__(self, settings: TrackSettings) -> None:
        self._settings = settings
        self._lead = settings.pixels_votes if settings.candidates_size else 0
        self._last: tuple[View, dict[Track, Box]] | None = None
        self._ways: dict[Track, tuple[complex, complex]] = {}

    @property
    def failed(self) -> bool:
        """Whether the boxes have shown that they are in other pixels."""
        return self._lead <= -self._settings.pixels_votes

    def check_bounds(self, detections: Sequence[Detection], view: View) -> None:
        """Vote against a message in which half of the boxes reach far beyond the image."""
        boxes = np.reshape([it.box for it in detections], (-1, 4))
        beyond = (boxes[:, :2] + boxes[:, 2:] / 2 > view.extent).any(axis=1)
        if len(boxes) > 1 and 2 * beyond.sum() >= len(boxes):
            self._vote(right=False)

    def check_motion(self, boxes: dict[Track, Box], view: View) -> None:
        """Whenever a track's boxes have moved by their size, vote on whether the image went too."""
        undecided = abs(self._lead) < self._settings.pixels_votes
        last, self._last = self._last, (view, boxes) if undecided else None
        if last is None:
            return
        before, old = last[0], {it: box for it, box in last[1].items() if it in boxes}
        camera, ways, self._ways = before.camera_shift(view), self._ways, {}
        flows = before.box_shifts(view, list(old.values()), [camera] * len(old), [])
        for track, flow in zip(old, flows, strict=True):
            if flow is not None:
                start, end = (complex(*Estimate.from_box(it[track]).center) for it in (old, boxes))
                way, flowed = ways.get(track, (0j, 0j))
                way, flowed = way + end - start - camera, flowed + flow - camera
                if abs(way) > track.state.side:
                    self._vote((flowed / way).real > self._settings.pixels_min_motion)
                else:
                    self._ways[track] = way, flowed

    def _vote(self, right: bool) -> None:
        if abs(self._lead) < self._settings.pixels_votes:
            self._lead += 1 if right else -1

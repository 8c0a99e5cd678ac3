"""How an operator's box relates to a detector's. It may be loose, tight, or on a part."""

import numpy as np
from numpy.typing import ArrayLike

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import coverage, overlap, overlaps
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.track import Track


def is_meant(mark: Box, box: Box, settings: TrackSettings) -> bool:
    """Tell whether a mark is on the whole of the object in a box, and not on its neighbour."""
    is_nested = max(coverage(mark, box), coverage(box, mark)) > settings.nested_share
    is_rough = is_nested and not _is_part(mark, box, settings)
    return overlap(mark, box) > (settings.match_iou if is_rough else settings.duplicate_iou)


def outlines(track: Track, frame: StoredFrame, boxes: ArrayLike) -> Array:
    """Tell which of `boxes` (M, 4) outline a target that the detector seldom or never reports.

    Its box may be rough at first. Later, a detection that fits it badly is another object.
    """
    settings, mark = track.settings, track.state_at(frame).expected
    may_be_rough = track.is_new_in(frame) & ~_is_part(mark, boxes, settings)
    least = np.where(may_be_rough, settings.match_iou, settings.duplicate_iou)
    return overlaps(mark, boxes)[0] > least


def is_loose(track: Track, frame: StoredFrame, box: Box) -> bool:
    """Tell whether a box is a new track's first detection, and fills only a part of its mark."""
    if track.hits or not track.is_new_in(frame):
        return False
    settings, mark = track.settings, track.state_at(frame).expected
    is_within = coverage(box, mark).item() > settings.nested_share
    return is_within and overlap(box, mark) < settings.duplicate_iou


def _is_part(mark: Box, boxes: ArrayLike, settings: TrackSettings) -> Array:
    """Tell for each of `boxes` (M, 4) whether a mark lies within it and leaves out its centre.

    A mark on a head does that. One that is merely tight holds the centre.
    """
    boxes = np.reshape(boxes, (-1, 4))
    centers = (boxes[:, :2] + boxes[:, 2:] / 2 - mark[:2]) / mark[2:]
    is_beside = ((centers < 0) | (centers > 1)).any(axis=1)
    return is_beside & (coverage(mark, boxes)[0] > settings.nested_share)

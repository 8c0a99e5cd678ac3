"""How an operator's box relates to a detector's. It may be loose, tight, or on a part."""

import numpy as np
from numpy.typing import ArrayLike

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import coverage, overlap, overlaps
from elm_sparse_tracker.core.estimate import Box, Estimate
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.settings import TrackSettings
from elm_sparse_tracker.tracks.track import Track


def is_meant(mark: Box, box: Box, settings: TrackSettings) -> bool:
    """Tell whether a mark is on the whole of the object in a box, and not on its neighbour."""
    is_nested = max(coverage(mark, box), coverage(box, mark)).item() > settings.nested_share
    return _fits(mark, box, is_nested, settings).item()


def outlines(track: Track, frame: StoredFrame, boxes: ArrayLike) -> Array:
    """Tell which of `boxes` (M, 4) outline a target that the detector seldom or never reports.

    Its box may be rough at first. Later, a detection that fits it badly is another object.
    """
    return _fits(track.state_at(frame).expected, boxes, track.is_new_in(frame), track.settings)


def is_loose(track: Track, frame: StoredFrame, box: Box) -> bool:
    """Tell whether a box is a new track's first detection, and fills only a part of its mark."""
    if track.hits or not track.is_new_in(frame):
        return False
    settings, mark = track.settings, track.state_at(frame).expected
    is_within = coverage(box, mark).item() > settings.nested_share
    return is_within and overlap(box, mark) < settings.duplicate_iou


def _fits(mark: Box, boxes: ArrayLike, is_rough: bool, settings: TrackSettings) -> Array:
    least = settings.match_iou if is_rough else settings.duplicate_iou
    return (overlaps(mark, boxes)[0] > least) & ~_is_part(mark, boxes, settings)


def _is_part(mark: Box, boxes: ArrayLike, settings: TrackSettings) -> Array:
    """Tell for each of `boxes` (M, 4) whether a mark lies within it, and away from its centre.

    A mark on a head leaves out the centre. One on a member of a group lies to one side, and one
    on a child in front lies low. One on the upper body is taken for the whole.
    """
    boxes = np.reshape(boxes, (-1, 4))
    centers, own = boxes[:, :2] + boxes[:, 2:] / 2, Estimate.from_box(mark)
    right, down = ((own.center - centers) / own.size).T
    is_above = mark[1] + mark[3] < centers[:, 1]
    is_beside = is_above | (np.maximum(np.abs(right), down) > settings.aside_share)
    return is_beside & (coverage(mark, boxes)[0] > settings.nested_share)

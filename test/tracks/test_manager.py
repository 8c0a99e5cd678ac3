"""A request waits for the image of its stamp, and is applied to no other."""

import numpy as np
import pytest

from elm_sparse_tracker.tracks.detection import Request
from elm_sparse_tracker.tracks.history import StoredFrame
from elm_sparse_tracker.tracks.manager import TrackManager


@pytest.mark.parametrize(
    ('stamps', 'state', 'causes'),
    [((11, 12), 'tracking', []), ((1, 12), 'idle', ['the clock went back before its image came'])],
)
def test_a_pick_does_not_outlast_a_jump_back_of_the_clock(stamps, state, causes):
    image, warnings = np.random.default_rng(0).integers(0, 255, (96, 128), np.uint8), []
    manager = TrackManager(print, warnings.append)
    manager.step([StoredFrame(lambda: image, 10 * 10**8, 0.0)])
    assert not manager.request(Request((40, 30, 30, 30), stamp_ns=12 * 10**8))
    for count, stamp in enumerate(stamps, 1):
        manager.step([StoredFrame(lambda: image, stamp * 10**8, count / 10)])
    assert manager.state == state
    assert warnings == [f'refused a target: {it}' for it in causes]

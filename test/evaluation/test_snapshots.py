import numpy as np

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.evaluation.snapshots import SnapshotTaker
from elm_sparse_tracker.io.frame import Frame

ON, OFF = (0, 0, 9, 9), (50, 0, 9, 9)


def reasons(steps):
    taker = SnapshotTaker()
    for index, (box, lost, truth) in enumerate(steps):
        frame = Frame(index, np.zeros((20, 800), np.uint8), 0, 0)
        taker.consider(frame, Estimate.from_box(box, lost=lost), truth, absent=False)
    return {snapshot.index: snapshot.reason for snapshot in taker.snapshots}


def test_each_failure_is_shown_once_even_with_sparse_annotation():
    good, astray, unknown = (ON, False, ON), (OFF, False, ON), (OFF, False, None)
    steps = [good, astray, unknown, astray, good, (ON, True, ON)]
    assert reasons(steps) == {0: 'start', 1: 'off the target', 5: 'reports lost'}


def test_without_ground_truth_the_first_losses_are_shown():
    assert list(reasons([(ON, index % 2 == 1, None) for index in range(20)])) == [0, 1, 3, 5, 7]

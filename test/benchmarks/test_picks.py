"""Which runs `benchmark identities` makes of an annotation."""

from types import SimpleNamespace

import numpy as np

from elm_sparse_tracker import Detection
from elm_sparse_tracker.benchmarks.identities import Crowd, later_picks


def test_people_are_picked_again_every_four_seconds_while_they_stay_and_are_detected():
    left, right = (10, 10, 20, 40), (60, 10, 20, 40)
    truth, counts = np.tile([left, right], (140, 1, 1)).astype(float), np.ones((140, 2), bool)
    detections = {1: [], 41: [Detection(left), Detection(right)], 79: [Detection(right)]}
    crowd = Crowd([SimpleNamespace(image=np.zeros((100, 100)))], 10, {}, detections)
    assert later_picks(crowd, truth, counts) == [(0, 40, 140), (1, 40, 140), (1, 80, 140)]

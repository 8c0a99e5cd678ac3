import math
from importlib.util import find_spec

import pytest

from elm_sparse_tracker import Detection
from elm_sparse_tracker.evaluation.identities import score

BOX, OTHER = (50, 50, 10, 20), (90, 50, 10, 20)


def test_a_switch_halfway_and_rows_that_count_neither_way(unavailable):
    if not find_spec('motrics'):
        unavailable('needs motrics')
    rows = [Detection(BOX, 1, id='1'), Detection(OTHER, 0, id='2')]
    truth = dict.fromkeys((0, 5, 10, 15), rows)
    boxes = {index: {'a' if index < 10 else 'b': BOX, 'c': OTHER} for index in range(20)}
    scores = score(truth, boxes)
    assert (scores.idf1, scores.mota, scores.id_switches) == (0.5, 0.75, 1)
    assert scores.hota == pytest.approx(math.sqrt(0.5))

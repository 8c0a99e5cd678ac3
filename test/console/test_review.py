"""A recording behind the page, without a browser."""

import threading
import time

import cv2
import numpy as np

from elm_sparse_tracker.console.backend import Command, Viewer
from elm_sparse_tracker.console.review import Review
from elm_sparse_tracker.io.sources import open_source


def test_the_last_seek_counts_though_an_earlier_one_was_the_same(tmp_path):
    for index in range(8):
        cv2.imwrite(str(tmp_path / f'{index}.png'), np.full((32, 32), index, np.uint8))
    review, viewer = Review(lambda: open_source(tmp_path), None, []), Viewer()
    for frame in (5, 6, 5):
        review.submit(Command(viewer, 'seek', frame=frame))
    player = threading.Thread(target=review.play, daemon=True)
    player.start()
    deadline = time.monotonic() + 20
    while not (review.picture and review.picture.frame == '5'):
        assert time.monotonic() < deadline, 'waited in vain'
        time.sleep(0.01)
    review.close()
    player.join()
    assert review.picture.decode().max() == 5

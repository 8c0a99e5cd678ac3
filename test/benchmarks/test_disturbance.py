import cv2
import numpy as np
import pytest

from elm_sparse_tracker.benchmarks.disturbance import disturb, zoomed

BOX, AIM = np.array([30.0, 40, 12, 10]), np.array([40.0, 50])
IMAGE = cv2.rectangle(np.full((150, 200, 3), 100, np.uint8), (30, 40, 12, 10), (0, 0, 250), -1)


def test_nothing_changes_before_the_step():
    for view in ('exposure', 'colour', 'zoom'):
        np.testing.assert_array_equal(disturb(view, IMAGE, None), IMAGE)
    np.testing.assert_array_equal(disturb('hot object', IMAGE, None), disturb('16-bit', IMAGE, AIM))


def test_exposure_and_colour():
    np.testing.assert_array_equal(disturb('exposure', IMAGE, AIM), IMAGE // 2)
    assert disturb('colour', IMAGE, AIM)[0, 0].tolist() == [60, 100, 140]


def test_the_hot_object_is_small_and_far_from_the_target():
    image = disturb('hot object', IMAGE, AIM)
    hot = image != disturb('16-bit', IMAGE, AIM)
    assert image.dtype == np.uint16
    assert hot.mean() == pytest.approx(0.04, abs=0.002)
    assert hot[-1, -1]


def test_the_zoomed_truth_describes_the_pixels():
    red = cv2.boundingRect((disturb('zoom', IMAGE, AIM)[..., 2] > 175).astype(np.uint8))
    assert red == tuple(zoomed(BOX, AIM, (200, 150))) == (20, 30, 24, 20)
    assert np.isnan(zoomed(BOX, np.array([190, 50]), (200, 150))).all()

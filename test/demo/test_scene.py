import dataclasses
import math

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.demo import crossing, flight
from elm_sparse_tracker.demo.scene import VEHICLES, Camera, Scene


@pytest.fixture(scope='module')
def scene():
    return Scene()


def vehicle_pixels(scene, seconds, camera):
    """Return where the image differs from that of a time when the vehicle is far away."""
    difference = cv2.absdiff(scene.render(seconds, camera), scene.render(-100.0, camera))
    return difference.max(axis=2) > 20


@pytest.mark.parametrize(('seconds', 'zoom', 'size'), [(0, 1, (640, 480)), (3, 1.4, (1280, 720))])
def test_the_ground_truth_is_the_rectangle_around_the_drawn_vehicle(scene, seconds, zoom, size):
    camera = Camera(tuple(VEHICLES[0].position(seconds) + np.array([40.3, -25.6])), zoom, size)
    truth = scene.truth(seconds, camera)
    rows, columns = np.nonzero(vehicle_pixels(scene, seconds, camera))
    offsets = columns + 0.5 + 1j * (rows + 0.5) - complex(*truth.center)
    upright = offsets * np.exp(1j * truth.angle)  # With y down, this turns clockwise on screen.
    extent = [-upright.real.min(), upright.real.max(), -upright.imag.min(), upright.imag.max()]
    assert extent == pytest.approx(np.repeat(truth.size, 2) / 2, abs=camera.scale)


def test_the_target_turns_changes_size_disappears_and_comes_back(scene):
    truths = [flight.truth_at(scene, index) for index in range(flight.FRAMES)]
    assert np.ptp([truth.angle for truth in truths]) > math.radians(40)
    assert max(it.size[0] for it in truths) > 1.3 * min(it.size[0] for it in truths)
    hidden = [index for index, truth in enumerate(truths) if truth.lost]
    assert len(hidden) == hidden[-1] - hidden[0] + 1 > flight.FPS
    assert truths[0].score == truths[-1].score == 1
    seconds = hidden[2] / flight.FPS
    assert not vehicle_pixels(scene, seconds, flight.camera_at(seconds)).any()


def test_the_scorecard_counts_each_part_of_the_flight():
    seen = Estimate.from_box((0, 0, 10, 10))
    half, hidden = dataclasses.replace(seen, score=0.5), Estimate.from_box(seen.box, 0, lost=True)
    off = Estimate.from_box((5, 0, 10, 10))
    scorecard = flight.Scorecard()
    for truth, found in [(seen, seen), (seen, off), (half, None), (hidden, off), (hidden, None)]:
        scorecard.add(truth, found)
    scorecard.add(seen, None)
    assert str(scorecard).splitlines() == [
        'Before the wood:  followed in 1 of 2 frames, mean overlap 0.67',
        'Under the wood:   reported as lost in 1 of 2 frames',
        'After the wood:   followed in 0 of 1 frames, mean overlap 0.00',
    ]


def test_the_look_alikes_cover_each_other_and_the_detector_then_misses_one():
    scene = crossing.Crossing()
    counts = [len(scene.detect(index)) for index in range(0, crossing.FRAMES, 5)]
    assert (counts[0], min(counts), counts[-1]) == (3, 2, 3)


def test_the_id_scorecard_shows_a_swap():
    truths = [(0, 0, 10, 10), (50, 0, 10, 10), (90, 0, 10, 10)]
    first, second, _ = map(Estimate.from_box, truths)
    scorecard = crossing.IdScorecard()
    for found in ({}, {'a': first, 'b': second}, {'b': first}):
        scorecard.add(truths, found)
    assert str(scorecard).splitlines() == [
        'Pickup 1: followed in 2 of 3 frames; id a, then b',
        'Pickup 2: followed in 1 of 3 frames; id b',
        'Pickup 3: followed in 0 of 3 frames; id none',
    ]

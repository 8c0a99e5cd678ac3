"""The three nodes in closed loop, and the benchmark's figures, on small frames."""

import itertools
import math
import re

import numpy as np
import pytest

from elm_sparse_tracker.benchmarks import following as benchmark
from elm_sparse_tracker.benchmarks.following import ground_errors
from elm_sparse_tracker.ros.common.messages import vector
from elm_sparse_tracker.ros.tools import follow_demo, simulation

SIZE = (320, 240)


def run(rig, mode, seconds):
    return [step for step, _ in simulation.closed_loop(rig.runner, mode, SIZE, seconds)]


def test_stand_off_holds_its_distance_through_a_turn_stops_behind_the_van_and_catches_up(rig):
    # The search is random, and starts after as many frames as discovery takes. If it finds
    # the walker too late, the rover must stay where it stopped.
    for _ in range(6):
        steps = run(rig, 'stand_off', seconds=17)
        errors = simulation.level_distances(steps) - 3
        assert all(step.in_view for step in steps[: 11 * simulation.RATE])
        assert np.abs(errors[: 8 * simulation.RATE]).max() < 0.5
        assert errors.min() > -0.5
        behind_the_van = steps[round(10.5 * simulation.RATE) : round(10.9 * simulation.RATE)]
        assert not any(step.odometry for step in behind_the_van)
        assert np.ptp([step.camera for step in behind_the_van], axis=0).max() < 0.05
        if abs(errors[-1]) < 0.2:
            break
        unseen = itertools.takewhile(lambda it: not it.odometry, steps[11 * simulation.RATE :])
        assert all(math.dist(it.camera, behind_the_van[0].camera) < 0.1 for it in unseen)
    assert abs(errors[-1]) < 0.2
    assert all(step.in_view for step in steps)
    assert follow_demo.plot(steps).startswith(b'\x89PNG')


def test_overhead_stays_above_the_walker_and_descends_no_further_than_its_floor(rig):
    steps = run(rig, 'overhead', seconds=5)
    assert all(step.in_view for step in steps)
    assert simulation.level_distances(steps).max() < 0.7
    assert 6 <= min(step.camera[2] for step in steps) < 6.3


def test_a_gimbal_keeps_the_walker_in_view_and_the_localizer_on_the_walker(rig):
    steps = run(rig, 'gimbal', seconds=7)
    assert all(step.in_view for step in steps)
    assert (steps[-1].camera == steps[0].camera).all()
    assert steps[-1].found.center == pytest.approx((160, 120), abs=30)
    assert vector(steps[-1].odometry.twist.twist.linear) == pytest.approx((0, 1.4, 0), abs=0.6)


def test_the_range_is_right_despite_holes_and_background(rig, monkeypatch):
    monkeypatch.setattr(benchmark, 'DEPTH_CASES', 3)
    errors = re.findall(r'([\d.]+)%', benchmark.depth_table(rig.runner, None))
    assert len(errors) == 6
    assert max(map(float, errors)) < 1


def test_true_boxes_of_a_real_video_meet_the_ground_where_they_were_annotated(rig, shared):
    errors = [error for error, _ in ground_errors(rig.runner, shared / 'crowd', tracked=False)]
    assert np.isfinite(errors).all()
    assert np.median(errors) < 0.13

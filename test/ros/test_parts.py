"""The node's small objects, on their own."""

import array
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import ObjectHypothesis, ObjectHypothesisWithPose

from elm_sparse_tracker import Estimate, TrackerConfig
from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import (
    Request,
    request_from_detection,
    to_detection,
    to_stamp,
)
from elm_sparse_tracker.ros.tracker.clicks import Clicks
from elm_sparse_tracker.ros.tracker.history import History, Shot
from elm_sparse_tracker.ros.tracker.target import Pursuit


def shot(stamp_ns, arrival=0.0, size=0):
    header = Header(stamp=to_stamp(stamp_ns))
    return Shot(Image(header=header, data=array.array('B', bytes(size))), arrival)


@given(st.lists(st.tuples(st.integers(0, 50), st.floats(0, 1), st.integers(0, 9000)), min_size=1))
def test_the_history_stays_ordered_and_within_its_bounds(arrivals):
    history, now = History(), 0.0
    for stamp_ns, pause, size in arrivals:
        now += pause
        history.add(newest := shot(stamp_ns, now, size), seconds=1.5, megabytes=0.02)
    kept = history.since(-1)
    assert kept[-1] is newest
    assert [it.stamp_ns for it in kept] == sorted(it.stamp_ns for it in kept)
    assert now - kept[0].arrival <= 1.5
    assert sum(len(it.message.data) for it in kept) <= 20000


def test_the_history_finds_the_nearest_stamp_in_the_current_lap_of_a_bag():
    history = History()
    for arrival, stamp_ns in enumerate([10, 20, 30, 40, 10, 20, 30]):
        history.add(shot(stamp_ns, arrival), seconds=99, megabytes=1)
    assert [it.arrival for it in history.since(22)] == [5, 6]
    assert not history.holds(40)


def test_without_time_to_catch_up_the_pursuit_still_reaches_the_newest_frame(clip):
    pursuit = Pursuit(inform=print, warn=pytest.fail)
    pursuit.configure(NodeSettings(catch_up_time=0.0), TrackerConfig.preset())
    headers = [Header(stamp=to_stamp(frame.stamp_ns)) for frame in clip.frames[:4]]
    shots = [Shot(to_message(f.image, h), 0.0) for f, h in zip(clip.frames, headers, strict=False)]
    pursuit.step(shots)
    assert pursuit.request(Request(clip.truths[0].box, shots[0].stamp_ns))
    assert pursuit.target.shot is shots[-1]


def test_a_stray_click_does_not_become_a_corner():
    clicks, settings = Clicks(), NodeSettings()
    assert clicks.add(5, 5, 0.0, settings) is None
    assert clicks.add(50, 40, 60.0, settings) is None
    assert clicks.add(30, 70, 62.0, settings) == (30, 40, 20, 30)


def test_a_turned_detection_gives_an_upright_box_and_its_best_class():
    estimate = Estimate((100, 50), (40, 10), math.pi / 2, 0.2, lost=False)
    detection = to_detection(estimate, Header(), 'a', 'dog', oriented=True)
    best = ObjectHypothesis(class_id='cat', score=0.7)
    detection.results.append(ObjectHypothesisWithPose(hypothesis=best))
    request = request_from_detection(detection)
    assert request.box == pytest.approx((95, 30, 10, 40))
    assert (request.id, request.class_id) == ('a', 'cat')

"""The camera protocol, on a clock of the test's own. Numbers are those of the specification."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip('pymavlink')

from pymavlink.dialects.v20 import common as mavlink

from elm_sparse_tracker.mavlink.camera import Camera
from elm_sparse_tracker.mavlink.picture import Picture
from elm_sparse_tracker.mavlink.settings import MavlinkSettings

ACCEPTED, TRY_LATER, DENIED, UNSUPPORTED = 0, 1, 2, 3
POINT, RECTANGLE, STOP, INTERVAL, REQUEST = 2004, 2005, 2010, 511, 512
CORNERS = (0.25, 0.5, 0.5, 0.75)


def over_the_wire(message, system=255, component=190):
    packet = message.pack(mavlink.MAVLink(None, system, component))
    return mavlink.MAVLink(None).decode(bytearray(packet))


class Bench:
    """A camera, with a tracker that answers 50 frames a second and notes what it is told."""

    def __init__(self, seconds=1.0, **settings):
        self.sent, self.orders, self.warnings = [], [], []
        self.now, self.box = 0.0, None
        settings = MavlinkSettings(**settings)
        self.camera = Camera(self._send, self._choose, None, settings, self.warnings.append)
        self.run(seconds)

    def _send(self, message):
        self.sent.append(over_the_wire(message, 1, 100))

    def _choose(self, place, stamp_ns):
        self.orders.append((place, stamp_ns) if place else 'drop')

    def run(self, seconds, tracker=True):
        """Let time pass, and return the state in each tracking status that is sent."""
        self.sent.clear()
        for _ in range(round(seconds * 50)):
            self.now += 0.02
            self.camera.timeline.add(Picture(round(self.now * 1e9), 640, 480, self.now))
            if tracker:
                self.camera.report_box(self.box, round(self.now * 1e9), self.now)
            self.camera.update(self.now)
        return [it.tracking_status for it in self.sent if it.id == 275]

    def command(self, number, *values, target=(1, 100), confirmation=0):
        """Return the result, or None if there is no answer."""
        values = [*values, *[0] * (7 - len(values))]
        message = mavlink.MAVLink_command_long_message(*target, number, confirmation, *values)
        self.sent.clear()
        self.camera.receive(over_the_wire(message), self.now)
        return self.sent[0].result if self.sent else None


def test_it_is_silent_until_it_knows_the_resolution():
    bench = Bench(seconds=0)
    bench.camera.update(5.0)
    assert not bench.sent
    assert bench.command(REQUEST, 259) == bench.command(RECTANGLE, *CORNERS) == TRY_LATER
    bench.run(3)
    beats = [(it.type, it.autopilot) for it in bench.sent if it.get_type() == 'HEARTBEAT']
    assert beats == [(30, 8)] * 3


def test_without_video_it_announces_none():
    bench = Bench()
    assert bench.command(REQUEST, 259) == ACCEPTED
    assert bench.sent[1].flags == 512 + 1024
    assert bench.command(REQUEST, 269) == bench.command(2502, 1) == DENIED


def test_it_can_claim_to_record_but_refuses_to():
    bench = Bench(announce_recording=True)
    bench.command(REQUEST, 259)
    assert bench.sent[1].flags & 1
    assert bench.command(2500) == UNSUPPORTED


@pytest.mark.parametrize('delay', [0.0, 0.5, 2.0])
def test_a_pick_names_the_frame_that_the_pilot_saw(delay):
    bench = Bench(seconds=3, video_delay=delay)
    assert bench.command(RECTANGLE, *CORNERS) == bench.command(POINT, 0.5, 0.25, 0.125) == ACCEPTED
    stamp = pytest.approx((3 - delay) * 1e9, abs=2.1e7)
    assert bench.orders == [((160, 240, 160, 120), stamp), ((320, 120, 160), stamp)]


def test_frames_from_before_a_jump_back_in_time_are_not_picked_in():
    bench = Bench()
    bench.camera.timeline.add(Picture(7, 640, 480, bench.now))
    bench.command(POINT, 0.5, 0.5, 0)
    assert bench.orders == [((320, 240, 0), 7)]


def test_a_pick_from_before_a_resize_is_told_to_try_again_and_then_works():
    bench = Bench()
    bench.camera.timeline.add(Picture(round(bench.now * 1e9) + 1, 320, 240, bench.now))
    assert (bench.command(POINT, 0.5, 0.5, 0), bench.orders) == (TRY_LATER, [])
    bench.run(1)
    assert bench.command(POINT, 0.5, 0.5, 0, confirmation=1) == ACCEPTED
    assert len(bench.orders) == 1


def test_a_box_from_before_a_resize_keeps_its_place_in_the_picture():
    bench = Bench()
    bench.box = 160, 240, 160, 120
    bench.run(0.1)
    bench.camera.timeline.add(Picture(round(bench.now * 1e9) + 1, 320, 240, bench.now))
    bench.command(REQUEST, 275)
    status = bench.sent[1]
    assert (status.rec_top_x, status.rec_top_y, status.rec_bottom_x, status.rec_bottom_y) == CORNERS


def test_a_command_int_is_taken_too():
    bench = Bench()
    message = mavlink.MAVLink_command_int_message(1, 100, 0, RECTANGLE, 0, 0, *CORNERS, 0, 0, 0)
    bench.camera.receive(over_the_wire(message), bench.now)
    assert len(bench.orders) == 1


@pytest.mark.parametrize(
    'command',
    [
        (POINT, math.nan, 0.5, 0),
        (POINT, 0.5, 1.01, 0),
        (POINT, 0.5, 0.5, -1),
        (RECTANGLE, -0.1, 0.1, 0.5, 0.5),
        (RECTANGLE, 0.1, 0.1, math.inf, 0.5),
        (RECTANGLE, 0.5, 0.5, 0.1, 0.1),
        (RECTANGLE, 0.5, 0.5, 0.501, 0.9),
        (REQUEST, math.nan),
        (REQUEST, 148),
        (INTERVAL, 275, math.nan),
        (INTERVAL, 30, 1000),
    ],
)
def test_bad_values_are_denied(command):
    bench = Bench()
    assert bench.command(*command) == DENIED
    assert not bench.orders


def test_only_commands_for_this_camera_are_answered():
    bench = Bench(system_id=7)
    for target in [(1, 100), (7, 1), (7, 101), (2, 0)]:
        assert bench.command(STOP, target=target) is None
    assert not bench.orders
    for target in [(7, 100), (7, 0), (0, 0)]:
        assert bench.command(STOP, target=target) == ACCEPTED
    assert (bench.sent[0].target_system, bench.sent[0].target_component) == (255, 190)
    arm, take_photo = 400, 2000
    assert bench.command(arm, 1, target=(7, 100)) == UNSUPPORTED
    assert bench.command(take_photo, target=(7, 0)) == UNSUPPORTED
    assert bench.command(arm, 1, target=(7, 0)) is None


def test_a_retransmission_is_acknowledged_and_picks_nothing():
    bench = Bench()
    for _ in range(3):  # as QGroundControl repeats it
        assert bench.command(RECTANGLE, *CORNERS) == ACCEPTED
        bench.run(3)
    bench.command(STOP)
    assert bench.command(RECTANGLE, *CORNERS, confirmation=2) == ACCEPTED
    assert bench.orders[1:] == ['drop']
    bench.command(RECTANGLE, *CORNERS)
    bench.run(10)
    bench.command(RECTANGLE, *CORNERS)
    bench.command(POINT, 0.5, 0.5, 0, confirmation=1)  # Its first copy was lost.
    assert len(bench.orders) == 5


def test_a_flood_is_told_to_try_later_but_a_stop_gets_through():
    bench = Bench()
    picks = [bench.command(POINT, index / 1000, 0.5, 0) for index in range(1000)]
    requests = [bench.command(REQUEST, 259) for _ in range(1000)]
    assert picks.count(TRY_LATER) == 1000 - len(bench.orders) > 990
    assert requests.count(TRY_LATER) > 900
    assert bench.command(STOP) == ACCEPTED
    bench.run(1.1)
    assert bench.command(RECTANGLE, *CORNERS) == bench.command(REQUEST, 259) == ACCEPTED


@given(
    st.sampled_from([POINT, RECTANGLE, STOP, INTERVAL, REQUEST, 521, 2502]) | st.integers(0, 65535),
    st.lists(st.floats(width=32) | st.floats(0, 1, width=32) | st.just(275), max_size=7),
)
def test_any_command_gets_one_answer_and_any_pick_lies_in_the_picture(number, values):
    bench = Bench(seconds=0.1)
    assert bench.command(number, *values) in (ACCEPTED, DENIED, UNSUPPORTED)
    assert [it.get_type() for it in bench.sent].count('COMMAND_ACK') == 1
    bench.run(0.1)
    for place, _ in (order for order in bench.orders if order != 'drop'):
        assert 0 <= place[0] <= 640 and 0 <= place[1] <= 480


def test_the_box_streams_at_the_rate_that_is_asked_for():
    bench = Bench(status_rate=5)
    bench.box = (-64, 240, 224, 480)
    assert bench.run(2) == [1] * 10
    status = next(it for it in bench.sent if it.id == 275)
    corners = (status.rec_top_x, status.rec_top_y, status.rec_bottom_x, status.rec_bottom_y)
    assert corners == (0, 0.5, 0.25, 1)
    assert (status.tracking_mode, status.target_data) == (2, 4)
    assert math.isnan(status.point_x)
    for microseconds, count in [(500_000, 4), (-1, 0), (0, 10)]:
        assert bench.command(INTERVAL, 275, microseconds) == ACCEPTED
        assert len(bench.run(2)) == pytest.approx(count, rel=0.25)


def test_the_box_is_cleared_at_once_even_if_the_stream_is_slow_or_off():
    for microseconds in (60e6, -1):
        bench = Bench()
        bench.box = (10, 10, 50, 50)
        bench.run(1)
        bench.command(INTERVAL, 275, microseconds)
        bench.box = None
        assert bench.run(0.02) == [0]


def test_a_silent_tracker_clears_the_box_again_and_again_and_takes_no_pick():
    bench = Bench(tracker_timeout=0.3)
    bench.box = (10, 10, 50, 50)
    bench.run(1)
    assert bench.run(0.34, tracker=False)[-1] == 0
    assert bench.run(3, tracker=False) == [0, 0, 0]
    assert bench.command(RECTANGLE, *CORNERS) == TRY_LATER


@pytest.mark.parametrize(
    ('kind', 'sender', 'wanted', 'is_heard'),
    [(6, 255, 0, True), (6, 254, 254, True), (6, 255, 254, False), (2, 1, 0, False)],
)
def test_only_the_ground_stations_heartbeat_counts(kind, sender, wanted, is_heard):
    camera = Bench(ground_station_id=wanted, ground_station_timeout=2).camera
    camera.receive(over_the_wire(mavlink.MAVLink_heartbeat_message(kind, 8, 0, 0, 4, 3), sender), 5)
    assert camera.hears_ground_station(6.9) == is_heard
    assert not camera.hears_ground_station(7.1)

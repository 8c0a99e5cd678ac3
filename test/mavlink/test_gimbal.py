import pytest

pytest.importorskip('pymavlink')

from pymavlink.dialects.v20 import common as mavlink

from elm_sparse_tracker.mavlink.gimbal import Gimbal
from elm_sparse_tracker.mavlink.settings import MavlinkSettings

DOWN_LEFT, ZERO = (0.25, 0.5), (0, 0)


class Bench:
    def __init__(self):
        self.sent, self.warnings, self.now = [], [], 0.0
        self.gimbal = Gimbal(self.sent.append, MavlinkSettings(), self.warnings.append)

    def run(self, rates, steps=1):
        for _ in range(steps):
            self.now += 0.05
            self.gimbal.update(rates, self.now)
        return self.take()

    def take(self):
        """Return what was sent: 'claim', 'release', or the rates up and to the right."""
        sent, self.sent[:] = list(self.sent), []
        return [
            (it.angular_velocity_y, it.angular_velocity_z)
            if it.id == 282
            else {(1, 100): 'claim', (-3, -3): 'release'}[it.param1, it.param2]
            for it in sent
        ]

    def answer(self, message):
        message.pack(mavlink.MAVLink(None, 1, 1))
        self.gimbal.receive(message)

    def acknowledge(self, result=0):
        self.answer(mavlink.MAVLink_command_ack_message(1001, result, 0, 0, 1, 100))


def test_it_takes_control_first_and_releases_it_only_after_several_zeros():
    bench = Bench()
    assert bench.run(None, 5) == []
    assert bench.run(DOWN_LEFT) == ['claim', (-0.25, -0.5)]
    bench.acknowledge()
    assert bench.run(DOWN_LEFT, 40) == [(-0.25, -0.5)] * 40
    *zeros, last = bench.run(None, 5)
    assert len(zeros) > 1 and set(zeros) == {ZERO} and last == 'release'
    bench.acknowledge()
    assert bench.run(None, 40) == []
    assert not bench.warnings


def test_closing_stops_and_releases_at_once():
    bench = Bench()
    bench.run(DOWN_LEFT)
    bench.gimbal.close()
    assert list(dict.fromkeys(bench.take())) == [ZERO, 'release']


def test_a_manager_that_is_silent_or_refuses_is_reported():
    bench = Bench()
    assert 1 < bench.run(DOWN_LEFT, 200).count('claim') < 5
    bench.acknowledge(result=4)
    assert ['does not answer' in bench.warnings[0], 'refused' in bench.warnings[1]] == [True] * 2


def test_a_pilot_who_takes_the_gimbal_keeps_it():
    bench = Bench()
    bench.run(DOWN_LEFT)
    bench.acknowledge()
    bench.answer(mavlink.MAVLink_gimbal_manager_status_message(0, 0, 1, 255, 190, 0, 0))
    assert set(bench.run(DOWN_LEFT, 5)) == {ZERO, 'release'}  # ArduPilot would keep turning.
    bench.acknowledge()
    assert bench.run(None, 5) + bench.run(DOWN_LEFT) == []
    bench.gimbal.note_pick()
    assert bench.run(DOWN_LEFT)[0] == 'claim'


def test_a_pilot_who_takes_the_gimbal_while_the_target_is_hidden_keeps_it_too():
    bench, pilot = Bench(), mavlink.MAVLink_gimbal_manager_status_message(0, 0, 1, 255, 190, 0, 0)
    for _ in range(2):
        bench.answer(pilot)  # A pick takes it from whoever has it.
        assert bench.run(DOWN_LEFT)[0] == 'claim'
        bench.acknowledge()
        assert bench.run(None, 5)[-1] == 'release'
        bench.acknowledge()
        bench.answer(pilot)
        assert bench.run(DOWN_LEFT, 5) == []
        bench.gimbal.note_pick()


def test_a_pilot_who_takes_the_gimbal_between_the_pick_and_the_first_turn_keeps_it():
    bench = Bench()
    bench.answer(mavlink.MAVLink_gimbal_manager_status_message(0, 0, 1, 0, 0, 0, 0))
    bench.gimbal.note_pick()
    bench.answer(mavlink.MAVLink_gimbal_manager_status_message(0, 0, 1, 255, 190, 0, 0))
    assert bench.run(DOWN_LEFT, 5) == []

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elm_sparse_tracker.control.follower import Follower, Position
from elm_sparse_tracker.control.limits import STOP, Command, within_speeds
from elm_sparse_tracker.control.selection import Reading, Sighting
from elm_sparse_tracker.control.settings import FollowerSettings
from elm_sparse_tracker.demo.walk import camera_pose
from elm_sparse_tracker.spatial.kalman import State

STEP = 0.05
FAST = {'max_forward_speed': 4, 'max_climb_speed': 3, 'max_yaw_rate': 1.5}


class Robot:
    """A follower on a robot that obeys after a lag, with a perfect tracker that is 100 ms late."""

    def __init__(self, position=(0, 0, 0), **values):
        self.warnings, self.now, self.pose_age = [], 100.0, 0.0
        self.position, self.yaw, self.speeds = np.array(position, float), 0.0, np.zeros(5)
        self.follower = Follower(self.pose, self.warnings.append)
        self.follower.settings = FollowerSettings(**values)
        self.selection = self.follower.selection

    def pose(self, frame):
        level = camera_pose(self.position, self.yaw, 0).levelled(optical=True)
        return round((self.now - self.pose_age) * 1e9), level

    def see(
        self,
        target_id='1',
        size=40,
        center=(100, 100),
        ray=(0.1, -0.1, 1),
        offset_ns=0,
        stamped=True,
    ):
        """Give a frame's detection, then its bearing, and return the command."""
        self.now += STEP
        stamp_ns = round((self.now - 0.1) * 1e9) * stamped
        first = Sighting(target_id, center, size) if target_id else None
        self.selection.take_detections(first, stamp_ns, self.now, self.follower.settings)
        if ray and first:
            self.selection.take_bearing(Reading(ray, stamp_ns + offset_ns, self.now))
        return self.follower.command(self.now, round(self.now * 1e9))

    def follow(self, place, velocity=(0, 0, 0), optical=False, speed_variance=0.1):
        state = State(
            np.append(place - 0.1 * np.array(velocity), velocity), speed_variance * np.eye(6)
        )
        stamp_ns = round((self.now + STEP - 0.1) * 1e9)
        self.follower.position = Reading(Position(state, 'map', optical), stamp_ns, self.now)
        command = self.see()
        self.speeds += 0.3 * (np.array(command) - self.speeds)
        self.position += STEP * self.pose('')[1].rotation @ self.speeds[:3]
        self.yaw += STEP * self.speeds[3]
        return command


@given(command=st.builds(Command, *[st.floats()] * 5))
def test_commands_stay_within_the_limits(command):
    limits = FollowerSettings()
    forward, left, climb, yaw, pitch = within_speeds(command, limits)
    assert math.hypot(forward, left) <= limits.max_forward_speed + 1e-12
    assert abs(climb) <= limits.max_climb_speed
    assert max(abs(yaw), abs(pitch)) <= limits.max_yaw_rate


@pytest.mark.parametrize(
    'stamps', [{}, {'offset_ns': 1000}, {'offset_ns': -1000}, {'stamped': False}], ids=str
)
def test_another_first_target_is_followed_only_once_it_has_a_bearing(stamps):
    robot = Robot()
    for size in (40, 40, 32):
        command = robot.see(size=size, **stamps)
    assert command.forward == pytest.approx(0.25)
    assert {robot.see('2', size, ray=None, **stamps) for size in (20, 18, 16, 14)} == {STOP}
    assert [robot.see(size=32, **stamps) for _ in range(3)][-1].forward == pytest.approx(0.25)
    commands = [robot.see('2', 20, **stamps) for _ in range(3)]
    assert commands[-1].yaw < 0
    assert not any(command.forward for command in commands)


def test_the_late_bearing_of_a_hidden_target_does_not_vouch_for_another():
    robot = Robot()
    robot.see()
    late = robot.selection.bearing
    robot.see('2', ray=None)
    robot.selection.take_bearing(late)
    assert robot.see('2', ray=None) == STOP


def test_it_stops_when_the_bearings_end_although_the_detections_go_on():
    robot = Robot(timeout=60, max_age=0)
    robot.see()
    assert [robot.see(ray=None) for _ in range(4)][-1] == STOP


@given(factor=st.floats(1.12, 8), larger=st.booleans())
def test_a_change_of_resolution_is_no_change_of_distance(factor, larger):
    robot, scale = Robot(), factor if larger else 1 / factor
    robot.see(center=(320, 240))
    assert robot.see(size=40 * scale, center=(320 * scale, 240 * scale)).forward == 0


def test_a_choice_holds_even_if_a_detection_of_the_old_box_comes_after_it():
    robot = Robot()
    robot.see()
    robot.selection.choose('1', robot.now)
    assert [robot.see(size=size).forward for size in (40, 32, 32, 32)] == [0] * 4


def test_a_target_that_is_lost_and_found_keeps_its_size_and_needs_no_new_choice():
    robot = Robot()
    robot.see()
    assert {robot.see('') for _ in range(200)} == {STOP}
    assert robot.see(size=32).forward == pytest.approx(0.25)


def test_a_gimbal_turns_right_and_up_and_never_drives():
    robot = Robot(mode='gimbal', max_angular_acceleration=0.2)
    robot.see()
    commands = [robot.see(size=size) for size in range(40, 20, -1)]
    assert commands[1].yaw - commands[0].yaw == pytest.approx(-0.2 * STEP)
    assert commands[-1] == pytest.approx((0, 0, 0, -0.15, -0.15), abs=0.003)


@pytest.mark.parametrize(('mode', 'offset'), [('stand_off', 3), ('overhead', 0)])
def test_the_velocity_is_fed_forward_within_the_acceleration(mode, offset):
    robot, velocity = Robot((0, 0, 8), mode=mode, **FAST), np.array([1.0, 1.0, 0])
    places = [(4, 0, 0) + velocity * STEP * index for index in range(200)]
    commands = np.array([robot.follow(place, velocity) for place in places])
    error = math.dist((places[-1] + velocity * STEP)[:2], robot.position[:2]) - offset
    assert abs(error) < 0.02
    assert np.linalg.norm(np.diff(commands[:, :2], axis=0), axis=1).max() <= 2 * STEP + 1e-6
    assert not commands[:, 2].any()
    assert robot.see('') == STOP


@pytest.mark.parametrize(('start', 'gain', 'claimed'), [(2, 1, 1), (15, 100, 0), (9, 5, 5)])
def test_neither_gain_nor_a_false_velocity_takes_it_past_the_limits(start, gain, claimed):
    rover = Robot(mode='stand_off', distance=1.0, position_gain=gain, **FAST)
    drone = Robot((0, 0, 2 + start), mode='overhead', altitude=2.0, position_gain=gain, **FAST)
    for _ in range(200):
        rover.follow(np.array([start, 0, 0]), (claimed, 0, 0))
        drone.follow(np.zeros(3))
        assert rover.position[0] <= start - 1
        assert drone.position[2] >= 2
    assert rover.position[0] > start - 1.2
    assert drone.position[2] < 2.2


@pytest.mark.parametrize(('ground', 'target'), [(0, -9), (-9, 0)])
def test_the_floor_lies_above_both_the_ground_and_the_target(ground, target):
    robot = Robot((0, 0, 1), mode='overhead', ground_height=ground)
    assert [robot.follow(np.array([0, 0, target])) for _ in range(5)][-1].climb > 0


def test_in_the_optical_frame_the_camera_looks_forward_or_down():
    for mode, signs in (('stand_off', (1, 0, 0, -1, 0)), ('overhead', (1, -1, 0, 0, 0))):
        robot = Robot(mode=mode, pose_source='none')
        commands = [robot.follow(np.array([1, -1, 6]), optical=True) for _ in range(3)]
        assert tuple(np.sign(commands[-1])) == signs


def test_an_unmeasured_velocity_is_not_fed_forward():
    robot = Robot(mode='stand_off')
    place = np.array([3.5, 0, 0])
    assert [robot.follow(place, (5, 0, 0), speed_variance=50) for _ in range(3)][-1] == STOP


@pytest.mark.parametrize(
    ('fault', 'cause'),
    [
        (lambda it: it.follow(np.array([math.nan, 0, 0])), 'not finite'),
        (lambda it: it.follow(np.array([9, 0, 0]), optical=True), 'same pose_source'),
        (lambda it: [it.see() for _ in range(11)][-1], 'no target_odometry'),
        (lambda it: setattr(it, 'pose_age', 0.7) or it.follow(np.array([9, 0, 0])), '-0.6 s'),
        (lambda it: setattr(it, 'pose_age', -60) or it.follow(np.array([9, 0, 0])), '+60.1 s'),
    ],
)
def test_a_doubtful_position_stops_it_at_once_and_says_why(fault, cause):
    robot = Robot(mode='stand_off')
    assert [robot.follow(np.array([9, 0, 0])) for _ in range(9)][-1].forward == 0.5
    assert fault(robot) == STOP
    assert cause in robot.warnings[-1]


def test_the_position_of_the_target_before_is_not_followed():
    robot = Robot(mode='stand_off')
    assert [robot.follow(np.array([9, 0, 0])) for _ in range(3)][-1].forward > 0
    assert {robot.see('2') for _ in range(3)} == {STOP}


def test_a_goal_inside_the_limits_is_refused():
    for values in ({'mode': 'stand_off', 'distance': 0.5}, {'mode': 'overhead', 'altitude': 1}):
        with pytest.raises(ValueError, match='at least min_'):
            FollowerSettings(**values)

"""The modes and their limits."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elm_sparse_tracker.control.limits import STOP, Command, within_speeds
from elm_sparse_tracker.control.settings import FollowerSettings

FAST = {'max_forward_speed': 4, 'max_climb_speed': 3, 'max_yaw_rate': 1.5}
AHEAD = np.array([9.0, 0, 0])


@given(command=st.builds(Command, *[st.floats()] * 5))
def test_commands_stay_within_the_limits(command):
    limits = FollowerSettings()
    forward, left, climb, yaw, pitch = within_speeds(command, limits)
    assert math.hypot(forward, left) <= limits.max_forward_speed + 1e-12
    assert forward >= -limits.max_reverse_speed
    assert abs(climb) <= limits.max_climb_speed
    assert max(abs(yaw), abs(pitch)) <= limits.max_yaw_rate


def test_a_gimbal_turns_right_and_up_and_never_drives(make_robot):
    robot = make_robot(mode='gimbal', max_angular_acceleration=0.2)
    commands = [robot.see((size, size), (370, 190)).command for size in range(40, 20, -1)]
    assert commands[1].yaw - commands[0].yaw == pytest.approx(-0.2 * robot.STEP)
    assert commands[-1] == pytest.approx((0, 0, 0, -0.15, -0.15), abs=0.003)


@pytest.mark.parametrize(('mode', 'offset'), [('stand_off', 3), ('chase', 3), ('overhead', 0)])
def test_the_velocity_is_fed_forward_within_the_acceleration(make_robot, mode, offset):
    robot, velocity = make_robot((0, 0, 8), mode=mode, **FAST), np.array([1.0, 1.0, 0])
    places = [(4, 0, 0) + velocity * robot.STEP * index for index in range(200)]
    commands = np.array([robot.follow(place, velocity).command for place in places])
    assert robot.distance_to(places[-1] + velocity * robot.STEP) == pytest.approx(offset, abs=0.02)
    assert np.linalg.norm(np.diff(commands[:, :2], axis=0), axis=1).max() <= 2 * robot.STEP + 1e-6
    assert not commands[:, 2].any()
    assert robot.wait(robot.settings.timeout + robot.STEP)[-1].command == STOP


@pytest.mark.parametrize('start', [4, 20])
def test_chase_takes_up_its_distance_and_its_altitude(make_robot, start):
    robot = make_robot((0, 0, start), mode='chase', distance=12, altitude=10, **FAST)
    robot.follow(np.array([20, 10, 0]), frames=300)
    assert robot.distance_to((20, 10)) == pytest.approx(12, abs=0.05)
    assert (robot.position[2], robot.yaw) == pytest.approx((10, math.atan(0.5)), abs=0.1)


@pytest.mark.parametrize(('start', 'gain', 'claimed'), [(2, 1, 1), (15, 100, 0), (9, 5, 5)])
def test_neither_gain_nor_a_false_velocity_takes_it_past_the_limits(
    make_robot, start, gain, claimed
):
    values = {'distance': 1.0, 'altitude': 2.0, 'position_gain': gain, **FAST}
    rover = make_robot(mode='stand_off', **values)
    drones = [make_robot((0, 0, 2 + start), mode=it, **values) for it in ('overhead', 'chase')]
    for _ in range(200):
        rover.follow(np.array([start, 0, 0]), (claimed, 0, 0))
        assert rover.position[0] <= start - 1
        for drone in drones:
            drone.follow(np.zeros(3))
            assert drone.position[2] >= 2
    assert rover.position[0] > start - 1.2
    assert max(drone.position[2] for drone in drones) < 2.2


@pytest.mark.parametrize('pose_source', ['topic', 'none'])
@pytest.mark.parametrize('frames', range(20, 60, 5))
def test_it_stops_short_of_a_target_that_vanishes_during_the_approach(
    make_robot, pose_source, frames
):
    robot = make_robot(mode='stand_off', distance=1.0, pose_source=pose_source, **FAST)
    for _ in range(frames):
        seen = np.array([0, 0, 6 - robot.position[0]]) if pose_source == 'none' else (6, 0, 0)
        robot.follow(seen, optical=pose_source == 'none')
    robot.wait(2)
    assert robot.position[0] <= 5


@pytest.mark.parametrize(('ground', 'target'), [(0, -9), (-9, 0)])
def test_the_floor_lies_above_both_the_ground_and_the_target(make_robot, ground, target):
    robot = make_robot((0, 0, 1), mode='overhead', ground_height=ground)
    assert robot.follow(np.array([0, 0, target]), frames=5).command.climb > 0


@pytest.mark.parametrize(('pose_age', 'lowest'), [(0, 2), (None, 3), (5, 3), (5000, 3)])
def test_size_descends_to_its_floor_and_only_while_it_knows_its_altitude(
    make_robot, pose_age, lowest
):
    robot = make_robot((0, 0, 3), **FAST)
    robot.pose_age = pose_age
    if pose_age == 5000:  # a pose without a stamp
        robot.follower = type(robot.follower)(
            robot.clock, lambda _: (0, robot.level_pose()), robot.settings
        )
        robot.selection = robot.follower.selection
    for _ in range(400):
        assert robot.see_person(np.array([8, 0, 0.4])).state == 'following'
    assert lowest <= robot.position[2] < lowest + 0.1


def test_size_obeys_both_accelerations(make_robot):
    robot = make_robot(forward_gain=50, yaw_gain=50, climb_gain=50, **FAST)
    robot.see(frames=3)
    commands = np.array([STOP] + [robot.see((30, 85), (420, 140)).command for _ in range(60)])
    steps = np.abs(np.diff(commands, axis=0)).max(axis=0) / robot.STEP
    linear, angular = robot.settings.max_acceleration, robot.settings.max_angular_acceleration
    assert steps == pytest.approx((linear, 0, linear, angular, 0))


@pytest.mark.parametrize('limit', [0.0, 0.3])
@pytest.mark.parametrize('mode', ['size', 'stand_off', 'chase'])
def test_a_person_who_walks_up_makes_it_reverse_slowly(make_robot, mode, limit):
    robot, speeds = make_robot((0, 0, 2), mode=mode, max_reverse_speed=limit, **FAST), []
    for x in np.arange(3, 1, -1.4 * robot.STEP):
        robot.locate(np.array([x, 0, 0]), (-1.4, 0, 0))
        speeds.append(robot.see_person(np.array([x, 0, 2])).command.forward)
    assert min(speeds) == -limit


def test_overhead_turns_round_to_follow_what_it_may_not_reverse_after(make_robot):
    robot, velocity = make_robot((0, 0, 20), mode='overhead', **FAST), np.array([-2.0, 0, 0])
    places = [velocity * robot.STEP * index for index in range(300)]
    slowest = min(robot.follow(place, velocity).command.forward for place in places)
    assert slowest == -robot.settings.max_reverse_speed
    assert robot.distance_to(places[-1]) < 0.5


def test_size_keeps_the_chosen_distance_through_occlusions(make_robot):
    robot, person = make_robot(), np.array([4.0, 0, 0])
    for _ in range(4):
        for _ in range(20):
            robot.see_person(person)
        robot.wait(0.8)
        person += (1, 0, 0)
        robot.follower.enable()
        for _ in range(400):
            robot.see_person(person)
    assert robot.distance_to(person) == pytest.approx(4, abs=0.05)


@pytest.mark.parametrize(
    ('size', 'center'),
    [
        ((60, 100), (320, 275)),  # sits down
        ((80, 100), (320, 275)),
        ((30, 170), (320, 240)),  # turns sideways
        ((30, 160), (15, 240)),  # cut off, and the tracker shrinks the other side too
        ((30, 160), (625, 240)),
        ((50, 100), (320, 430)),
        ((50, 100), (320, 50)),
        ((30, 80), (624, 439)),
    ],
)
def test_size_does_not_drive_at_a_box_that_shrinks_for_another_reason(make_robot, size, center):
    robot = make_robot()
    robot.see(frames=3)
    decision = robot.see(size, center, frames=20)
    assert (decision.state, decision.command.forward) == ('following', 0)


def test_size_follows_a_near_person_whose_head_was_never_in_the_image(make_robot):
    robot = make_robot()
    robot.see((150, 400), (320, 200), frames=3)
    assert robot.see((120, 360), (320, 180), frames=9).command.forward > 0


@given(factor=st.floats(1.12, 4), larger=st.booleans(), gap=st.sampled_from([0, 1]))
def test_a_change_of_resolution_is_no_change_of_distance(make_robot, factor, larger, gap):
    robot, scale = make_robot(), factor if larger else 1 / factor
    robot.see(frames=3)
    before = robot.see((48, 136), frames=5).command.forward
    robot.wait(gap)
    after = robot.see((48, 136), scale=scale, frames=5).command.forward
    assert before == pytest.approx(0.25) == pytest.approx(after, abs=0.02)


def test_in_the_optical_frame_the_camera_looks_forward_or_down(make_robot):
    for mode, signs in (('stand_off', (1, 0, 0, -1, 0)), ('overhead', (1, -1, 0, 0, 0))):
        robot = make_robot(mode=mode, pose_source='none')
        command = robot.follow(np.array([1, -1, 6]), optical=True, frames=3).command
        assert tuple(np.sign(command)) == signs


def test_an_unmeasured_velocity_is_not_fed_forward(make_robot):
    robot = make_robot(mode='stand_off')
    decision = robot.follow(np.array([3.5, 0, 0]), (5, 0, 0), speed_variance=50, frames=3)
    assert (decision.state, decision.command) == ('following', STOP)


@pytest.mark.parametrize(
    ('fault', 'cause'),
    [
        (lambda it: it.follow(np.array([math.nan, 0, 0])), 'not finite'),
        (lambda it: it.follow(AHEAD, optical=True), 'one pose_source'),
        (lambda it: it.follow(AHEAD, age=-30), 's ahead'),
        (lambda it: it.see(frames=11), 'no position'),
        (lambda it: setattr(it, 'pose_age', 0.7) or it.follow(AHEAD), '-0.6 s'),
        (lambda it: setattr(it, 'pose_age', -60) or it.follow(AHEAD), '+60.1 s'),
    ],
)
@pytest.mark.parametrize('coast_time', [0, 2])
def test_a_doubtful_position_stops_it_at_once_and_says_why(make_robot, fault, cause, coast_time):
    robot = make_robot(mode='stand_off', coast_time=coast_time)
    assert robot.follow(AHEAD, frames=9).command.forward == robot.settings.max_forward_speed
    state, reason, command, _ = fault(robot)
    assert (state, command) == ('waiting', STOP)
    assert cause in reason


def test_the_position_of_the_target_before_is_not_followed(make_robot):
    robot = make_robot(mode='stand_off')
    assert robot.follow(AHEAD, frames=3).command.forward > 0
    robot.selection.choose('2')
    robot.follower.enable()
    assert {robot.see(target_id='2').command for _ in range(3)} == {STOP}


def under_a_bridge(robot, seconds):
    """Follow a car at 4 m/s, then hide it. Return the decisions since, and its place by then."""
    velocity, start = np.array([4.0, 0, 0]), robot.now
    for _ in range(150):
        robot.follow((3, 0, 0) + velocity * (robot.now - start), velocity)
    return robot.wait(seconds), (3, 0, 0) + velocity * (robot.now - start)


@pytest.mark.parametrize(('mode', 'offset'), [('overhead', 0), ('chase', 9)])
def test_coasting_slows_down_and_meets_the_car_again(make_robot, mode, offset):
    robot = make_robot(
        (0, 0, 20), mode=mode, coast_time=3, max_forward_speed=6, altitude=5, distance=9
    )
    decisions, car = under_a_bridge(robot, 2)
    coasting = [it for it in decisions if it.coasting]
    assert coasting == decisions[-len(coasting) :]
    assert {it.state for it in decisions} == {'following'}
    assert (np.diff([it.command.forward for it in coasting]) < 0).all()
    assert min(it.command.climb for it in coasting) == 0
    assert robot.distance_to(car) < offset + 1.5
    assert robot.see(frames=2).coasting  # The position comes a little after the detection.
    assert robot.follow(car, (4, 0, 0))[::3] == ('following', False)


@pytest.mark.parametrize(('coast_time', 'moving'), [(0, 0.5), (2, 2), (30, 3)])
def test_coasting_ends_with_its_time_or_with_resume_timeout(make_robot, coast_time, moving):
    robot = make_robot((0, 0, 20), mode='overhead', coast_time=coast_time, max_forward_speed=6)
    decisions, _ = under_a_bridge(robot, 5)
    assert sum(it.command != STOP for it in decisions) * robot.STEP == pytest.approx(
        moving, abs=0.11
    )
    assert decisions[-1].state == 'holding'


def test_a_coasting_rover_stops_short_of_where_its_target_was_last_seen(make_robot):
    robot = make_robot(mode='stand_off', coast_time=3, max_forward_speed=6, distance=8)
    _, predicted = under_a_bridge(robot, 4)
    assert robot.position[0] < predicted[0] - 4 * 4 - robot.settings.min_distance


@pytest.mark.parametrize(
    ('values', 'cause'),
    [
        ({'mode': 'stand_off', 'distance': 0.5}, 'at least min_distance'),
        ({'mode': 'chase', 'distance': 0.5}, 'at least min_distance'),
        ({'mode': 'overhead', 'altitude': 1}, 'at least min_altitude'),
        ({'mode': 'chase', 'altitude': 1}, 'at least min_altitude'),
        ({'mode': 'chase', 'pose_source': 'none'}, 'tilt'),
    ],
)
def test_impossible_settings_are_refused(values, cause):
    with pytest.raises(ValueError, match=cause):
        FollowerSettings(**values)

"""The robot moves only after what the operator chose, and only while the operator is there."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elm_sparse_tracker.control.limits import STOP
from elm_sparse_tracker.control.settings import FollowerSettings
from elm_sparse_tracker.core.settings import settings_of

LEFT, RIGHT = (120, 240), (560, 240)
PERSON = (42, 120)
CONFIRMATIONS = [
    pytest.param(lambda it: it.follower.enable(), id='enable'),
    pytest.param(lambda it: it.selection.choose(it.selection.id), id='choose'),
]


def states(decisions):
    return list(dict.fromkeys(it.state for it in decisions))


@pytest.mark.parametrize('confirm', CONFIRMATIONS)
def test_a_twin_that_enters_later_is_not_followed_until_the_operator_says_so(make_robot, confirm):
    robot = make_robot()
    robot.see(PERSON, LEFT, frames=9)
    assert states(robot.wait(5)) == ['following', 'waiting', 'holding']
    assert robot.see(PERSON, RIGHT, frames=99)[::2] == ('holding', STOP)
    confirm(robot)
    assert robot.see(PERSON, RIGHT, frames=3).command.yaw < 0


@pytest.mark.parametrize('confirm', CONFIRMATIONS)
@pytest.mark.parametrize(('last_words', 'first_words'), [([''], ['', '1']), ([], ['1'])])
def test_what_a_restarted_tracker_picks_is_not_followed_until_the_operator_says_so(
    make_robot, last_words, first_words, confirm
):
    robot = make_robot()
    robot.see(PERSON, LEFT, frames=9)
    for word in last_words:
        robot.selection.choose(word)
    robot.wait(1)
    for index, word in enumerate(first_words):
        robot.selection.choose(word, restarted=index == 0)
    assert robot.see(PERSON, LEFT, frames=9)[::2] == ('holding', STOP)
    confirm(robot)
    assert robot.see(PERSON, LEFT, frames=3).command.yaw > 0


def test_a_restart_before_the_first_target_needs_no_confirmation(make_robot):
    robot = make_robot(selected='')
    robot.selection.choose('1', restarted=True)
    assert robot.see(PERSON, LEFT, frames=3).state == 'following'


@given(
    scale=st.sampled_from([0.5, 0.75, 1.25, 2, (2, 1.5)]),
    move=st.tuples(st.floats(-150, 150), st.floats(-60, 60)),
    confirm=st.sampled_from([it.values[0] for it in CONFIRMATIONS]),
)
def test_a_camera_that_comes_back_at_another_resolution_does_not_drive_it(
    make_robot, scale, move, confirm
):
    robot = make_robot()
    robot.see(PERSON, frames=9)
    robot.wait(1.5)
    robot.selection.resized_ns = robot.stamp(robot.DELAY)
    box = PERSON, np.add((320, 240), move)
    decisions = [robot.see(*box, scale=np.array(scale)) for _ in range(9)]
    confirm(robot)
    decisions += [robot.see(*box, scale=np.array(scale)) for _ in range(9)]
    assert decisions[-1].state == 'following'
    assert max(abs(it.command.forward) for it in decisions) < 0.03


@pytest.mark.parametrize('confirm', CONFIRMATIONS)
def test_after_a_zoom_it_keeps_the_size_that_the_box_has_settled_at(make_robot, confirm):
    robot = make_robot()
    robot.see(frames=9)
    robot.selection.note_zoom()
    decisions = [robot.see(share * np.array((60, 170))) for share in np.linspace(1, 0.5, 20)]
    assert {it[::2] for it in decisions} == {('holding', STOP)}
    confirm(robot)
    assert robot.see((30, 85), frames=9)[::2] == ('following', STOP)
    assert robot.see((27, 76), frames=9).command.forward > 0


@given(
    refits=st.lists(st.tuples(st.floats(0.7, 1.2), st.floats(0.7, 1.2)), min_size=1, max_size=4),
    unheard=st.integers(0, 2),
    is_late=st.booleans(),
)
def test_a_refit_of_the_box_is_no_change_of_distance(make_robot, refits, unheard, is_late):
    robot, size = make_robot(), np.array((60, 170))
    robot.see(size, frames=9)
    for factors in map(np.array, refits):
        size, stamp_ns = factors * size, robot.stamp(robot.DELAY)
        robot.wait(unheard * robot.STEP)
        robot.see(size, frames=int(is_late))
        robot.selection.note_refit(factors, stamp_ns)
        robot.see(size, frames=2)
    robot.follower.enable()
    assert robot.see(size, frames=9).command.forward == pytest.approx(0, abs=1e-9)
    assert robot.see(0.9 * size, frames=9).command.forward > 0


@pytest.mark.parametrize('factor', [0, -1, math.nan, math.inf])
def test_a_refit_by_no_number_is_ignored(make_robot, factor):
    robot = make_robot()
    robot.see(frames=9)
    robot.selection.note_refit(np.full(2, factor), robot.stamp(robot.DELAY))
    assert robot.see(frames=3)[::2] == ('following', STOP)


def test_a_zoom_holds_though_the_resize_that_comes_with_it_can_be_measured(make_robot):
    robot = make_robot()
    robot.see(frames=9)
    robot.selection.resized_ns = robot.stamp(robot.DELAY)
    robot.selection.note_zoom()
    assert robot.see((66, 187), scale=0.5, frames=3)[::2] == ('holding', STOP)


@pytest.mark.parametrize('noise', [0.01, 0.2])
def test_neither_a_noisy_pose_nor_its_own_start_during_a_gap_holds(make_robot, noise):
    robot, random = make_robot(mode='stand_off', max_forward_speed=4), np.random.default_rng(0)
    for _ in range(400):
        robot.position = random.normal(0, noise, 3)
        assert robot.follow(np.array([3, 0, 0])).state != 'holding'
    robot = make_robot(mode='stand_off', max_forward_speed=4, max_acceleration=8)
    robot.follow(np.array([3, 0, 0]), frames=20)
    robot.last_pose = robot.pose('map')
    robot.follow(np.array([9, 0, 0]), frames=8)
    robot.last_pose = None
    assert robot.follow(np.array([9, 0, 0]), frames=3).state == 'following'


@pytest.mark.parametrize('gap', [0, 0.3, 2])
@pytest.mark.parametrize(
    ('step', 'turn'), [((-10, 0, 0), 0), ((0, 0.15, 0), 0), ((0, 0, 0.15), 0), ((0, 0, 0), 0.15)]
)
def test_a_reset_of_the_odometry_holds(make_robot, step, turn, gap):
    robot = make_robot((10, 0, 0), mode='stand_off')
    assert robot.follow(np.array([13, 0, 0]), frames=20).state == 'following'
    robot.last_pose = robot.pose('map')
    robot.follow(np.array([13, 0, 0]), frames=round(gap / robot.STEP))
    robot.last_pose = None
    robot.position, robot.yaw = robot.position + step, turn
    assert {robot.see()[::2] for _ in range(9)} == {('holding', STOP)}
    robot.follower.enable()
    ahead = robot.position + 5 * robot.level_pose().rotation[:, 0]
    assert robot.follow(ahead, frames=9).command.forward > 0


def test_a_reset_of_the_odometry_without_a_target_does_not_hold_the_next(make_robot):
    robot = make_robot((10, 0, 0), mode='stand_off')
    robot.follow(np.array([13, 0, 0]), frames=9)
    robot.selection.choose('')
    robot.position[0] = 0
    robot.wait(1)
    robot.selection.choose('1')
    assert robot.follow(np.array([5, 0, 0]), frames=9).command.forward > 0


def test_a_resize_counts_once_though_its_stamp_comes_again(make_robot):
    robot = make_robot()
    robot.see(frames=9)
    robot.selection.resized_ns = robot.stamp(robot.DELAY)
    assert robot.see(frames=3).state == 'holding'
    robot.tick(-2)
    robot.selection.choose('1')
    assert states([robot.see() for _ in range(60)]) == ['following']


@pytest.mark.parametrize(('hears_resizes', 'state'), [(True, 'following'), (False, 'holding')])
def test_a_resize_is_suspected_only_of_a_tracker_that_announces_none(
    make_robot, hears_resizes, state
):
    robot = make_robot()
    robot.FOCAL, robot.selection.hears_resizes = 3000, hears_resizes
    robot.see(frames=9)
    robot.wait(1)
    assert robot.see((74, 208), (450, 240), frames=3).state == state


def test_enabling_gives_a_hidden_target_no_more_than_another_resume_timeout(make_robot):
    robot = make_robot()
    robot.see()
    robot.wait(5)
    robot.follower.enable()
    assert states(robot.wait(5)) == ['waiting', 'holding']


@pytest.mark.parametrize('mode', ['size', 'gimbal'])
@pytest.mark.parametrize('seconds', [0.2, 0.5, 1.0])
@pytest.mark.parametrize('twin', [(PERSON, RIGHT), ((15, 42), LEFT), ((130, 370), LEFT)])
def test_a_box_that_comes_back_out_of_reach_holds(make_robot, mode, seconds, twin):
    robot = make_robot(mode=mode)
    robot.see(PERSON, LEFT, frames=20)
    robot.wait(seconds)
    state, reason, command, _ = robot.see(*twin)
    assert (state, command) == ('holding', STOP)
    assert 'could not have got to' in reason


@pytest.mark.parametrize('mode', ['size', 'stand_off'])
@pytest.mark.parametrize('seconds', [0.2, 1.0, 2.5])
@pytest.mark.parametrize('then', [(0, 1.4), (0, 0), (0, -0.7), (1.4, 0)])
def test_a_walker_who_goes_on_stops_or_turns_behind_a_pillar_is_followed_again(
    make_robot, mode, seconds, then
):
    robot, place = make_robot(mode=mode), np.array([5.0, -2, 0])
    for _ in range(60):
        place += (0, 1.4 * robot.STEP, 0)
        robot.locate(place, (0, 1.4, 0))
        robot.see_person(place)
    robot.wait(seconds)
    place[:2] += seconds * np.array(then)
    robot.locate(place)
    assert robot.see_person(place).state == 'following'


@pytest.mark.parametrize('confirm', CONFIRMATIONS)
@pytest.mark.parametrize('coast_time', [0, 2])
@pytest.mark.parametrize('mode', ['stand_off', 'chase', 'overhead'])
def test_a_position_that_comes_back_out_of_reach_holds(make_robot, mode, coast_time, confirm):
    robot = make_robot((0, 0, 5), mode=mode, coast_time=coast_time)
    robot.follow(np.array([5, 2, 0]), frames=20)
    robot.wait(1)
    assert robot.follow(np.array([5, -2, 0]))[::2] == ('holding', STOP)
    confirm(robot)
    assert robot.follow(np.array([5, -2, 0]), frames=3).command != STOP


@pytest.mark.parametrize('confirm', CONFIRMATIONS)
@pytest.mark.parametrize('hidden', [0, 1])
def test_a_stray_tap_holds(make_robot, hidden, confirm):
    robot = make_robot()
    robot.see(PERSON, LEFT, frames=9)
    robot.wait(hidden)
    robot.selection.choose('2')
    assert robot.tick()[::2] == ('holding', STOP)
    assert 'another object' in robot.see(PERSON, RIGHT, target_id='2', frames=9).reason
    confirm(robot)
    assert robot.see(PERSON, RIGHT, target_id='2', frames=3).command.yaw < 0


def test_another_object_under_the_same_id_holds_too(make_robot):
    robot = make_robot()
    robot.see(PERSON, LEFT, frames=9)
    robot.selection.choose('1')
    assert robot.see(PERSON, RIGHT)[::2] == ('holding', STOP)


def test_without_the_trackers_word_another_id_is_another_object(make_robot):
    robot = make_robot(selected=None)
    assert robot.see(frames=3).state == 'following'
    assert robot.see(target_id='2', frames=3).state == 'holding'


@pytest.mark.parametrize(('hidden', 'state'), [(0, 'following'), (1, 'holding')])
def test_a_target_may_be_dropped_and_another_picked_unless_it_was_lost(make_robot, hidden, state):
    robot = make_robot()
    robot.see(frames=3)
    robot.wait(hidden)
    robot.selection.choose('')
    assert robot.see().command == STOP
    robot.wait(9)
    robot.selection.choose('2')
    assert robot.see(target_id='2').state == state


def test_a_choice_sets_the_distance_even_if_a_detection_of_the_old_box_comes_after_it(make_robot):
    robot = make_robot()
    robot.see((40, 40), frames=3)
    robot.selection.choose('1')
    assert [robot.see((side, side)).command.forward for side in (40, 32, 32, 32)] == [0] * 4


@pytest.mark.parametrize(
    ('fault', 'cause'),
    [
        ({'age': 3600}, 's ago'),
        ({'age': 1e5}, 's ago'),
        ({'age': 5000.45}, 'no stamps'),
        ({'age': 1.5}, 's ago'),
        ({'age': -30}, 's ahead'),
        ({'age': -3600}, 's ahead'),
        ({'target_id': '7'}, 'not of the selected target'),
        ({'size': (0, 9)}, 'empty'),
        ({'center': (math.nan, 9), 'ray': (0, 0, 1)}, 'not finite'),
        ({'ray': (math.nan, 0, 1)}, 'not finite'),
    ],
)
def test_a_bad_frame_does_not_steer_and_the_next_good_one_does(make_robot, fault, cause):
    robot = make_robot()
    robot.see(PERSON, LEFT, frames=9)
    state, reason, command, _ = robot.see(**fault)
    assert (state, command) == ('waiting', STOP)
    assert cause in reason
    assert robot.see(PERSON, LEFT).command.yaw > 0


def test_max_age_zero_ignores_stamps(make_robot):
    assert make_robot(max_age=0).see(PERSON, LEFT, age=3600, frames=3).command.yaw > 0


def test_detections_without_bearings_do_not_steer(make_robot):
    robot = make_robot()
    robot.see(PERSON, LEFT)
    decision = robot.see(PERSON, LEFT, ray=False, frames=99)
    assert decision[::2] == ('waiting', STOP)
    assert 'calibrated' in decision.reason


def test_a_silent_link_disables_it_until_it_is_enabled_again(make_robot):
    robot = make_robot()
    assert robot.see(frames=50).state == 'following'
    for _ in range(5):
        robot.follower.keep_alive()
        assert robot.see(frames=18).state == 'following'
    assert 'keep_alive' in robot.see(frames=3).reason
    robot.follower.keep_alive()
    assert robot.see().state == 'disabled'
    robot.follower.enable()
    assert states(robot.see() for _ in range(30)) == ['following', 'disabled']


def test_a_slow_simulation_runs_and_a_paused_one_stops(make_robot):
    robot = make_robot()
    robot.slowdown = 15
    assert states(robot.see(PERSON, LEFT) for _ in range(9)) == ['following']
    robot.wall += 60
    assert 'clock stands still' in robot.tick(0).reason
    assert robot.decision.command == STOP
    assert robot.see(PERSON, LEFT).command.yaw > 0


def test_a_simulation_that_starts_again_holds(make_robot):
    robot = make_robot()
    robot.see(frames=3)
    robot.tick(-100)
    assert robot.see().state == 'holding'


FRAMES = st.tuples(
    st.just('frames'),
    st.fixed_dictionaries(
        {
            'size': st.tuples(st.floats(20, 300), st.floats(20, 300)),
            'center': st.tuples(st.floats(0, 640), st.floats(0, 480)),
            'age': st.sampled_from([0.1] * 8 + [-0.5, 2, 3600, -30]),
        }
    ),
    st.tuples(*[st.floats(-9, 9)] * 6),
    st.integers(1, 25),
)
EVENTS = st.one_of(
    FRAMES,
    FRAMES,
    st.tuples(st.just('pick'), st.sampled_from(['', '1', '1', '2'])),
    st.tuples(st.just('silence'), st.sampled_from([0.2, 0.7, 3.2])),
    st.tuples(st.just('jump'), st.sampled_from([-3600, -0.3, 0, 3600])),
    st.tuples(st.just('pose'), st.sampled_from([0, 0, None, 3])),
    st.tuples(st.sampled_from(['enable', 'enable', 'disable', 'keep_alive'])),
)


class Referee:
    """Checks each decision against the limits, and against its own plain record of the events."""

    def __init__(self, robot):
        self.robot, self.last, self.time = robot, STOP, 0.0
        self.enabled, self.selected, self.confirmed = True, '1', True
        self.seen, self.vouched, self.alive = -math.inf, 0.0, math.inf

    def play(self, kind, *values):
        robot = self.robot
        if kind == 'frames':
            box, state, count = values
            for _ in range(count):
                robot.show(target_id=self.selected, **box)
                robot.locate(np.array(state[:3]), state[3:], age=box['age'])
                if abs(box['age']) <= robot.settings.max_age and self.selected:
                    self.seen = self.vouched = self.time
                self.tick()
        elif kind == 'silence':
            for _ in range(round(values[0] / robot.STEP)):
                self.tick()
        elif kind == 'jump':
            self.tick(values[0])
        elif kind == 'pose':
            robot.pose_age = values[0]
        elif kind == 'pick':
            robot.selection.choose(values[0])
            if values[0] != self.selected:
                self.seen = -math.inf
            if values[0] and self.selected:
                self.confirmed = values[0] == self.selected
            self.selected, self.vouched = values[0], self.time
        else:
            getattr(robot.follower, kind)()
            if kind == 'enable':
                self.enabled, self.confirmed, self.vouched = True, True, self.time
            elif kind == 'disable':
                self.enabled, self.alive = False, math.inf
            else:
                self.alive = self.time

    def tick(self, seconds=0.05):
        robot, limits, slack = self.robot, self.robot.settings, 1e-6
        self.time += abs(seconds)
        if self.time - self.alive > limits.keep_alive_timeout + slack:
            self.enabled, self.alive = False, math.inf
        if self.selected and self.time - self.vouched > limits.resume_timeout + slack:
            self.confirmed = False
        state, reason, command, _ = robot.tick(seconds)
        last, self.last = self.last, command
        assert reason
        assert (state == 'disabled') != self.enabled
        if state != 'following':
            assert command == STOP
            return
        assert self.confirmed
        assert self.time - self.seen <= max(limits.timeout, limits.coast_time) + slack
        assert math.hypot(command.forward, command.left) <= limits.max_forward_speed + slack
        assert command.forward >= -limits.max_reverse_speed
        assert abs(command.climb) <= limits.max_climb_speed
        assert max(abs(command.yaw), abs(command.pitch)) <= limits.max_yaw_rate
        if command.climb < 0:
            assert robot.pose_age == 0
            assert robot.position[2] > limits.min_altitude
        rates = 3 * [limits.max_acceleration] + 2 * [limits.max_angular_acceleration]
        for new, old, rate in zip(command, last, rates, strict=True):
            braking = abs(new) <= abs(old) and new * old >= 0
            assert braking or abs(new - old) <= rate * abs(seconds) + slack


@settings(max_examples=80, deadline=None)
@given(
    mode=st.sampled_from(settings_of(FollowerSettings)['mode'].choices),
    speed=st.sampled_from([0.5, 4.0]),
    coast_time=st.sampled_from([0.0, 2.0]),
    events=st.lists(EVENTS, min_size=4, max_size=14),
)
def test_in_any_order_of_events_it_keeps_its_limits_and_moves_only_while_following(
    make_robot, mode, speed, coast_time, events
):
    values = {'max_forward_speed': speed, 'coast_time': coast_time, 'keep_alive_timeout': 1.02}
    referee = Referee(make_robot((0, 0, 2.3), mode=mode, altitude=2.0, **values))
    for event in events:
        referee.play(*event)

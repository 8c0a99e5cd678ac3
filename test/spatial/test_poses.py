import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from elm_sparse_tracker.demo.walk import camera_pose
from elm_sparse_tracker.spatial.poses import NotYet, Pose, PoseHistory, PoseJumps

MS = 10**6


def pose_at(milliseconds):
    return camera_pose(np.array([milliseconds / 500, 0, 1]), 3 + milliseconds / 1000, 0.3)


def history_of(*stamps):
    history = PoseHistory()
    for stamp in stamps:
        history.add(stamp * MS, pose_at(stamp))
    return history


@given(stamp=st.integers(100, 500))
def test_a_pose_between_two_is_that_of_the_steady_motion(stamp):
    found = history_of(100, 300, 500).at(stamp * MS)
    assert found.position == pytest.approx(pose_at(stamp).position)
    assert found.rotation == pytest.approx(pose_at(stamp).rotation, abs=1e-9)


def test_nothing_is_extrapolated_or_bridged():
    history = history_of(100, 200, 900)
    with pytest.raises(NotYet):
        history.at(901 * MS)
    for stamp, cause in ((99, 'older than every'), (500, r'gap of 0\.7 s')):
        with pytest.raises(ValueError, match=cause):
            history.at(stamp * MS)


def test_an_unstamped_pose_holds_for_ever_and_time_may_run_back():
    assert history_of(0).at(10**18).position[0] == 0
    assert history_of(100, 900, 200).latest()[0] == 200 * MS


@given(yaw=st.floats(-3, 3), pitch=st.floats(-1, math.pi / 2))
def test_the_heading_of_a_camera_does_not_depend_on_its_tilt(yaw, pitch):
    level = camera_pose(np.zeros(3), yaw, pitch).levelled(optical=True)
    assert level.rotation[:, 0] == pytest.approx((math.cos(yaw), math.sin(yaw), 0))
    assert level.levelled(optical=False).rotation == pytest.approx(level.rotation)


@pytest.mark.parametrize(
    'pose',
    [((0, 0, 0), (0, 0, 0, 0)), ((math.nan, 0, 0), (0, 0, 0, 1)), ((0, 0, 0), (math.nan, 0, 0, 1))],
)
def test_a_broken_pose_is_refused(pose):
    with pytest.raises(ValueError, match='needs finite numbers'):
        Pose.from_quaternion(*pose)


@pytest.mark.parametrize('pitch', [-50, -20, 0, 30, 60, 90])
@pytest.mark.parametrize('roll', [-15, 0, 15])
def test_a_body_frame_is_told_from_an_optical_one_at_any_tilt(pitch, roll):
    body = Rotation.from_euler('ZYX', (70, pitch, 0), degrees=True)
    body = (Rotation.from_euler('ZXZ', (70, roll / 2, -70), degrees=True) * body).as_matrix()
    optical = body @ np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
    assert Pose(np.zeros(3), body).may_be_body_frame()
    assert not Pose(np.zeros(3), optical).may_be_body_frame()


@given(
    speed=st.floats(0, 40),
    steps=st.lists(st.tuples(st.floats(0.005, 0.5), st.floats(-5, 5)), min_size=2, max_size=30),
)
def test_no_flight_at_up_to_half_a_g_is_a_jump(speed, steps):
    jumps, now, x = PoseJumps(), 1.0, 0.0
    for seconds, acceleration in steps:
        assert not jumps.has_jumped(round(now * 1e9), at_x(x))
        x += speed * seconds + acceleration * seconds**2 / 2
        now, speed = now + seconds, speed + acceleration * seconds


def at_x(x):
    return Pose(np.array([x, 0, 0]), np.eye(3))


def test_a_position_that_is_renewed_less_often_than_it_is_stamped_is_no_jump():
    jumps = PoseJumps()
    for ms in range(0, 6000, 50):
        renewed = ms // 200 / 5
        assert not jumps.has_jumped(ms * MS, at_x(renewed**2))  # up to 12 m/s


def test_the_way_travelled_in_a_silence_does_not_hide_a_later_jump():
    jumps = PoseJumps()
    for ms in [*range(0, 1000, 50), *range(2000, 3000, 50)]:
        assert not jumps.has_jumped(ms * MS, at_x(ms / 1000))
    assert jumps.has_jumped(3000 * MS, at_x(4))


def test_a_silence_does_not_hide_a_jump():
    jumps = PoseJumps()
    assert not any(jumps.has_jumped(ms * MS, at_x(2)) for ms in range(0, 500, 50))
    assert jumps.has_jumped(2000 * MS, at_x(0))

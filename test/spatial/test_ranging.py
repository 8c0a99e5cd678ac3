import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from elm_sparse_tracker.demo.walk import camera_pose
from elm_sparse_tracker.spatial.camera_model import CameraModel
from elm_sparse_tracker.spatial.depth import DepthImage
from elm_sparse_tracker.spatial.localizer import Frame, Localizer
from elm_sparse_tracker.spatial.poses import ORIGIN, Pose
from elm_sparse_tracker.spatial.ranging import UP, BoxRays
from elm_sparse_tracker.spatial.settings import LocalizerSettings

K = np.array([[500, 0, 319.5], [0, 500, 239.5], [0, 0, 1]])
ROI = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
CAMERA = CameraModel(
    SimpleNamespace(
        k=K, d=[], distortion_model='', width=640, height=480, binning_x=0, binning_y=0, roi=ROI
    )
)


def box_of(foot, pose, height=1.7, radius=0.0):
    """The hull of an upright cylinder's projection."""
    turns = np.linspace(0, 2 * math.pi, 60)
    ring = radius * np.column_stack([np.cos(turns), np.sin(turns), 0 * turns]) + foot
    points = (np.vstack([ring, ring + height * UP]) - pose.position) @ pose.rotation @ K.T
    pixels = points[:, :2] / points[:, 2:] + 0.5
    low, high = pixels.min(axis=0), pixels.max(axis=0)
    size = np.maximum(high - low, 2)
    return (*(low + high - size) / 2, *size)


def view(box, pose):
    return BoxRays(box, CAMERA, pose, 0.03)


def looking_at_origin(depression, yaw=0.0, distance=12.0):
    back = (-math.cos(yaw) * math.cos(depression), -math.sin(yaw) * math.cos(depression))
    return camera_pose(distance * np.array([*back, math.sin(depression)]), yaw, depression)


@given(depression=st.floats(0.1, math.pi / 2), yaw=st.floats(-3, 3), aside=st.floats(-2, 2))
def test_the_ground_point_is_under_a_person_seen_from_any_height(depression, yaw, aside):
    pose = looking_at_origin(depression, yaw)
    foot = aside * pose.rotation[:, 0]
    found = view(box_of(foot, pose, radius=0.2), pose).on_ground(0.0, 1.7)
    assert found.position == pytest.approx(foot, abs=0.3)
    assert found.position[2] == pytest.approx(0, abs=1e-9)


def test_from_straight_above_it_is_the_centre_of_the_box_whatever_its_shape():
    pose = camera_pose(np.array([1.0, 2, 13]), 0, math.pi / 2)
    assert view((300, 190, 40, 100), pose).on_ground(3.0, 1.7).position == pytest.approx((1, 2, 3))


@pytest.mark.parametrize('roll', [0, 90, 180, 270])
def test_a_camera_on_its_side_or_its_head_finds_the_foot_and_the_height(roll):
    level = looking_at_origin(0.3)
    turn = Rotation.from_euler('z', roll, degrees=True).as_matrix()
    pose = Pose(level.position, level.rotation @ turn)
    seen = view(box_of(np.zeros(3), pose), pose)
    assert seen.on_ground(0.0, 1.7).position == pytest.approx((0, 0, 0), abs=0.01)
    assert seen.by_height(1.7, UP).position == pytest.approx((0, 0, 0.85), abs=0.02)


@given(depression=st.floats(0, 0.5), distance=st.floats(6, 40), aside=st.floats(-1.5, 1.5))
def test_a_known_height_gives_the_middle_of_the_target(depression, distance, aside):
    pose, foot = looking_at_origin(depression, distance=distance), np.array([0, aside, 0])
    found = view(box_of(foot, pose), pose).by_height(1.7, UP)
    assert math.dist(found.position, foot + 0.85 * UP) < 0.02 * distance


def test_the_covariance_on_the_ground_is_that_of_boxes_that_err():
    pose, random = looking_at_origin(0.25), np.random.default_rng(0)
    box = np.array(box_of(np.zeros(3), pose, radius=0.3))
    shifts = random.normal(0, 0.03 * math.sqrt(box[2] * box[3]), (400, 2))
    points = [view(box + np.append(it, (0, 0)), pose).on_ground(0, 1.7).position for it in shifts]
    claimed = view(box, pose).on_ground(0, 1.7).covariance
    assert np.diag(claimed)[:2] == pytest.approx(np.var(points, axis=0)[:2], rel=0.25)


def test_depth_is_along_the_axis_and_not_along_the_ray():
    depth = DepthImage(np.full((120, 160), 4000, np.uint16), 0)
    [found] = view((550, 20, 40, 40), ORIGIN).by_depth(depth, ORIGIN, 0.0)
    assert found.position == pytest.approx((2.0, -1.6, 4.0))


def test_a_depth_image_from_before_a_move_and_a_turn_gives_the_same_point():
    then, now = (
        camera_pose(np.array([-5.2, 0, 1]), 0.1, 0),
        camera_pose(np.array([-5.0, 0, 1]), 0, 0),
    )
    x, y, width, height = map(round, box_of(np.zeros(3), then, 2.0, 0.15))
    pixels = np.full((480, 640), 20, np.float32)
    pixels[y : y + height, x : x + width] = 5.2 * math.cos(0.1)
    seen = view(box_of(np.zeros(3), now, 2.0, 0.15), now)
    assert seen.by_depth(DepthImage(pixels, 0), then, 0.1)[0].position == pytest.approx(
        (0, 0, 1), abs=0.01
    )


@pytest.mark.parametrize(
    ('box', 'pitch', 'measure', 'cause'),
    [
        ((300, 100, 40, 100), 0, lambda it: it.on_ground(0, 1.7), 'horizon'),
        ((300, 142, 40, 100), 0, lambda it: it.on_ground(0, 1.7), 'horizon'),
        ((300, 300, 40, 100), 0, lambda it: it.on_ground(2, 1.7), 'not above the ground'),
        ((300, 300, 40, 180), 0, lambda it: it.on_ground(0, 1.7), 'foot may be outside'),
        ((200, 9, 160, 469), 0, lambda it: it.on_ground(0, 1.7), 'foot may be outside'),
        ((200, 9, 160, 455), 0, lambda it: it.on_ground(0, 1.7), 'foot may be outside'),
        ((300, 437, 20, 40), 0, lambda it: it.on_ground(0, 1.7), 'foot may be outside'),
        ((200, 9, 160, 400), 0, lambda it: it.by_height(1.7, UP), 'top or foot may be outside'),
        ((300, -5, 40, 180), 0, lambda it: it.by_height(1.7, UP), 'top or foot may be outside'),
        ((300, 200, 40, 80), 1.5, lambda it: it.by_height(1.7, UP), 'too steep'),
        ((700, 200, 40, 80), 0, None, 'outside the image'),
        ((300, 200, 0, 80), 0, None, 'empty'),
        ((math.nan, 200, 40, 80), 0, None, 'not finite'),
    ],
)
def test_no_position_is_better_than_a_guess(box, pitch, measure, cause):
    with pytest.raises(ValueError, match=cause):
        measure(view(box, camera_pose(np.array([0, 0, 1.5]), 0, pitch)))


@given(
    box=st.tuples(*[st.floats()] * 4) | st.tuples(*[st.floats(-50, 700)] * 4),
    pitch=st.floats(-2, 2),
)
def test_any_box_gives_a_finite_position_or_a_cause(box, pitch):
    pose, depth = camera_pose(np.array([0, 0, 1.5]), 0, pitch), DepthImage(np.ones((48, 64)), 0)
    for measure in (
        lambda it: it.on_ground(0, 1.7),
        lambda it: it.by_height(1.7, UP),
        lambda it: it.by_depth(depth, pose, 0.0)[0],
    ):
        try:
            found = measure(view(box, pose))
        except ValueError as error:
            assert type(error) is ValueError
        else:
            assert np.isfinite(found.position).all()
            assert np.linalg.eigvalsh(found.covariance).min() > 0


def test_a_jump_of_the_pose_gives_a_standing_target_no_speed():
    localizer = Localizer()
    settings = LocalizerSettings(range_source='size', pose_source='topic')
    for index in range(1, 40):
        pose = camera_pose(np.array([float(index > 20), 0, 1]), 0, 0)
        frame = Frame(index * 66_000_000, 'odom', CAMERA, pose)
        state = localizer.locate('1', (290, 160, 60, 160), frame, settings).state
        assert np.linalg.norm(state.mean[3:]) < 0.01

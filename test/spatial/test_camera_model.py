import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elm_sparse_tracker.spatial.camera_model import ray_through

K = np.array([[500.0, 0, 330], [0, 520, 235], [0, 0, 1]])
P = np.array([[400.0, 0, 300, -40], [0, 410, 250, 0], [0, 0, 1, 0]])
LENSES = {
    'plumb_bob': [-0.32, 0.11, 0.001, -0.002, 0.01],
    'rational_polynomial': [0.4, -0.1, 0.001, 0.002, 0.01, 0.7, -0.05, 0.02],
    'equidistant': [-0.03, 0.02, -0.01, 0.002],
}
WIDE_K, WIDE_D = [285.7, 0, 424, 0, 285.7, 400, 0, 0, 1], [-0.0077, 0.0445, -0.0418, 0.0077]
slopes = st.floats(-0.6, 0.6)


def calibration(model='', roi=(0, 0, 0, 0), **fields):
    roi = SimpleNamespace(x_offset=roi[0], y_offset=roi[1], width=roi[2], height=roi[3])
    usual = {'width': 640, 'height': 480, 'binning_x': 0, 'binning_y': 0, 'k': K, 'p': P}
    usual['d'] = LENSES.get(model, [])
    return SimpleNamespace(distortion_model=model, roi=roi, **(usual | fields))


def wide_ray(point):
    info = calibration('equidistant', width=848, height=800, k=WIDE_K, d=WIDE_D)
    return ray_through(point, (848, 800), info, rectified=False)


def unit(*vector):
    return np.array(vector) / np.linalg.norm(vector)


@pytest.mark.parametrize('model', LENSES)
@given(x=slopes, y=slopes)
def test_the_ray_undoes_projection_through_the_lens(model, x, y):
    project = cv2.fisheye.projectPoints if model == 'equidistant' else cv2.projectPoints
    pixel = project(np.array([[[x, y, 1.0]]]), np.zeros(3), np.zeros(3), K, np.array(LENSES[model]))
    ray = ray_through(pixel[0].ravel() + 0.5, (640, 480), calibration(model), rectified=False)
    assert ray == pytest.approx(unit(x, y, 1), abs=1e-5)


def test_a_fisheye_sees_behind_itself():
    x, _, z = wide_ray((836, 400))
    assert x > 0.99
    assert z < 0


@given(angle=st.floats(0, 1.9), around=st.floats(-math.pi, math.pi))
def test_a_fisheye_ray_is_right_on_both_sides_of_90_degrees(angle, around):
    radius = 285.7 * (angle + sum(k * angle ** (2 * n + 3) for n, k in enumerate(WIDE_D)))
    across = np.array([math.cos(around), math.sin(around)])
    ray = wide_ray((424.5, 400.5) + radius * across)
    assert ray == pytest.approx([*math.sin(angle) * across, math.cos(angle)], abs=1e-5)


def test_binning_and_the_roi_are_undone():
    info = calibration(binning_x=2, binning_y=4, roi=(100, 40, 400, 400))
    ray = ray_through((50.0, 25.0), (200, 100), info, rectified=False)
    assert ray == pytest.approx(unit((199.5 - 330) / 500, (139.5 - 235) / 520, 1))


def test_a_rectified_image_takes_p_and_no_distortion():
    ray = ray_through((100.5, 45.5), (640, 480), calibration('equidistant'), rectified=True)
    assert ray == pytest.approx(unit(-0.5, -0.5, 1))


@pytest.mark.parametrize(
    ('info', 'reason'),
    [
        (calibration(k=np.zeros(9)), 'not calibrated'),
        (calibration(k=[math.nan] * 9), 'not calibrated'),
        (calibration(k=np.eye(3)), 'not calibrated'),
        (calibration(k=K.T), 'not calibrated'),
        (calibration(k=np.diag([500, 500, 1])), 'not calibrated'),
        (calibration(binning_x=2), 'describes 320x480 images'),
        (calibration('double_sphere', d=[0.1, 0.2]), 'double_sphere'),
        (calibration('plumb_bob', d=[0.1] * 7), '7 coefficients'),
        (calibration('equidistant', d=[0.1] * 5), '5 coefficients'),
        (calibration('plumb_bob', d=[math.nan] * 5), 'not finite'),
        (calibration('equidistant', d=[math.inf] * 4), 'not finite'),
        (calibration('plumb_bob', d=[-0.9, 0, 0, 0, 0]), 'no direction'),
        (calibration('equidistant', d=[-0.9, 0, 0, 0]), 'no direction'),
        (calibration('equidistant', d=[-0.9, 0.2, 0, 0]), 'no direction'),
    ],
)
def test_no_ray_is_better_than_a_wrong_one(info, reason):
    with pytest.raises(ValueError, match=reason):
        ray_through((10.0, 10.0), (640, 480), info, rectified=False)

import math

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import Vector3Stamped
from hypothesis import given
from hypothesis import strategies as st
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, RegionOfInterest

from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.spatial.camera_model import ray_through

K = np.array([[500.0, 0, 330], [0, 520, 235], [0, 0, 1]])
P = np.array([[400.0, 0, 300, -40], [0, 410, 250, 0], [0, 0, 1, 0]])
LENSES = {
    'plumb_bob': [-0.32, 0.11, 0.001, -0.002, 0.01],
    'rational_polynomial': [0.4, -0.1, 0.001, 0.002, 0.01, 0.7, -0.05, 0.02],
    'equidistant': [-0.03, 0.02, -0.01, 0.002],
}
slopes = st.floats(-0.6, 0.6)


def calibration(model='', **fields):
    matrices = {'k': K.ravel().tolist(), 'p': P.ravel().tolist(), 'd': LENSES.get(model, [])}
    return CameraInfo(width=640, height=480, distortion_model=model, **(matrices | fields))


def unit(*vector):
    return np.array(vector) / np.linalg.norm(vector)


@pytest.mark.parametrize('model', LENSES)
@given(x=slopes, y=slopes)
def test_the_ray_undoes_projection_through_the_lens(model, x, y):
    project = cv2.fisheye.projectPoints if model == 'equidistant' else cv2.projectPoints
    pixel = project(np.array([[[x, y, 1.0]]]), np.zeros(3), np.zeros(3), K, np.array(LENSES[model]))
    ray = ray_through(pixel[0].ravel() + 0.5, (640, 480), calibration(model), rectified=False)
    assert ray == pytest.approx(unit(x, y, 1), abs=1e-5)


def test_binning_and_the_roi_are_undone():
    roi = RegionOfInterest(x_offset=100, y_offset=40, width=400, height=400)
    info = calibration(binning_x=2, binning_y=4, roi=roi)
    ray = ray_through((50.0, 25.0), (200, 100), info, rectified=False)
    assert ray == pytest.approx(unit((199.5 - 330) / 500, (139.5 - 235) / 520, 1))


@pytest.mark.parametrize(
    ('info', 'reason'),
    [
        (CameraInfo(), 'not calibrated'),
        (calibration(k=[math.nan] * 9), 'not calibrated'),
        (calibration(binning_x=2), 'describes 320x480 images'),
        (calibration('double_sphere', d=[0.1, 0.2]), 'double_sphere'),
        (calibration('plumb_bob', d=[0.1] * 7), '7 coefficients'),
        (calibration('plumb_bob', d=[math.nan] * 5), 'no direction'),
    ],
)
def test_no_ray_is_better_than_a_wrong_one(info, reason):
    with pytest.raises(ValueError, match=reason):
        ray_through((10.0, 10.0), (640, 480), info, rectified=False)


@pytest.mark.parametrize(
    ('topic', 'qos', 'remap'),
    [
        ('front/camera_info', qos_profile_sensor_data, []),
        ('lens', LATCHED, ['-r', 'camera_info:=lens']),
    ],
    ids=['beside the image', 'remapped and latched'],
)
def test_the_node_publishes_the_bearing_once_calibrated(rig, clip, topic, qos, remap):
    bearings = rig.listen(Vector3Stamped, 'bearing')
    infos = rig.node.create_publisher(CameraInfo, topic, qos)
    infos.publish(CameraInfo())
    tracker = rig.tracker({}, ['-r', 'image:=front/image_raw', *remap], camera=None)
    tracker.camera = rig.publisher(Image, 'front/image_raw')
    tracker.show(clip.frames[0])
    box = (400, 100, 60, 40)

    def pick_with(info):
        if info is not None:
            infos.publish(info)
        tracker.pick(box)

    uncalibrated = None if qos is LATCHED else CameraInfo()
    rig.repeat(
        lambda: pick_with(uncalibrated), lambda: 'not calibrated' in tracker.report()['bearing']
    )
    assert not bearings

    rig.repeat(lambda: pick_with(calibration()), lambda: bearings)
    vector = lambda: (bearings[-1].vector.x, bearings[-1].vector.y, bearings[-1].vector.z)  # noqa: E731
    assert bearings[-1].header == tracker.detection[-1].header
    assert vector() == pytest.approx(unit((429.5 - 330) / 500, (119.5 - 235) / 520, 1))

    tracker.set({'rectified': True})
    tracker.pick(box)
    rig.wait(lambda: np.allclose(vector(), unit((429.5 - 300) / 400, (119.5 - 250) / 410, 1)))

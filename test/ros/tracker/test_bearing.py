import numpy as np
import pytest
from geometry_msgs.msg import Vector3Stamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from elm_sparse_tracker.ros.common.endpoints import LATCHED

K = np.array([[500.0, 0, 330], [0, 520, 235], [0, 0, 1]])
P = np.array([[400.0, 0, 300, -40], [0, 410, 250, 0], [0, 0, 1, 0]])


def calibration():
    return CameraInfo(width=640, height=480, k=K.ravel().tolist(), p=P.ravel().tolist())


def unit(*vector):
    return np.array(vector) / np.linalg.norm(vector)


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
    assert tracker.log().count('no bearing: the camera is not calibrated') == 1

    rig.repeat(lambda: pick_with(calibration()), lambda: bearings)
    vector = lambda: (bearings[-1].vector.x, bearings[-1].vector.y, bearings[-1].vector.z)  # noqa: E731
    assert bearings[-1].header == tracker.detection[-1].header
    assert vector() == pytest.approx(unit((429.5 - 330) / 500, (119.5 - 235) / 520, 1))

    tracker.set({'rectified': True})
    tracker.pick(box)
    rig.wait(lambda: np.allclose(vector(), unit((429.5 - 300) / 400, (119.5 - 250) / 410, 1)))


def test_a_topic_named_as_rectified_needs_no_parameter(rig, clip):
    bearings = rig.listen(Vector3Stamped, 'bearing')
    rig.node.create_publisher(CameraInfo, 'camera_info', LATCHED).publish(calibration())
    tracker = rig.tracker({}, ['-r', 'image:=image_rect_color'], camera=None)
    tracker.camera = rig.publisher(Image, 'image_rect_color')
    tracker.show(clip.frames[0])
    rig.repeat(lambda: tracker.pick((400, 100, 60, 40)), lambda: bearings)
    assert bearings[0].vector.x / bearings[0].vector.z == pytest.approx((429.5 - 300) / 400)

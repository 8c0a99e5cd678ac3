import dataclasses

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from rcl_interfaces.srv import ListParameters
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo

from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.tools.camera_messages import calibration
from elm_sparse_tracker.ros.tools.player.calibration import (
    CAMERA_INFO,
    read_bag_calibration,
    read_calibration_file,
)

pytest.importorskip('rosbags')

FROM_ROS = """\
image_width: 640
image_height: 480
camera_name: front
camera_matrix:
  rows: 3
  cols: 3
  data: [500.,   0., 320.,
           0., 510., 240.,
           0.,   0.,   1.]
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.1, 1e-05, 0, 0, 0]}
projection_matrix: {rows: 3, cols: 4, data: [490, 0, 321, 0, 0, 505, 239, 0, 0, 0, 1, 0]}
"""
FLAT = 'camera_matrix: [500, 0, 320, 0, 510, 240, 0, 0, 1]\n'
POSE = 'position: [1, 2, 3]\norientation: [1, 0, 0, 0]\n'


def read(tmp_path, text):
    (tmp_path / 'camera.yaml').write_text(text)
    return read_calibration_file(tmp_path / 'camera.yaml', (640, 480))


def save(path, frames, **calibrations):
    """Write a bag in which each named camera has one calibration a frame."""
    with BagWriter(path) as bag:
        for frame in frames:
            for camera, infos in calibrations.items():
                data = serialize_message(infos[frame.index])
                bag.write_serialized(f'/{camera}/camera_info', CAMERA_INFO, frame.time_ns, data)
            bag.write_image('/front/image/compressed', frame, 'jpeg')
    return str(path)


def test_the_file_of_camera_calibration_is_read(tmp_path):
    info, pose = read(tmp_path, FROM_ROS)
    assert info.k.tolist() == [500, 0, 320, 0, 510, 240, 0, 0, 1]
    assert (list(info.d), info.p[2], pose) == ([-0.1, 1e-5, 0, 0, 0], 321, None)
    assert read(tmp_path, FLAT)[0].p.tolist() == [500, 0, 320, 0, 0, 510, 240, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    'text',
    [
        FLAT + 'dist_coeff: [-0.1, 0.02, 0, 0, 0]',
        FLAT + 'D: [-0.1, 0.02, 0, 0, 0]',
        'mtx: [[500, 0, 320], [0, 510, 240], [0, 0, 1]]\ndist_coeffs: [[-0.1, 0.02, 0, 0, 0]]',
        f'%YAML:1.0\n---\n{FLAT}distCoeffs: !!opencv-matrix\n  data: [-0.1, 0.02, 0., 0., 0.]',
    ],
)
def test_distortion_is_read_under_the_names_of_other_programs(tmp_path, text):
    info, _ = read(tmp_path, text)
    assert (list(info.d), info.k[4]) == ([-0.1, 0.02, 0, 0, 0], 510)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        (FLAT + 'k1: -0.1', 'k1 may be the distortion'),
        (FLAT + 'lens: [-0.1, 0, 0, 0, 0]', 'lens may be the distortion'),
        (FLAT + 'lens: {k1: -0.1}', 'lens may be the distortion'),
        (FLAT + 'distortion: {k1: -0.1}', 'distortion_coefficients must be'),
        (FLAT + 'D: []\ndist: [0.1, 0, 0, 0]', 'a second time'),
        (FLAT + 'width: 1280', 'for 1280x480 images'),
        ('', 'no camera_matrix'),
        ('camera_matrix: [', 'not valid YAML'),
        ('camera_matrix: [1, 2, 3]', 'camera_matrix must be a list of 9 numbers'),
        (FLAT.replace('500', '0'), 'not calibrated'),
        (FLAT.replace('500', 'inf'), 'camera_matrix must be'),
        (FLAT + 'image_width: 1280', 'for 1280x480 images, but they are 640x480'),
        (FLAT + 'image_width: -1', 'for -1x480 images'),
        (FLAT + 'position: [0, 0, 1]', 'orientation must be a list of 4'),
        (FLAT + POSE.replace('[1, 0', '[3, 0'), 'unit quaternion'),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf'camera\.yaml: .*{cause}'):
        read(tmp_path, text)


def test_only_the_calibration_beside_the_images_is_taken_unasked(clip, tmp_path):
    path = save(tmp_path / 'bag', clip.frames[:2], rear=[calibration(640, 480)] * 2)
    with open_source(tmp_path / 'bag', None) as source:
        assert read_bag_calibration(source, '') == []
        assert '/rear/camera_info' in source.warnings[0]
        assert len(read_bag_calibration(source, 'rear/camera_info')) == 1
        with pytest.raises(ValueError, match='no CameraInfo on'):
            read_bag_calibration(source, path)


def test_a_ros_1_bag_gives_its_calibration(shared):
    with open_source(shared / 'bags' / 'aruco_images.bag', None) as source:
        [topic] = source.bag.topics_of(CAMERA_INFO)
        [(_, info)] = read_bag_calibration(source, topic)
        assert (info.height, info.width) == next(iter(source)).image.shape[:2]
    assert info.k[0] > 100


@pytest.mark.parametrize('from_file', [False, True])
def test_the_player_publishes_what_held_at_each_frame(rig, clip, tmp_path, from_file):
    wide, zoomed = calibration(640, 480), calibration(640, 480)
    zoomed.k = np.multiply(wide.k, [2, 1, 1, 1, 2, 1, 1, 1, 1])
    frames = [dataclasses.replace(frame, frame_id='front') for frame in clip.frames[:12]]
    bag = save(tmp_path / 'bag', frames, front=[wide] * 10 + [zoomed] * 2)
    (tmp_path / 'camera.yaml').write_text(FLAT + POSE)
    infos, poses = rig.listen(CameraInfo, 'camera_info'), rig.listen(PoseStamped, 'camera_pose')
    bearings = rig.listen(Vector3Stamped, 'bearing')
    parameters = {'input': bag, 'roi': '178,177,64,36', 'calibration': 'camera.yaml' * from_file}
    player = rig.start('player_node', parameters)
    tracker = rig.tracker({'autostart': None}, camera=None)
    # The player waits for the tracker, which waits until both have discovered this test.
    rig.call(ListParameters, 'player/list_parameters')
    assert tracker.transition('configure')
    assert tracker.transition('activate')
    rig.wait(lambda: player.poll() is not None)
    assert player.returncode == 0

    last = frames[-1].stamp_ns
    rig.wait(lambda: bearings and nanoseconds(infos[-1].header.stamp) == last)
    assert [info.k[0] for info in infos[-3:]] == ([500] * 3 if from_file else [512, 1024, 1024])
    assert infos[-1].header.frame_id == 'front'
    assert bool(poses) == from_file
    assert all((it.header.frame_id, it.pose.position.z) == ('map', 3) for it in poses)

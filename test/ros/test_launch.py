"""The launch files, through the real `ros2 launch`, on the package that colcon installed."""

import itertools
import select
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2D

from elm_sparse_tracker.io.video import VideoWriter
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_estimate
from elm_sparse_tracker.ros.tools.camera_messages import calibration, depth_message, header


def installed():
    command = ['ros2', 'pkg', 'prefix', 'elm_sparse_tracker']
    return shutil.which('ros2') and subprocess.run(command, capture_output=True).returncode == 0


pytestmark = pytest.mark.skipif(
    not installed(), reason='needs ros2 launch, which has no wheel, and a colcon build'
)


@contextmanager
def launched(name, folder, **arguments):
    command = ['ros2', 'launch', '--noninteractive', 'elm_sparse_tracker', f'{name}.launch.py']
    command += [f'{key}:={value}' for key, value in arguments.items()]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def test_tracker_becomes_active_and_arguments_win_over_the_file(rig, clip, tmp_path):
    path = tmp_path / 'mine.yaml'
    path.write_text(
        f'{rig.namespace}/tracker: {{ros__parameters: {{preset: paper}}}}\n'
        '/**: {ros__parameters: {initial_roi: "1,1,9,9"}}\n'
    )
    found = rig.listen(Detection2D, 'detection')
    arguments = {'image': 'front/image_raw', 'params_file': path, 'initial_roi': '178,177,64,36'}
    with launched('tracker', tmp_path, namespace=rig.namespace, **arguments) as process:
        camera = rig.publisher(Image, 'front/image_raw')
        message = to_message(clip.frames[0].image, Image().header)
        rig.repeat(lambda: camera.publish(message), lambda: found)
        [preset] = rig.call(GetParameters, 'tracker/get_parameters', names=['preset']).values
    assert preset.string_value == 'paper'
    assert to_estimate(found[0]).box == pytest.approx((178, 177, 64, 36), abs=4)
    assert process.returncode == 0


@pytest.mark.parametrize(
    ('own', 'arguments', 'expected'),
    [
        ('{rate: 2.0}', {}, ['compressed', 'best_effort']),
        ('{image_reliability: reliable}', {'image_transport': 'raw'}, ['raw', 'reliable']),
    ],
    ids=['as the tracker', 'unless it is told otherwise'],
)
def test_the_detector_reads_the_camera(rig, shared, tmp_path, own, arguments, expected):
    pytest.importorskip('onnxruntime')
    (tmp_path / 'tracker.yaml').write_text(
        f'{rig.namespace}/tracker:\n'
        '  ros__parameters: {image_transport: compressed, image_reliability: best_effort}\n'
        '/other/tracker: {ros__parameters: {image_transport: raw}}\n'
    )
    (tmp_path / 'own.yaml').write_text(f'/**: {{ros__parameters: {own}}}')
    files = {'params_file': 'tracker.yaml', 'detector_params_file': 'own.yaml'}
    files['detector'] = shared / 'weights' / 'yolox_nano.onnx'
    with launched('tracker', tmp_path, namespace=rig.namespace, **files, **arguments):
        names = ['image_transport', 'image_reliability']
        values = rig.call(GetParameters, 'detector/get_parameters', names=names).values
    assert [it.string_value for it in values] == expected


def test_a_file_that_the_detector_cannot_share_is_named(tmp_path, capfd):
    (tmp_path / 'mine.yaml').write_text('/tracker: {ros__parameters: {max_targets: 0}}')
    with launched('tracker', tmp_path, params_file='mine.yaml', detector='missing.onnx') as process:
        assert process.wait(120) == 1
    assert 'no other node takes image_transport' in ''.join(capfd.readouterr())


def test_follow_turns_toward_the_target(rig, clip, tmp_path):
    commands = rig.listen(Twist, 'drive')
    rig.node.create_publisher(CameraInfo, 'camera_info', LATCHED).publish(calibration(640, 480))
    arguments = {'enabled': 'true', 'cmd_vel': 'drive', 'initial_roi': '178,177,64,36'}
    with launched('follow', tmp_path, namespace=rig.namespace, **arguments):
        camera = rig.publisher(Image, 'image')
        frames = itertools.cycle(clip.frames[:2])
        rig.repeat(
            lambda: camera.publish(to_message(next(frames).image, header(time.time_ns()))),
            lambda: commands and commands[-1] != Twist(),
        )
    assert commands[-1].angular.z > 0


def test_follow_3d_drives_a_base_that_takes_stamped_commands_toward_the_target(rig, clip, tmp_path):
    commands = rig.listen(TwistStamped, 'base/cmd_vel')
    info = rig.node.create_publisher(CameraInfo, 'front/camera_info', LATCHED)
    info.publish(calibration(640, 480))
    arguments = {'image': 'front/image_raw', 'depth': 'front/depth', 'initial_roi': '178,177,64,36'}
    arguments |= {'mode': 'stand_off', 'pose_source': 'none', 'enabled': 'true'}
    arguments |= {'stamped': 'true', 'cmd_vel': 'base/cmd_vel'}
    with launched('follow_3d', tmp_path, namespace=rig.namespace, **arguments) as process:
        camera, depth = rig.publisher(Image, 'front/image_raw'), rig.publisher(Image, 'front/depth')
        frames = itertools.cycle(clip.frames[:2])

        def show():
            stamp_ns = time.time_ns()
            depth.publish(depth_message(np.full((48, 64), 6.0), stamp_ns))
            camera.publish(to_message(next(frames).image, header(stamp_ns)))

        rig.repeat(show, lambda: commands and commands[-1].twist.linear.x > 0)
    assert commands[-1].twist.angular.z > 0
    assert process.returncode == 0


def test_the_console_and_the_mavlink_camera_start_beside_the_tracker(rig, clip, tmp_path):
    pytest.importorskip('pymavlink')
    with socket.socket(type=socket.SOCK_DGRAM) as station:
        station.bind(('127.0.0.1', 0))
        arguments = {'mavlink': f'udpout:127.0.0.1:{station.getsockname()[1]}', 'gimbal': 'true'}
        arguments |= {'console': 'true', 'console_port': 0, 'image': 'front', 'mode': 'gimbal'}
        with launched('follow', tmp_path, namespace=rig.namespace, **arguments) as process:
            camera, image = (
                rig.publisher(Image, 'front'),
                to_message(clip.frames[0].image, header(1)),
            )
            rig.repeat(
                lambda: camera.publish(image), lambda: select.select([station], [], [], 0)[0]
            )
            [port] = rig.call(GetParameters, 'console/get_parameters', names=['port']).values
    assert (port.integer_value, process.returncode) == (0, 0)


def test_replay_records_a_bag_and_fails_rather_than_overwrite_it(rig, clip, tmp_path):
    pytest.importorskip('rosbags')
    with VideoWriter(tmp_path / 'flight.mp4', 30) as video:
        for frame in clip.frames[:10]:
            video.write(frame.image)
    arguments = {'input': 'flight.mp4', 'roi': '178,177,64,36', 'output': '2024'}
    for status in (0, 1):
        with launched('replay', tmp_path, namespace=rig.namespace, **arguments) as process:
            assert process.wait(120) == status
    assert 'message_count: 20' in (tmp_path / '2024' / 'metadata.yaml').read_text()


def test_a_tracker_that_cannot_start_fails_the_demo_and_a_file_for_another_node_is_named(
    tmp_path, capfd
):
    (tmp_path / 'mine.yaml').write_text('/tracker: {ros__parameters: {seed: 1}}')
    arguments = {'preset': 'papr', 'namespace': 'first', 'params_file': 'mine.yaml'}
    with launched('demo', tmp_path, **arguments) as process:
        assert process.wait(120) == 1
    said = ''.join(capfd.readouterr())
    assert 'mine.yaml sets nothing for /first/tracker' in said
    assert 'tracker_node-1 failed' in said


def test_demo_ends_by_itself_with_a_video(tmp_path):
    with launched('demo', tmp_path) as process:
        assert process.wait(300) == 0
    assert (tmp_path / 'demo.mp4').stat().st_size > 100_000


def test_a_tracker_that_cannot_start_ends_the_follower_and_fails(rig, tmp_path):
    with launched('follow', tmp_path, namespace=rig.namespace, preset='papr') as process:
        assert process.wait(120) == 1


def test_a_node_does_not_outlive_a_killed_launch(rig, tmp_path):
    with launched('tracker', tmp_path, namespace=rig.namespace, max_targets=3) as process:
        [count] = rig.call(GetParameters, 'tracker/get_parameters', names=['max_targets']).values
        assert count.integer_value == 3
        rig.wait(lambda: rig.node.count_publishers('detections'))
        process.kill()
        rig.wait(lambda: not rig.node.count_publishers('detections'))

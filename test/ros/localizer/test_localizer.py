import contextlib
import itertools
import math
import time
from importlib.util import find_spec

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TransformStamped, Twist, Vector3, Vector3Stamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Odometry
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2DArray, Detection3DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.demo.walk import camera_pose
from elm_sparse_tracker.ros.common.images import to_jpeg_message, to_message
from elm_sparse_tracker.ros.common.messages import nanoseconds, to_detection, vector
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.pose_sources import TfPoses
from elm_sparse_tracker.ros.tools.camera_messages import (
    calibration,
    depth_message,
    header,
    pose_message,
)
from elm_sparse_tracker.spatial.poses import Pose

INFO = calibration(640, 480)
MIDDLE, BELOW = (300, 200, 40, 80), (300, 288, 40, 80)
LEVEL = camera_pose(np.array([1.0, 2.0, 1.5]), math.pi / 2, 0.0)
MS = 10**6


class Probe:
    """A localizer's process, its inputs, and all that it has published."""

    def __init__(self, rig, **parameters):
        self._rig, self._publishers = rig, {}
        self.stamps = itertools.count(1000 * MS, 50 * MS)
        self.poses = rig.listen(PoseStamped, 'target_pose')
        self.odometry = rig.listen(Odometry, 'target_odometry')
        self._reports = rig.listen(DiagnosticArray, '/diagnostics')
        self._arrays = rig.listen(Detection3DArray, 'detections_3d')
        usual = {'autostart': True, 'pose_source': 'topic', 'sync_timeout': 60}
        self.process = rig.start('localizer_node', usual | parameters)
        self.connect()

    def connect(self):
        self._arrays.clear()
        self._rig.repeat(lambda: self.send('detections', Detection2DArray()), lambda: self._arrays)

    def send(self, topic, message):
        if topic not in self._publishers:
            self._publishers[topic] = self._rig.publisher(type(message), topic, 200)
        self._publishers[topic].publish(message)

    def detect(self, stamp_ns, boxes):
        """Publish boxes by their ids as the tracker does, the first as the selected one."""
        found = [to_detection(Estimate.from_box(box), header(stamp_ns), key) for key, box in boxes]
        self.send('detection', found[0])
        self.send('detections', Detection2DArray(header=header(stamp_ns), detections=found))

    def answer(self, stamp_ns):
        def answers():
            return [it for it in self._arrays if nanoseconds(it.header.stamp) == stamp_ns]

        return self._rig.wait(answers)[0]

    def refuses(self, cause, box=MIDDLE, before=lambda stamp_ns: None):
        """Repeat a detection until the diagnostics name a cause; it must get no position."""
        name, stamps = f'{self._rig.namespace[1:]}/localizer', []

        def detect():
            stamps.append(next(self.stamps))
            before(stamps[-1])
            self.detect(stamps[-1], [('1', box)])

        def named():
            statuses = [it for report in self._reports for it in report.status]
            return [it for it in statuses if it.name.startswith(name) and cause in it.message]

        self._reports.clear()
        self._rig.repeat(detect, named)
        assert named()[0].level != b'\0'
        assert not self.answer(stamps[-1]).detections
        assert stamps[-1] not in [nanoseconds(it.header.stamp) for it in self.poses]

    def transition(self, label):
        request = {'transition': Transition(label=label)}
        return self._rig.call(ChangeState, 'localizer/change_state', **request).success


def wall(metres, stamp_ns, encoding='16UC1'):
    return depth_message(np.full((60, 80), metres), stamp_ns, encoding)


def test_every_output_has_the_images_stamp_whenever_pose_and_depth_come(rig):
    localizer = Probe(rig, world_frame='map')
    localizer.detect(1050 * MS, [('7', MIDDLE), ('b', (428, 200, 40, 80))])
    localizer.send('camera_info', INFO)
    depth = wall(4.0, 1050 * MS)
    depth.data = np.pad(np.full((60, 80), 4000, '>u2'), ((0, 0), (0, 3))).tobytes()
    depth.is_bigendian, depth.step = 1, 166
    localizer.send('depth', depth)
    for stamp, x in ((1000, 0.0), (1100, 2.0)):
        pose = camera_pose(np.array([x, 2.0, 1.5]), math.pi / 2, 0.0)
        localizer.send('camera_pose', pose_message(pose, stamp * MS))

    array = localizer.answer(1050 * MS)
    [pose], [odometry] = rig.wait(lambda: localizer.poses), rig.wait(lambda: localizer.odometry)
    selected, other = array.detections
    assert array.header == pose.header == odometry.header == header(1050 * MS, 'map')
    assert (selected.id, other.id, odometry.child_frame_id) == ('7', 'b', 'target_7')
    assert pose.pose == odometry.pose.pose == selected.bbox.center == selected.results[0].pose.pose
    assert vector(pose.pose.position) == pytest.approx((1, 6, 1.5))
    assert vector(other.bbox.center.position) == pytest.approx((2, 6, 1.5))
    assert vector(selected.bbox.size) == pytest.approx((0.31, 0.31, 0.62), abs=0.01)
    assert selected.results[0].hypothesis.class_id == 'target'
    assert 0.01**2 < odometry.pose.covariance[7] < 0.1**2
    assert odometry.twist.covariance[0] > 1


def test_late_images_and_slow_depth_from_a_moving_camera_give_a_standing_target_no_speed(rig):
    localizer = Probe(rig)
    localizer.send('camera_info', INFO)

    def pose_at(ms):
        return camera_pose(np.array([2 * ms / 1000 - 10, 1, 0]), 0.3 * math.sin(ms / 400), 0)

    def seen(ms):
        x, _, z = -pose_at(ms).position @ pose_at(ms).rotation
        return 320 + 512 * x / z, z

    for ms in range(900, 2610, 10):
        if ms % 20 == 0:
            localizer.send('camera_pose', pose_message(pose_at(ms), ms * MS))
        if ms % 130 == 0:
            (column, depth), pixels = seen(ms), np.full((60, 160), 30.0)
            pixels[:, round(column / 4) - 5 : round(column / 4) + 5] = depth
            localizer.send('depth', depth_message(pixels, ms * MS, '32FC1'))
        if ms > 1100 and ms % 50 == 30:
            localizer.detect((ms - 100) * MS, [('1', (seen(ms - 100)[0] - 20, 200, 40, 80))])
            assert localizer.answer((ms - 100) * MS).detections
    assert len(localizer.odometry) > 25
    assert max(np.linalg.norm(vector(it.twist.twist.linear)) for it in localizer.odometry) < 0.05


def test_a_refit_gives_no_speed_to_a_box_that_was_selected_before_the_start(rig):
    localizer = Probe(rig, range_source='size', pose_source='none')
    localizer.send('camera_info', INFO)
    for stamp_ns in itertools.islice(localizer.stamps, 40):
        if stamp_ns == 1500 * MS:
            localizer.send('tracker/refitted', Vector3Stamped(header=header(2000 * MS)))
        box = (297, 194, 46, 92) if stamp_ns < 2000 * MS else MIDDLE
        localizer.detect(stamp_ns, [('1', box)])
        assert localizer.answer(stamp_ns).detections
    assert len(localizer.odometry) > 30
    assert max(np.linalg.norm(vector(it.twist.twist.linear)) for it in localizer.odometry) < 0.05


def test_without_depth_or_behind_an_occluder_there_is_no_position_and_the_cause_is_named(rig):
    localizer = Probe(rig, pose_source='none', sync_timeout=0.05, occlusion_timeout=600)
    localizer.refuses('no camera_info')
    localizer.refuses(
        'not calibrated', before=lambda _: localizer.send('camera_info', CameraInfo())
    )
    localizer.send('camera_info', INFO)
    localizer.refuses('not 16UC1', before=lambda _: localizer.send('depth', Image(encoding='rgb8')))
    localizer.refuses('no valid depth', before=lambda it: localizer.send('depth', wall(0.0, it)))

    assert rig.set_parameters('localizer', {'sync_timeout': 60}).successful
    for stamp_ns in itertools.islice(localizer.stamps, 10):
        localizer.send('depth', wall(5.0, stamp_ns))
        localizer.detect(stamp_ns, [('1', MIDDLE)])
        array = localizer.answer(stamp_ns)
    assert array.header.frame_id == 'optical'
    assert vector(array.detections[0].bbox.center.position) == pytest.approx((0, 0, 5))
    localizer.refuses('occluder', before=lambda it: localizer.send('depth', wall(2.0, it)))


def test_the_ground_needs_a_pose_in_the_world_and_a_ray_below_the_horizon(rig):
    localizer = Probe(
        rig, range_source='ground', world_frame='map', sync_timeout=0.05, ground_height=0.5
    )
    localizer.send('camera_info', INFO)
    localizer.refuses('no camera_pose', BELOW)
    elsewhere = pose_message(LEVEL, 0)
    elsewhere.header.frame_id = 'odom'
    localizer.send('camera_pose', elsewhere)
    localizer.refuses("camera_pose is in 'odom'", BELOW)
    localizer.send('camera_pose', pose_message(LEVEL, 0))
    localizer.refuses('horizon', (300, 100, 40, 80))

    localizer.detect(stamp_ns := next(localizer.stamps), [('', BELOW), ('', (428, 288, 40, 80))])
    places = [vector(it.bbox.center.position) for it in localizer.answer(stamp_ns).detections]
    assert np.array(places) == pytest.approx(np.array([(1, 6, 0.5), (2, 6, 0.5)]))


def test_depth_in_another_frame_or_unit_and_a_body_frame_give_no_position(rig):
    localizer = Probe(rig, sync_timeout=0.05)
    localizer.send('camera_info', INFO)

    def send_depth(metres, encoding='16UC1', frame='optical'):
        def send(stamp_ns):
            depth = wall(metres, stamp_ns, encoding)
            depth.header.frame_id = frame
            localizer.send('depth', depth)

        return send

    localizer.send('camera_pose', pose_message(Pose(np.zeros(3), np.eye(3)), 0))
    localizer.refuses('body frame', before=send_depth(3.0))
    localizer.send('camera_pose', pose_message(LEVEL, 0))
    localizer.refuses('aligned', before=send_depth(3.0, frame='depth_optical'))
    for metres in (400.0, 20000.0):
        localizer.refuses(f'{metres:.2f} m is not plausible', before=send_depth(metres, '32FC1'))
    assert not localizer.poses


@pytest.mark.parametrize('transport', ['raw', 'compressed'])
def test_the_calibration_is_that_of_the_images_that_the_tracker_reads(rig, transport):
    image = np.zeros((480, 640, 3), np.uint8)
    message = (
        to_jpeg_message(image, header(0), 50)
        if transport != 'raw'
        else to_message(image, header(0))
    )
    rig.listen(type(message), 'left/image_rect')  # The probe publishes `detection`, as a tracker.
    camera = rig.node.create_publisher(type(message), 'left/image_rect', 1)
    # It starts after the camera, or a detection could reach it before it knows of any camera.
    localizer = Probe(rig, range_source='size', pose_source='none', target_height=1.25)
    localizer.send('camera_info', calibration(1280, 960))
    localizer.refuses('but they are 640x480', before=lambda _: camera.publish(message))
    assert not localizer.poses

    info = calibration(640, 480)
    info.k[0] = info.k[4] = 1.1 * info.k[0]
    localizer.send('camera_info', info)
    rig.repeat(
        lambda: localizer.detect(next(localizer.stamps), [('1', MIDDLE)]), lambda: localizer.poses
    )
    assert vector(localizer.poses[-1].pose.position) == pytest.approx((0, 0, 8))


def test_the_calibration_is_not_trusted_while_a_camera_may_still_show_its_size(rig):
    localizer = Probe(rig, range_source='size', pose_source='none', target_height=1.25)
    localizer.send('camera_info', INFO)
    asked = time.monotonic()
    localizer.detect(stamp_ns := next(localizer.stamps), [('1', MIDDLE)])
    assert localizer.answer(stamp_ns).detections
    assert time.monotonic() - asked >= 1

    camera = rig.publisher(Image, 'image')
    assert rig.set_parameters('localizer', {'sync_timeout': 0.05}).successful
    localizer.refuses('no image has arrived')
    localizer.poses.clear()

    def show():
        camera.publish(to_message(np.zeros((480, 640, 3), np.uint8), header(0)))
        localizer.detect(next(localizer.stamps), [('1', MIDDLE)])

    rig.repeat(show, lambda: localizer.poses)
    assert vector(localizer.poses[-1].pose.position) == pytest.approx((0, 0, 8))


def test_a_box_is_never_read_with_the_calibration_of_another_resolution(rig):
    camera = rig.node.create_publisher(Image, 'image', 1)
    localizer = Probe(rig, range_source='size', pose_source='none', target_height=1.25)

    def show(width, stamp_ns):
        image = np.zeros((width * 3 // 4, width), np.uint8)
        camera.publish(to_message(image, header(stamp_ns)))

    def show_until_located(width):
        def step():
            show(width, stamp_ns := next(localizer.stamps))
            localizer.detect(stamp_ns, [('1', np.multiply(MIDDLE, width / 640))])

        localizer.send('camera_info', calibration(width, width * 3 // 4))
        stamp_ns = next(localizer.stamps)
        rig.repeat(step, lambda: any(nanoseconds(it.header.stamp) > stamp_ns for it in poses))
        return stamp_ns

    poses = localizer.poses
    earlier = show_until_located(640)
    assert rig.set_parameters('localizer', {'sync_timeout': 0.2}).successful
    localizer.refuses('no image as new', np.divide(MIDDLE, 2))  # The tracker heard it first.
    show_until_located(320)
    localizer.detect(earlier, [('1', MIDDLE)])
    assert not localizer.answer(earlier).detections
    assert np.allclose([vector(it.pose.position) for it in poses], (0, 0, 8), atol=0.05)


def test_it_locates_by_size_only_while_active_and_survives_a_cycle(rig):
    localizer = Probe(rig, range_source='size', pose_source='none', target_height=1.25)
    for labels in ((), ('deactivate', 'cleanup', 'configure', 'activate')):
        assert all(map(localizer.transition, labels))
        localizer.poses.clear()
        rig.repeat(
            lambda: (
                localizer.send('camera_info', INFO),
                localizer.detect(next(localizer.stamps), [('1', MIDDLE)]),
            ),
            lambda: localizer.poses,
        )
        assert vector(localizer.poses[-1].pose.position) == pytest.approx((0, 0, 8))
    assert localizer.transition('deactivate')
    localizer.send('detection', to_detection(Estimate.from_box(MIDDLE), header(10**12), '1'))
    rig.pause(0.2)
    assert nanoseconds(localizer.poses[-1].header.stamp) != 10**12
    assert localizer.transition('shutdown')


@pytest.mark.skipif(bool(find_spec('tf2_ros')), reason='tf2_ros is installed')
def test_without_tf2_it_says_what_to_install(rig):
    process = rig.start('localizer_node', {'autostart': True})
    assert process.wait(60) == 2
    assert 'tf2-ros-py' in process.log()


def test_with_tf2_the_pose_is_that_at_the_stamp_and_the_follower_steers_by_it(rig):
    tf2_ros = pytest.importorskip('tf2_ros', reason='tf2 has no wheel')
    localizer = Probe(rig, pose_source='tf', range_source='ground', sync_timeout=0.05)
    localizer.send('camera_info', INFO)
    localizer.refuses("no transform from 'optical' to 'odom'", BELOW)
    for label in ('deactivate', 'cleanup', 'configure', 'activate'):
        assert localizer.transition(label)
    assert rig.set_parameters('localizer', {'sync_timeout': 60}).successful
    localizer.connect()

    mount = TransformStamped(header=header(0, 'base_link'), child_frame_id='optical')
    mount.transform.translation.z = 1.0
    mount.transform.rotation = pose_message(LEVEL, 0).pose.orientation  # It looks to the left.
    static, moving = (
        tf2_ros.StaticTransformBroadcaster(rig.node),
        tf2_ros.TransformBroadcaster(rig.node),
    )
    static.sendTransform(mount)
    buffer = tf2_ros.Buffer()
    listener = tf2_ros.TransformListener(buffer, rig.node)
    commands = rig.listen(Twist, 'cmd_vel')
    rig.start('follower_node', {'mode': 'stand_off', 'enabled': True, 'timeout': 60, 'max_age': 0})

    def drive():
        stamp_ns = next(localizer.stamps)
        for offset in (-20 * MS, 20 * MS):
            base = TransformStamped(
                header=header(stamp_ns + offset, 'odom'), child_frame_id='base_link'
            )
            base.transform.translation.x = (stamp_ns + offset) / 1e9
            moving.sendTransform(base)
        localizer.send('camera_info', INFO)
        localizer.detect(stamp_ns, [('1', BELOW)])
        localizer.send('bearing', Vector3Stamped(header=header(stamp_ns), vector=Vector3(z=1.0)))

    rig.repeat(drive, lambda: commands and commands[-1].angular.z > 0.5)
    rig.repeat(drive, lambda: buffer.can_transform('odom', 'target_1', Time()))
    frame = buffer.lookup_transform('odom', 'target_1', Time())
    expected = (nanoseconds(frame.header.stamp) / 1e9, 4, 0)
    assert vector(frame.transform.translation) == pytest.approx(expected, abs=0.002)
    listener.unregister()


def test_tf2_forgets_all_but_static_frames_when_simulated_time_runs_back(rig, monkeypatch):
    tf2_ros = pytest.importorskip('tf2_ros', reason='tf2 has no wheel')
    # As from Lyrical on, where clearing drops the static transforms too.
    core = tf2_ros.Buffer.__mro__[1]
    monkeypatch.setattr(tf2_ros.Buffer, 'clear', core.__init__, raising=False)
    clock = rig.node.create_publisher(Clock, 'clock', 1)
    arguments = ['--ros-args', '-p', 'use_sim_time:=true', '-r', f'/clock:={clock.topic_name}']
    node = BaseNode('user', cli_args=arguments)
    poses, broadcaster = TfPoses(rig.runner.add(node)), tf2_ros.TransformBroadcaster(rig.node)

    def send(stamp_ns):
        clock.publish(Clock(clock=header(stamp_ns).stamp))
        moved = TransformStamped(header=header(stamp_ns, 'a'), child_frame_id='b')
        broadcaster.sendTransform(moved)

    def has_reached(stamp_ns):
        with contextlib.suppress(ValueError):
            return poses.robot('a', 'c')[0] == node.get_clock().now().nanoseconds == stamp_ns

    static = tf2_ros.StaticTransformBroadcaster(rig.node)
    static.sendTransform(TransformStamped(header=header(0, 'b'), child_frame_id='c'))
    for stamp_ns in (10**11, 10**9):
        rig.repeat(lambda it=stamp_ns: send(it), lambda it=stamp_ns: has_reached(it))
    node.endpoints.close()

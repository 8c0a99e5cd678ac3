import math
import signal
import time

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped, Vector3, Vector3Stamped
from hypothesis import given
from hypothesis import strategies as st
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.control.follow import FollowerSettings, steer
from elm_sparse_tracker.demo.scene import FOCAL_LENGTH, VEHICLES, Camera, Scene
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_detection, to_stamp
from elm_sparse_tracker.ros.tools.demo.node import calibration
from elm_sparse_tracker.ros.tracker.outputs import LATCHED

ZERO = Twist()


class Sightings:
    """Plays the tracker's part for a follower."""

    def __init__(self, rig, parameters, kind=Twist):
        self._rig = rig
        self.commands = rig.listen(kind, 'cmd_vel')
        self.process = rig.start('follower_node', parameters)
        self._bearing = rig.publisher(Vector3Stamped, 'bearing')
        self.detections = rig.publisher(Detection2DArray, 'detections')

    def send(self, ray=(0.1, -0.1, 1.0), side=40, target_id='1', age=0.0):
        header = Header(stamp=to_stamp(time.time_ns() - round(age * 1e9)))
        detection = to_detection(Estimate.from_box((0, 0, side, side)), header, target_id)
        vector = Vector3(x=ray[0], y=ray[1], z=ray[2])
        self._bearing.publish(Vector3Stamped(header=header, vector=vector))
        self.detections.publish(Detection2DArray(header=header, detections=[detection]))

    def until(self, condition, **sighting):
        """Repeat a sighting until the command meets a condition, and return that command."""
        self.commands.clear()
        self._rig.repeat(
            lambda: self.send(**sighting), lambda: self.commands and condition(self.commands[-1])
        )
        return self.commands[-1]


def moving(command):
    return command != ZERO


@given(ray=st.tuples(st.floats(), st.floats(), st.floats()), size_ratio=st.floats())
def test_commands_stay_within_the_limits(ray, size_ratio):
    settings = FollowerSettings()
    command = steer(ray, size_ratio, settings)
    assert abs(command.forward) <= settings.max_forward_speed
    assert abs(command.climb) <= settings.max_climb_speed
    assert abs(command.yaw) <= settings.max_yaw_rate


def test_it_moves_only_while_enabled_and_in_body_axes(rig):
    follower = Sightings(rig, {})
    for _ in range(6):
        follower.send()
        rig.pause(0.05)
    assert not follower.commands

    assert rig.call(SetBool, 'follower/enable', data=True).success
    up_and_right = follower.until(moving)
    assert up_and_right.angular.z == pytest.approx(-1.5 * math.atan(0.1))
    assert up_and_right.linear.z == pytest.approx(math.atan(0.1 / math.hypot(0.1, 1)))
    assert up_and_right.linear.x == 0
    assert follower.until(lambda it: it.linear.x > 0, side=32).linear.x == pytest.approx(0.25)
    assert follower.until(lambda it: it.linear.x < 0, side=400).linear.x == -0.5
    follower.until(lambda it: moving(it) and it.linear.x == 0, side=400, target_id='2')

    assert rig.call(SetBool, 'follower/enable', data=False).success
    rig.wait(lambda: follower.commands[-1] == ZERO)
    follower.send()
    rig.pause(0.3)
    assert follower.commands[-1] == ZERO


def test_it_commands_zero_when_the_data_is_missing_stale_or_broken(rig):
    follower = Sightings(rig, {'enabled': True, 'timeout': 60})
    for sighting in ({'age': 5.0}, {'ray': (math.nan, 0.0, 1.0)}, {'side': 0}, {'side': math.inf}):
        follower.until(moving)
        follower.until(lambda it: it == ZERO, **sighting)

    follower.until(moving, age=1e6)  # a camera on its own clock
    follower.detections.publish(Detection2DArray())
    rig.wait(lambda: follower.commands[-1] == ZERO)

    assert rig.set_parameters('follower', {'max_age': 0, 'timeout': 0.3}).successful
    follower.until(moving)
    rig.wait(lambda: follower.commands[-1] == ZERO)


def test_stamped_commands_end_with_a_zero_on_exit(rig):
    parameters = {'enabled': True, 'stamped': True, 'timeout': 60, 'max_age': 0}
    follower = Sightings(rig, parameters, TwistStamped)
    command = follower.until(lambda it: moving(it.twist))
    assert command.header.frame_id == 'base_link'
    assert command.header.stamp.sec == pytest.approx(time.time(), abs=60)
    follower.process.send_signal(signal.SIGINT)
    rig.wait(lambda: follower.commands[-1].twist == ZERO)
    assert follower.process.wait(30) == 0


def test_in_closed_loop_the_target_stays_centred_and_the_camera_stops_when_it_vanishes(rig):
    distance, step = 2.0, 1 / 30  # metres from the scene at the start, and seconds
    commands = rig.listen(Twist, 'cmd_vel')
    rig.node.create_publisher(CameraInfo, 'camera_info', LATCHED).publish(calibration(640, 480))
    gains = {'yaw_gain': 3, 'climb_gain': 6, 'max_climb_speed': 2}
    rig.start('follower_node', {'enabled': True, 'rate': 200, 'timeout': 60, 'max_age': 0, **gains})
    tracker = rig.tracker()
    scene, units_per_radian = Scene(), FOCAL_LENGTH * 640
    center, zoom = VEHICLES[0].position(3.0) + np.array([-120, 80]), 1.0
    errors, hidden = [], []

    for index in range(90, 245):
        seconds, camera = index * step, Camera(tuple(center), zoom)
        truth = scene.truth(seconds, camera)
        tracker.send(
            to_message(scene.render(seconds, camera), Header(stamp=to_stamp(index * 10**9 // 30)))
        )
        if index == 90:
            rig.repeat(lambda box=truth.box: tracker.pick(box), lambda: any(map(moving, commands)))
        # The world stands still until the follower has had its say, however busy the machine is.
        commands.clear()
        rig.wait(lambda: len(commands) >= 2)
        twist = commands[-1]
        turn = np.array([twist.angular.z, twist.linear.z * zoom / distance])
        center = center - turn * units_per_radian / zoom * step
        zoom = distance / (distance / zoom - twist.linear.x * step)
        if truth.score == 1:
            errors.append(math.dist(truth.center, (320, 240)))
        elif truth.lost:
            hidden.append(twist)

    assert errors[0] > 140
    assert max(errors[40:]) < 40
    assert 0.75 < zoom < 1.33
    assert len(hidden) > 25
    assert not any(map(moving, hidden[10:]))

import itertools
import math
import signal
import time

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped, Vector3, Vector3Stamped
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header, String
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.demo.scene import FOCAL_LENGTH, VEHICLES, Camera, Scene
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_detection, to_stamp
from elm_sparse_tracker.ros.tools.demo.node import calibration

ZERO = Twist()
PATIENT = {'enabled': True, 'rate': 100, 'timeout': 60, 'max_age': 0}


class Sightings:
    """Plays the tracker's part for a follower."""

    def __init__(self, rig, parameters, kind=Twist):
        self._rig = rig
        self.commands = rig.listen(kind, 'cmd_vel')
        self.process = rig.start('follower_node', parameters)
        self._bearing = rig.publisher(Vector3Stamped, 'bearing')
        self.detections = rig.publisher(Detection2DArray, 'detections')

    def send(self, ray=(0.1, -0.1, 1.0), side=40, target_id='1', age=0.0, center=(320, 240)):
        header = Header(stamp=to_stamp(time.time_ns() - round(age * 1e9)))
        detection = to_detection(Estimate(center, (side, side), 0, 1, False), header, target_id)
        self.detections.publish(Detection2DArray(header=header, detections=[detection]))
        if ray:
            vector = Vector3(x=ray[0], y=ray[1], z=ray[2])
            self._bearing.publish(Vector3Stamped(header=header, vector=vector))

    def until(self, condition, **sighting):
        """Repeat a sighting until the command meets a condition, and return that command."""
        self.commands.clear()
        self._rig.repeat(
            lambda: self.send(**sighting), lambda: self.commands and condition(self.commands[-1])
        )
        return self.commands[-1]

    def during(self, count, **sighting):
        """Repeat a sighting for a number of commands, and return them."""
        self.until(lambda _: len(self.commands) >= count, **sighting)
        return list(self.commands)


def moving(command):
    return command != ZERO


def turning_left(command):
    return command.angular.z > 0


LEFT = (-0.1, 0.0, 1.0)


def test_it_moves_only_while_enabled_and_in_body_axes(rig):
    follower = Sightings(rig, PATIENT | {'enabled': False})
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
    follower.until(lambda it: it.linear.x < 0, side=44)
    follower.until(lambda it: moving(it) and it.linear.x == 0, side=50, target_id='2')

    assert rig.call(SetBool, 'follower/enable', data=False).success
    rig.wait(lambda: follower.commands[-1] == ZERO)
    follower.send()
    rig.pause(0.3)
    assert follower.commands[-1] == ZERO


def test_it_commands_zero_when_the_data_is_missing_stale_or_broken(rig):
    follower = Sightings(rig, PATIENT | {'max_age': 4})
    broken = [{'ray': (math.nan, 0.0, 1.0)}, {'ray': None}, {'side': 0}, {'side': math.inf}]
    for sighting in ({'age': 9.0}, {'center': (math.nan, 0)}, *broken):
        follower.until(moving)
        follower.until(lambda it: it == ZERO, **sighting)

    follower.until(turning_left, ray=LEFT, age=1e6)  # a camera on its own clock
    follower.detections.publish(Detection2DArray())
    rig.wait(lambda: follower.commands[-1] == ZERO)

    assert rig.set_parameters('follower', {'timeout': 0.3, 'resume_timeout': 60}).successful
    follower.until(moving)
    rig.wait(lambda: follower.commands[-1] == ZERO)


def test_from_any_program_a_new_box_or_resolution_starts_afresh_and_no_other_target_is_followed(
    rig,
):
    follower = Sightings(rig, PATIENT)
    for sighting in ({'side': 20}, {'side': 90}, {'side': 50, 'center': (400, 300)}):
        follower.until(lambda it: it.angular.z < 0)
        follower.until(turning_left, ray=LEFT, **sighting)
        assert not any(it.linear.x for it in follower.commands + follower.during(5, **sighting))

    follower.until(lambda it: it == ZERO, target_id='2', ray=None)
    assert not any(map(moving, follower.during(20, target_id='2', side=30, ray=None)))


def test_after_an_outage_it_stands_still_until_it_is_asked_again(rig):
    follower = Sightings(rig, PATIENT)
    selected = rig.publisher(String, 'tracker/selected')

    def interrupt(resume_timeout):
        follower.until(moving)
        assert rig.set_parameters('follower', {'timeout': 0.1, 'resume_timeout': resume_timeout})
        rig.pause(0.3)
        follower.send(side=32)
        rig.wait(lambda: follower.commands[-1] == ZERO)
        rig.pause(0.1)
        assert rig.set_parameters('follower', {'timeout': 60}).successful

    interrupt(60)  # a tracker that restarts quickly, and counts from 1 again
    assert follower.until(turning_left, ray=LEFT, side=32).linear.x == 0
    for ask in (
        lambda: rig.call(SetBool, 'follower/enable', data=True),
        lambda: selected.publish(String(data='1')),
    ):
        interrupt(0)
        assert not any(map(moving, follower.during(20)))
        ask()
        follower.until(moving)
    assert 'choose the target, or call ~/enable' in follower.process.log()

    selected.publish(String(data=''))
    follower.until(lambda it: it == ZERO)
    assert not any(map(moving, follower.during(10)))


def test_a_long_freeze_is_an_outage_although_every_frame_is_answered(rig, clip):
    commands = rig.listen(Twist, 'cmd_vel')
    info = rig.node.create_publisher(CameraInfo, 'camera_info', LATCHED)
    info.publish(calibration(640, 480))
    rig.start('follower_node', PATIENT | {'resume_timeout': 0})
    tracker = rig.tracker({'initial_roi': '178,177,64,36'})
    stamps = itertools.count(10**9, 10**7)

    def show_until(condition):
        def show():
            header = Header(stamp=to_stamp(next(stamps)))
            tracker.camera.publish(to_message(clip.frames[0].image, header))

        commands.clear()
        rig.repeat(show, condition)

    show_until(lambda: commands and moving(commands[-1]))
    assert tracker.set({'frozen_timeout': 0.1}).successful
    show_until(lambda: commands and commands[-1] == ZERO)
    assert rig.set_parameters('follower', {'timeout': 1}).successful
    show_until(lambda: len(commands) > 150)
    assert tracker.set({'frozen_timeout': 0}).successful
    count = len(tracker.detection)
    show_until(lambda: len(tracker.detection) > count + 5)
    assert not any(map(moving, commands))
    rig.call(SetBool, 'follower/enable', data=True)
    show_until(lambda: commands and moving(commands[-1]))


def test_behind_the_tracker_a_choice_or_resolution_starts_afresh_and_a_freeze_or_cycle_stops(
    rig, clip
):
    commands = rig.listen(Twist, 'cmd_vel')
    info = rig.node.create_publisher(CameraInfo, 'camera_info', LATCHED)
    info.publish(calibration(640, 480))
    rig.start('follower_node', PATIENT)
    tracker = rig.tracker({'initial_roi': '178,177,64,36'})
    stamps = itertools.count(10**9, 10**7)

    def stamped(image):
        return to_message(image, Header(stamp=to_stamp(next(stamps))))

    def show_until(condition, image=clip.frames[0].image):
        commands.clear()
        rig.repeat(lambda: tracker.send(stamped(image)), condition)

    show_until(lambda: commands and turning_left(commands[-1]))
    tracker.request_detection((184, 180, 52, 30), target_id='1')  # too small a change for a jump
    show_until(lambda: tracker.detection[-1].bbox.size_x < 56)
    show_until(lambda: len(commands) > 20 and moving(commands[-1]))
    assert abs(commands[-1].linear.x) < 0.05

    info.publish(calibration(768, 576))
    larger = cv2.resize(clip.frames[0].image, (768, 576))
    show_until(lambda: len(commands) > 20 and moving(commands[-1]), larger)
    assert tracker.detection[-1].bbox.size_x > 58
    assert max(abs(it.linear.x) for it in commands) < 0.05

    assert tracker.set({'frozen_timeout': 0.2}).successful
    rig.repeat(lambda: tracker.camera.publish(stamped(larger)), lambda: commands[-1] == ZERO)
    assert tracker.set({'frozen_timeout': 0}).successful
    show_until(lambda: commands and moving(commands[-1]), larger)

    for label in ('deactivate', 'cleanup', 'configure', 'activate'):
        assert tracker.transition(label)
    rig.wait(lambda: commands[-1] == ZERO)
    commands.clear()
    count = len(tracker.detections)
    rig.repeat(
        lambda: tracker.camera.publish(stamped(larger)), lambda: len(tracker.detections) > count + 5
    )
    assert commands
    assert not any(map(moving, commands))


@pytest.mark.parametrize('name', ['SIGINT', 'SIGHUP', 'SIGTSTP'])
def test_stamped_commands_end_with_a_zero_on_a_signal(rig, name):
    follower = Sightings(rig, PATIENT | {'stamped': True}, TwistStamped)
    command = follower.until(lambda it: moving(it.twist))
    assert command.header.frame_id == 'base_link'
    assert command.header.stamp.sec == pytest.approx(time.time(), abs=60)
    follower.process.send_signal(getattr(signal, name))
    rig.wait(lambda: follower.commands[-1].twist == ZERO)
    assert follower.process.wait(30) == 0


@pytest.mark.parametrize(
    ('parameters', 'said'),
    [
        ({'max_foward_speed': 0.1}, 'did you mean max_forward_speed'),
        ({'max_speed': 0.1}, 'max_speed'),
        ({'mode': 'stand_off', 'distance': 0.5}, 'at least min_distance'),
    ],
)
def test_a_misspelt_or_impossible_limit_keeps_it_from_starting(rig, parameters, said):
    process = rig.start('follower_node', parameters)
    assert process.wait(60) == 2
    assert said in process.log()


def test_a_base_that_takes_the_other_type_is_named(rig):
    rig.listen(TwistStamped, 'cmd_vel')
    process = rig.start('follower_node')
    rig.wait(lambda: 'set stamped to true' in process.log())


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

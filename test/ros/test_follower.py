import functools
import itertools
import math
import signal
import time

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped, Vector3, Vector3Stamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Empty, Header, String
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.demo.scene import FOCAL_LENGTH, VEHICLES, Camera, Scene
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import nanoseconds, to_detection, to_stamp
from elm_sparse_tracker.ros.tools.camera_messages import calibration

ZERO = Twist()
PATIENT = {'enabled': True, 'rate': 100, 'timeout': 60, 'max_age': 0}


class Sightings:
    """Plays the tracker's part for a follower."""

    def __init__(self, rig, parameters, kind=Twist, arguments=()):
        self._rig, self.now_ns = rig, time.time_ns
        self.commands = rig.listen(kind, 'cmd_vel')
        self._reports = rig.listen(DiagnosticArray, '/diagnostics')
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._states = rig.listen(String, 'follower/state', latched)
        self.process = rig.start('follower_node', parameters, arguments)
        self._bearing = rig.publisher(Vector3Stamped, 'bearing')
        self._detection = rig.publisher(Detection2D, 'detection')

    def says(self, state, reason=''):
        """Tell whether the latest state is this, and the latest diagnostics give this reason."""
        name = f'{self._rig.namespace[1:]}/follower:'
        said = [it.status[0] for it in self._reports if it.status[0].name.startswith(name)]
        return said and self._states[-1:] == [String(data=state)] and reason in said[-1].message

    def send(self, ray=(0.1, -0.1, 1.0), side=40, target_id='1', age=0.0, center=(320, 240)):
        header = Header(stamp=to_stamp(self.now_ns() - round(age * 1e9)))
        estimate = Estimate(center, (side, side), 0, 1, False)
        self._detection.publish(to_detection(estimate, header, target_id))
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


def test_it_moves_only_while_enabled_and_in_body_axes(rig):
    follower = Sightings(rig, PATIENT | {'enabled': False})
    rig.repeat(follower.send, lambda: follower.says('disabled', '~/enable'))
    assert not follower.commands

    assert rig.call(SetBool, 'follower/enable', data=True).success
    up = math.atan(0.1 / math.hypot(0.1, 1))
    up_and_right = follower.until(lambda it: it.linear.z == pytest.approx(up))
    assert up_and_right.angular.z == pytest.approx(-1.5 * math.atan(0.1))
    assert up_and_right.linear.x == 0
    rig.wait(lambda: follower.says('following', 'target 1'))
    follower.until(lambda it: it.linear.x == pytest.approx(0.25), side=32)
    follower.until(lambda it: it.linear.x < 0, side=44)

    assert rig.call(SetBool, 'follower/enable', data=False).success
    rig.wait(lambda: follower.commands[-1] == ZERO and follower.says('disabled'))
    count = len(follower.commands)
    follower.send()
    rig.pause(0.2)
    assert len(follower.commands) == count

    assert rig.set_parameters('follower', {'zeros_when_disabled': True}).successful
    assert not any(map(moving, follower.during(5)))


def test_it_commands_zero_when_the_data_is_missing_stale_or_broken(rig):
    follower = Sightings(rig, PATIENT | {'max_age': 9})
    broken = [{'ray': (math.nan, 0.0, 1.0)}, {'side': 0}, {'side': math.inf}]
    for sighting in ({'center': (math.nan, 0)}, *broken, {'age': 4000}, {'age': -30}):
        follower.until(moving)
        follower.until(lambda it: it == ZERO, **sighting)
    rig.wait(lambda: follower.says('waiting', 's ahead'))

    assert rig.set_parameters('follower', {'timeout': 0.3, 'resume_timeout': 60}).successful
    follower.until(moving)
    rig.wait(lambda: follower.commands[-1] == ZERO and follower.says('waiting', 'out of sight'))
    assert rig.set_parameters('follower', {'resume_timeout': 0.5}).successful
    rig.wait(lambda: follower.says('holding', 'out of sight'))


def test_only_the_operator_ends_a_hold_and_a_silent_link_disables_it(rig):
    follower = Sightings(rig, PATIENT)
    selected = rig.publisher(String, 'tracker/selected', LATCHED)
    follower.until(moving)
    selected.publish(String(data='2'))
    rig.wait(lambda: follower.says('holding', 'another object'))

    # Each change of publishers makes the follower subscribe again, and hear the latched id again.
    def is_latched():
        (info,) = rig.node.get_subscriptions_info_by_topic(selected.topic_name) or [None]
        return info and info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL

    rig.wait(is_latched)
    other = rig.node.create_publisher(String, 'tracker/selected', 1)
    rig.wait(other.get_subscription_count)
    rig.node.destroy_publisher(other)
    rig.wait(is_latched)
    assert not any(map(moving, follower.during(30, target_id='2')))

    selected.publish(String(data='2'))
    follower.until(moving, target_id='2')
    link = rig.publisher(Empty, 'follower/keep_alive')
    assert rig.set_parameters('follower', {'keep_alive_timeout': 0.05}).successful
    rig.repeat(lambda: link.publish(Empty()), lambda: follower.says('disabled', 'keep_alive'), 0.2)
    rig.wait(lambda: follower.commands[-1] == ZERO)


def test_it_holds_when_a_restarted_tracker_picks_its_initial_roi_again(rig, clip):
    follower = Sightings(rig, PATIENT)
    rig.node.create_publisher(CameraInfo, 'camera_info', LATCHED).publish(calibration(640, 480))
    for state, reason in (('following', 'target 1'), ('holding', 'started again')):
        tracker = rig.tracker({'initial_roi': '178,177,64,36'})
        follower.commands.clear()
        show = functools.partial(tracker.show, clip.frames[0])
        rig.repeat(show, functools.partial(follower.says, state, reason))
        for _ in range(5):
            assert show()
        tracker.process.send_signal(signal.SIGTERM)
        rig.wait(lambda it=tracker: it.process.poll() is not None)
        rig.wait(lambda: follower.commands[-1:] == [ZERO])
    assert not any(map(moving, follower.commands))


def test_a_second_tracker_that_stays_silent_holds_it_only_once(rig):
    follower = Sightings(rig, PATIENT)
    selected = rig.publisher(String, 'tracker/selected', LATCHED)
    selected.publish(String(data='2'))
    rig.repeat(
        follower.send, lambda: follower.says('holding') or follower.says('waiting', 'not of')
    )
    assert rig.call(SetBool, 'follower/enable', data=True).success
    follower.until(moving, target_id='2')
    rig.publisher(String, 'tracker/selected', LATCHED)
    rig.wait(lambda: follower.says('holding', 'started again'))
    assert rig.call(SetBool, 'follower/enable', data=True).success
    follower.until(moving, target_id='2')


@pytest.mark.parametrize(('topic', 'reason'), [('resized', 'resolution'), ('zoomed', 'zoomed')])
def test_it_holds_when_the_tracker_names_a_change_that_the_boxes_do_not_show(rig, topic, reason):
    follower = Sightings(rig, PATIENT)
    resized = rig.publisher(Header, f'tracker/{topic}')
    follower.until(lambda it: moving(it) and len(follower.commands) > 30)
    follower.until(lambda it: it.linear.x > 0, side=32)
    resized.publish(Header(stamp=to_stamp(follower.now_ns())))
    rig.repeat(lambda: follower.send(side=32), lambda: follower.says('holding', reason))


def test_time_outs_count_simulated_time_and_a_clock_that_stands_still_stops_it(rig):
    parameters = {'enabled': True, 'use_sim_time': True, 'timeout': 0.1}
    follower = Sightings(rig, parameters, arguments=['-r', f'/clock:={rig.namespace}/clock'])
    clock, ticks = rig.publisher(Clock, 'clock'), itertools.count(10**9, 10**5)
    follower.now_ns = lambda: next(ticks)

    def run_until(condition, action=lambda: None):
        rig.repeat(lambda: (clock.publish(Clock(clock=to_stamp(next(ticks)))), action()), condition)

    run_until(lambda: follower.says('following'), follower.send)
    follower.commands.clear()
    run_until(lambda: len(follower.commands) > 10 and moving(follower.commands[-1]))
    rig.wait(lambda: follower.commands[-1] == ZERO and follower.says('waiting', 'stands still'))
    run_until(lambda: moving(follower.commands[-1]))


def test_it_does_not_approach_a_loose_mark_that_a_detector_tightens(rig, clip):
    commands, image = rig.listen(Twist, 'cmd_vel'), clip.frames[0].image
    rig.node.create_publisher(CameraInfo, 'camera_info', LATCHED).publish(calibration(640, 480))
    rig.start('follower_node', PATIENT)
    tracker = rig.tracker({'initial_roi': '168,171,84,48'})
    candidates, stamps = (
        rig.publisher(Detection2DArray, 'candidates'),
        itertools.count(10**9, 10**7),
    )
    found = [to_detection(Estimate.from_box((178, 177, 64, 36)), Header(), '')]

    def show(is_detected=False):
        header = Header(stamp=to_stamp(next(stamps)))
        tracker.send(to_message(image, header))
        if is_detected:
            candidates.publish(Detection2DArray(header=header, detections=found))

    rig.repeat(show, lambda: len(tracker.detection) > 9 and commands and moving(commands[-1]))
    rig.repeat(lambda: show(is_detected=True), lambda: tracker.detection[-1].bbox.size_x < 65)
    commands.clear()
    rig.repeat(show, lambda: len(commands) > 30 and moving(commands[-1]))
    assert abs(commands[-1].linear.x) < 0.05


def test_behind_the_tracker_a_choice_sets_the_size_a_resolution_does_not_and_a_cycle_stops(
    rig, clip
):
    commands, resizes = rig.listen(Twist, 'cmd_vel'), rig.listen(Header, 'tracker/resized')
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
    last_small = next(it for it in reversed(tracker.detection) if it.bbox.size_x < 56).header
    assert [nanoseconds(it.stamp) - nanoseconds(last_small.stamp) for it in resizes] == [10**7]
    assert tracker.detection[-1].bbox.size_x > 58
    assert max(abs(it.linear.x) for it in commands) < 0.05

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
    values = {'enabled': True, 'rate': 200, 'timeout': 0.2, 'use_sim_time': True, **gains}
    rig.start('follower_node', values, ['-r', f'/clock:={rig.namespace}/clock'])
    clock = rig.publisher(Clock, 'clock')
    tracker = rig.tracker()
    scene, units_per_radian = Scene(), FOCAL_LENGTH * 640
    center, zoom = VEHICLES[0].position(3.0) + np.array([-120, 80]), 1.0
    errors, hidden = [], []

    for index in range(90, 245):
        seconds, camera = index * step, Camera(tuple(center), zoom)
        truth = scene.truth(seconds, camera)
        header = Header(stamp=to_stamp(index * 10**9 // 30))
        clock.publish(Clock(clock=header.stamp))
        tracker.send(to_message(scene.render(seconds, camera), header))
        if index == 90:
            tracker.pick(truth.box)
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

"""The console in a real browser, against the real tracker and follower."""

import re
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.messages import to_detection, to_estimate, to_stamp
from elm_sparse_tracker.ros.tools.camera_messages import calibration
from elm_sparse_tracker.ros.tools.processes import command

pytestmark = pytest.mark.slow


class Link:
    """A TCP relay on loopback. While it is down, data waits in it and nothing is closed."""

    def __init__(self, port):
        self.up = threading.Event()
        self.up.set()
        self._listener = socket.create_server(('127.0.0.1', 0))
        self.url = f'http://127.0.0.1:{self._listener.getsockname()[1]}/'
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(('127.0.0.1', port))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._relay, args=pair, daemon=True).start()

    def _relay(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and self.up.wait():
                sink.sendall(data)
            self.up.wait()
            sink.shutdown(socket.SHUT_RDWR)


class Robot:
    """The three nodes, and a camera that films one scene, moved by `pan`, while a test waits."""

    def __init__(self, rig, clip, host='127.0.0.1'):
        self.rig, self.clip, self.pan, self.filming = rig, clip, 0, True
        self.console = rig.start('console_node', {'host': host, 'port': 0})
        rig.start('follower_node', {'timeout': 30, 'max_age': 0, 'keep_alive_timeout': 2})
        self.tracker = rig.tracker({'catch_up_time': 30})
        self.commands = rig.listen(Twist, 'cmd_vel')
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.states = rig.listen(String, 'follower/state', latched)
        self._info = rig.publisher(CameraInfo, 'camera_info')
        self.url = rig.wait(lambda: re.search(r'http\S+', self.console.log()))[0]
        self.candidates = rig.node.create_publisher(Detection2DArray, 'candidates', 10)
        self.detected = []

    def film(self):
        if self.filming:
            pixels = np.roll(self.clip.frames[0].image, self.pan, axis=1)
            image = to_message(pixels, Header(stamp=to_stamp(time.time_ns()), frame_id='optical'))
            self._info.publish(calibration(image.width, image.height))
            self.tracker.camera.publish(image)
            if self.detected:
                self.candidates.publish(
                    Detection2DArray(header=image.header, detections=self.detected)
                )

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, 'waited in vain'
            self.film()
            self.rig.pause(0.1)

    def run(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def shows(self, page, selector, text):
        self.until(lambda: text in page.locator(selector).text_content())

    def is_live(self, page):
        self.until(page.locator('#stale').is_hidden)

    def state_is(self, state):
        return bool(self.states) and self.states[-1].data == state

    def pick(self, page):
        self.is_live(page)
        drag(page, self.clip.truths[0].box)
        self.shows(page, '#tracker', 'Tracking')

    def go(self, page):
        """On a busy machine, the console may refuse a Go as late."""
        self.commands.clear()
        self.until(lambda: page.evaluate("$('go').click()") or self.is_moving())
        self.until(page.locator('#driving').is_visible)

    def is_moving(self):
        return self.state_is('following') and self.commands and self.commands[-1] != Twist()

    def stops(self):
        self.until(lambda: self.state_is('disabled') and self.commands[-1] == Twist())


def on_screen(page, x, y):
    area = page.locator('#picture').bounding_box()
    return area['x'] + x * area['width'] / 640, area['y'] + y * area['width'] / 640


def drag(page, box):
    x, y, width, height = box
    page.mouse.move(*on_screen(page, x, y))
    page.mouse.down()
    page.mouse.move(*on_screen(page, x + width, y + height), steps=2)
    page.mouse.up()


@pytest.fixture
def robot(rig, clip):
    return Robot(rig, clip)


def test_pick_on_a_frozen_frame_then_go_stop_and_change_a_setting(robot, rig, clip, open_page):
    assert rig.node.count_subscribers('image') == 1  # Without a viewer, only the tracker.
    page = open_page(robot.url)
    robot.is_live(page)
    page.locator('#picture').click(position={'x': 20, 'y': 200})
    assert page.locator('#frozen').is_visible()
    for robot.pan in range(0, 161, 4):
        robot.film()
        rig.pause(0.09)
    robot.pick(page)
    robot.until(lambda: robot.tracker.detection)
    x, y = clip.truths[0].center
    assert to_estimate(robot.tracker.detection[-1]).center == pytest.approx((x + 160, y), abs=8)
    robot.shows(page, '#message', 'Press Go')
    assert not robot.commands

    robot.go(page)
    page.get_by_role('button', name='Stop').click()
    robot.stops()
    robot.until(page.locator('#go').is_enabled)
    page.locator('#go').focus()
    page.keyboard.press('Space')  # It stops, and does not press the button in focus.
    robot.run(0.5)
    assert robot.state_is('disabled')
    robot.go(page)
    page.keyboard.press('Space')
    robot.stops()

    page.get_by_text('Settings').click()
    field = page.get_by_label(re.compile('^lost_timeout'))
    robot.until(field.is_visible)
    for text, answer in (('-1', 'must be a number from'), ('7,5', 'is now 7.5')):
        field.fill(text)
        field.press('Enter')
        robot.shows(page, '#notice', answer)
    assert robot.tracker.get('lost_timeout') == 7.5

    robot.filming = False
    robot.shows(page, '#stale', 's old')
    assert page.locator('#go').is_disabled()
    page.close()
    rig.wait(lambda: rig.node.count_subscribers('image') == 1)


def test_a_dead_link_stops_the_robot_and_its_return_does_not_restart_it(robot, open_page):
    link = Link(urlsplit(robot.url).port)
    page = open_page(link.url)
    robot.pick(page)
    robot.go(page)
    link.up.clear()
    page.evaluate("send('go')")  # A second press, which is stuck in the link.
    robot.until(page.locator('#stale').is_visible)
    robot.stops()
    robot.shows(page, '#stale', 'No connection')
    robot.states.clear()
    link.up.set()
    robot.is_live(page)
    robot.shows(page, '#follower', 'Stopped')
    assert not robot.states

    robot.go(page)
    robot.console.send_signal(signal.SIGKILL)
    robot.stops()


def test_another_pick_holds_the_robot_until_go_confirms_it(robot, open_page):
    page = open_page(robot.url)
    robot.pick(page)
    robot.go(page)
    drag(page, (400, 300, 60, 60))
    robot.shows(page, '#message', 'another object')
    robot.until(lambda: robot.state_is('holding') and robot.commands[-1] == Twist())
    robot.go(page)
    assert robot.commands[-1].angular.z < 0


def test_two_viewers(robot, open_page):
    driver, other = open_page(robot.url), open_page(robot.url)
    robot.pick(driver)
    robot.go(driver)
    robot.shows(other, '#follower', 'Following')
    drag(other, (400, 300, 60, 60))
    robot.shows(other, '#notice', 'Another page is driving')
    other.get_by_role('button', name='Stop').click()
    robot.stops()

    robot.go(driver)
    driver.evaluate("""() => {
        Object.defineProperty(document, 'hidden', {value: true});
        document.dispatchEvent(new Event('visibilitychange'));
    }""")
    robot.stops()
    robot.go(other)
    other.close()
    robot.stops()


def test_a_phone_needs_the_token_and_taps_a_detected_object(rig, clip, open_page):
    robot = Robot(rig, clip, host='0.0.0.0')
    base, query = f'http://127.0.0.1:{urlsplit(robot.url).port}/', urlsplit(robot.url).query
    assert 'Wrong token' in open_page(f'{base}?token=guess').content()
    phone = {'viewport': {'width': 360, 'height': 640}, 'has_touch': True, 'is_mobile': True}
    page = open_page(f'{base}?{query}', **phone)
    name, truth = '<img src=x>', clip.truths[0]
    robot.detected = [to_detection(Estimate.from_box(truth.box), Header(), '', name)]
    robot.is_live(page)
    robot.until(lambda: page.locator('#boxes').text_content().startswith(name))
    page.touchscreen.tap(*on_screen(page, *truth.center))
    robot.shows(page, '#tracker', 'Tracking')
    robot.until(lambda: robot.tracker.detection)
    assert robot.tracker.detection[-1].results[0].hypothesis.class_id == name

    robot.go(page)
    stop = page.locator('#stop').bounding_box()
    assert stop['y'] + stop['height'] <= 640
    page.touchscreen.tap(stop['x'] + 10, stop['y'] + 10)
    robot.stops()
    robot.go(page)
    robot.console.send_signal(signal.SIGTERM)
    robot.stops()
    assert robot.console.wait(60) == 0


def test_in_the_demo_a_box_and_go_bring_the_rover_up_to_the_walker(open_page):
    arguments = [*command('follow_demo'), '--console', '--port', '0']
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as demo:
        try:
            page = open_page(re.search(r'http\S+', demo.stdout.readline())[0])
            page.set_default_timeout(120_000)
            page.locator('#stale').wait_for(state='hidden')
            drag(page, (288, 134, 64, 178))
            page.wait_for_function("() => parseFloat($('range').textContent) > 4.5")
            page.wait_for_function(
                "() => $('go').click() || parseFloat($('range').textContent) < 4", polling=300
            )
        finally:
            demo.send_signal(signal.SIGTERM)
    assert demo.returncode == 0

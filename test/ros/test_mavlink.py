"""The MAVLink node with the real tracker, and a ground station on loopback."""

import math
import random
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import Twist, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage
from std_msgs.msg import Empty, Header, String
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2DArray

pytest.importorskip('pymavlink')

from pymavlink.dialects.v20 import common as mavlink

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.demo.scene import FOCAL_LENGTH, VEHICLES, Camera
from elm_sparse_tracker.ros.common.images import to_jpeg_message, to_message
from elm_sparse_tracker.ros.common.messages import to_detection, to_estimate, to_stamp

POINT, RECTANGLE, STOP, INTERVAL, REQUEST, CONFIGURE = 2004, 2005, 2010, 511, 512, 1001
SIZE = np.array([640, 480, 640, 480])


def free_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(('127.0.0.1', 0))
        return probe.getsockname()[1]


def corners(box):
    x, y, width, height = box
    return np.array([x, y, x + width, y + height]) / SIZE


class Station:
    """The other end of a MAVLink node's link: a ground station, and the autopilot's identity."""

    def __init__(self, rig, parameters):
        self._rig, self._heard, self._peer = rig, [], None
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(('127.0.0.1', 0))
        self.socket.setblocking(False)
        self.pilot, self.autopilot = mavlink.MAVLink(self, 255, 190), mavlink.MAVLink(self, 1, 1)
        connection = f'udpout:127.0.0.1:{self.socket.getsockname()[1]}'
        # On a busy machine, the test itself may pause for longer than the default timeout.
        defaults = {'connection': connection, 'tracker_timeout': 600, 'video_delay': 0}
        self.process = rig.start('mavlink_node', defaults | parameters)

    def write(self, packet):
        self.socket.sendto(packet, self._peer)

    def heard(self, kind=None):
        """Return the messages so far, or those of one type."""
        try:
            while True:
                packet, self._peer = self.socket.recvfrom(300)
                self._heard.append(self.pilot.decode(bytearray(packet)))
        except BlockingIOError:
            return [it for it in self._heard if kind in (None, it.get_type())]

    def take(self):
        """Return the messages so far, and forget them."""
        heard, self._heard = self.heard(), []
        return heard

    def wait_for(self, kind, condition=lambda _: True, meanwhile=lambda: None):
        self._rig.repeat(meanwhile, lambda: any(map(condition, self.heard(kind))))
        return next(filter(condition, self.heard(kind)))

    def command(self, number, *values):
        self.take()
        self.pilot.command_long_send(1, 100, number, 0, *values, *[0] * (7 - len(values)))
        return self.wait_for('COMMAND_ACK', lambda ack: ack.command == number).result

    def connect(self, show):
        """Show frames until the node is announced and has found the tracker."""
        self.wait_for('HEARTBEAT', meanwhile=show)
        # Until then even this empty rectangle is answered with "try later", and not with "denied".
        self._rig.repeat(show, lambda: self.command(RECTANGLE) == mavlink.MAV_RESULT_DENIED)

    def box(self, meanwhile=lambda: None):
        self.take()
        status = self.wait_for(
            'CAMERA_TRACKING_IMAGE_STATUS', lambda it: it.tracking_status, meanwhile
        )
        return np.array(
            [status.rec_top_x, status.rec_top_y, status.rec_bottom_x, status.rec_bottom_y]
        )

    def wait_for_no_box(self, meanwhile=lambda: None):
        self.wait_for('CAMERA_TRACKING_IMAGE_STATUS', lambda it: not it.tracking_status, meanwhile)


@pytest.fixture
def start(rig):
    stations = []

    def start(**parameters):
        stations.append(Station(rig, parameters))
        return stations[-1]

    yield start
    for station in stations:
        station.socket.close()


def test_mavsdk_finds_the_camera_picks_by_point_and_rectangle_and_stops(rig, clip):
    mavsdk = pytest.importorskip('mavsdk')
    from mavsdk.plugins.camera import Camera as Client
    from mavsdk.plugins.camera import CameraError

    port, tracker = free_port(), rig.tracker()
    rig.start('mavlink_node', {'connection': f'udpout:127.0.0.1:{port}', 'tracker_timeout': 600})
    kind = mavsdk.ComponentType.GROUND_STATION
    client = mavsdk.Mavsdk(mavsdk.Configuration.create_with_component_type(kind))
    client.add_any_connection(f'udpin://127.0.0.1:{port}')

    def show():
        tracker.show(clip.frames[0])

    def succeeds(call, *values):
        try:
            return call(100, *values)
        except CameraError:
            return False

    try:
        rig.repeat(show, client.get_systems)
        camera = Client(system := client.get_systems()[0])
        rig.repeat(show, lambda: camera.camera_list().cameras)
        found = camera.camera_list().cameras[0]
        assert (system.get_system_id(), found.component_id) == (1, 100)
        assert (found.horizontal_resolution_px, found.vertical_resolution_px) == (640, 480)

        rig.repeat(show, lambda: succeeds(camera.track_point, 0.75, 0.25, 0.05))
        box = rig.wait(lambda: tracker.detection)[0]
        assert to_estimate(box).box == pytest.approx((448, 88, 64, 64), abs=1)

        camera.track_rectangle(100, *corners(clip.truths[0].box))
        rig.wait(lambda: clip.holds(tracker.detection[-1], 0))
        assert clip.holds(tracker.show(clip.frames[1]), 1)

        camera.track_stop(100)
        tracker.wait_for_state('idle')
        rig.repeat(show, lambda: not tracker.detections[-1].detections)
    finally:
        client.destroy()


def test_the_requests_of_each_ground_station_get_their_answers(rig, clip, start):
    pytest.importorskip('av')
    port, tracker = free_port(), rig.tracker()
    station = start(video_address=f'127.0.0.1:{port}', video_width=320)
    station.connect(lambda: tracker.show(clip.frames[0]))
    older_commands = {259: 521, 260: 522, 261: 525, 262: 527, 269: 2504, 270: 2505}
    replies = {}
    for number, older in older_commands.items():
        for command in [(REQUEST, number), (older, 1)]:
            assert station.command(*command) == mavlink.MAV_RESULT_ACCEPTED
            replies[number] = station.wait_for(mavlink.mavlink_map[number].msgname)
    camera, stream, status = replies[259], replies[269], replies[270]
    assert (camera.get_srcSystem(), camera.get_srcComponent()) == (1, 100)
    assert (camera.flags, camera.resolution_h, camera.resolution_v) == (256 + 512 + 1024, 640, 480)
    assert (stream.stream_id, stream.type, stream.encoding, stream.uri) == (1, 1, 1, str(port))
    for reply in (stream, status):
        assert (reply.flags, reply.resolution_h, reply.resolution_v) == (1, 320, 240)
    assert station.command(2503, 1) == station.command(REQUEST, 270) == mavlink.MAV_RESULT_ACCEPTED
    assert station.wait_for('VIDEO_STREAM_STATUS').flags == 0


def test_a_late_pick_is_followed_and_its_box_comes_back_until_it_is_gone(rig, clip, start):
    tracker, station = rig.tracker({'history_duration': 600}), start()
    station.connect(lambda: tracker.show(clip.frames[0]))
    # The pilot still sees frame 0 when the target is elsewhere.
    assert rig.set_parameters('mavlink', {'video_delay': 10}).successful
    for frame in clip.frames[1:31]:
        tracker.show(frame)
    assert station.command(RECTANGLE, *corners(clip.truths[0].box)) == mavlink.MAV_RESULT_ACCEPTED
    rig.wait(lambda: tracker.detections[-1].detections)
    published = tracker.show(clip.frames[31])
    assert clip.holds(published, 31)
    rig.wait(lambda: np.allclose(station.box(), corners(to_estimate(published).box), atol=1e-4))

    # Garbage, and commands that are bad or for another vehicle, change nothing.
    choices, noise = len(tracker.selections), random.Random(0)
    for _ in range(50):
        station.write(noise.randbytes(200))
        station.pilot.command_long_send(2, 100, STOP, *[0] * 8)
    assert station.command(POINT, math.nan, 0.5) == mavlink.MAV_RESULT_DENIED
    assert tracker.show(clip.frames[32]).id == published.id
    assert len(tracker.selections) == choices

    # QGroundControl turns the stream off after a stop, and may not turn it on again.
    station.take()
    station.pilot.command_long_send(1, 100, STOP, *[0] * 8)
    station.pilot.command_long_send(1, 100, INTERVAL, 0, 275, -1, *[0] * 5)
    station.wait_for_no_box()
    tracker.wait_for_state('idle')
    station.command(RECTANGLE, *corners(clip.truths[0].box))
    station.box(meanwhile=lambda: tracker.show(clip.frames[33]))

    blank = to_message(np.full((480, 640, 3), 90, np.uint8), Header())
    station.wait_for_no_box(meanwhile=lambda: tracker.send(blank))


@pytest.mark.parametrize('end', ['camera', 'tracker', 'node'])
def test_the_box_is_cleared_when_something_ends(rig, clip, start, end):
    tracker, station = rig.tracker(), start()
    station.connect(lambda: tracker.show(clip.frames[0]))
    tracker.pick(clip.truths[0].box)
    station.box(meanwhile=lambda: tracker.show(clip.frames[0]))
    station.take()
    if end == 'camera':
        tracker.set({'image_timeout': 0.2})
    elif end == 'tracker':
        tracker.process.send_signal(signal.SIGKILL)
        rig.set_parameters('mavlink', {'tracker_timeout': 0.5})
    else:
        station.process.send_signal(signal.SIGTERM)
    station.wait_for_no_box()


def test_a_point_on_a_detected_object_takes_its_box(rig, clip, start):
    tracker, station = rig.tracker(), start()
    station.connect(lambda: tracker.show(clip.frames[0]))
    candidates, truth = rig.publisher(Detection2DArray, 'candidates'), clip.truths[0]
    objects = rig.listen(Detection2DArray, 'tracker/objects')
    frames = iter(range(1, 10**6))

    def detect():
        header = Header(stamp=to_stamp(clip.frames[0].stamp_ns + next(frames) * 10**8))
        tracker.send(to_message(clip.frames[0].image, header))
        found = to_detection(Estimate.from_box(truth.box), header, '', 'car')
        candidates.publish(Detection2DArray(header=header, detections=[found]))

    rig.repeat(detect, lambda: sum(bool(it.detections) for it in objects) > 3)
    station.command(POINT, (truth.center[0] + 15) / 640, truth.center[1] / 480, 0)
    assert station.box(meanwhile=detect) == pytest.approx(corners(truth.box), abs=0.01)


def test_a_decoder_reads_the_video_back(rig, clip, start, tmp_path):
    av = pytest.importorskip('av')
    port, sdp = free_port(), tmp_path / 'video.sdp'
    sdp.write_text(f'v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n')
    start(video_address=f'127.0.0.1:{port}', video_width=320)
    rig.tracker({'image_transport': 'compressed'}, camera=None)
    camera = rig.publisher(CompressedImage, 'image/compressed')
    shown = [clip.frames[0].image, clip.frames[44].image]
    messages = [to_jpeg_message(image, Header(), 95) for image in shown]
    expected = [cv2.resize(image, (320, 240), interpolation=cv2.INTER_AREA) for image in shown]

    def show():
        messages.reverse()
        camera.publish(messages[0])

    def watch():
        options = {'protocol_whitelist': 'file,udp,rtp', 'localaddr': '127.0.0.1'}
        with av.open(str(sdp), options=options | {'probesize': '32'}, timeout=30) as video:
            frames = video.decode(video=0)
            return [next(frames).to_ndarray(format='bgr24') for _ in range(10)]

    with ThreadPoolExecutor() as pool:
        watching = pool.submit(watch)
        rig.repeat(show, watching.done, period=0.04)
    likeness = np.array([[cv2.PSNR(it, known) for known in expected] for it in watching.result()])
    assert likeness.max(axis=1).min() > 30 > likeness.min(axis=1).max()
    assert set(likeness.argmax(axis=1)) == {0, 1}


def test_the_ground_stations_heartbeat_keeps_the_follower_alive(rig, clip, start):
    latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    states = rig.listen(String, 'follower/state', latched)
    rig.start('follower_node')
    tracker, station = rig.tracker(), start(ground_station_timeout=1.5)
    beats = rig.listen(Empty, 'follower/keep_alive')
    station.connect(lambda: tracker.show(clip.frames[0]))
    assert not beats

    def beat():
        station.pilot.heartbeat_send(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 4)

    station.command(RECTANGLE, *corners(clip.truths[0].box))
    rig.repeat(beat, lambda: len(beats) > 10 and states)
    assert {it.data for it in states} == {'disabled'}
    assert rig.call(SetBool, 'follower/enable', data=True).success
    rig.repeat(beat, lambda: states[-1].data != 'disabled')
    rig.wait(lambda: states[-1].data == 'disabled')
    assert not station.heard('COMMAND_LONG')


class Gimbal:
    """Obeys as PX4 does: only the component in control, and its last rates for ever."""

    def __init__(self, station):
        self._station, self.owner, self.rates = station, None, (0, 0)

    def listen(self):
        for message in self._station.take():
            sender = (message.get_srcSystem(), message.get_srcComponent())
            if message.get_type() == 'COMMAND_LONG':
                assert (message.command, message.target_component) == (CONFIGURE, 1)
                self.owner = None if message.param1 == -3 else (message.param1, message.param2)
                self._station.autopilot.command_ack_send(CONFIGURE, 0, 0, 0, *sender)
            elif message.get_type() == 'GIMBAL_MANAGER_SET_ATTITUDE' and sender == self.owner:
                assert all(map(math.isnan, message.q))
                self.rates = (message.angular_velocity_y, message.angular_velocity_z)
        return self

    @property
    def is_free(self):
        return self.owner is None and self.rates == (0, 0)


@pytest.mark.slow
def test_a_gimbal_keeps_a_moving_target_in_view_and_stands_still_once_it_is_lost(rig, clip, start):
    follower = {'mode': 'gimbal', 'enabled': True, 'stamped': True, 'timeout': 60, 'max_age': 0}
    rig.start('follower_node', follower)
    tracker, station = rig.tracker(), start(gimbal=True)
    gimbal, size, step = Gimbal(station), (320, 240), 0.1
    focal = FOCAL_LENGTH * size[0]
    matrix = [focal, 0.0, size[0] / 2, 0.0, focal, size[1] / 2, 0.0, 0.0, 1.0]
    calibration = CameraInfo(width=size[0], height=size[1], k=matrix)
    info = rig.publisher(CameraInfo, 'camera_info')
    view, seconds, off_centre = VEHICLES[0].position(0) + np.array([-30, 40]), 0.0, []

    def show(moves=False):
        nonlocal view, seconds
        up, right = gimbal.listen().rates if moves else (0, 0)
        camera = Camera(tuple(view), 2.0, size)
        if moves:
            view, seconds = view + np.array([right, -up]) * focal * step, seconds + step
        info.publish(calibration)
        header = Header(stamp=to_stamp(round((1 + seconds) * 1e9)))
        tracker.send(to_message(clip.scene.render(seconds, camera), header))
        return clip.scene.truth(seconds, camera)

    station.connect(show)
    x, y, width, height = show().box
    station.command(RECTANGLE, x / 320, y / 240, (x + width) / 320, (y + height) / 240)
    rig.repeat(show, lambda: any(gimbal.listen().rates))
    first = view
    while seconds < 5:  # It drives for a picture's width.
        off_centre.append(np.abs(np.subtract(show(moves=True).center, (160, 120))))
        station.wait_for('GIMBAL_MANAGER_SET_ATTITUDE')
    assert (np.max(off_centre, axis=0) < (100, 75)).all()
    assert (view - first > (250, 30)).all()

    seconds = 7.5  # The target is under the wood, and out of the picture.
    view = view - (0, 300)
    rig.repeat(show, lambda: gimbal.listen().is_free)
    rig.pause(0.3)
    assert gimbal.listen().is_free


@pytest.mark.parametrize('end', ['stop', 'signal', 'silence', 'driving'])
def test_the_gimbal_ends_with_zeros_and_a_release(rig, clip, start, end):
    tracker, station = rig.tracker(), start(gimbal=True)
    gimbal, commands = Gimbal(station), rig.publisher(Twist, 'cmd_vel')
    station.connect(lambda: tracker.show(clip.frames[0]))
    tracker.pick(clip.truths[0].box)
    command = Twist(angular=Vector3(y=0.25, z=-0.5))

    def go_on():
        tracker.show(clip.frames[0])
        if command:
            commands.publish(command)

    rig.repeat(go_on, lambda: gimbal.listen().rates == (-0.25, 0.5))
    if end == 'stop':
        station.pilot.command_long_send(1, 100, STOP, *[0] * 8)
    elif end == 'signal':
        station.process.send_signal(signal.SIGINT)
    elif end == 'silence':
        command = None
        rig.set_parameters('mavlink', {'tracker_timeout': 0.5})
    else:
        command.linear.x = 1.0
    rig.repeat(go_on, lambda: gimbal.listen().is_free)


def test_it_needs_a_connection(rig):
    process = rig.start('mavlink_node')
    assert process.wait(60) == 2
    assert 'connection must be' in process.log()

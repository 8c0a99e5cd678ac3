import array
import dataclasses
import itertools
import os

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import Vector3Stamped
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from elm_sparse_tracker.io.encodings import LAYOUTS
from elm_sparse_tracker.ros.common import images
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.messages import to_estimate, to_stamp
from elm_sparse_tracker.ros.tools.camera_messages import calibration

RELIABLE = QoSProfile(depth=5)


def pack(pixels, encoding, height=None, padding=0, big_endian=False):
    stored = pixels.astype(pixels.dtype.newbyteorder('>' if big_endian else '<'), order='C')
    rows = np.pad(stored.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    return Image(
        height=height or len(pixels),
        width=pixels.shape[1],
        encoding=encoding,
        step=rows.shape[1],
        is_bigendian=int(big_endian),
        data=array.array('B', rows.tobytes()),
    )


def as_cameras_send(bgr):
    """Yield one picture in each kind of layout."""
    height, width = bgr.shape[:2]
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    mosaic = bgr[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = bgr[::2, ::2, 2], bgr[1::2, 1::2, 0]
    planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    luma, (u, v) = planes[:height], planes[height:].reshape(2, height // 2, width // 2)
    uv, vu = (np.dstack(pair).reshape(-1, width) for pair in ((u, v), (v, u)))
    yield from (pack(bgr, name) for name in ('bgr8', '8UC3'))
    yield pack(bgr, 'bgr8', padding=5)
    yield pack(bgr[..., ::-1], 'rgb8')
    yield pack(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGBA), 'rgba8')
    yield pack(cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA).astype('u2') * 257, 'bgra16', big_endian=True)
    yield from (pack(grey, name) for name in ('mono8', '8UC1'))
    yield pack(grey.astype('u2') * 16, 'mono16')
    yield pack(grey.astype('u2') + 29000, '16UC1', padding=2, big_endian=True)
    yield pack(grey.astype('f4') / 20 + 290, '32FC1')
    yield pack(mosaic, 'bayer_rggb8')
    yield pack(mosaic.astype('u2') * 16, 'bayer_rggb16')
    yield from (pack(np.dstack([uv.repeat(2, 0), luma]), name) for name in ('yuv422', 'uyvy'))
    yield from (pack(np.dstack([luma, uv.repeat(2, 0)]), name) for name in ('yuv422_yuy2', 'yuyv'))
    yield pack(np.vstack([luma, uv]), 'nv12', height)
    yield pack(np.vstack([luma, vu]), 'nv21', height)


def test_the_target_is_followed_in_every_encoding(rig, clip):
    tracker = rig.tracker()
    pictures = [as_cameras_send(clip.frames[index].image) for index in (0, 1, 2)]
    for first, *later in zip(*pictures, strict=True):
        tracker.send(first)
        tracker.pick(clip.truths[0].box)
        found = [tracker.send(message) for message in later][-1]
        assert found, first.encoding
        assert clip.holds(found, 2), first.encoding


@pytest.mark.parametrize('encoding', LAYOUTS)
def test_pixels_are_the_same_with_and_without_cv_bridge(encoding, monkeypatch, unavailable):
    if images._bridge() is None:
        unavailable('needs cv_bridge')
    layout = LAYOUTS[encoding]
    encoding = encoding.upper() if encoding[0].isdigit() else encoding
    shape = (18 if layout.planar else 12, 16, layout.channels)
    pixels = np.random.default_rng(0).integers(0, 120, shape).astype(layout.dtype)
    messages = [
        pack(pixels, encoding, 12, padding, big_endian)
        for padding in (0, 1, 8)
        for big_endian in (False, True)
    ]
    if encoding in ('bgr8', 'rgba16', 'mono8', 'mono16', 'bayer_grbg8', 'yuv422', '32FC1'):
        assert images.read_with_cv_bridge(messages[0]) is not None
    bridged = [images.to_frame(message) for message in messages]
    monkeypatch.setattr(images, '_bridge', lambda: None)
    for message, frame in zip(messages, bridged, strict=True):
        np.testing.assert_array_equal(images.to_frame(message), frame)
        np.testing.assert_array_equal(frame, bridged[0])


def test_compressed_images_beside_a_remapped_topic_whatever_their_format_claims(rig, clip):
    camera = rig.node.create_publisher(CompressedImage, 'front/image_raw/compressed', 5)
    tracker = rig.tracker({'image_timeout': 0.1}, ['-r', 'image:=front/image_raw'], camera=None)
    tracker.report(lambda it: 'set image_transport to compressed' in it['message'])
    assert tracker.set({'image_transport': 'compressed', 'image_timeout': 600}).successful
    rig.wait(camera.get_subscription_count)
    kinds = [
        ('.jpg', 'jpeg'),
        ('.png', 'jpeg'),
        ('.jpg', ''),
        ('.png', 'rgb8; png compressed bgr8'),
    ]
    for frame, (suffix, claim) in zip(clip.frames, kinds, strict=False):
        data = array.array('B', cv2.imencode(suffix, frame.image)[1].tobytes())
        detection = tracker.send(CompressedImage(format=claim, data=data), camera)
        assert clip.holds(detection or tracker.pick(clip.truths[0].box), frame.index)
    assert tracker.detections[-1].detections[0].id == '1'


@pytest.mark.parametrize('camera_first', [True, False])
@pytest.mark.parametrize(
    'qos', [RELIABLE, qos_profile_sensor_data], ids=['reliable', 'best_effort']
)
def test_the_subscription_matches_the_camera(rig, clip, qos, camera_first):
    tracker = rig.tracker(camera=qos if camera_first else None)
    camera = tracker.camera or rig.publisher(Image, 'image', qos)
    rig.repeat(lambda: camera.publish(tracker.message(clip.frames[0])), lambda: tracker.detections)
    subscribers = lambda: rig.node.get_subscriptions_info_by_topic('image')  # noqa: E731
    rig.wait(lambda: [it.qos_profile.reliability for it in subscribers()] == [qos.reliability])


def test_the_reliability_can_be_overridden(rig):
    tracker = rig.tracker({'image_reliability': 'best_effort', 'image_timeout': 0.1})
    [subscriber] = rig.node.get_subscriptions_info_by_topic('image')
    assert subscriber.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT

    tracker.set({'image_reliability': 'reliable'})
    rig.node.destroy_publisher(tracker.camera)
    tracker.report(lambda it: it['message'].endswith(f'nothing publishes {rig.namespace}/image'))
    rig.node.create_publisher(Image, 'image', qos_profile_sensor_data)
    tracker.report(lambda it: 'is best-effort, but image_reliability is reliable' in it['message'])


@pytest.mark.skipif(os.environ.get('ROS_DISTRO') == 'humble', reason='runs without the profile')
def test_the_shipped_profile_delivers_large_best_effort_frames(rig):
    tracker = rig.tracker(camera=qos_profile_sensor_data)
    message = pack(np.zeros((1080, 1920, 3), np.uint8), 'bgr8')
    rig.repeat(lambda: tracker.camera.publish(message), lambda: tracker.detections, period=1.0)
    for _ in range(20):
        assert tracker.send(message) is None


def test_a_change_of_resolution_carries_the_target_over(rig, clip):
    tracker = rig.tracker()
    tracker.begin(clip)
    for frame, scale in zip(clip.frames[1:], (1, 2, 2, 0.5, 0.5, 1), strict=False):
        image = cv2.resize(frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        detection = tracker.show(dataclasses.replace(frame, image=image))
        assert clip.holds(detection, frame.index, scale)
        assert to_estimate(detection).size[0] == pytest.approx(64 * scale, rel=0.2)
    rig.wait(lambda: tracker.selections == ['', '1'])


def test_a_zoom_is_announced_whether_camera_info_or_the_picture_shows_it(rig, clip):
    zooms, info = rig.listen(Header, 'tracker/zoomed'), calibration(640, 480)
    lens = rig.node.create_publisher(CameraInfo, 'camera_info', LATCHED)
    lens.publish(info)
    bearings, tracker = rig.listen(Vector3Stamped, 'bearing'), rig.tracker()
    tracker.begin(clip)
    frames = iter(clip.frames[1:])
    rig.repeat(lambda: tracker.show(next(frames)), lambda: bearings, period=0.5)
    assert not zooms

    info.k[[0, 4]] *= 1.05
    lens.publish(info)
    rig.repeat(lambda: tracker.show(next(frames)), lambda: zooms, period=0.5)

    frame = next(frames)
    zoom = cv2.getRotationMatrix2D((320, 240), 0, 1.3)
    zoomed = dataclasses.replace(frame, image=cv2.warpAffine(frame.image, zoom, (640, 480)))
    header = tracker.show(zoomed).header
    rig.wait(lambda: zooms[1:] == [header])


def test_odd_stamps_never_silence_the_node(rig, clip):
    tracker = rig.tracker()
    tracker.begin(clip)
    stamps = [0, 0, 0, 9 * 10**9, 9 * 10**9, 9 * 10**9, 10**9, 10**9 + 1, -(10**9), 2 * 10**18, 5]
    for frame, stamp_ns in zip(clip.frames[1:], stamps, strict=False):
        detection = tracker.show(frame, stamp_ns)
        assert detection.header == tracker.message(frame, stamp_ns).header
        assert clip.holds(detection, frame.index)


def test_broken_images_are_refused_counted_and_logged_sparingly(rig, clip):
    tracker = rig.tracker({'max_pixels': 640 * 480})
    tracker.begin(clip)
    broken = {
        'empty': Image(),
        'above the limit of 307200': Image(width=60000, height=60000, encoding='bgr8'),
        'unsupported image encoding': pack(np.zeros((4, 4), np.uint8), 'h264'),
        'data has 0 bytes': Image(width=8, height=8, step=8, encoding='mono8'),
    }
    for reason, message in broken.items():
        tracker.camera.publish(message)
        tracker.wait_for_log(f'refused an image: .*{reason}')
    tracker.camera.publish(serialize_message(tracker.message(clip.frames[0]))[:500])
    for _ in range(40):
        tracker.camera.publish(Image())
        rig.pause(0.005)
    assert tracker.set({'image_timeout': 0.1}).successful
    report = tracker.report(lambda it: it['state'] == 'no_images')
    assert 'refused an image: the image is empty' in report['message']
    assert int(report['refused_frames']) > 4
    assert tracker.log().count('is empty') < 4
    assert clip.holds(tracker.show(clip.frames[1]), 1)


def test_a_compressed_bayer_image_is_seen_in_colour():
    mosaic = np.zeros((48, 64), np.uint8)
    mosaic[::2, ::2] = 200
    data = array.array('B', cv2.imencode('.png', mosaic)[1].tobytes())
    frame = images.to_frame(CompressedImage(format='bayer_rggb8; png compressed ', data=data))
    assert frame[24, 32].tolist() == [0, 0, 200]


@pytest.mark.parametrize('step_ns', [33_000_000, 0], ids=['stamps go on', 'no stamps'])
def test_a_frozen_camera_gives_no_detection_until_its_picture_changes(rig, clip, step_ns):
    tracker = rig.tracker({'frozen_timeout': None})
    tracker.begin(clip)
    stamps = itertools.count(40 * step_ns, step_ns)
    rig.repeat(
        lambda: tracker.show(clip.frames[1], next(stamps)), lambda: 'no_images' in tracker.states
    )
    assert tracker.show(clip.frames[1], next(stamps)) is None
    tracker.request_roi(clip.truths[1].box)
    tracker.wait_for_log('following target 1(.|\n)*following target 1')
    assert tracker.show(clip.frames[1], next(stamps)) is None
    assert 'the camera is frozen' in tracker.report(lambda it: it['target'] == '1')['message']
    assert clip.holds(tracker.show(clip.frames[2], next(stamps)), 2)
    tracker.wait_for_state('tracking')


def test_a_camera_that_comes_back_late_finds_the_target_given_up(rig, clip):
    tracker = rig.tracker({'lost_timeout': 0.2})
    tracker.begin(clip)
    rig.pause(0.3)
    assert tracker.show(clip.frames[1])  # By its stamps, the recording was only paused.
    rig.pause(0.3)
    assert tracker.show(clip.frames[2], clip.frames[2].stamp_ns + 10**9) is None
    rig.wait(lambda: tracker.selections == ['', '1', ''])


def test_on_simulated_time_a_still_scene_is_no_frozen_camera_and_a_slow_one_no_outage(rig, clip):
    tracker = rig.tracker({'use_sim_time': True, 'frozen_timeout': 0.05, 'image_timeout': 0.2})
    clock = rig.publisher(Clock, '/clock', qos_profile_sensor_data)
    for index in range(1, 11):
        clock.publish(Clock(clock=to_stamp(index * 33_000_000)))
        found = tracker.show(clip.frames[0], index * 33_000_000)
        if index == 5:
            assert tracker.pick(clip.truths[0].box)
        if index > 7:
            rig.pause(0.3)
    assert found
    assert tracker.states[tracker.states.index('tracking') :] == ['tracking']
    tracker.wait_for_state('no_images')  # The clock stands still, as if the simulator had died.

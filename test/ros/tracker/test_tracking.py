import dataclasses
import math
import time

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.core.kernels import KIND
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import VEHICLES, Scene
from elm_sparse_tracker.ros.common.images import to_frame
from elm_sparse_tracker.ros.common.messages import to_estimate


def covered(frame):
    return dataclasses.replace(frame, image=np.full_like(frame.image, 20))


def test_detections_carry_the_header_the_box_and_the_score(rig, clip):
    tracker = rig.tracker()
    assert tracker.show(clip.frames[0]) is None
    assert tracker.states == ['idle']
    first = tracker.pick((170, 180, 64, 36))
    assert to_estimate(first).box == pytest.approx((170, 180, 64, 36))

    found = [tracker.show(frame) for frame in clip.frames[1:]]
    for frame, detection in zip(clip.frames[1:], found, strict=True):
        assert detection.header == tracker.message(frame).header
        assert (detection.id, detection.bbox.center.theta) == ('1', 0.0)
        [result] = detection.results
        assert result.hypothesis.class_id == 'target'
        assert 0 <= result.hypothesis.score <= 1
    rig.wait(lambda: tracker.detection == [first, *found])
    assert tracker.detections[-1].header == found[-1].header
    assert tracker.states == ['idle', 'tracking']


# hybrid needs weights, which are not in the repository.
@pytest.mark.parametrize('preset', [name for name in PRESETS if name != 'hybrid'])
def test_each_preset_gives_the_boxes_of_the_library(rig, clip, preset):
    if preset == 'svm':
        pytest.importorskip('sklearn')
    tracker = rig.tracker({'preset': preset, 'seed': 3})
    library = Tracker(TrackerConfig.preset(preset, seed=3))
    box = to_estimate(tracker.begin(clip)).box
    library.init(clip.frames[0].image, np.round(box), clip.frames[0].seconds)
    for frame in clip.frames[1:4]:
        detection = tracker.show(frame)
        assert clip.holds(detection, frame.index)
        expected = library.update(frame.image, frame.seconds)
        assert to_estimate(detection).box == pytest.approx(expected.box, abs=0.01)


def test_theta_is_counter_clockwise_on_screen(rig, clip):
    tracker = rig.tracker({'oriented_boxes': True})
    tracker.begin(clip)
    frame = clip.frames[0]
    for step in range(1, 41):
        # OpenCV documents a positive angle as counter-clockwise with the origin at the top left.
        turn = cv2.getRotationMatrix2D(clip.truths[0].center, step / 2, 1.0)
        turned = dataclasses.replace(frame, image=cv2.warpAffine(frame.image, turn, (640, 480)))
        detection = tracker.show(turned, clip.frames[step].stamp_ns)
    assert math.degrees(detection.bbox.center.theta) == pytest.approx(20, abs=10)


def test_a_lost_target_is_withheld_and_found_again_under_its_id(rig, clip):
    tracker = rig.tracker()
    tracker.begin(clip)
    for frame in clip.frames[1:10]:
        tracker.show(frame)
    hidden = [tracker.show(covered(frame)) for frame in clip.frames[10:25]]
    assert hidden[10:] == [None] * 5
    assert all(to_estimate(found).score >= 0.01 for found in hidden if found)
    tracker.wait_for_state('lost')
    assert tracker.report(lambda it: it['state'] == 'lost')['level'] == DiagnosticStatus.WARN
    assert len(tracker.detection) == 10 + sum(it is not None for it in hidden)

    found = [tracker.show(frame) for frame in clip.frames[25:]][-1]
    assert found.id == '1'
    assert clip.holds(found, 44)
    tracker.wait_for_state('tracking')


def test_a_target_lost_for_too_long_is_given_up(rig, clip):
    tracker = rig.tracker({'lost_timeout': 0.3})
    tracker.begin(clip)
    for frame in clip.frames[1:26]:
        tracker.show(covered(frame))
    assert [tracker.show(frame) for frame in clip.frames[26:]] == [None] * 19
    assert tracker.states == ['idle', 'tracking', 'lost', 'idle']


def test_a_camera_that_stops_is_reported_and_the_target_outlasts_it(rig, clip):
    tracker = rig.tracker()
    tracker.begin(clip)
    assert tracker.set({'image_timeout': 0.2}).successful
    tracker.wait_for_state('no_images')
    rig.wait(lambda: not tracker.detections[-1].detections)
    report = tracker.report()
    assert report['level'] == DiagnosticStatus.ERROR
    assert 'has a publisher, but no images arrive' in report['message']

    detection = tracker.show(clip.frames[1])
    assert detection.id == '1'
    assert clip.holds(detection, 1)

    # Boxes that keep coming must not pass for a camera that does.
    rig.repeat(
        lambda: tracker.request_roi(clip.truths[1].box),
        lambda: tracker.states.count('no_images') == 2,
    )


def test_a_fast_camera_makes_it_skip_to_the_newest_frame(rig, clip):
    tracker = rig.tracker({'preset': 'paper'})
    tracker.begin(clip)
    messages = [tracker.message(clip.frames[0], 2 * 10**9 + step) for step in range(150)]
    for message in messages:
        tracker.camera.publish(message)
    rig.wait(lambda: tracker.detections[-1].header == messages[-1].header)
    answered = len(tracker.detections) - 2
    assert answered < 100
    report = tracker.report(lambda it: it['processed_frames'] == str(answered + 1))
    assert 0 < int(report['skipped_frames']) <= 150 - answered


def test_diagnostics_give_the_figures(rig, clip):
    tracker = rig.tracker()
    assert 'publish initial_roi' in tracker.report()['message']
    tracker.begin(clip)
    for _ in range(3):
        detection = tracker.show(clip.frames[0], time.time_ns() - 2 * 10**9)
    report = tracker.report(lambda it: it['processed_frames'] == '4')
    assert (report['level'], report['message']) == (DiagnosticStatus.OK, 'tracking target 1')
    assert (report['skipped_frames'], report['refused_frames']) == ('0', '0')
    assert float(report['score']) == pytest.approx(to_estimate(detection).score, abs=0.001)
    assert float(report['rate_hz']) > 0
    assert float(report['processing_time_ms']) > 0
    assert 2000 < float(report['frame_age_ms']) < 60000
    assert (report['targets'], report['kernels']) == ('1', KIND)
    assert report['bearing'] == 'no camera_info has arrived'


def test_debug_images_show_the_box_at_a_limited_rate(rig, clip):
    raw = rig.listen(Image, 'tracker/debug_image')
    compressed = rig.listen(CompressedImage, 'tracker/debug_image/compressed')
    tracker = rig.tracker({'debug_image_rate': 0})
    tracker.begin(clip)
    header = tracker.show(clip.frames[1]).header
    rig.wait(lambda: raw and compressed and raw[-1].header == header == compressed[-1].header)
    drawn = to_frame(raw[-1]).astype(int)
    x, y, width, height = (round(value) for value in clip.truths[1].box)
    changed = (drawn != clip.frames[1].image).any(axis=2)
    assert changed[y - 8 : y + height + 8, x - 8 : x + width + 8].sum() > 2 * (width + height)
    assert np.abs(to_frame(compressed[-1]) - drawn).mean() < 6
    assert len(compressed[-1].data) < len(raw[-1].data) / 8

    assert tracker.set({'debug_image_rate': 0.001}).successful
    count = len(raw)
    for frame in clip.frames[2:10]:
        tracker.show(frame)
    assert len(raw) == count


def test_two_trackers_follow_two_targets_in_one_stream(rig):
    scene, remap = Scene(VEHICLES), ['-r', f'image:={rig.namespace}/image']
    trackers = [rig.tracker({}, remap, namespace, camera=None) for namespace in ('/red', '/blue')]
    camera = rig.publisher(Image, 'image')
    rig.wait(lambda: camera.get_subscription_count() == 2)
    for frame in flight.frames(scene, 30):
        message, seconds = trackers[0].message(frame), frame.index / flight.FPS
        camera.publish(message)
        for vehicle, tracker in enumerate(trackers):
            rig.wait(
                lambda t=tracker, m=message: m.header in [it.header for it in t.detections[-1:]]
            )
            truth = scene.truth(seconds, flight.camera_at(seconds), vehicle)
            if frame.index == 0:
                tracker.pick(truth.box)
            [detection] = tracker.detections[-1].detections
            assert math.dist(to_estimate(detection).center, truth.center) < 10

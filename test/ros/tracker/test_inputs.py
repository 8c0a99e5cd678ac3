import math

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PointStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import Header, Int32
from std_srvs.srv import Trigger

from elm_sparse_tracker import Tracker
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.messages import to_estimate


def box_of(detection):
    return pytest.approx(to_estimate(detection).box)


def test_a_roi_waits_for_the_first_image_and_a_later_one_replaces_it(rig, clip):
    tracker = rig.tracker()
    tracker.request_roi((100, 120, 40, 30))
    tracker.report(lambda it: it['message'].startswith('waiting for the frame'))
    first = tracker.show(clip.frames[0])
    assert (first.id, box_of(first)) == ('1', (100, 120, 40, 30))

    header = tracker.show(clip.frames[5]).header
    second = tracker.pick(clip.truths[5].box)
    assert (second.id, second.header) == ('2', header)
    assert clip.holds(tracker.show(clip.frames[6]), 6)


@pytest.mark.parametrize('box', ['100,120,40,30', [100, 120, 40, 30]])
def test_the_first_box_can_be_a_parameter(rig, clip, box):
    tracker = rig.tracker({'initial_roi': box})
    assert box_of(tracker.show(clip.frames[0])) == (100, 120, 40, 30)


def test_a_roi_during_a_pause_applies_to_the_last_frame(rig, clip):
    tracker = rig.tracker({'history_duration': 0})
    tracker.show(clip.frames[0])
    tracker.set({'image_timeout': 0.1})
    tracker.wait_for_state('no_images')
    tracker.request_roi(clip.truths[0].box)
    tracker.wait_for_log('following target 1')
    assert tracker.set({'image_timeout': 600}).successful
    assert not tracker.detection
    rig.wait(lambda: len(tracker.detections) == 2)
    assert clip.holds(tracker.show(clip.frames[2]), 2)


def test_reset_drops_the_target(rig, clip):
    tracker = rig.tracker()
    tracker.begin(clip)
    response = rig.call(Trigger, 'tracker/reset')
    assert (response.success, response.message) == (True, 'dropped target 1')
    tracker.wait_for_state('idle')
    rig.wait(lambda: not tracker.detections[-1].detections)
    assert tracker.show(clip.frames[1]) is None


def test_bad_boxes_are_refused_and_the_target_stays(rig, clip):
    tracker = rig.tracker()
    tracker.begin(clip)
    tracker.request_roi((10, 10, 0, 20))
    tracker.wait_for_log('refused a target: .*empty')
    tracker.request_roi((2**32 - 1, 900, 2**32 - 1, 20))
    tracker.wait_for_log('refused a target: .*outside')
    tracker.request_detection((math.nan, 5, math.inf, 20))
    tracker.wait_for_log('refused a target: .*nan')
    detection = tracker.show(clip.frames[1])
    assert detection.id == '1'
    assert clip.holds(detection, 1)

    clipped = tracker.pick((600, 440, 100, 100))
    assert (clipped.id, box_of(clipped)) == ('2', (600, 440, 40, 40))


def test_a_late_detection_starts_on_its_own_frame_and_catches_up(rig, clip):
    tracker = rig.tracker({'history_duration': 600, 'history_megabytes': 300, 'catch_up_time': 60})
    for frame in clip.frames:
        tracker.show(frame)
    box, picked_in = clip.truths[3].box, clip.frames[3]
    detection = tracker.pick_detection(box, picked_in.stamp_ns, 'pickup-7', 'vehicle')
    assert detection.header == tracker.message(clip.frames[-1]).header
    assert (detection.id, detection.results[0].hypothesis.class_id) == ('pickup-7', 'vehicle')

    library = Tracker()
    library.init(picked_in.image, box, picked_in.seconds)
    expected = [library.update(frame.image, frame.seconds) for frame in clip.frames[4:]][-1]
    assert to_estimate(detection).box == pytest.approx(expected.box, abs=0.01)
    assert clip.holds(detection, 44)


def test_a_detection_may_overtake_its_frame(rig, clip):
    tracker = rig.tracker({'history_duration': 600})
    tracker.show(clip.frames[0])
    tracker.request_detection(clip.truths[2].box, clip.frames[2].stamp_ns)
    tracker.report(lambda it: it['message'].startswith('waiting for the frame'))
    assert tracker.show(clip.frames[1]) is None
    detection = tracker.show(clip.frames[2])
    assert box_of(detection) == clip.truths[2].box
    assert (detection.id, detection.results[0].hypothesis.class_id) == ('1', 'target')


def test_a_detection_whose_frame_is_gone_or_never_comes_is_refused(rig, clip):
    tracker = rig.tracker({'history_duration': 600, 'history_megabytes': 5, 'history_frames': 1})
    tracker.begin(clip)
    for frame in clip.frames[1:20]:
        tracker.show(frame)
    tracker.request_detection((10, 10, 50, 50), clip.frames[2].stamp_ns)
    tracker.wait_for_log('refused a target: its stamp is 0.4 s older')

    tracker.set({'history_duration': 0.1})
    tracker.request_detection((10, 10, 50, 50), 10**18)
    rig.repeat(lambda: tracker.show(clip.frames[19]), lambda: 's ahead of the' in tracker.log())
    assert tracker.show(clip.frames[20]).id == '1'


def test_two_clicks_on_corners_in_any_order(rig, clip):
    tracker = rig.tracker()
    tracker.show(clip.frames[0])
    topics = ('image_mouse_left', 'image/compressed_mouse_left', 'tracker/debug_image_mouse_left')
    orders = [((100, 50), (160, 90)), ((160, 90), (100, 50)), ((160, 50), (100, 90))]
    for topic, corners in zip(topics, orders, strict=True):
        mouse = rig.publisher(Point, topic)
        first, second = (Point(x=float(x), y=float(y)) for x, y in corners)
        mouse.publish(first)
        assert box_of(tracker.send(second, mouse)) == (100, 50, 60, 40)
    assert [answer.detections[0].id for answer in tracker.detections[1:]] == ['1', '1', '1']


@pytest.mark.parametrize('missed_by', [0, 10**6])
def test_one_click_on_the_centre_of_the_frame_that_was_shown(rig, clip, missed_by):
    tracker = rig.tracker({'click_mode': 'center', 'click_size': 50, 'history_duration': 600})
    for frame in clip.frames[:20]:
        tracker.show(frame)
    foxglove = rig.publisher(PointStamped, 'click')
    click = PointStamped(point=Point(x=300.0, y=200.0))
    click.header.stamp = rig.node.get_clock().now().to_msg()
    assert box_of(tracker.send(click, foxglove)) == (275, 175, 50, 50)

    click.header = tracker.message(clip.frames[10]).header
    click.header.stamp.nanosec += missed_by
    click.point.x, click.point.y = clip.truths[10].center
    detection = tracker.send(click, foxglove)
    assert clip.holds(detection, 19)
    assert to_estimate(detection).center != pytest.approx(clip.truths[10].center, abs=0.01)


def test_a_click_on_a_frame_that_is_long_gone_is_refused(rig, clip):
    tracker = rig.tracker({'click_mode': 'center', 'history_megabytes': 0})
    for frame in clip.frames[:40]:
        tracker.show(frame)
    clicks = rig.publisher(PointStamped, 'click')
    click = PointStamped(header=tracker.message(clip.frames[1]).header, point=Point(x=9.0, y=9.0))
    rig.repeat(lambda: clicks.publish(click), lambda: 'older than the oldest' in tracker.log())
    assert tracker.show(clip.frames[39]) is None


def test_a_latched_box_from_before_the_start_is_not_taken(rig, clip):
    stale = rig.node.create_publisher(RegionOfInterest, 'initial_roi', LATCHED)
    stale.publish(RegionOfInterest(width=30, height=40))
    tracker = rig.tracker()
    assert 'no target' in tracker.report()['message']
    assert tracker.show(clip.frames[0]) is None


def test_a_best_effort_publisher_can_pick_a_target(rig, clip):
    tracker = rig.tracker()
    tracker.show(clip.frames[0])
    detector = rig.publisher(RegionOfInterest, 'initial_roi', qos_profile_sensor_data)
    roi = RegionOfInterest(x_offset=10, y_offset=20, width=30, height=40)
    rig.repeat(lambda: detector.publish(roi), lambda: tracker.detection, period=0.5)
    assert box_of(tracker.detection[0]) == (10, 20, 30, 40)


def test_a_double_click_starts_nothing(rig, clip):
    tracker = rig.tracker()
    tracker.show(clip.frames[0])
    mouse = rig.publisher(Point, 'image_mouse_left')
    for x, y in ((300.0, 200.0), (302.0, 203.0), (100.0, 50.0)):
        mouse.publish(Point(x=x, y=y))
    detection = tracker.send(Point(x=160.0, y=90.0), mouse)
    assert (detection.id, box_of(detection)) == ('1', (100, 50, 60, 40))
    assert 'refused a target: two clicks only 2x3 pixels apart' in tracker.log()


def test_a_click_outside_the_image_is_no_corner(rig, clip):
    tracker = rig.tracker()
    tracker.show(clip.frames[0])
    mouse = rig.publisher(Point, 'image_mouse_left')
    for x, y in ((5000.0, 20.0), (100.0, 50.0), (20.0, -3.0)):
        mouse.publish(Point(x=x, y=y))
    assert box_of(tracker.send(Point(x=160.0, y=90.0), mouse)) == (100, 50, 60, 40)
    assert 'refused a target: (5000, 20) is outside the' in tracker.log()


def test_foxgloves_own_topic_is_heard_for_this_camera_only(rig, clip):
    remap = ['-r', '/foxglove/cursor/click:=foxglove']  # Other tests' nodes listen there too.
    tracker = rig.tracker({'click_mode': 'center'}, remap)
    tracker.show(clip.frames[0])
    foxglove = rig.publisher(PointStamped, 'foxglove')
    foxglove.publish(PointStamped(header=Header(frame_id='rear'), point=Point(x=90.0, y=90.0)))
    click = PointStamped(header=Header(frame_id='optical'), point=Point(x=300.0, y=200.0))
    detection = tracker.send(click, foxglove)
    assert (detection.id, box_of(detection)) == ('1', (268, 168, 64, 64))
    assert "is in the frame 'rear'" in tracker.log()


def test_each_choice_is_announced_even_under_the_same_id(rig, clip):
    tracker = rig.tracker()
    tracker.show(clip.frames[0])
    for _ in range(2):
        tracker.pick_detection(clip.truths[0].box, target_id='van')
    for frame in clip.frames[1:4]:
        tracker.show(frame)
    rig.call(Trigger, 'tracker/reset')
    rig.wait(lambda: len(tracker.selections) > 1 and tracker.selections[-1] == '')
    assert tracker.selections == ['', 'van', 'van', '']


def test_a_publisher_of_the_wrong_type_is_named_on_every_input(rig):
    topics = ('image', 'camera_info', 'initial_roi', 'initial_detection', 'candidates', 'click')
    topics += ('select', 'remove', 'image_mouse_left')
    for topic in topics:
        rig.node.create_publisher(Int32, topic, 1)
    reports = rig.listen(DiagnosticArray, '/diagnostics')
    process = rig.start('tracker_node', {'autostart': True})
    for topic in topics:
        text = f'{rig.namespace}/{topic} carries std_msgs/msg/Int32, not '
        rig.wait(lambda text=text: any(text in it.status[0].message for it in reports))
        assert process.log().count(text) == 1

"""Several targets behind a detector."""

import dataclasses
import math
from importlib.util import find_spec

import pytest
from geometry_msgs.msg import Point, PointStamped, Vector3Stamped
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import VEHICLES, Scene
from elm_sparse_tracker.io import drawing
from elm_sparse_tracker.ros.common.endpoints import LATCHED
from elm_sparse_tracker.ros.common.images import to_frame
from elm_sparse_tracker.ros.common.messages import to_detection, to_estimate
from elm_sparse_tracker.ros.tools.camera_messages import calibration
from elm_sparse_tracker.tracks.detection import MAX_DETECTIONS

RED, BLUE = 0, 1


@pytest.fixture(scope='module')
def footage():
    scene = Scene(VEHICLES)
    frames = list(flight.frames(scene, 40))
    times = [frame.index / flight.FPS for frame in frames]
    return frames, [[scene.truth(at, flight.camera_at(at), it) for it in (0, 1)] for at in times]


class Street:
    """A tracker node that is shown two vehicles, and the detector that sees them."""

    def __init__(self, rig, footage, **parameters):
        self._rig, (self.frames, self.truths), self.index = rig, footage, -1
        self.tracker = rig.tracker({'history_duration': 600, **parameters})
        self.candidates = rig.publisher(Detection2DArray, 'candidates')

    def show(self, cover=None):
        """Send the next frame, and return the answer's ids with the vehicle that each lies on."""
        self.index += 1
        frame = self.frames[self.index]
        if cover is not None:
            x, y = (round(value) for value in self.truths[self.index][cover].center)
            frame = dataclasses.replace(frame, image=frame.image.copy())
            frame.image[max(0, y - 50) : y + 50, x - 80 : x + 80] = 20
        self.tracker.show(frame)
        centers = [truth.center for truth in self.truths[self.index]]
        return {
            found.id: [math.dist(to_estimate(found).center, it) < 12 for it in centers].index(True)
            for found in self.tracker.detections[-1].detections
        }

    def detect(self, estimates=None, late=0, classes=('car', 'van')):
        header = self.tracker.message(self.frames[self.index - late]).header
        estimates = estimates or self.truths[self.index - late]
        found = [to_detection(it, header, '', classes[n % 2]) for n, it in enumerate(estimates)]
        self.candidates.publish(Detection2DArray(header=header, detections=found))
        self.tracker.lifecycle_state()  # A round trip, so that the next frame comes after them.

    def find(self, count):
        """Feed late detections until so many tracks are published, and return their ids."""
        found = self.show()
        while len(found) < count:
            self.show()
            self.detect(late=1)
            found = self.show()
        return {vehicle: name for name, vehicle in found.items()}

    def tell(self, topic, message):
        count = len(self.tracker.selections)
        self._rig.publisher(type(message), topic).publish(message)
        self._rig.wait(lambda: len(self.tracker.selections) > count)
        return self.tracker.selections[-1]


def test_two_messages_for_one_frame_count_as_one(rig, footage):
    street = Street(rig, footage, max_targets=4)
    street.show()
    for vehicle in (RED, BLUE, RED):
        street.detect([street.truths[street.index][vehicle]])
    assert street.show() == {}
    for _ in range(3):
        for vehicle in (RED, BLUE):
            street.detect([street.truths[street.index][vehicle]])
        found = street.show()
    assert found == {'1': RED, '2': BLUE}


def test_candidates_start_tracks_and_only_the_selected_one_is_spoken_of(rig, footage):
    bearings = rig.listen(Vector3Stamped, 'bearing')
    rig.node.create_publisher(CameraInfo, 'camera_info', LATCHED).publish(calibration(640, 480))
    street = Street(rig, footage, max_targets=4)
    tracker, ids = street.tracker, street.find(2)
    report = tracker.report(lambda it: it['bearing'] == 'camera_info has arrived')
    assert (report['targets'], report['message'][:21]) == ('2', 'no target is selected')
    assert (tracker.selections, tracker.states) == ([''], ['idle'])
    assert not (tracker.detection or bearings)

    for vehicle, class_id in ((BLUE, 'van'), (RED, 'car')):
        assert street.tell('select', String(data=ids[vehicle])) == ids[vehicle]
        assert list(street.show().values()) == [vehicle, 1 - vehicle]
        first = tracker.detections[-1].detections[0]
        rig.wait(lambda first=first: tracker.detection[-1:] == [first])
        assert first.results[0].hypothesis.class_id == class_id
    rig.wait(lambda: len(bearings) == 2)

    hidden = [street.show(cover=RED) for _ in range(15)]
    assert hidden[-1] == {ids[BLUE]: BLUE}
    tracker.wait_for_state('lost')
    seen = 2 + sum(ids[RED] in found for found in hidden)
    rig.wait(lambda: len(tracker.detection) == len(bearings) == seen)
    assert {it.id for it in tracker.detection[1:]} == {ids[RED]}

    assert street.tell('select', String()) == ''
    tracker.wait_for_state('idle')


def test_a_click_selects_a_track_and_the_debug_image_shows_it(rig, footage):
    images = rig.listen(Image, 'tracker/debug_image')
    street = Street(rig, footage, max_targets=4, debug_image_rate=0)
    ids = street.find(2)
    x, y = street.truths[street.index][BLUE].center
    assert street.tell('image_mouse_left', Point(x=x + 9, y=y - 5)) == ids[BLUE]
    street.show()
    rig.wait(lambda: images and images[-1].header == street.tracker.detections[-1].header)
    for vehicle, colour in ((BLUE, drawing.TRACKING), (RED, drawing.UNSELECTED)):
        left, top, *_ = (round(value) for value in street.truths[street.index][vehicle].box)
        above = to_frame(images[-1])[max(0, top - 20) : top - 4, left - 5 : left + 20]
        assert (above == colour).all(axis=2).sum() > 20

    assert street.tell('remove', String(data=ids[BLUE])) == ''
    assert street.show() == {ids[RED]: RED}


def test_a_box_adds_a_target_and_selects_it(rig, footage):
    street = Street(rig, footage, max_targets=2)
    street.show()
    for vehicle in (RED, BLUE):
        street.tracker.pick(street.truths[0][vehicle].box)
    assert list(street.show().items()) == [('2', BLUE), ('1', RED)]


def test_threads_share_the_targets(rig, footage):
    street = Street(rig, footage, max_targets=2, threads=2)
    street.show()
    for vehicle in (RED, BLUE):
        street.tracker.pick(street.truths[0][vehicle].box)
    assert [street.show() for _ in range(10)] == [{'1': RED, '2': BLUE}] * 10


def test_bad_input_is_refused_with_the_cause_and_loses_no_target(rig, footage):
    street = Street(rig, footage, max_targets=4, classes='car')
    tracker, ids = street.tracker, street.find(1)
    street.tell('select', String(data=ids[RED]))
    for topic in ('select', 'remove'):
        rig.publisher(String, topic).publish(String(data='nobody'))
    tracker.wait_for_log("refused a selection: no target has the id 'nobody'")
    tracker.wait_for_log("refused a removal: no target has the id 'nobody'")
    faults = {
        'finite': [Estimate.from_box((math.nan, 5, 9, 9))],
        'empty': [Estimate.from_box((5, 5, 0, 9))],
        'the limit is': [Estimate.from_box((5, 5, 9, 9))] * (MAX_DETECTIONS + 1),
    }
    for cause, estimates in faults.items():
        street.detect(estimates)
        tracker.wait_for_log(f'refused .*{cause}')
    assert street.show() == {ids[RED]: RED}
    assert tracker.selections == ['', ids[RED]]


@pytest.mark.parametrize('mode', ['corners', 'center'])
def test_one_click_picks_a_bystander_and_another_chooses_it_again(rig, footage, mode):
    objects = rig.listen(Detection2DArray, 'tracker/objects')
    street = Street(rig, footage, click_mode=mode)
    [(target, first)] = street.find(1).items()
    rig.wait(lambda: objects and [it.id for it in objects[-1].detections] == [first, ''])
    truth = street.truths[street.index][1 - target]
    point = Point(x=truth.center[0] + 9, y=truth.center[1])
    picked = street.tell('image_mouse_left', point)
    assert picked not in ('', first)
    found = rig.wait(lambda: street.tracker.detection)[0]
    assert to_estimate(found).box == pytest.approx(truth.box, abs=5)
    assert street.tell('pick', PointStamped(point=point)) == picked


def test_a_pick_on_no_object_starts_on_a_square_and_a_bad_one_is_refused(rig, footage):
    street = Street(rig, footage)
    street.show()
    pick = rig.publisher(PointStamped, 'pick')
    found = street.tracker.send(PointStamped(point=Point(x=300.0, y=200.0, z=40.0)), pick)
    assert to_estimate(found).box == pytest.approx((280, 180, 40, 40))
    pick.publish(PointStamped(point=Point(x=math.nan)))
    street.tracker.wait_for_log('refused a target: .*not finite')


@pytest.mark.parametrize('stamped', [True, False])
def test_the_debug_image_holds_still_between_two_clicks(rig, footage, stamped):
    images = rig.listen(Image, 'tracker/debug_image')
    street = Street(rig, footage, debug_image_rate=0)
    tracker, mouse = street.tracker, rig.publisher(Point, 'tracker/debug_image_mouse_left')

    def show(index):
        """Return the debug image that answers a frame, without its marks."""
        count = len(images)
        tracker.show(street.frames[index], None if stamped else 0)
        rig.wait(lambda: len(images) > count)
        return to_frame(images[-1])[300:]

    rig.repeat(lambda: tracker.show(street.frames[0], None if stamped else 0), lambda: images)
    x, y, width, height = street.truths[0][RED].box
    mouse.publish(Point(x=x, y=y))
    tracker.report()
    assert all((show(it) == street.frames[0].image[300:]).all() for it in range(1, 30))
    found = tracker.send(Point(x=x + width, y=y + height), mouse)
    assert to_estimate(found).center == pytest.approx(street.truths[29][RED].center, abs=4)
    rig.wait(lambda: (show(30) == street.frames[30].image[300:]).all())


def test_the_messages_of_yolo_ros_are_read_where_they_are_installed(rig, footage):
    if not find_spec('yolo_msgs'):
        pytest.skip('yolo_msgs has no wheel')
    from yolo_msgs.msg import Detection, DetectionArray

    tracker = rig.tracker({'confirm_detections': 1})
    candidates, truth = rig.publisher(DetectionArray, 'candidates'), footage[1][0][RED]
    found = Detection(class_id=2, class_name='car', score=0.9)
    found.bbox.center.position.x, found.bbox.center.position.y = truth.center
    found.bbox.size.x, found.bbox.size.y = truth.size
    rig.repeat(
        lambda: candidates.publish(DetectionArray(detections=[found])),
        lambda: tracker.show(footage[0][0]),
    )
    [track] = tracker.detections[-1].detections
    assert to_estimate(track).box == pytest.approx(truth.box, abs=2)
    assert track.results[0].hypothesis.class_id == 'car'

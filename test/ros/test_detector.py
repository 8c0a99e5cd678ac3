"""The detector node with the real network, alone and in front of the tracker."""

import itertools

import pytest
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.io.mot import read_mot
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.ros.common.messages import nanoseconds, to_estimate

pytest.importorskip('onnxruntime')
pytestmark = pytest.mark.slow


def test_one_click_picks_a_person_whom_the_detector_found(rig, shared):
    folder = shared / 'people' / 'TUD-Stadtmitte'
    with open_source(folder / 'video.mp4') as source:
        frame = next(iter(source.frames()))
    candidates = rig.listen(Detection2DArray, 'candidates')
    objects = rig.listen(Detection2DArray, 'tracker/objects')
    weights = str(shared / 'weights' / 'yolox_nano.onnx')
    rig.start('detector_node', {'autostart': True, 'weights': weights})
    tracker = rig.tracker({'classes': 'person'})
    stamps = itertools.count(10**9, 40_000_000)
    rig.repeat(
        lambda: tracker.show(frame, next(stamps)),
        lambda: objects and len(objects[-1].detections) > 3,
    )
    assert {nanoseconds(it.header.stamp) % 40_000_000 for it in candidates} == {0}
    assert len(tracker.detections[-1].detections) == 1

    x, y, width, height = truth = read_mot(folder / 'gt.txt')[0][1].box
    click = PointStamped()
    click.point.x, click.point.y = x + width / 2, y + height / 5
    rig.publisher(PointStamped, 'click').publish(click)
    rig.repeat(lambda: tracker.show(frame, next(stamps)), lambda: tracker.detection)
    found = tracker.detection[0]
    assert overlap(to_estimate(found).box, truth) > 0.6
    assert found.results[0].hypothesis.class_id == 'person'


def test_a_broken_image_is_refused_and_an_empty_view_is_reported(rig, shared):
    candidates = rig.listen(Detection2DArray, 'candidates')
    weights = str(shared / 'weights' / 'yolox_nano.onnx')
    detector = rig.start('detector_node', {'autostart': True, 'weights': weights})
    camera = rig.publisher(Image, 'image')
    rig.repeat(lambda: camera.publish(Image()), lambda: 'refused an image' in detector.log())
    blank = Image(width=8, height=8, step=8, encoding='mono8', data=bytes(64))
    rig.repeat(lambda: camera.publish(blank), lambda: candidates)
    assert not candidates[0].detections


def test_without_its_weights_the_node_ends_and_names_the_file(rig):
    detector = rig.start('detector_node', {'autostart': True, 'weights': 'missing.onnx'})
    assert detector.wait(60) == 2
    assert 'there is no file missing.onnx' in detector.log()

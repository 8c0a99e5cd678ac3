"""`track` does with a bag what the node did with its messages."""

import csv
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.bags.boxes import read_boxes
from elm_sparse_tracker.io.bags.messages import ros2_types
from elm_sparse_tracker.io.sources import open_source

pytestmark = pytest.mark.usefixtures('with_rosbags', 'run')
CORNERS = {'left': (10, 10), 'right': (70, 50)}


def new(name, *fields):
    return ros2_types().types[name.replace('/', '/msg/')](*fields)


def header(frame):
    return new(
        'std_msgs/Header', new('builtin_interfaces/Time', *divmod(frame.stamp_ns, 10**9)), ''
    )


def patch(name, frame):
    x, y = CORNERS.get(name.removeprefix('loose '), (900, 900))
    return Estimate.from_box((x + frame.index, y, 42 if 'loose' in name else 32, 24))


def detection(name, frame, track_id=''):
    estimate = patch(name, frame)
    center = new('vision_msgs/Pose2D', new('vision_msgs/Point2D', *estimate.center), 0.0)
    box = new('vision_msgs/BoundingBox2D', center, *estimate.size)
    return new('vision_msgs/Detection2D', header(frame), [], box, track_id)


def message(frame, topic, text, track_id=''):
    if topic in ('/select', '/remove'):
        return new('std_msgs/String', text)
    if topic == '/pick':
        point = new('geometry_msgs/Point', *patch(text, frame).center, 24.0)
        return new('geometry_msgs/PointStamped', header(frame), point)
    return detection(text, frame, track_id)


def record(sequence, *messages, node_ids=None, slower=1):
    """Write a bag with two detected patches, and messages as (frame, topic, text or patch, id)."""

    def write(topic, fields, time_ns):
        kind = fields.__msgtype__
        bag.write_serialized(topic, kind, time_ns, ros2_types().serialize_cdr(fields, kind))

    with BagWriter('bag') as bag:
        for frame in open_source(sequence):
            time_ns = slower * frame.time_ns + 10**9
            frame = replace(frame, stamp_ns=time_ns, time_ns=time_ns)
            bag.write_image('/image', frame)
            found = [detection(name, frame) for name in CORNERS]
            array = new('vision_msgs/Detection2DArray', header(frame), found)
            write('/candidates', array, frame.time_ns)
            if node_ids:
                tracks = [
                    SimpleNamespace(id=track_id, class_id='a', estimate=patch(name, frame))
                    for track_id, name in zip(node_ids, CORNERS, strict=True)
                ]
                bag.write_tracks(frame, tracks, None, False)
            for index, topic, *content in messages:
                if index == frame.index:
                    write(topic, message(frame, topic, *content), frame.time_ns + 1000)


@pytest.fixture
def selections(run):
    """Track, and return the selected patch's initial for each frame that has one, and the ids."""

    def track(*options):
        from elm_sparse_tracker.io.bags.reader import Bag

        result = run('track', 'bag', '--bag=o', *options)
        assert (result.status, 'warning' in result.err) == (0, False)
        with closing(Bag(Path('o'), list(Path('o').glob('*.db3')), pytest.fail)) as bag:
            found = [it.detections[0] for it in read_boxes(bag, '/detection')]
        return ''.join('l' if it.box[0] < 50 else 'r' for it in found), {it.id for it in found}

    return track


@pytest.mark.parametrize('node_ids', [None, ('2', '1'), ('17', '40')])
def test_select_and_remove_are_replayed(sequence, selections, node_ids):
    name = node_ids[1] if node_ids else '2'
    record(sequence, (2, '/select', name), (4, '/remove', name), node_ids=node_ids)
    assert selections('--detections=/candidates', '--mot=o.txt')[0] == 'rr'
    assert np.loadtxt('o.txt', delimiter=',')[-2:, 0].tolist() == [5, 6]


def test_a_removal_is_replayed_without_a_detector(run, sequence):
    record(sequence, (0, '/initial_detection', 'left'), (2, '/remove', '1'))
    result = run('track', 'bag')
    assert [row[-1] for row in result.out.splitlines()[1:]] == list('00111')
    assert 'warning' not in result.err


@pytest.mark.parametrize('options', [[], ['--detections=/candidates']])
@pytest.mark.parametrize('topic', ['/pick', '/initial_detection', '/detection'])
def test_each_choice_is_followed_and_the_node_s_answer_stands_in_for_a_click(
    sequence, selections, topic, options
):
    record(sequence, (0, '/select', ''), (1, topic, 'left', '7'), (3, topic, 'right', '8'))
    assert selections(*options)[0] == 'llrr'


def test_a_click_just_after_a_mark_is_followed(sequence, selections):
    answers = (2, '/detection', 'left', '1'), (3, '/detection', 'right', '2')
    record(sequence, (1, '/initial_detection', 'left'), *answers)
    assert selections()[0] == 'llrr'


def test_an_answer_does_not_repeat_the_mark_that_explains_it(run, sequence):
    sent = (0, '/select', ''), (1, '/initial_detection', 'left')
    record(sequence, *sent)
    alone = run('track', 'bag').out
    shutil.rmtree('bag')
    record(sequence, *sent, (2, '/detection', 'loose left', '1'))
    assert run('track', 'bag').out == alone


def test_a_click_just_after_a_pick_of_the_same_target_is_followed(sequence, selections):
    first = (1, '/pick', 'left'), (1, '/detection', 'left', '1')
    again = (2, '/pick', 'left'), (2, '/detection', 'left', '1')
    record(sequence, *first, *again, (3, '/detection', 'right', '2'))
    assert selections()[0] == 'llrr'


def test_a_click_on_the_same_target_after_an_empty_select_is_followed(sequence, selections):
    answers = [(index, '/detection', 'left', '1') for index in (0, 1, 3)]
    record(sequence, (1, '/select', ''), *answers, slower=10)  # The second answer comes late.
    assert selections()[0] == 'lll'  # in the frames 1, 4 and 5


def test_a_box_that_clicks_have_drawn_anew_is_followed(run, sequence):
    answers = [(index, '/detection', 'left', '1') for index in range(3)]
    record(sequence, *answers, (2, '/detection', 'loose left', '1'))
    rows = list(csv.DictReader(run('track', 'bag').out.splitlines()))
    assert [float(rows[index]['w']) for index in (1, 2)] == pytest.approx([32, 42], abs=2)


@pytest.mark.parametrize('command', [[], [(0, '/select', '')]])
def test_a_click_after_a_mark_of_no_use_is_followed(run, sequence, command):
    record(sequence, *command, (1, '/initial_detection', 'far'), (3, '/detection', 'right', '1'))
    rows = list(csv.DictReader(run('track', 'bag').out.splitlines()))
    assert float(rows[-1]['x']) == pytest.approx(75, abs=3)


def test_a_lost_target_that_the_operator_drops_has_not_timed_out(sequence, selections):
    images = sorted(Path(sequence).glob('**/*.png'))
    for path in images[2:]:
        cv2.imwrite(str(path), cv2.imread(str(path)) * 0)
    record(sequence, (0, '/initial_detection', 'left'), (4, '/select', ''))
    assert selections()[0] == 'l'


@pytest.mark.parametrize('later', [[], [(3, '/remove', 'bob')]])
def test_a_mark_keeps_its_id(sequence, selections, later):
    record(sequence, (1, '/initial_detection', 'left', 'bob'), *later)
    assert selections() == ('ll' if later else 'lllll', {'bob'})


def test_commands_are_replayed_after_the_parameter_s_box_but_not_after_a_typed_one(
    sequence, selections
):
    Path('p.yaml').write_text('tracker: {ros__parameters: {initial_roi: "10,10,32,24"}}')
    record(sequence, (1, '/remove', '1'), (3, '/initial_detection', 'right'))
    assert selections('--params=p.yaml')[0] == 'llrr'
    assert selections('--roi=10,10,32,24', '--overwrite')[0] == 'llllll'


def test_commands_are_replayed_after_the_ground_truth_s_box(sequence, selections):
    truth = [(index, '/ground_truth', 'left') for index in range(6)]
    record(sequence, *truth, (2, '/remove', '1'))
    assert selections()[0] == 'lll'


@pytest.mark.parametrize(('options', 'rows'), [([], 'rrr'), (['--detections=/candidates'], 'rr')])
@pytest.mark.parametrize('earlier', [('/select', '2'), ('/initial_detection', 'right')])
def test_a_choice_from_before_the_start_is_taken_from_the_node_s_answer(
    sequence, selections, earlier, options, rows
):
    answers = [(index, '/detection', 'right', '2') for index in range(1, 6)]
    record(sequence, (1, *earlier), *answers)
    assert selections(*options, '--start=3f')[0] == rows


def test_marks_after_the_end_are_not_replayed(run, sequence):
    record(sequence, (1, '/initial_detection', 'left'), (4, '/initial_detection', 'right'))
    assert 'marked 2 times' in run('track', 'bag', '--end=3f').err


def test_a_bag_in_which_nothing_starts_is_an_error_that_gives_the_refusals(run, sequence):
    record(sequence, (1, '/select', '5'))
    result = run('track', 'bag')
    assert result.status == 1
    assert "no target has the id '5'" in result.err


def test_the_messages_of_yolo_ros_are_read_by_the_definition_in_the_bag(run, sequence):
    from rosbags.rosbag2 import Writer
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_JAZZY)
    for name, fields in {
        'Point2D': 'float64 x\nfloat64 y',
        'Pose2D': 'Point2D position\nfloat64 theta',
        'BoundingBox2D': 'Pose2D center\nPoint2D size',
        'Detection': 'int32 class_id\nstring class_name\nfloat64 score\nBoundingBox2D bbox',
        'DetectionArray': 'std_msgs/Header header\nDetection[] detections',
    }.items():
        store.register(get_types_from_msg(fields, f'yolo_msgs/msg/{name}'))

    def yolo(name, *fields):
        return store.types[f'yolo_msgs/msg/{name}'](*fields)

    with Writer('bag', version=8) as bag:
        kinds = {'/image': 'sensor_msgs/msg/Image', '/yolo': 'yolo_msgs/msg/DetectionArray'}
        topics = [bag.add_connection(*it, typestore=store) for it in kinds.items()]
        for frame in open_source(sequence):
            (height, width, _), found = frame.image.shape, patch('left', frame)
            fields = height, width, 'bgr8', 0, 3 * width, frame.image.ravel()
            center = yolo('Pose2D', yolo('Point2D', *found.center), 0.0)
            box = yolo('BoundingBox2D', center, yolo('Point2D', *found.size))
            array = yolo('DetectionArray', header(frame), [yolo('Detection', 2, 'car', 0.9, box)])
            messages = new('sensor_msgs/Image', header(frame), *fields), array
            for topic, content in zip(topics, messages, strict=True):
                bag.write(topic, frame.time_ns, store.serialize_cdr(content, topic.msgtype))
    assert run('track', 'bag', '--detections=/yolo', '--classes=car', '--mot=o.txt').status == 0
    assert np.loadtxt('o.txt', delimiter=',')[-1, 2:6] == pytest.approx([16, 11, 32, 24], abs=1)

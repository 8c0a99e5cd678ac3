import csv
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
from rcl_interfaces.srv import ListParameters
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2D, Detection2DArray

from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.evaluation.metrics import overlap
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.video import VideoWriter
from elm_sparse_tracker.ros.common.messages import nanoseconds, to_estimate

rosbag2 = pytest.importorskip('rosbags.rosbag2')

ROI = '178,177,64,36'


def recorded(path, topic, kind):
    with rosbag2.Reader(path) as bag:
        rows = [data for connection, _, data in bag.messages() if connection.topic == topic]
    return [deserialize_message(bytes(data), kind) for data in rows]


def boxes_of(detections):
    return np.array([to_estimate(detection).box for detection in detections])


def save_as_video(frames, folder):
    with VideoWriter(folder / 'flight.mp4', flight.FPS) as video:
        for frame in frames:
            video.write(frame.image)
    (folder / 'flight.txt').write_text('Notes, where ground truth would be looked for.')
    return folder / 'flight.mp4'


def save_as_images(frames, folder):
    (folder / 'my frames: 1').mkdir()
    for frame in frames:
        cv2.imwrite(str(folder / 'my frames: 1' / f'{frame.index}.png'), frame.image)
    return folder / 'my frames: 1'


def save_as_bag(frames, folder):
    with BagWriter(folder / 'flight', 'mcap') as bag:
        for frame in frames:
            if frame.index % 7 not in (4, 5):  # Dropped frames make the stamps matter.
                bag.write_image('/front/image_raw', frame)
    return folder / 'flight'


@pytest.mark.parametrize('save', [save_as_video, save_as_images, save_as_bag])
def test_fed_every_frame_the_node_gives_the_boxes_of_track(rig, clip, tmp_path, save):
    source = str(save(clip.frames[:25], tmp_path))
    track = [sys.executable, '-m', 'elm_sparse_tracker', 'track', source, '--roi', ROI]
    subprocess.run([*track, '--csv', 'track.csv'], cwd=tmp_path, check=True)
    clock = rig.listen(Clock, '/clock')
    player = rig.start('player_node', {'input': source, 'roi': ROI, 'output': 'result', 'speed': 0})
    # The player waits for the tracker, but would not wait for this test to discover it.
    rig.call(ListParameters, 'player/list_parameters')
    rig.wait(lambda: rig.node.count_publishers('/clock'))
    rig.start('tracker_node', {'autostart': True, 'use_sim_time': True})
    rig.wait(lambda: player.poll() is not None)
    assert player.returncode == 0

    with (tmp_path / 'track.csv').open() as file:
        rows = list(csv.DictReader(file))
    detections = recorded(tmp_path / 'result', '/detection', Detection2D)
    expected = [[float(row[key]) for key in 'xywh'] for row in rows]
    np.testing.assert_allclose(boxes_of(detections), expected, atol=0.006)
    stamps = [nanoseconds(detection.header.stamp) for detection in detections]
    assert np.divide(stamps, 1e9) == pytest.approx([float(row['stamp']) for row in rows], abs=1e-6)
    arrays = recorded(tmp_path / 'result', '/detections', Detection2DArray)
    assert [array.detections for array in arrays] == [[detection] for detection in detections]
    assert clock
    assert {nanoseconds(tick.clock) for tick in clock} <= set(stamps)


def test_a_real_video_is_tracked_through_the_node(rig, shared, tmp_path):
    sequence = shared / 'sequences' / 'paper14' / 'CarDark'
    rig.start('tracker_node', {'autostart': True})
    player = rig.start('player_node', {'input': str(sequence), 'output': 'result', 'speed': 0})
    assert player.wait(300) == 0
    text = (sequence / 'groundtruth_rect.txt').read_text().replace(',', ' ')
    truth = np.loadtxt(text.splitlines()) - (1, 1, 0, 0)
    arrays = recorded(tmp_path / 'result', '/detections', Detection2DArray)
    overlaps = [
        overlap(boxes_of(array.detections)[0], box) if array.detections else 0.0
        for array, box in zip(arrays, truth, strict=True)
    ]
    assert np.mean(overlaps) > 0.6


def test_an_interrupted_replay_at_the_cameras_pace_leaves_a_valid_bag(rig, clip, tmp_path):
    source = str(save_as_video(clip.frames, tmp_path))
    heard = rig.listen(Detection2D, 'detection')
    rig.start('tracker_node', {'autostart': True})
    pace = {'speed': 0.1, 'every_frame': False}
    player = rig.start('player_node', {'input': source, 'roi': ROI, 'output': 'result', **pace})
    rig.wait(lambda: len(heard) >= 3)
    player.send_signal(signal.SIGINT)
    assert player.wait(30) == 0
    assert 2 <= len(recorded(tmp_path / 'result', '/detection', Detection2D)) < 45


@pytest.mark.parametrize(
    ('parameters', 'reason'),
    [
        ({'input': 'nowhere.mp4'}, 'nowhere.mp4'),
        ({'output': '.'}, 'exists already'),
        ({'roi': '1,2,3'}, 'roi must be four numbers'),
        ({'roi': '2000,1,5,5'}, 'outside the 640x480 frame'),
        ({'calibration': 'nowhere.yaml'}, 'there is no file nowhere.yaml'),
        ({'timeout': 0.2, 'output': 'result'}, 'no tracker subscribes'),
    ],
)
def test_the_player_fails_with_the_reason(rig, clip, tmp_path, parameters, reason):
    source = str(save_as_video(clip.frames[:2], tmp_path))
    player = rig.start('player_node', {'input': source, 'roi': ROI, **parameters})
    assert player.wait(60) == 2
    assert reason in player.log()
    assert not (tmp_path / 'result').exists()


@pytest.mark.parametrize(
    ('kind', 'topic'), [(Image, 'image'), (CompressedImage, 'image/compressed')]
)
def test_it_refuses_to_start_beside_a_live_camera(rig, clip, tmp_path, kind, topic):
    rig.node.create_publisher(kind, topic, 1)
    marks = rig.listen(Detection2D, 'initial_detection')
    source = str(save_as_images(clip.frames[:2], tmp_path))
    player = rig.start('player_node', {'input': source, 'roi': ROI})
    assert player.wait(60) == 2
    assert f'another node publishes {rig.namespace}/image' in player.log()
    assert not marks

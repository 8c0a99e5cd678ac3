import shutil
import sqlite3
import struct
import tracemalloc
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.cli import main
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.clips import open_clip
from elm_sparse_tracker.io.frame import Frame, FrameRange
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.sources import open_source

KINDS = [
    ('sqlite3', None),
    ('sqlite3', 'file'),
    ('sqlite3', 'message'),
    ('mcap', None),
    ('mcap', 'file'),
    ('mcap', 'message'),
    ('mcap', 'storage'),
    ('ros1', None),
    ('ros1', 'bz2'),
    ('ros1', 'lz4'),
]


def read(path, topic=None):
    with open_source(path, topic) as source:
        return list(source), source.warnings


def assert_same(frames, images):
    assert len(frames) == len(images)
    for frame, image in zip(frames, images, strict=True):
        np.testing.assert_array_equal(frame.image, image)


def storage_file(path):
    return path if path.is_file() else next(path.glob('bag*'))


@pytest.mark.parametrize(('storage', 'compression'), KINDS)
@pytest.mark.parametrize('png', [False, True])
def test_every_kind_gives_the_frames_as_a_folder_and_as_a_bare_file(
    bags, images, storage, compression, png
):
    path = bags.write(bags.images(images, ros1=storage == 'ros1', png=png), storage, compression)
    for opened in (path, storage_file(path)):
        frames, warnings = read(opened)
        assert_same(frames, images)
        assert [(f.index, f.stamp_ns, f.frame_id) for f in frames] == [
            (index, bags.time(index), 'lens') for index in range(len(images))
        ]
        assert not warnings


def test_a_folder_and_every_lossless_bag_give_identical_boxes(bags, images, tmp_path, capsys):
    def boxes(path):
        assert main(['track', str(path), '--roi', '60,40,40,30']) == 0
        return [row.split(',')[2:] for row in capsys.readouterr().out.splitlines()[1:]]

    images = images[:5]
    (tmp_path / 'folder').mkdir()
    for index, image in enumerate(images):
        cv2.imwrite(str(tmp_path / f'folder/{index}.png'), image)
    expected = boxes(tmp_path / 'folder')
    assert float(expected[-1][0]) == pytest.approx(60 - 2 * 4, abs=3)
    for number, (storage, compression) in enumerate(KINDS):
        entries = bags.images(images, ros1=storage == 'ros1', png=number % 2)
        assert boxes(bags.write(entries, storage, compression, f'bag{number}')) == expected


@pytest.mark.parametrize('storage', ['sqlite3', 'mcap', 'ros1'])
def test_a_split_bag_reads_in_order(bags, images, storage):
    frames, warnings = read(bags.split(bags.images(images, ros1=storage == 'ros1'), storage))
    assert_same(frames, images)
    assert not warnings


def test_a_missing_or_empty_part_is_reported_and_spares_the_others(bags, images):
    path = bags.split(bags.images(images), 'mcap')
    (path / 'flight_3.mcap').unlink()
    (path / 'flight_11.mcap').write_bytes(b'')
    frames, warnings = read(path)
    assert_same(frames, images[:3] + images[4:11])
    assert 'flight_3.mcap' in warnings[0]
    assert 'flight_11.mcap' in warnings[1]


@pytest.mark.parametrize(('storage', 'compression'), KINDS)
@pytest.mark.parametrize('share', [0.55, 0.8])
def test_a_cut_off_recording_gives_its_whole_frames_and_a_warning(
    bags, storage, compression, share
):
    random = np.random.default_rng(0)  # noise, so that half the bytes are half the frames
    images = random.integers(0, 256, (12 if storage == 'ros1' else 48, 120, 160, 3), np.uint8)
    path = bags.write(bags.images(images, ros1=storage == 'ros1'), storage, compression)
    file = storage_file(path)
    left = file.read_bytes()[: int(file.stat().st_size * share)]
    file.write_bytes(left)
    if path.is_dir():
        (path / 'metadata.yaml').unlink()
    frames, warnings = read(path)
    assert len(frames) >= (share - 0.25) * len(images)
    assert_same(frames, images[: len(frames)])
    assert any(f'{file.name} is cut off' in warning for warning in warnings)
    assert file.read_bytes() == left


def test_sqlite_rows_are_found_without_the_pages_that_lead_to_them(bags, images):
    small = [image[:30, : 30 + 9 * index] for index, image in enumerate(images)]
    path = bags.write(bags.images(small * 100))
    content = (path / 'bag.db3').read_bytes()
    pages = [content[start : start + 4096] for start in range(0, len(content), 4096)]
    (path / 'bag.db3').write_bytes(b''.join(bytes(4096) if p[0] == 5 else p for p in pages))
    frames, warnings = read(path)
    assert_same(frames, small * 100)
    assert 'damaged' in warnings[0]


def test_the_chunk_that_ros_1_was_still_writing_is_read(bags, images):
    path = bags.write(bags.images(images[:1], ros1=True), 'ros1')
    content = bytearray(path.read_bytes())
    index_field = content.index(b'index_pos=') + len(b'index_pos=')
    content[index_field : index_field + 8] = bytes(8)
    chunk = 13 + 4096
    size_field = chunk + 4 + struct.unpack_from('<I', content, chunk)[0]
    (size,) = struct.unpack_from('<I', content, size_field)
    content[size_field : size_field + 4] = bytes(4)
    active = path.with_suffix('.bag.active')
    active.write_bytes(content[: size_field + 4 + size])
    assert_same(read(active)[0], images[:1])


def test_messages_still_in_the_write_ahead_log_are_read(bags, images, tmp_path):
    path = bags.write(bags.images(images[:2]))
    with closing(sqlite3.connect(path / 'bag.db3')) as database:
        database.execute('PRAGMA journal_mode = WAL')
        database.execute(
            'INSERT INTO messages (topic_id, timestamp, data) '
            'SELECT topic_id, timestamp + 1000000000, data FROM messages'
        )
        database.commit()
        shutil.copytree(path, tmp_path / 'crashed')
    assert_same(read(tmp_path / 'crashed')[0], images[:2] * 2)


@pytest.mark.parametrize('name', ['a.mcap', 'a.db3', 'a.bag', 'a.db3.zstd'])
def test_a_file_that_is_no_bag_is_refused(bags, tmp_path, name):
    (tmp_path / name).write_bytes(b'not a bag' * 100)
    with pytest.raises(ValueError, match=f'{name} is cut off or damaged'):
        read(tmp_path / name)


def test_topics_are_listed_when_there_are_several_or_none(bags, images):
    two = bags.write(bags.images(images[:2], '/left') + bags.images(images[2:5], '/right'))
    with pytest.raises(ValueError, match=r'(?s)--topic.*/left.*2 messages.*/right.*3 messages'):
        read(two)
    with pytest.raises(ValueError, match=r'(?s)on /middle.*/left'):
        read(two, '/middle')
    assert_same(read(two, 'right')[0], images[2:5])
    with pytest.raises(ValueError, match=r'(?s)no image topic.*/roi.*RegionOfInterest'):
        read(bags.write([('/roi', 1, bags.roi(1, 2, 3, 4))], name='none'))


def test_a_frame_that_cannot_be_decoded_is_skipped_with_a_warning(bags, images):
    entries = bags.images(images[:3])
    entries[1][2].encoding = 'h264'
    frames, warnings = read(bags.write(entries))
    assert [frame.index for frame in frames] == [0, 2]
    assert "frame 1 was skipped: unsupported image encoding 'h264'" in warnings[0]


def test_a_frame_range_goes_by_the_time_of_recording(bags, images):
    with open_source(bags.write(bags.images(images))) as source:
        frame_range = FrameRange(start_seconds=0.08, end_seconds=0.2)
        assert [frame.index for frame in source.frames(frame_range)] == [2, 3, 4]
        assert source.fps == 25


@pytest.mark.parametrize('storage', ['sqlite3', 'mcap', 'ros1'])
def test_a_longer_bag_takes_no_more_memory(bags, images, storage):
    def peak(repeats):
        entries = bags.images(images * repeats, ros1=storage == 'ros1')
        path = bags.write(entries, storage, name=f'bag{repeats}')
        tracemalloc.start()
        with open_source(path) as source:
            assert sum(1 for _ in source) == len(entries)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(30) < peak(4) + 1_000_000  # the frames themselves are 18 MB more


@pytest.mark.parametrize(('delay', 'index'), [(-(10**9), 0), (0, 0), (130_000_000, 3)])
def test_a_recorded_roi_applies_to_the_newest_frame_or_waits(bags, images, delay, index):
    roi = ('/drone/initial_roi', bags.time(0) + delay, bags.roi(10, 20, 30, 40))
    with open_clip(Recording(bags.write([*bags.images(images), roi]))) as clip:
        assert clip.box == (10, 20, 30, 40)
        assert [frame.index for frame in clip] == list(range(index, 12))


def test_a_recorded_detection_applies_to_the_frame_of_its_stamp(bags, images):
    marks = [
        ('/initial_detection', bags.time(6), bags.detection(bags.time(2), 1, 2, 30, 40)),
        ('/initial_roi', bags.time(9), bags.roi(5, 6, 7, 8)),
    ]
    path = bags.write(bags.images(images) + marks)
    with open_clip(Recording(path)) as clip:
        assert (clip.first.index, clip.box) == (2, (1, 2, 30, 40))
        assert 'marked 2 times' in clip.warnings[0]
    with open_clip(Recording(path, frame_range=FrameRange(start_frame=4))) as clip:
        assert (clip.first.index, clip.box) == (9, (5, 6, 7, 8))
    late = Recording(path, frame_range=FrameRange(start_frame=10))
    with pytest.raises(ValueError, match='--roi'), open_clip(late):
        pass


def test_a_mark_that_the_node_refuses_is_passed_over(bags, images):
    marks = [
        ('/initial_detection', bags.time(1), bags.detection(bags.time(-99), 1, 2, 30, 40)),
        ('/initial_roi', bags.time(2), bags.roi(900, 900, 30, 40)),
        ('/initial_roi', bags.time(5), bags.roi(5, 6, 7, 8)),
    ]
    with open_clip(Recording(bags.write(bags.images(images) + marks))) as clip:
        assert (clip.first.index, clip.box) == (5, (5, 6, 7, 8))


def test_a_bag_that_began_after_the_pick_starts_on_the_first_answer_to_a_frame(bags, images):
    answers = [
        (
            '/detection',
            bags.time(index + 3),
            bags.detection(bags.time(index), 10 + index, 2, 30, 40),
        )
        for index in range(-3, 8)
    ]
    with open_clip(Recording(bags.write(bags.images(images) + answers))) as clip:
        assert (clip.first.index, clip.box) == (0, (10, 2, 30, 40))


def test_the_marks_of_another_camera_s_tracker_are_left_out(bags, images):
    marks = [
        ('/back/initial_roi', bags.time(1), bags.roi(1, 2, 30, 40)),
        ('/front/initial_roi', bags.time(3), bags.roi(5, 6, 7, 8)),
    ]
    with open_clip(Recording(bags.write(bags.images(images, '/front/image') + marks))) as clip:
        assert (clip.first.index, clip.box) == (3, (5, 6, 7, 8))
        assert clip.warnings == ["left out /back/initial_roi, as another tracker's"]


def test_a_stamp_that_came_twice_means_the_later_frame(bags, images):
    first = bags.images(images[:6])
    again = [(topic, time + bags.time(6) - bags.time(0), image) for topic, time, image in first]
    mark = '/initial_detection', bags.time(10), bags.detection(bags.time(2), 1, 2, 30, 40)
    with open_clip(Recording(bags.write([*first, *again, mark]))) as clip:
        assert clip.first.index == 8


def test_ground_truth_is_matched_by_stamp_not_by_order(bags, images):
    truth = [
        ('/labels', bags.time(20), bags.detection(bags.time(5) + 200, 5, 5, 9, 9)),
        ('/labels', bags.time(21), bags.detection(bags.time(1), 1, 1, 9, 9)),
        ('/labels', bags.time(22), bags.detection(bags.time(7), 0, 0, 0, 0)),
        ('/detection', bags.time(0), bags.detection(bags.time(0), 8, 8, 8, 8)),
    ]
    with open_clip(Recording(bags.write(bags.images(images) + truth))) as clip:
        frames = list(clip)
    boxes = {frame.index: box for frame in frames if (box := clip.truth.box_at(frame))}
    assert boxes == {1: (1, 1, 9, 9), 5: (5, 5, 9, 9)}
    assert [frame.index for frame in frames if clip.truth.is_absent(frame)] == [7]
    assert 'for 3 frames but there are 12' in clip.warnings[0]


def test_ground_truth_in_ros_1_s_own_layout(bags, images):
    from rosbags.typesys import get_types_from_msg

    for name, fields in {
        'BoundingBox2D': 'geometry_msgs/Pose2D center\nfloat64 size_x\nfloat64 size_y',
        'Detection2D': 'std_msgs/Header header\nBoundingBox2D bbox',
    }.items():
        bags.ros1.register(get_types_from_msg(fields, f'vision_msgs/msg/{name}'))
    types = bags.ros1.types
    bbox = types['vision_msgs/msg/BoundingBox2D'](types['geometry_msgs/msg/Pose2D'](9, 8, 0), 4, 6)
    label = types['vision_msgs/msg/Detection2D'](bags.header(bags.time(1), ros1=True), bbox)
    path = bags.write([*bags.images(images, ros1=True), ('/gt', bags.time(3), label)], 'ros1')
    with open_clip(Recording(path)) as clip:
        assert (clip.first.index, clip.box) == (1, (7, 5, 4, 6))


@pytest.mark.parametrize('name', ['out', 'flight #3?'])
def test_written_estimates_follow_the_node_even_after_an_error(bags, images, tmp_path, name):
    from rosbags.highlevel import AnyReader

    with pytest.raises(KeyboardInterrupt), BagWriter(tmp_path / name) as bag:
        for index, lost in enumerate([False, True]):
            frame = Frame(index, images[0], bags.time(index), 5 + index, 'lens')
            estimate = Estimate((20.0, 30.0), (4.0, 6.0), 0.5, 0.75, False)
            track = SimpleNamespace(id='1', class_id='target', estimate=estimate)
            bag.write_tracks(frame, [] if lost else [track], track, oriented=False)
        raise KeyboardInterrupt
    with AnyReader([tmp_path / name]) as reader:
        written = {
            (connection.topic, time_ns): reader.deserialize(data, connection.msgtype)
            for connection, time_ns, data in reader.messages()
        }
    assert set(written) == {('/detection', 5), ('/detections', 5), ('/detections', 6)}
    detection = written['/detection', 5]
    assert (detection.header.stamp.nanosec, detection.header.frame_id) == (123_456_789, 'lens')
    assert (detection.bbox.center.position.x, detection.bbox.center.theta) == (20, 0)
    assert (detection.results[0].hypothesis.score, detection.id) == (0.75, '1')
    assert written['/detections', 6].detections == []


def test_a_path_may_hold_characters_that_are_special_in_a_uri(bags, images, tmp_path):
    frames, warnings = read(bags.write(bags.images(images)).rename(tmp_path / 'flight #3?'))
    assert (len(frames), warnings) == (12, [])


def test_vision_msgs_have_upstream_type_hashes(bags):
    assert bags.ros2.hash_rihs01('vision_msgs/msg/Detection2DArray') == (
        'RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968'
    )


@pytest.mark.parametrize(
    ('name', 'shapes'),
    [
        ('aruco_marker.bag', [(720, 1280, 3)]),
        ('fiducial_board_611.bag', [(720, 1280, 3)]),
        ('aruco_images.bag', [(960, 1280, 3)]),
        ('ros2bag_tools_images', [(2, 2)] * 3),
    ],
)
def test_real_bags(bags, shared, name, shapes):
    frames, warnings = read(shared / 'bags' / name)
    assert ([frame.image.shape for frame in frames], warnings) == (shapes, [])


@pytest.mark.parametrize('cut', [1, 700, 4096 + 700, 60_000])
def test_a_database_cut_inside_a_page_gives_no_half_frame(bags, images, cut):
    path = bags.write(bags.images(images))
    (path / 'bag.db3').write_bytes((path / 'bag.db3').read_bytes()[:-cut])
    frames, _ = read(path)
    assert len(frames) >= 10
    assert_same(frames, images[: len(frames)])


@pytest.mark.parametrize('compression', [None, 'storage'])
def test_an_mcap_cut_inside_its_only_chunk_gives_the_frames_before(bags, images, compression):
    file = storage_file(bags.write(bags.images(images), 'mcap', compression))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    frames, _ = read(file)
    assert len(frames) >= 6
    assert_same(frames, images[: len(frames)])


def test_a_database_with_an_unknown_schema_encoding_is_intact(bags, images):
    path = bags.write(bags.images(images))
    with closing(sqlite3.connect(path / 'bag.db3')) as database, database:
        database.execute(
            "UPDATE message_definitions SET encoding = 'unknown', encoded_message_definition = ''"
        )
    frames, warnings = read(path)
    assert_same(frames, images)
    assert not warnings


def write_mcap(bags, images, encoding, schema_encoding, **options):
    from mcap.writer import Writer

    is_ros1 = encoding == 'ros1'
    store, kind = bags.ros1 if is_ros1 else bags.ros2, 'sensor_msgs/msg/Image'
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    text = store.generate_msgdef(kind)[0] if schema_encoding == 'ros1msg' else ''
    with (bags.folder / 'a.mcap').open('wb') as file:
        writer = Writer(file, **options)
        writer.start('ros1' if is_ros1 else 'ros2')
        name = kind.replace('/msg', '') if is_ros1 else kind
        schema = writer.register_schema(name, schema_encoding, text.encode())
        channel = writer.register_channel('/camera', encoding, schema)
        for _, time_ns, message in bags.images(images, ros1=is_ros1):
            writer.add_message(channel, time_ns, bytes(serialize(message, kind)), time_ns)
        writer.finish()
    return bags.folder / 'a.mcap'


@pytest.mark.parametrize('encodings', [('cdr', 'unknown'), ('ros1', 'ros1msg')])
@pytest.mark.parametrize('options', [{}, {'use_chunking': False}, {'use_statistics': False}])
def test_mcap_files_of_other_writers_are_intact(bags, images, encodings, options):
    frames, warnings = read(write_mcap(bags, images, *encodings, **options))
    assert_same(frames, images)
    assert not warnings


def test_messages_that_are_not_ros_s_are_named(bags, images):
    with pytest.raises(ValueError, match='/camera is stored as json'):
        read(write_mcap(bags, images, 'json', 'jsonschema'))


@pytest.mark.parametrize('stamps', ['steady', 'on arrival', 'none'])
@pytest.mark.parametrize('burst', [3, 25, 40])
def test_the_rate_of_a_bag_recorded_in_bursts_is_the_camera_s(bags, images, stamps, burst):
    entries = []
    for index, (topic, _, message) in enumerate(bags.images([images[0][:2, :2]] * 120)):
        time_ns = bags.time(index - index % burst) + index % burst * 2_000_000
        if stamps != 'steady':
            message.header = bags.header(time_ns * (stamps == 'on arrival'))
        entries.append((topic, time_ns, message))
    with open_source(bags.write(entries)) as source:
        assert source.fps == pytest.approx(25)


def test_a_pause_does_not_lower_the_rate(bags, images):
    entries = bags.images([images[0][:2, :2]] * 200)
    with open_source(bags.write(entries[:5] + entries[150:])) as source:
        assert source.fps == pytest.approx(25)


@pytest.mark.parametrize('has_definitions', [False, True])
@pytest.mark.parametrize('is_array', [False, True])
def test_ground_truth_in_foxy_s_layout(bags, images, has_definitions, is_array):
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    bags.ros2 = store = get_typestore(Stores.ROS2_FOXY)
    for name, fields in {
        'BoundingBox2D': 'geometry_msgs/Pose2D center;float64 size_x;float64 size_y',
        'ObjectHypothesisWithPose': 'string id;float64 score;geometry_msgs/PoseWithCovariance pose',
        'Detection2D': 'std_msgs/Header header;ObjectHypothesisWithPose[] results;'
        'BoundingBox2D bbox;sensor_msgs/Image source_img;bool is_tracking;string tracking_id',
        'Detection2DArray': 'std_msgs/Header header;Detection2D[] detections',
    }.items():
        store.register(get_types_from_msg(fields.replace(';', '\n'), f'vision_msgs/msg/{name}'))
    entries, types = bags.images(images), store.types
    bbox = types['vision_msgs/msg/BoundingBox2D'](types['geometry_msgs/msg/Pose2D'](9, 8, 0), 4, 6)
    image = entries[1][2]
    label = types['vision_msgs/msg/Detection2D'](image.header, [], bbox, image, True, 'a')
    if is_array:
        label = types['vision_msgs/msg/Detection2DArray'](image.header, [label])
    path = bags.write([*entries, ('/gt', bags.time(3), label)])
    if not has_definitions:
        with closing(sqlite3.connect(path / 'bag.db3')) as database, database:
            database.execute('DROP TABLE message_definitions')
    with open_clip(Recording(path)) as clip:
        assert (clip.first.index, clip.box, clip.source.warnings) == (1, (7, 5, 4, 6), [])


def test_a_compressed_mosaic_in_a_bag_is_coloured(bags):
    mosaic = np.tile(np.array([[255, 102], [102, 0]], np.uint8), (4, 4))[..., None]
    entries = bags.images([mosaic], png=True)
    entries[0][2].format = 'bayer_rggb8; png compressed '
    assert read(bags.write(entries))[0][0].image[3, 3].tolist() == [0, 102, 255]


@pytest.mark.parametrize(
    ('storage', 'compression'), [('sqlite3', None), ('mcap', 'storage'), ('ros1', 'lz4')]
)
def test_a_hole_in_a_bag_is_reported_and_spares_the_later_frames(bags, storage, compression):
    images = np.random.default_rng(0).integers(0, 16, (60, 120, 160, 3), np.uint8)
    file = storage_file(
        bags.write(bags.images(images, ros1=storage == 'ros1'), storage, compression)
    )
    content = bytearray(file.read_bytes())
    start = len(content) * 2 // 5
    content[start : start + 2048] = bytes(2048)
    file.write_bytes(content)
    frames, warnings = read(file)
    stamps = [frame.stamp_ns for frame in frames]
    assert stamps == sorted(set(stamps))
    assert (stamps[0], stamps[-1]) == (bags.time(0), bags.time(59))
    assert 'damaged' in warnings[0]


def test_a_split_lyrical_bag_that_was_cut_off_reads_in_order(bags, images):
    folder = bags.split(bags.images(images), 'mcap')
    (folder / 'metadata.yaml').unlink()
    for number in range(12):
        name = f'{number}_flight_2026_06_01-10_00_{number:02}.mcap'
        (folder / f'flight_{number}.mcap').rename(folder / name)
    (folder / name).write_bytes((folder / name).read_bytes()[:2000])
    with open_source(folder) as source:
        np.testing.assert_array_equal([frame.image for frame in source], images[:11])
        assert 'cut off' in source.warnings[0]


@pytest.mark.parametrize(
    ('kind', 'codec', 'b_frames', 'first'),
    [
        ('CompressedImage', 'h264', 0, 0),
        ('CompressedImage', 'h264', 0, 2),  # The recording began between two keyframes.
        ('Image', 'h264', 0, 0),
        ('CompressedVideo', 'h264', 0, 0),
        ('CompressedVideo', 'libx265', 0, 0),
        ('FFMPEGPacket', 'libx264', 2, 0),
    ],
)
def test_video_packets_give_their_frames_under_their_stamps(bags, kind, codec, b_frames, first):
    av = pytest.importorskip('av')
    encoder = av.CodecContext.create(codec, 'w')
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 64, 64, 'yuv420p', 1
    options = f'keyint=6:scenecut=0:bframes={b_frames}:b-adapt=0:qp=1:log-level=none:pools=none'
    encoder.options = {'x265-params' if '265' in codec else 'x264-params': options}
    packets = []
    for number in range(12):
        picture = av.VideoFrame.from_ndarray(np.full((64, 64, 3), 20 * number, np.uint8))
        picture.pts = number
        packets += encoder.encode(picture.reformat(format='yuv420p'))
    new = next(it for name, it in bags.ros2.types.items() if name.endswith(f'/{kind}'))
    entries = []
    for place, packet in enumerate(packets + encoder.encode()):
        header, data = bags.header(bags.time(packet.pts)), np.frombuffer(bytes(packet), np.uint8)
        fields = {
            'CompressedImage': (header, codec, data),
            'Image': (header, 64, 64, codec, 0, 0, data),
            'CompressedVideo': (header.stamp, 'lens', data, codec),
            'FFMPEGPacket': (header, 64, 64, codec, packet.pts, 0, False, data),
        }
        entries.append(('/video', bags.time(place), new(*fields[kind])))
    with open_source(bags.write(entries[first:])) as source:
        shown = [(it.index + first, round(it.image.mean() / 20), it.stamp_ns) for it in source]
        assert shown == [(n, n, bags.time(n)) for n in range(6 if first else 0, 12)]
        assert bool(source.warnings) == bool(first)
        assert round(next(source.frames(FrameRange(9 - first))).image.mean() / 20) == 9

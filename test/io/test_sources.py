import math

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.io.drawing import annotate
from elm_sparse_tracker.io.frame import FrameRange
from elm_sparse_tracker.io.recordings import Recording, find_recordings
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.io.video import CODECS, VideoWriter


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.mark.parametrize(
    'names',
    [
        ('f1.png', 'f2.PNG', 'f10.png'),
        ('cam0.2.png', 'cam0.10.png', 'cam0.11.png'),
        ('cam0.9.png', 'cam0.11.png', 'cam1.1.png'),
        ('left_1.2.png', 'left_1.10.png', 'left_1.100.png'),
        ('7.25.png', '7.5.png', '10.0.png'),
        ('t0.25.png', 't0.5.png', 't0.75.png'),
        ('1700000000.05.png', '1700000000.10.png', '1700000000.2.png'),
        ('9.900.png', '10.000.png', '10.100.png'),
        ('cam0.17.25.png', 'cam0.17.5.png', 'cam0.18.png'),
    ],
)
def test_images_sort_by_number_and_strays_are_ignored(tmp_path, names):
    for level, name in enumerate(names):
        cv2.imwrite(str(tmp_path / name), np.full((4, 4), level, np.uint8))
    touch(tmp_path, '._f1.png', 'Thumbs.db', 'annotated.mp4')
    with open_source(tmp_path) as source:
        assert [frame.image[0, 0] for frame in source] == [0, 1, 2]
        assert not source.warnings


def test_a_broken_image_keeps_its_index(tmp_path, images):
    touch(tmp_path, '1.png')
    with pytest.raises(ValueError, match=r'no frame can be read.*1\.png'):
        list(open_source(tmp_path))
    cv2.imwrite(str(tmp_path / '2.png'), images[0])
    assert [frame.index for frame in open_source(tmp_path)] == [1]


@pytest.mark.parametrize('suffix', CODECS)
def test_a_written_video_reads_back(tmp_path, suffix):
    path = tmp_path / 'new' / f'video{suffix}'
    with VideoWriter(path, 20) as video:
        for level, shape in [(40, (47, 63, 3)), (120, (47, 63)), (200, (20, 30, 3))]:
            video.write(np.full(shape, level, np.uint8))
    source = open_source(path)
    assert [frame.image.mean() for frame in source] == pytest.approx([40, 120, 200], abs=6)
    assert [frame.stamp_ns for frame in source.frames(FrameRange(1, 2))] == [50_000_000]
    with pytest.raises(ValueError, match='it has 3 frames'):
        list(source.frames(FrameRange(start_seconds=9)))


def test_a_cut_off_video_gives_a_warning(tmp_path, images):
    path = tmp_path / 'video.avi'
    with VideoWriter(path, 30) as video:
        for image in images:
            video.write(image)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    source = open_source(path)
    assert 3 < len(list(source)) < 9
    assert 'of 12 declared frames' in source.warnings[-1]


def test_what_is_no_recording_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError):
        open_source(tmp_path / 'missing.mp4')
    with pytest.raises(ValueError, match='not one video'):
        open_source(tmp_path)
    touch(tmp_path, 'empty.mp4')
    with pytest.raises(ValueError, match='not a video'):
        open_source(tmp_path / 'empty.mp4')


def test_suites_sequences_and_their_ground_truth_are_found(tmp_path):
    touch(tmp_path, 'otb/overview.png', 'otb/A/img/1.jpg', 'otb/A/groundtruth_rect.txt')
    touch(tmp_path, 'otb/B/video.mp4', 'otb/B/out.mp4', 'otb/B/groundtruth.txt')
    touch(tmp_path, 'own/x.bag', 'own/x.txt', 'own/y.mp4', 'own/z/z_0.db3', 'own/z/z_1.db3')
    found = [
        (each.suite, each.name, each.truth_file() and each.truth_file().name)
        for each in find_recordings(tmp_path)
    ]
    assert found == [
        ('otb', 'A', 'groundtruth_rect.txt'),
        ('otb', 'B', 'groundtruth.txt'),
        ('own', 'x', 'x.txt'),
        ('own', 'y', None),
        ('own', 'z', None),
    ]
    assert Recording(tmp_path / 'otb/B/video.mp4').truth_file().name == 'groundtruth.txt'
    assert Recording(tmp_path / 'otb/A/img').truth_file().name == 'groundtruth_rect.txt'


def test_a_suite_with_one_video_among_folders_is_still_a_suite(tmp_path):
    touch(tmp_path, 'a.mp4', 'b/1.png', 'b/2.png')
    assert [each.name for each in find_recordings(tmp_path)] == ['a', 'b']


def test_two_ground_truths_need_a_choice(tmp_path):
    touch(tmp_path, 'img/1.jpg', 'groundtruth_rect.1.txt', 'groundtruth_rect.2.txt')
    with pytest.raises(ValueError, match='--truth'):
        Recording(tmp_path).truth_file()


def test_a_positive_angle_is_drawn_counter_clockwise_on_a_copy():
    frame = np.zeros((200, 200, 3), np.uint8)
    canvas = annotate(frame, Estimate((100, 100), (120, 2), math.pi / 4, 1.0, False))
    assert canvas[70, 130].any()
    assert not canvas[130, 130].any()
    assert not frame.any()


def test_suites_are_found_at_any_depth_past_strays_and_loops(tmp_path):
    touch(tmp_path, 'a/b/c/d/e/f/deep/1.png', 'g/cover.png', 'a/gt_list.txt', 'g/h/i/far/1.png')
    (tmp_path / 'a/b/up').symlink_to(tmp_path)
    found = [(each.suite, each.name) for each in find_recordings(tmp_path)]
    assert found == [('f', 'deep'), ('i', 'far')]


def test_the_flags_of_a_sequence_are_among_its_inputs(tmp_path):
    touch(tmp_path, 'img/1.jpg', 'groundtruth.txt', 'out_of_view.txt')
    assert tmp_path / 'out_of_view.txt' in Recording(tmp_path).files()


@pytest.mark.parametrize(
    ('files', 'names'),
    [
        ('bag/metadata.yaml', 'bag'),
        ('seq/seqinfo.ini', 'seq'),
        ('seq/gt/gt.txt', 'seq'),
        ('seq/img1/.keep', 'seq'),
        ('day/a.mp4 day/b.mp4 day/1.png day/2.png day/3.png', 'day a b'),
        ('day/a.mcap day/1.png day/2.png', 'day a'),
        ('day/video.mp4 day/other.mp4', 'day other'),
        ('day/1.png day/2.png day/annotated.mp4', 'day'),
        ('day/flight_07.mcap day/flight_08.mcap', 'flight_07 flight_08'),
        ('seq/1.png seq/gt.txt seq/masks/1.png seq/b/1.png seq/b/gt.txt', 'seq b'),
        ('bag/metadata.yaml bag/x_0.db3 bag/x_1.db3 bag/plots/1.png', 'bag'),
        ('bag/0_f_2026_06_01-10_00_00.mcap bag/1_f_2026_06_01-10_05_00.mcap', 'bag'),
        ('bag/f_2026-06-01-10-00-00_0.bag bag/f_2026-06-01-10-05-00_1.bag.active', 'bag'),
        (
            'day/0_f_2026_06_01-10_00_00.mcap day/0_f_2026_06_02-10_00_00.mcap',
            '0_f_2026_06_01-10_00_00 0_f_2026_06_02-10_00_00',
        ),
        ('notes/todo.txt', ''),
    ],
)
def test_whatever_looks_like_a_recording_is_found(tmp_path, files, names):
    touch(tmp_path, 'z/1.png', *files.split())
    assert [each.name for each in find_recordings(tmp_path)] == [*names.split(), 'z']


def test_a_link_to_nowhere_is_found(tmp_path):
    touch(tmp_path, 'z/1.png')
    for name in ('a', 'b.mp4'):
        (tmp_path / name).symlink_to(tmp_path / 'unmounted' / name)
    assert [each.name for each in find_recordings(tmp_path)] == ['a', 'b', 'z']


@pytest.mark.parametrize('inner', ['', 'img1'])
def test_motchallenge_s_layout_gives_the_rate_and_the_ground_truth(tmp_path, images, inner):
    touch(tmp_path, 'gt/gt.txt', 'img1/.keep')
    for number in (1, 2):
        cv2.imwrite(str(tmp_path / f'img1/00000{number}.jpg'), images[0])
    (tmp_path / 'seqinfo.ini').write_text('[Sequence]\r\nimDir=img1\r\nframerate = 12.5\r\n')
    assert [frame.stamp_ns for frame in open_source(tmp_path / inner)] == [0, 80_000_000]
    assert Recording(tmp_path / inner).truth_file() == tmp_path / 'gt/gt.txt'
    (tmp_path / 'seqinfo.ini').write_text('[Sequence]\nframeRate=0')
    with pytest.raises(ValueError, match=r'seqinfo\.ini: frameRate must be above 0'):
        open_source(tmp_path / inner)

import re
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

from elm_sparse_tracker.io.frame import FrameRange
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.io.video import VideoWriter

VIDEOS = Path(__file__).with_name('videos')


def read(path):
    source = open_source(path)
    return list(source), source.warnings


def shown(frame):
    """The number that a frame of the stored videos shows by its grey."""
    return round(frame.image.mean() * 219 / 255 / 8)


@pytest.mark.parametrize(
    ('name', 'numbers'),
    [
        ('plain.mp4', range(20)),
        ('plain.ts', range(20)),
        ('sound.mkv', range(20)),
        ('streamed.webm', range(20)),
        ('trimmed.mp4', range(5, 20)),
        ('variable.mkv', [*range(4), *range(10, 20)]),
    ],
)
def test_an_intact_file_gives_its_frames_at_their_times_and_no_warning(name, numbers):
    frames, warnings = read(VIDEOS / name)
    assert [shown(frame) for frame in frames] == list(numbers)
    assert [frame.index for frame in frames] == list(range(len(numbers)))
    assert [frame.stamp_ns for frame in frames] == [(n - numbers[0]) * 10**8 for n in numbers]
    assert not warnings


def test_a_start_in_seconds_follows_a_variable_rate():
    frames = open_source(VIDEOS / 'variable.mkv').frames(FrameRange(start_seconds=1.2))
    assert shown(next(frames)) == 12


@pytest.mark.parametrize('name', ['plain.mp4', 'sound.mkv'])
def test_a_file_that_is_really_cut_off_is_called_so(tmp_path, name):
    (tmp_path / name).write_bytes((VIDEOS / name).read_bytes()[:-90])
    assert 'cut off' in read(tmp_path / name)[1][-1]


@pytest.mark.parametrize('name', ['av1.mp4', 'av1.mkv'])
def test_av1_is_read_or_named(name):
    if cv2.VideoCapture(str(VIDEOS / name)).read()[0]:
        assert [shown(frame) for frame in read(VIDEOS / name)[0]] == list(range(20))
    else:
        with pytest.raises(ValueError, match='cannot decode the codec AV1'):
            read(VIDEOS / name)


@pytest.mark.parametrize(
    ('matrix', 'as_ffmpeg_shows'),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),  # a phone held upright
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((0, 1, 1, 0), lambda image: image.swapaxes(0, 1)),
    ],
)
def test_pictures_are_turned_as_the_tag_says(tmp_path, images, matrix, as_ffmpeg_shows):
    with VideoWriter(path := tmp_path / 'a.mp4', 30) as video:
        video.write(images[0])
    stored = read(path)[0][0].image
    content = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into('>5i', content, content.rindex(b'tkhd') + 44, a, b, 0, c, d)
    path.write_bytes(content)
    np.testing.assert_array_equal(read(path)[0][0].image, as_ffmpeg_shows(stored))


def write_mjpeg(path, images):
    """Write the images, and return where each starts in the file."""
    if path.suffix == '.mjpeg':
        path.write_bytes(b''.join(cv2.imencode('.jpg', image)[1].tobytes() for image in images))
    else:
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*'MJPG'), 30, (160, 120))
        for image in images:
            writer.write(image)
        writer.release()
    return [match.start() for match in re.finditer(b'\xff\xd8\xff', path.read_bytes())]


@pytest.mark.parametrize(
    ('suffix', 'lost', 'before'),
    [
        ('.avi', [5], 0),
        ('.avi', [5], 8),  # with the container's own header of that frame
        ('.avi', [0], 0),
        ('.avi', [11], 0),
        ('.avi', [4, 5, 6], 0),
        ('.mkv', [5], 0),
        ('.mkv', [5], 7),
        ('.mov', [5], 0),
        ('.mjpeg', [5], 0),
    ],
)
def test_damage_is_reported_and_later_frames_keep_their_numbers(
    tmp_path, images, suffix, lost, before
):
    path = tmp_path / f'a{suffix}'
    starts = write_mjpeg(path, images)
    intact, _ = read(path)
    content = bytearray(path.read_bytes())
    start, end = starts[lost[0]] - before, starts[lost[-1]] + 2048
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    frames, warnings = read(path)
    assert [frame.index for frame in frames] == [n for n in range(12) if n not in lost]
    for frame in frames:
        assert frame.stamp_ns == intact[frame.index].stamp_ns
        np.testing.assert_array_equal(frame.image, intact[frame.index].image)
    assert warnings[0] == f'frame {lost[0]} was skipped: it is damaged'


def test_a_transport_stream_with_a_hole_keeps_its_numbers(tmp_path):
    content = bytearray((VIDEOS / 'plain.ts').read_bytes())
    content[4000:6048] = bytes(2048)
    (tmp_path / 'a.ts').write_bytes(content)
    frames, warnings = read(tmp_path / 'a.ts')
    assert 10 < len(frames) < 20
    assert [frame.index for frame in frames] == [shown(frame) for frame in frames]
    assert 'damaged' in warnings[0]

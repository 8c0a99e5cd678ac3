import os
import re
import struct
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from elm_sparse_tracker.io.frame import FrameRange
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.io.video import VideoWriter

av = pytest.importorskip('av')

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
        ('av1.mkv', range(20)),
        ('av1.mp4', range(20)),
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
    assert 'cut off' in read(tmp_path / name)[1][0]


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
    assert f'frame {lost[0]} was skipped: it is damaged' in warnings


def test_a_transport_stream_with_a_hole_keeps_its_numbers(tmp_path):
    content = bytearray((VIDEOS / 'plain.ts').read_bytes())
    content[4000:6048] = bytes(2048)
    (tmp_path / 'a.ts').write_bytes(content)
    frames, warnings = read(tmp_path / 'a.ts')
    assert 10 < len(frames) < 20
    assert [frame.index for frame in frames] == [shown(frame) for frame in frames]
    assert 'damaged' in warnings[0]


def encode(path, count, codec='h264', **options):
    """Write frames that show their number as binary stripes, with B-frames where possible."""
    with av.open(str(path), 'w') as container:
        stream = container.add_stream(codec, 30, {'bf': '2', 'g': '12', **options})
        stream.codec_context.width, stream.codec_context.height = 128, 32
        for number in range(count):
            row = np.unpackbits(np.uint8([number])).repeat(16) * 160 + 40
            picture = av.VideoFrame.from_ndarray(np.tile(row, (32, 1)), format='gray')
            container.mux(stream.encode(picture.reformat(format='yuv420p')))
        container.mux(stream.encode())
    return path


def stripes(frame):
    return int(np.packbits(frame.image[16, 8::16, 0] > 120)[0])


@pytest.mark.parametrize(
    ('name', 'codec', 'options'),
    [
        ('a.mp4', 'h264', {}),
        ('a.mp4', 'h264', {'x264-params': 'open-gop=1'}),
        ('a.mkv', 'h264', {}),
        ('a.avi', 'h264', {}),
        ('a.avi', 'mpeg4', {}),
        ('a.h264', 'h264', {}),
        ('a.ts', 'h264', {}),
        ('a.mpg', 'mpeg2video', {}),
    ],
)
def test_any_start_gives_the_frames_of_a_whole_pass(tmp_path, name, codec, options):
    source = open_source(encode(tmp_path / name, 90, codec, **options))
    assert (source.frame_count, source.fps) == (90, 30)
    for start in (0, 47, 60, 89):
        frames = list(source.frames(FrameRange(start)))
        assert [(it.index, stripes(it)) for it in frames] == [(n, n) for n in range(start, 90)]
        assert frames[0].stamp_ns == round(start * 1e9 / 30)
    assert not source.warnings


@pytest.mark.parametrize('name', ['a.mp4', 'a.mkv', 'a.avi'])
def test_a_cut_is_reported_before_it_is_reached(tmp_path, images, name):
    with VideoWriter(path := tmp_path / name, 30) as video:
        for image in images * 5:
            video.write(image)
    assert not open_source(path).warnings
    os.truncate(path, path.stat().st_size * 3 // 4)
    assert 'cut off' in open_source(path).warnings[0]


@pytest.mark.parametrize('name', ['a.mp4', 'a.mov', 'a.mkv'])
def test_our_videos_are_h264_and_only_they_are_replaced(tmp_path, images, name):
    for _ in range(2):
        with VideoWriter(tmp_path / name, 30) as video:
            video.write(images[0])
    with av.open(str(tmp_path / name)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ('h264', 'yuv420p')
    with pytest.raises(FileExistsError, match='did not write'):
        VideoWriter(encode(tmp_path / f'camera_{name}', 2), 30)


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    content = (VIDEOS / 'plain.mp4').read_bytes()
    assert b'Lavf' in content
    (tmp_path / 'a.mp4').write_bytes(content.replace(b'Lavf', b'caf\xe9'))
    assert len(read(tmp_path / 'a.mp4')[0]) == 20


def test_the_nodes_read_and_write_video_without_pyav(tmp_path, images, monkeypatch):
    camera = encode(tmp_path / 'camera.mp4', 3).rename(tmp_path / os.fsdecode(b'caf\xe9.mp4'))
    monkeypatch.setitem(sys.modules, 'av', None)
    for _ in range(2):
        with VideoWriter(tmp_path / 'a.mp4', 30) as video:
            video.write(images[0])
    frames, warnings = read(tmp_path / 'a.mp4')
    assert np.abs(frames[0].image - images[0].astype(int)).mean() < 10
    assert 'without PyAV' in warnings[0]
    assert [stripes(frame) for frame in read(camera)[0]] == [0, 1, 2]
    with pytest.raises(FileExistsError, match='did not write'):
        VideoWriter(camera, 30)

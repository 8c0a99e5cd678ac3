import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elm_sparse_tracker.io.encodings import LAYOUTS, decode_compressed, decode_raw

BGR = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
BGR[0, :2] = [[0] * 3, [255] * 3]
CHANNELS = {'b': BGR[..., 0], 'g': BGR[..., 1], 'r': BGR[..., 2], 'a': np.full((6, 8), 7, np.uint8)}


def message(data, encoding, width, height, step, big_endian=False):
    sides = {'width': width, 'height': height, 'step': step}
    return SimpleNamespace(data=data, encoding=encoding, is_bigendian=big_endian, **sides)


def decode(array, encoding, padding=0, big_endian=False, height=None):
    stored = array.astype(array.dtype.newbyteorder('>' if big_endian else '<'))
    rows = [row.tobytes() + b'\xff' * padding for row in stored]
    sides = array.shape[1], height or len(array), len(rows[0])
    return decode_raw(message(b''.join(rows), encoding, *sides, big_endian))


@pytest.mark.parametrize('padding', [0, 1, 5])
@pytest.mark.parametrize('order', ['bgr', 'rgb', 'bgra', 'rgba'])
def test_colour_orders_with_padded_rows(order, padding):
    array = np.dstack([CHANNELS[letter] for letter in order])
    np.testing.assert_array_equal(decode(array, f'{order}8', padding), BGR)
    for big_endian in (False, True):
        deep = decode(array.astype(np.uint16) * 16, f'{order}16', padding, big_endian)
        np.testing.assert_allclose(deep, BGR, atol=2)


@pytest.mark.parametrize('big_endian', [False, True])
@pytest.mark.parametrize(
    ('encoding', 'dtype', 'offset'),
    [
        ('mono8', 'u1', 0),
        ('8UC1', 'u1', 0),
        ('mono16', 'u2', 29_000),
        ('16UC1', 'u2', 0),
        ('16SC1', 'i2', -100),
        ('32FC1', 'f4', 273),
    ],
)
def test_grey_data_fills_the_range(encoding, dtype, offset, big_endian):
    grey = BGR[..., 0]
    frame = decode(grey.astype(dtype) + np.array(offset, dtype), encoding, 3, big_endian)
    np.testing.assert_allclose(frame, grey, atol=2)


@pytest.mark.parametrize('pattern', ['rggb', 'bggr', 'gbrg', 'grbg'])
def test_bayer_patterns_keep_red_and_blue_apart(pattern):
    levels = {'b': 0, 'g': 102, 'r': 255}
    tile = np.array([levels[letter] for letter in pattern], np.uint8).reshape(2, 2)
    mosaic = np.tile(tile, (4, 4))
    assert decode(mosaic, f'bayer_{pattern}8')[3, 3].tolist() == [0, 102, 255]
    deep = decode(mosaic.astype(np.uint16) * 16, f'bayer_{pattern}16', big_endian=True)
    assert deep[3, 3].tolist() == [0, 102, 255]


Y, U, V = 81, 90, 240  # red in BT.601


@pytest.mark.parametrize(
    ('encoding', 'pair'),
    [
        ('yuv422', (U, Y, V, Y)),
        ('uyvy', (U, Y, V, Y)),
        ('yuv422_yuy2', (Y, U, Y, V)),
        ('yuyv', (Y, U, Y, V)),
    ],
)
def test_packed_yuv(encoding, pair):
    array = np.tile(np.array(pair, np.uint8).reshape(1, 2, 2), (3, 2, 1))
    np.testing.assert_allclose(decode(array, encoding, 3), np.full((3, 4, 3), (0, 0, 255)), atol=2)


@pytest.mark.parametrize(('encoding', 'colour'), [('nv12', [U, V]), ('NV21', [V, U])])
def test_planar_yuv_with_either_meaning_of_step(encoding, colour):
    array = np.array([[Y] * 4] * 4 + [colour * 2] * 2, np.uint8)
    frame = decode(array, encoding, padding=3, height=4)
    np.testing.assert_allclose(frame, np.full((4, 4, 3), (0, 0, 255)), atol=2)
    np.testing.assert_array_equal(decode_raw(message(array.tobytes(), encoding, 4, 4, 6)), frame)


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        ({'encoding': 'h264'}, 'unsupported'),
        ({'width': 0}, 'empty'),
        ({'width': 60_000, 'height': 60_000}, 'above the limit'),
        ({'width': 26}, 'above the limit of 100'),
        ({'step': 11}, 'step is 11'),
        ({'height': 5}, 'has 48 bytes'),
        ({'encoding': 'yuyv', 'width': 3}, 'even'),
    ],
)
def test_a_bad_image_is_refused_with_the_cause(change, cause):
    fields = {'encoding': 'bgr8', 'width': 4, 'height': 4, 'step': 12}
    with pytest.raises(ValueError, match=cause):
        decode_raw(message(bytes(48), **fields | change), max_pixels=100)


@given(
    st.sampled_from(sorted(LAYOUTS)), *[st.integers(1, 5)] * 2, st.integers(0, 170), st.booleans()
)
def test_any_fields_give_a_frame_or_a_value_error(encoding, width, height, step, big_endian):
    data = np.random.default_rng(step).bytes(800)
    try:
        frame = decode_raw(message(data, encoding, width, height, step, big_endian))
    except ValueError as error:
        assert encoding in str(error)
    else:
        assert (frame.dtype, frame.shape[:2]) == (np.uint8, (height, width))


@pytest.mark.parametrize('suffix', ['.png', '.bmp', '.tiff', '.ppm'])
def test_compressed_images_go_by_their_content(suffix):
    np.testing.assert_array_equal(decode_compressed(cv2.imencode(suffix, BGR)[1]), BGR)


def test_compressed_depth():
    png = cv2.imencode('.png', BGR[..., 0].astype(np.uint16) + 4000)[1].tobytes()
    np.testing.assert_allclose(decode_compressed(bytes(12) + png), BGR[..., 0], atol=2)


@pytest.mark.parametrize('side', [7000, 12_000, 60_000])
def test_a_huge_size_is_refused_from_the_header_alone(side):
    png = cv2.imencode('.png', BGR)[1].tobytes()
    header = b'IHDR' + struct.pack('>II', side, side) + png[24:29]
    with pytest.raises(ValueError, match='above the limit'):
        decode_compressed(png[:12] + header + struct.pack('>I', zlib.crc32(header)) + png[33:])


@pytest.mark.parametrize('length', [0, 5, 20, 60])
def test_a_cut_off_compressed_image_is_refused(length):
    with pytest.raises(ValueError, match=r'no JPEG|damaged'):
        decode_compressed(cv2.imencode('.png', BGR)[1].tobytes()[:length])


@pytest.mark.parametrize('pattern', ['rggb', 'bggr', 'gbrg', 'grbg'])
@pytest.mark.parametrize(
    'name', ['{}8; jpeg compressed ', '{}8; png compressed mono8', '{}16; png compressed', '{}8']
)
def test_a_compressed_mosaic_is_coloured(pattern, name):
    levels = {'b': 0, 'g': 102, 'r': 255}
    mosaic = np.tile(np.array([levels[each] for each in pattern], np.uint8).reshape(2, 2), (4, 4))
    mosaic = mosaic.astype(np.uint16) * 16 if '16' in name else mosaic
    data = cv2.imencode('.jpg' if 'jpeg' in name else '.png', mosaic, [1, 100] * ('jpeg' in name))
    frame = decode_compressed(data[1], image_format=name.format(f'bayer_{pattern}'))
    np.testing.assert_allclose(frame[3, 3], [0, 102, 255], atol=3)


@pytest.mark.parametrize(
    ('name', 'stored'),
    [
        ('rgb8; png compressed bgr8', BGR),
        ('bayer_rggb8; png compressed bgr8', BGR),
        ('rgb8; png compressed rgb8', BGR[..., ::-1]),
    ],
)
def test_compressed_colours_are_in_the_order_that_the_format_ends_with(name, stored):
    data = cv2.imencode('.png', stored)[1]
    np.testing.assert_array_equal(decode_compressed(data, image_format=name), BGR)


def test_a_video_packet_is_refused_by_its_format():
    with pytest.raises(ValueError, match="format is 'h264'"):
        decode_compressed(b'\0\0\0\1' * 9, image_format='h264')

"""Turn the pixel encodings of sensor_msgs into the grey or BGR frames that the tracker takes."""

import re
import struct
import warnings
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from PIL import Image

from elm_sparse_tracker.core.frames import MAX_PIXELS, as_frame


@dataclass(frozen=True)
class Layout:
    """How an encoding stores pixels, and the OpenCV conversion that makes them BGR."""

    dtype: str
    channels: int
    conversion: int | None = None
    planar: bool = False
    """A full plane of brightness, followed by half as many rows of colour."""


_COLOUR_ORDERS = {
    'mono': (1, None),
    'bgr': (3, None),
    'bgra': (4, None),
    'rgb': (3, cv2.COLOR_RGB2BGR),
    'rgba': (4, cv2.COLOR_RGBA2BGR),
    # ROS names a mosaic by its first two rows, OpenCV by the second row from the second column.
    'bayer_rggb': (1, cv2.COLOR_BayerBG2BGR),
    'bayer_bggr': (1, cv2.COLOR_BayerRG2BGR),
    'bayer_gbrg': (1, cv2.COLOR_BayerGR2BGR),
    'bayer_grbg': (1, cv2.COLOR_BayerGB2BGR),
}
_DEPTHS = {'8u': 'u1', '8s': 'i1', '16u': 'u2', '16s': 'i2', '32s': 'i4', '32f': 'f4', '64f': 'f8'}
LAYOUTS = {
    **{
        f'{order}{bits}': Layout(dtype, channels, conversion)
        for order, (channels, conversion) in _COLOUR_ORDERS.items()
        for bits, dtype in ((8, 'u1'), (16, 'u2'))
    },
    **{
        f'{depth}c{channels}': Layout(dtype, channels)
        for depth, dtype in _DEPTHS.items()
        for channels in (1, 3, 4)
    },
    **dict.fromkeys(('uyvy', 'yuv422'), Layout('u1', 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(('yuyv', 'yuv422_yuy2'), Layout('u1', 2, cv2.COLOR_YUV2BGR_YUY2)),
    'nv12': Layout('u1', 1, cv2.COLOR_YUV2BGR_NV12, planar=True),
    'nv21': Layout('u1', 1, cv2.COLOR_YUV2BGR_NV21, planar=True),
}

_COMPRESSED_FORMATS = ('JPEG', 'PNG', 'TIFF', 'BMP', 'PPM', 'WEBP')
_DEPTH_HEADER_BYTES = 12
_EXIF_ORIENTATION = 0x0112
_EXIF_MATRICES = {
    2: (-1, 0, 0, 1),
    3: (-1, 0, 0, -1),
    4: (1, 0, 0, -1),
    5: (0, 1, 1, 0),
    6: (0, 1, -1, 0),
    7: (0, -1, -1, 0),
    8: (0, -1, 1, 0),
}


def layout_of(encoding: str) -> Layout:
    """Look an encoding up, in either case; the ValueError for an unknown one lists the known."""
    try:
        return LAYOUTS[encoding.lower()]
    except KeyError:
        raise ValueError(
            f'unsupported image encoding {encoding[:40]!r}; use mono, rgb, bgr, rgba, bgra or '
            'bayer_* in 8 or 16 bits, uyvy (yuv422), yuyv (yuv422_yuy2), nv12, nv21, or a generic '
            'type of 1, 3 or 4 channels such as 8UC3, 16UC1 or 32FC1'
        ) from None


def check_size(width: int, height: int, max_pixels: int = MAX_PIXELS) -> None:
    """Raise ValueError for an image that is empty or has more than `max_pixels` pixels."""
    if width <= 0 or height <= 0:
        raise ValueError(f'the image is empty ({width}x{height})')
    if width * height > max_pixels:
        raise ValueError(f'the image is {width}x{height}, above the limit of {max_pixels} pixels')


def decode_raw(message: Any, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """Decode a sensor_msgs/Image, of rclpy or from a bag, to a frame."""
    return to_frame(raw_pixels(message, max_pixels), message.encoding)


def raw_pixels(message: Any, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """Return an Image's pixels unconverted, as (H, W) or (H, W, C). They share the buffer."""
    encoding, width, height, step = message.encoding, message.width, message.height, message.step
    check_size(width, height, max_pixels)
    layout = layout_of(encoding)
    if ((layout.planar or layout.channels == 2) and width % 2) or (layout.planar and height % 2):
        raise ValueError(f'{encoding} needs an even size, not {width}x{height}')
    buffer = np.frombuffer(message.data, np.uint8)
    dtype = np.dtype(layout.dtype).newbyteorder('>' if message.is_bigendian else '<')
    row_bytes = width * layout.channels * dtype.itemsize
    rows = height * 3 // 2 if layout.planar else height
    if layout.planar and buffer.size == step * height and step * 2 >= row_bytes * 3:
        # Some drivers make step * height the size of the buffer, as it is for packed layouts.
        step = step * 2 // 3
    step = step or row_bytes
    described = f'a {width}x{height} {encoding} image'
    if step < row_bytes:
        raise ValueError(f'step is {step}, but a row of {described} takes {row_bytes} bytes')
    needed = step * (rows - 1) + row_bytes
    if buffer.size < needed:
        raise ValueError(f'data has {buffer.size} bytes, but {described} needs {needed}')
    strides = (step, layout.channels * dtype.itemsize, dtype.itemsize)
    shape = (rows, width, layout.channels)
    pixels: np.ndarray = np.ndarray(shape, dtype, buffer, strides=strides)
    return pixels[..., 0] if layout.channels == 1 else pixels


def to_frame(array: np.ndarray, encoding: str) -> np.ndarray:
    """Convert pixels that are still in `encoding`, as cv_bridge's passthrough returns them."""
    layout = layout_of(encoding)
    dtype = np.float32 if array.dtype.kind == 'i' else array.dtype.newbyteorder('=')
    array = np.require(array, dtype, ['C_CONTIGUOUS', 'ALIGNED'])
    if layout.conversion is not None:
        try:
            array = cv2.cvtColor(array, layout.conversion)
        except cv2.error:
            raise ValueError(f'an array of shape {array.shape} is no {encoding} image') from None
    return as_frame(array)


def decode_compressed(
    data: Any, max_pixels: int = MAX_PIXELS, image_format: str = ''
) -> np.ndarray:
    """Decode a sensor_msgs/CompressedImage, going by its content and checking its size first.

    `image_format` is its `format`, as in 'bayer_rggb8; jpeg compressed', which alone tells a mosaic
    from a grey picture, and RGB from BGR.
    """
    content = bytes(data)
    if content.startswith(b'\x89PNG', _DEPTH_HEADER_BYTES):  # the compressedDepth transport
        content = content[_DEPTH_HEADER_BYTES:]
    compressed_size(content, max_pixels, image_format)
    array = None
    with suppress(cv2.error):
        array = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if array is None:
        raise ValueError('the compressed image is damaged or cut off')
    image_format = image_format.lower()
    if array.ndim == 2 and (mosaic := re.search(r'bayer_(rggb|bggr|gbrg|grbg)', image_format)):
        return to_frame(array, f'{mosaic[0]}8')
    if array.ndim == 3 and 'compressed rgb' in image_format:
        array = array[..., 2::-1]
    return as_frame(array)


def decode_image_file(content: bytes) -> np.ndarray:
    """Decode an image file, turned as its Exif tag says. OpenCV turns a TIFF by itself."""
    image, exif = decode_compressed(content), Image.Exif()
    # A viewer ignores a damaged tag too.
    with warnings.catch_warnings(), suppress(OSError, SyntaxError, ValueError, struct.error):
        warnings.simplefilter('ignore')
        exif.load(Image.open(BytesIO(content)).info.get('exif', b''))
        image = orient(image, _EXIF_MATRICES.get(exif.get(_EXIF_ORIENTATION, 1), (1, 0, 0, 1)))
    return image


def orient(image: np.ndarray, matrix: tuple[int, ...]) -> np.ndarray:
    """Move pixel (x, y) to (a x + c y, b x + d y), for a quarter turn or mirror (a, b, c, d)."""
    a, b, c, d = matrix
    if not a and b:
        image, a, d = cv2.transpose(image), c, b
    if a < 0 or d < 0:
        image = cv2.flip(image, -1 if a < 0 and d < 0 else int(a < 0))
    return image


def compressed_size(
    content: bytes, max_pixels: int = MAX_PIXELS, image_format: str = ''
) -> tuple[int, int]:
    """Return the width and height from the header alone, which OpenCV cannot; or ValueError."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter('ignore')  # Pillow warns of sizes that are refused below anyway
            header = Image.open(BytesIO(content), formats=_COMPRESSED_FORMATS)
    except Image.DecompressionBombError:
        raise ValueError(f'the image is far above the limit of {max_pixels} pixels') from None
    except (OSError, ValueError, KeyError):
        declared = f' (their format is {image_format[:60]!r})' if image_format else ''
        raise ValueError(
            f'the {len(content)} bytes are no JPEG, PNG, TIFF, BMP, PNM or WebP image{declared}'
        ) from None
    check_size(*header.size, max_pixels)
    return header.size

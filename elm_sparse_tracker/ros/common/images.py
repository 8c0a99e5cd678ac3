"""Convert between image messages and frames."""

import array
import functools
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from elm_sparse_tracker.core.frames import MAX_PIXELS
from elm_sparse_tracker.io import encodings

ImageMessage = Any
"""A sensor_msgs Image or CompressedImage."""


def to_frame(message: ImageMessage, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """Decode a message to a grey or BGR frame, or raise ValueError with the reason."""
    if isinstance(message, CompressedImage):
        return encodings.decode_compressed(message.data, max_pixels, message.format)
    encodings.check_size(message.width, message.height, max_pixels)
    pixels = read_with_cv_bridge(message)
    if pixels is not None:
        return encodings.to_frame(pixels, message.encoding)
    return encodings.decode_raw(message, max_pixels)


def read_with_cv_bridge(message: Image) -> np.ndarray | None:
    """Return the pixels as they are stored, or None if cv_bridge is missing or would misread them.

    Only its passthrough is used: its conversions darken 12-bit data and crash under numpy 2. It
    shears padded rows, knows no planar layout and swaps bytes in a way that numpy 2 has dropped.
    """
    layout = encodings.layout_of(message.encoding)
    row_bytes = message.width * layout.channels * np.dtype(layout.dtype).itemsize
    packed = message.step == row_bytes and len(message.data) == row_bytes * message.height
    if _bridge() is None or not packed or layout.planar or message.is_bigendian:
        return None
    try:
        return _bridge().imgmsg_to_cv2(message, 'passthrough')
    except Exception:  # Each release refuses other encodings, and in other ways.
        return None


@functools.cache
def _bridge() -> Any:
    try:
        from cv_bridge import CvBridge

        return CvBridge()
    except Exception:  # One built for another numpy or OpenCV fails in several ways.
        return None


def to_message(frame: np.ndarray, header: Header) -> Image:
    """Wrap a grey or BGR frame."""
    height, width = frame.shape[:2]
    return Image(
        header=header,
        height=height,
        width=width,
        encoding='mono8' if frame.ndim == 2 else 'bgr8',
        step=frame.nbytes // height,
        data=_byte_array(frame),
    )


def to_jpeg_message(frame: np.ndarray, header: Header, quality: int) -> CompressedImage:
    """Compress a BGR frame as image_transport does."""
    _, jpeg = cv2.imencode('.jpg', frame, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return CompressedImage(
        header=header, format='bgr8; jpeg compressed bgr8', data=_byte_array(jpeg)
    )


def _byte_array(pixels: np.ndarray) -> array.array:
    """Copy into the one type that a message takes without checking each byte in Python."""
    data = array.array('B')
    data.frombytes(np.ascontiguousarray(pixels).data.cast('B'))
    return data

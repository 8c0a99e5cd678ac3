"""The calls to OpenCV that reading and writing videos share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

_SILENT = 0


@contextmanager
def quiet_opencv() -> Iterator[None]:
    """Silence OpenCV's log, around calls whose failure we report ourselves."""
    log = getattr(cv2.utils, 'logging', cv2)  # it moved during OpenCV 4
    level = log.getLogLevel()
    log.setLogLevel(_SILENT)
    try:
        yield
    finally:
        log.setLogLevel(level)


def open_capture(path: Path) -> cv2.VideoCapture:
    """Open a video to give its pictures as stored; `isOpened` tells whether that worked."""
    with quiet_opencv():
        capture = cv2.VideoCapture(str(path.absolute()))  # so that it cannot be taken for a URL
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
    return capture


def codec_of(capture: cv2.VideoCapture) -> str:
    """Return the four letters that name a video's codec, in lower case, or '' if it has none."""
    code = max(0, int(capture.get(cv2.CAP_PROP_FOURCC))).to_bytes(4, 'little')
    return code.decode().lower() if code.isalnum() else ''


def count_packets(path: Path) -> int:
    """Count the frames that are stored in a video, without decoding them."""
    capture = open_capture(path)
    capture.set(cv2.CAP_PROP_FORMAT, -1)
    return sum(iter(capture.grab, False))

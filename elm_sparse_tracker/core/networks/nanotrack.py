"""NanoTrack V3: a Siamese network that finds a template in a region and gives its box."""

import functools
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from elm_sparse_tracker import libraries, runtime
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Point
from elm_sparse_tracker.core.frames import PreparedFrame, to_bgr
from elm_sparse_tracker.core.networks.weights import default_folder, read_weights, refusal

TEMPLATE_SIDE, _STRIDE = 127, 16
NARROW, WIDE = 10, 16
"""Cells across a region. The authors use the wide one. The narrow one reaches a target's size
either way, costs less than half as much, and gives boxes that are as exact."""

# The published files fix the size of the region, though any size works. Each of these is replaced
# by as many bytes, since the library that could edit the files takes more memory than the network.
_FREE_SIDES = b'\x0a\x03\x08\xff\x01' * 2, b'\x0a\x03\x12\x01h\x0a\x03\x12\x01w'
_NARROW_SIDES = [
    (encode(WIDE - less) * 2, encode(NARROW - less) * 2)
    for encode in (lambda it: bytes([10, 2, 8, it]), lambda it: it.to_bytes(8, 'little'))
    for less in (0, 1)
]


class Anchors(NamedTuple):
    """What one run says at each of its anchors, in the frame's pixels."""

    logits: Array
    """The logarithm (a,) of the odds that an anchor lies on the target."""
    boxes: Array
    """Its box (a, 4), as centre, width and height."""
    places: Array
    """Where it lies (a, 2)."""
    features: Array
    """The backbone's output (channels, cells, cells). The anchors lie between its cells."""

    def merits(self, size: Point, penalty: float) -> Array:
        """Return the probabilities (a,), lowered where a box differs from a (width, height)."""
        (width, height), (widths, heights) = size, self.boxes[:, 2:].T
        growth = context(widths, heights) / context(width, height)
        change = np.exp(np.abs(np.log([growth, widths / heights * height / width])).sum(axis=0))
        return (1 + np.tanh(self.logits / 2)) / 2 * np.exp(-penalty * (change - 1))


class NanoTrack:
    """The backbone and the head. It holds no target, so all trackers share one."""

    def __init__(self, backbone: bytes, head: bytes, threads: int) -> None:
        self._backbone = _session(backbone.replace(*_FREE_SIDES), threads)
        narrow = functools.reduce(lambda data, pair: data.replace(*pair), _NARROW_SIDES, head)
        self._heads = {WIDE: _session(head, threads), NARROW: _session(narrow, threads)}

    def template(self, frame: PreparedFrame, center: Point, size: Point, way: int = 1) -> Array:
        """Return the features of an upright box, or for a ``way`` of -1, of its mirror image."""
        pixels = _crop(frame, center, context(*size), TEMPLATE_SIDE)
        return self._backbone.run(None, {'input': pixels[..., ::way]})[0]

    def detect(
        self, template: Array, frame: PreparedFrame, center: Point, size: Point, cells: int = WIDE
    ) -> Anchors:
        """Search for a template in a NARROW or WIDE region around an upright box."""
        scale, side = context(*size) / TEMPLATE_SIDE, _STRIDE * cells - 1
        region = self._backbone.run(None, {'input': _crop(frame, center, scale * side, side)})[0]
        logits, distances = self._heads[cells].run(None, {'input1': template, 'input2': region})
        places = _anchor_places(cells)
        background, target = logits.reshape(2, places.shape[1])
        before, after = distances.reshape(2, *places.shape).clip(1, 2 * side)
        boxes = scale * np.vstack([places + (after - before) / 2, before + after]).T
        boxes[:, :2] += center
        return Anchors(target - background, boxes, scale * places.T + center, region[0])


def load_network(folder: str, verify: bool = True) -> NanoTrack:
    """Return the network in a folder, or in the default one for ''. Raises ValueError."""
    try:
        libraries.require('onnxruntime', '1.14', 'the network')
    except ImportError as error:
        raise ValueError(str(error)) from None
    path = Path(os.path.expanduser(folder)) if folder else default_folder()
    return _load(path, *read_weights(path, verify), runtime.thread_limit())


def context(width: Any, height: Any) -> Any:
    """Return the side of the square, around a box, that the template covers."""
    padding = (width + height) / 2
    return np.sqrt((width + padding) * (height + padding))


@functools.cache
def _anchor_places(cells: int) -> Array:
    """Return the anchors' x and y (2, a), in pixels from the middle of a region."""
    return _STRIDE * (np.indices((cells - 1,) * 2)[::-1].reshape(2, -1) - (cells - 2) / 2)


@functools.lru_cache(2)
def _load(folder: Path, backbone: bytes, head: bytes, threads: int) -> NanoTrack:
    frame, box = PreparedFrame(np.full((8, 8), 128, np.uint8)), (4, 4)
    try:
        network = NanoTrack(backbone, head, threads)
        template = network.template(frame, box, box)
        runs = [network.detect(template, frame, box, box, cells) for cells in (NARROW, WIDE)]
    except Exception as error:  # onnxruntime's errors have no base class of their own.
        cause = f'damaged or of another shape ({str(error).splitlines()[0]})'
        raise refusal(folder, f'those in {folder} are {cause}') from None
    if not all(np.isfinite(it).all() for anchors in runs for it in anchors):
        raise refusal(folder, f'those in {folder} give no numbers')
    return network


def _session(model: bytes, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry('session.intra_op.allow_spinning', '0')
    options.log_severity_level = 4  # It would warn that the template's features are smaller.
    return onnxruntime.InferenceSession(model, options, ['CPUExecutionProvider'])


def _crop(frame: PreparedFrame, center: Point, side: float, pixels: int) -> Array:
    """Return a square as (1, 3, pixels, pixels), with the mean colour beyond the frame."""
    left, top = center[0] - side / 2, center[1] - side / 2
    corners = (left, top), (left + side, top + side)
    image = to_bgr(geometry.resample(frame, geometry.PIXELS, *corners, (pixels, pixels)))
    rows, columns = (
        slice(*(max(math.ceil((edge - start) * pixels / side - 1 / 2), 0) for edge in (0, end)))
        for start, end in ((top, frame.shape[0]), (left, frame.shape[1]))
    )
    planes = np.empty((1, 3, pixels, pixels), np.float32)
    if image[rows, columns].shape != image.shape:
        planes[0] = np.array(frame.light)[:, :1, None]
    planes[0, :, rows, columns] = np.array(cv2.split(image))[:, rows, columns]
    return planes

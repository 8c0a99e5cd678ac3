"""NanoTrack V3: a Siamese network that finds a template in a region and gives its box."""

import functools
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from elm_sparse_tracker import libraries, runtime
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Point
from elm_sparse_tracker.core.frames import PreparedFrame, to_bgr
from elm_sparse_tracker.core.networks.weights import default_folder, read_weights, refusal

TEMPLATE_SIDE, REGION_SIDE = 127, 255
ANCHORS_A_SIDE = 15
_ANCHORS = 16.0 * (np.indices((ANCHORS_A_SIDE,) * 2)[::-1].reshape(2, -1) - ANCHORS_A_SIDE // 2)
_WINDOW = np.outer(*[np.hanning(ANCHORS_A_SIDE)] * 2).ravel()
_WINDOW_WEIGHT, _CHANGE_PENALTY = 0.455, 0.138  # Its authors' settings.

# The published backbone fixes its input's height and width at 255, though any size works. These
# are the two as ONNX stores them, and as free dimensions of the same length in bytes. The library
# that could edit the file takes more memory than the network.
_FIXED_SIDES = b'\x0a\x03\x08\xff\x01' * 2
_FREE_SIDES = b'\x0a\x03\x12\x01h\x0a\x03\x12\x01w'


class Anchors(NamedTuple):
    """What one run says at each of the 225 anchors, in the frame's pixels."""

    logits: Array
    """The logarithm (225,) of the odds that an anchor lies on the target."""
    boxes: Array
    """Its box (225, 4), as centre, width and height."""
    places: Array
    """Where it lies (225, 2)."""
    features: Array
    """The backbone's output (channels, 16, 16). The anchors lie between its cells."""

    @property
    def scores(self) -> Array:
        """The logits as probabilities."""
        return (1 + np.tanh(self.logits / 2)) / 2

    def best(self, size: Point) -> tuple[int, float]:
        """Prefer an anchor near the middle whose box is of ``size``; return it with its merit."""
        (width, height), (widths, heights) = size, self.boxes[:, 2:].T
        growth = context(widths, heights) / context(width, height)
        change = np.exp(np.abs(np.log([growth, widths / heights * height / width])).sum(axis=0))
        merits = self.scores * np.exp(-_CHANGE_PENALTY * (change - 1))
        best = int(np.argmax(merits + _WINDOW_WEIGHT * (_WINDOW - merits)))
        return best, float(merits[best])


class NanoTrack:
    """The backbone and the head. It holds no target, so all trackers share one."""

    def __init__(self, backbone: bytes, head: bytes, threads: int) -> None:
        self._template_backbone = _session(backbone.replace(_FIXED_SIDES, _FREE_SIDES), threads)
        self._backbone, self._head = _session(backbone, threads), _session(head, threads)

    def template(self, frame: PreparedFrame, center: Point, size: Point) -> Array:
        """Return the features of the target in an upright box."""
        pixels = _crop(frame, center, context(*size), TEMPLATE_SIDE)
        return self._template_backbone.run(None, {'input': pixels})[0]

    def detect(self, template: Array, frame: PreparedFrame, center: Point, size: Point) -> Anchors:
        """Search for a template around an upright box."""
        scale = context(*size) / TEMPLATE_SIDE
        pixels = _crop(frame, center, scale * REGION_SIDE, REGION_SIDE)
        region = self._backbone.run(None, {'input': pixels})[0]
        logits, distances = self._head.run(None, {'input1': template, 'input2': region})
        background, target = logits.reshape(2, _ANCHORS.shape[1])
        before, after = distances.reshape(2, *_ANCHORS.shape).clip(0.5, 2 * REGION_SIDE)
        boxes = scale * np.vstack([_ANCHORS + (after - before) / 2, before + after]).T
        boxes[:, :2] += center
        return Anchors(target - background, boxes, scale * _ANCHORS.T + center, region[0])


def load_network(folder: str, verify: bool = True) -> NanoTrack:
    """Return the network in a folder, or in the default one for ''. Raises ValueError."""
    try:
        libraries.require('onnxruntime', '1.14', 'the network')
    except ImportError as error:
        raise ValueError(str(error)) from None
    path = Path(folder).expanduser() if folder else default_folder()
    return _load(path, *read_weights(path, verify), runtime.thread_limit())


def context(width: Any, height: Any) -> Any:
    """Return the side of the square, around a box, that the template covers."""
    padding = (width + height) / 2
    return np.sqrt((width + padding) * (height + padding))


@functools.lru_cache(2)
def _load(folder: Path, backbone: bytes, head: bytes, threads: int) -> NanoTrack:
    frame, box = PreparedFrame(np.full((8, 8), 128, np.uint8)), (4.0, 4.0)
    try:
        network = NanoTrack(backbone, head, threads)
        anchors = network.detect(network.template(frame, box, box), frame, box, box)
    except Exception as error:  # onnxruntime's errors have no base class of their own.
        cause = str(error).splitlines()[0]
        raise refusal(
            folder, f'those in {folder} are damaged or of another shape ({cause})'
        ) from None
    if not all(np.isfinite(it).all() for it in anchors):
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
        slice(*(max(math.ceil((edge - start) * pixels / side - 0.5), 0) for edge in (0, end)))
        for start, end in ((top, frame.shape[0]), (left, frame.shape[1]))
    )
    planes = np.empty((1, 3, pixels, pixels), np.float32)
    if image[rows, columns].shape != image.shape:
        planes[0] = to_bgr(frame.thumbnail).mean(axis=(0, 1))[:, None, None]
    planes[0, :, rows, columns] = image[rows, columns].transpose(2, 0, 1)
    return planes

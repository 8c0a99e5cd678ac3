"""OpenCV's trackers and NanoTrack V3, behind the same `init` and `update` as ours."""

import ctypes
import dataclasses
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from scipy import special

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.core.frames import PreparedFrame, to_bgr
from elm_sparse_tracker.core.networks.nanotrack import WIDE, load_network

# The settings of NanoTrack's authors.
_SIZE_RATE, _WINDOW_WEIGHT, _CHANGE_PENALTY = 0.348, 0.455, 0.138
_WINDOW = np.outer(*[np.hanning(WIDE - 1)] * 2).ravel()
_SMALLEST_SIDE = 10


@dataclass(frozen=True)
class OpenCVPeer:
    """An OpenCV class, and for each of its weight parameters a pattern for the file's name."""

    class_name: str
    weights: dict[str, str] = field(default_factory=dict)
    is_random: bool = False
    smallest_side: int = 2


OPENCV_PEERS = {
    'csrt': OpenCVPeer('TrackerCSRT'),
    'kcf': OpenCVPeer('TrackerKCF'),
    # In a smaller box MIL searches for ever for a feature that fits.
    'mil': OpenCVPeer('TrackerMIL', is_random=True, smallest_side=6),
    'nano': OpenCVPeer('TrackerNano', {'backbone': '*backbone*.onnx', 'neckhead': '*head*.onnx'}),
    'vit': OpenCVPeer('TrackerVit', {'net': '*vit*.onnx'}),
}


class OpenCVPeerTracker:
    """A peer with its default settings. Where it reports failure, it is lost at its last box."""

    def __init__(self, peer: OpenCVPeer, weights: Path | None = None, seed: int = 0) -> None:
        self._peer, self._seed = peer, seed
        if not hasattr(cv2, f'{peer.class_name}_create'):
            raise ValueError(
                f'OpenCV {cv2.__version__} as installed has no {peer.class_name}; replace it '
                'with a recent opencv-contrib-python-headless'
            )
        parameters = [getattr(cv2, f'{peer.class_name}_Params')()] if peer.weights else []
        for name, pattern in peer.weights.items():
            files = weights.iterdir() if weights else ()
            found = [str(file) for file in files if Path(file.name.lower()).match(pattern)]
            if len(found) != 1:
                raise ValueError(f'{peer.class_name} needs --weights DIR with one file {pattern}')
            if not found[0].isprintable():  # OpenCV would crash.
                raise ValueError(f'{found[0]}: the path of the weights must be UTF-8')
            setattr(parameters[0], name, found[0])
        try:
            self._tracker = getattr(cv2, f'{peer.class_name}_create')(*parameters)
        except cv2.error as error:
            raise ValueError(f'{peer.class_name} cannot load its weights: {error}') from None

    def init(self, image: np.ndarray, box: Box, stamp: float | None = None) -> Estimate:
        """Start on `box`, rounded to whole pixels inside the image as OpenCV requires."""
        x, y, width, height = (round(value) for value in box)
        left, top = max(x, 0), max(y, 0)
        width, height = min(x + width, image.shape[1]) - left, min(y + height, image.shape[0]) - top
        if min(width, height) < self._peer.smallest_side:
            raise ValueError(
                f'{self._peer.class_name} needs a box of at least {self._peer.smallest_side} '
                'pixels a side inside the frame'
            )
        if self._peer.is_random:  # MIL draws from both generators
            cv2.setRNGSeed(self._seed % 2**31)
            ctypes.CDLL(None).srand(self._seed % 2**31)
        try:
            self._tracker.init(to_bgr(image), (left, top, width, height))
        except cv2.error as error:
            raise ValueError(f'{self._peer.class_name} refuses this box: {error}') from None
        self._last = Estimate.from_box(box)
        return self._last

    def update(self, image: np.ndarray, stamp: float | None = None) -> Estimate:
        """Follow the target into the next frame."""
        try:
            found, box = self._tracker.update(to_bgr(image))
        except cv2.error:  # as when its window has left the frame
            found = False
        if not found:
            return dataclasses.replace(self._last, score=0.0, lost=True)
        score = self._tracker.getTrackingScore() if self._peer.weights else 1.0
        self._last = Estimate.from_box(box, min(max(score, 0.0), 1.0))
        return self._last


class NanoTrackTracker:
    """NanoTrack V3 alone. It takes the best anchor in every frame, so it is never lost."""

    def __init__(self, weights: Path | None) -> None:
        self._network = load_network(str(weights or ''))

    def init(self, image: np.ndarray, box: Box, stamp: float | None = None) -> Estimate:
        """Take the template from `box`."""
        frame = PreparedFrame(image)
        self._last = geometry.to_estimate(geometry.from_box(box, frame), score=1.0)
        self._template = self._network.template(frame, self._last.center, self._last.size)
        return self._last

    def update(self, image: np.ndarray, stamp: float | None = None) -> Estimate:
        """Move to the best anchor, and part of the way to its size."""
        frame, last = PreparedFrame(image), self._last
        anchors = self._network.detect(self._template, frame, last.center, last.size)
        merits = anchors.merits(last.size, _CHANGE_PENALTY)
        best = int(np.argmax(merits + _WINDOW_WEIGHT * (_WINDOW - merits)))
        center, size = anchors.boxes[best].reshape(2, 2)
        size = last.size + _SIZE_RATE * merits[best] * (size - last.size)
        extent = geometry.extent(frame)
        self._last = dataclasses.replace(
            self._last,
            center=tuple(center.clip(0, extent).tolist()),
            size=tuple(size.clip(_SMALLEST_SIDE, extent).tolist()),
            score=float(special.expit(anchors.logits[best])),
        )
        return self._last

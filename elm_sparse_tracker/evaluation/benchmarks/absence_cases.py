"""Make a real video's target disappear, and come back somewhere else.

Each case plays the start of a video, forwards and then backwards if it is short. The video runs on
while the target is away, so the target comes back changed as well as moved.
"""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.evaluation.metrics import center
from elm_sparse_tracker.io.clips import open_clip
from elm_sparse_tracker.io.recordings import Recording

KINDS = ('pan', 'cover', 'cut')

LENGTH = 150
LEAVE = 50
RETURN = 95
PAN_FRAMES = 12
"""A pan has left the target at LEAVE, and starts to bring it back at RETURN."""

_LARGEST_SHIFT = 0.4
_MARGIN = 0.25
_ERASE_PIXELS = 24
_COVER_BRIGHTNESS = 0.15
_COVER_NOISE_LEVELS = 8


@dataclass(frozen=True)
class Footage:
    """LENGTH images with the target's box in each, interpolated where it is not `annotated`."""

    name: str
    images: list[np.ndarray]
    boxes: np.ndarray
    annotated: np.ndarray

    @classmethod
    def read(cls, recording: Recording) -> Footage:
        """Read the start of a recording that has ground truth."""
        with open_clip(recording) as clip:
            frames = list(itertools.islice(clip, LENGTH))
        if clip.truth is None or len(frames) < 2:
            raise ValueError(f'{recording.path}: absences need ground truth and several frames')
        known = {i: box for i, frame in enumerate(frames) if (box := clip.truth.box_at(frame))}
        forwards = range(len(frames))
        order = np.resize([*forwards, *forwards[-2:0:-1]], LENGTH)
        columns = np.transpose(list(known.values()))
        boxes = np.transpose([np.interp(order, list(known), column) for column in columns])
        images = [to_bgr(frames[place].image) for place in order]
        return cls(recording.name, images, boxes, np.isin(order, list(known)))

    @property
    def size(self) -> np.ndarray:
        """The width and height of the images."""
        return np.array(self.images[0].shape[1::-1])


class Case:
    """One absence: its images, and for each the true box and how much of the target shows."""

    def __init__(self, footage: Footage, kind: str, elsewhere: list[np.ndarray]) -> None:
        """`elsewhere` is the scene that a cut shows; if empty, the video's own, upside down."""
        self._footage, self._kind, self._elsewhere = footage, kind, elsewhere
        self._random = np.random.default_rng(zlib.crc32(f'{footage.name} {kind}'.encode()))
        self._shifts = np.zeros((LENGTH, 2), int)
        self._shifts[RETURN:] = self._new_place()
        if kind == 'pan':
            self._plan_pan()
        self.boxes = footage.boxes + np.pad(self._shifts, ((0, 0), (0, 2)))
        self.absent = (np.arange(LENGTH) >= LEAVE) & (np.arange(LENGTH) < RETURN)
        shown = _area_inside(self.boxes, footage.size)
        self.in_view = ~self.absent & (shown >= 0.9 * _area_inside(footage.boxes, footage.size))
        self.scored = self.in_view & footage.annotated

    def images(self) -> Iterator[np.ndarray]:
        """Render the frames, which are the same every time."""
        height, width = self._footage.images[0].shape[:2]
        random = np.random.default_rng(0)
        for index, (image, box) in enumerate(
            zip(self._footage.images, self._footage.boxes, strict=True)
        ):
            if not self.absent[index] or self._kind == 'pan':
                yield _shifted(image, box, self._shifts[index])
            elif self._kind == 'cover':
                yield _covered(image, random)
            elif self._elsewhere:
                other = self._elsewhere[(index - LEAVE) % len(self._elsewhere)]
                yield cv2.resize(other, (width, height))
            else:
                yield cv2.flip(_without_target(image, box), -1)

    def _new_place(self) -> np.ndarray:
        """Choose a shift that keeps the target in view, far from where it was last seen."""
        size, after = self._footage.size, self._footage.boxes[RETURN:]
        low = np.clip(-after[:, :2].min(axis=0), -_LARGEST_SHIFT * size, 0)
        high = np.clip(size - (after[:, :2] + after[:, 2:]).max(axis=0), 0, _LARGEST_SHIFT * size)
        shifts = self._random.uniform(low, high, (32, 2)).astype(int)
        last_seen = center(self._footage.boxes[LEAVE - 1])
        distances = np.linalg.norm(center(after[0]) + shifts - last_seen, axis=1)
        return shifts[np.argmax(distances >= 0.7 * distances.max())]

    def _plan_pan(self) -> None:
        """Lose the target over the nearer side, and bring it back over the top or the bottom."""
        size, boxes = self._footage.size, self._footage.boxes
        centers = center(boxes)
        clearance = boxes[:, 2:].max(axis=0) * (0.5 + _MARGIN)
        arrival = centers[RETURN] + self._shifts[RETURN]
        nearer_end = np.array([centers[LEAVE, 0], arrival[1]]) > size / 2
        beyond_x, beyond_y = np.where(nearer_end, size + clearance, -clearance)
        corner = (LEAVE + RETURN) // 2
        # Where the target is, relative to the view, as the view goes round it.
        times = [LEAVE, corner, RETURN]
        places = [(beyond_x, centers[LEAVE, 1]), (beyond_x, beyond_y), (arrival[0], beyond_y)]
        away = np.arange(LEAVE, RETURN + 1)
        path = np.transpose([np.interp(away, times, axis) for axis in np.transpose(places)])
        final = self._shifts[-1].copy()
        self._shifts[away] = path - centers[away]
        leaving = slice(LEAVE - PAN_FRAMES, LEAVE + 1)
        returning = slice(RETURN, RETURN + PAN_FRAMES + 1)
        self._shifts[leaving] = np.linspace(0, self._shifts[LEAVE], PAN_FRAMES + 1)
        self._shifts[returning] = np.linspace(self._shifts[RETURN], final, PAN_FRAMES + 1)


def _area_inside(boxes: np.ndarray, size: np.ndarray) -> np.ndarray:
    low, high = np.clip(boxes[:, :2], 0, size), np.clip(boxes[:, :2] + boxes[:, 2:], 0, size)
    return (high - low).prod(axis=1)


def _shifted(image: np.ndarray, box: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Move the picture. What comes into view is its mirror image, with the target painted out."""
    if not shift.any():
        return image
    height, width = image.shape[:2]
    x, y = map(int, shift)
    borders = (max(y, 0), max(-y, 0), max(x, 0), max(-x, 0))
    top, bottom, left, right = borders
    world = cv2.copyMakeBorder(_without_target(image, box), *borders, cv2.BORDER_REFLECT)
    world[top : top + height, left : left + width] = image
    return np.ascontiguousarray(world[bottom : bottom + height, right : right + width])


def _without_target(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Fill the target's box, and a margin, from the colours around it."""
    erased = image.copy()
    hole, around = _window(image, box, _MARGIN), _window(image, box, 2 * _MARGIN)
    if image[hole].size:
        mask = np.zeros(image.shape[:2], np.uint8)
        mask[hole] = 255
        small = (_ERASE_PIXELS, _ERASE_PIXELS)
        filled = cv2.inpaint(
            cv2.resize(image[around], small), cv2.resize(mask[around], small), 2, cv2.INPAINT_TELEA
        )
        filled = cv2.resize(filled, image[around].shape[1::-1])
        np.copyto(erased[around], filled, where=mask[around][..., None] > 0)
    return erased


def _window(image: np.ndarray, box: np.ndarray, margin: float) -> tuple[slice, slice]:
    corners = [box[:2] - margin * box[2:], box[:2] + (1 + margin) * box[2:] + 1]
    (left, top), (right, bottom) = np.clip(corners, 0, image.shape[1::-1]).astype(int)
    return slice(top, bottom), slice(left, right)


def _covered(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A hand over the lens: a dim blur of the scene, and the sensor's noise."""
    blur = cv2.resize(image[::8, ::8], (4, 3), interpolation=cv2.INTER_AREA) * _COVER_BRIGHTNESS
    noise = np.frombuffer(random.bytes(image.size), np.uint8) & (_COVER_NOISE_LEVELS - 1)
    return cv2.resize(blur.astype(np.uint8), image.shape[1::-1]) + noise.reshape(image.shape)

"""The images on one topic of a bag."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from elm_sparse_tracker.io.bags import require_rosbags
from elm_sparse_tracker.io.bags.messages import COMPRESSED_IMAGE, IMAGE, Message, stamp_of
from elm_sparse_tracker.io.encodings import decode_compressed, decode_raw
from elm_sparse_tracker.io.frame import DEFAULT_FPS, NANOSECONDS, Frame, FrameRange, Source

_FEWEST_FRAMES_FOR_RATE, _MOST_FRAMES_FOR_RATE = 10, 500
_BURST_STEP_NS = 10_000_000


class BagSource(Source):
    """Raw or compressed images, decoded as the node decodes them."""

    def __init__(self, path: Path, files: list[Path], topic: str | None) -> None:
        require_rosbags()
        from elm_sparse_tracker.io.bags.reader import Bag

        super().__init__(path, 0, DEFAULT_FPS)
        self.bag = Bag(path, files, self.warn)
        try:
            self.topic = self._image_topic(topic)
        except ValueError as error:
            self.close()
            raise ValueError('\n'.join([f'{path}: {error}', *self.warnings])) from None
        counts = self.bag.counts
        self.frame_count = sum(counts[each] for each in counts if each.name == self.topic)
        self.fps = self._measure_rate()

    def close(self) -> None:
        """Close the bag."""
        self.bag.close()

    def _image_topic(self, name: str | None) -> str:
        if name is not None:
            return self.bag.find_topic(name, IMAGE, COMPRESSED_IMAGE)
        topics = self.bag.topics_of(IMAGE, COMPRESSED_IMAGE)
        if len(topics) == 1:
            return topics[0]
        several = 'several image topics; choose one with --topic (topic:= to a launch file)'
        raise ValueError(f'{several if topics else "no image topic"}. {self.bag.contents()}')

    def _measure_rate(self) -> float:
        """Go by the camera's stamps in the first seconds, or else by the times of recording."""
        stamps: list[int] = []
        times: list[int] = []
        for message in itertools.islice(self.bag.messages(self.topic), _MOST_FRAMES_FOR_RATE):
            times.append(message.time_ns)
            with suppress(ValueError):
                stamps.append(stamp_of(message.deserialize()))
            spans = (clock[-1] - clock[0] for clock in (stamps, times) if clock)
            if len(times) >= _FEWEST_FRAMES_FOR_RATE and max(spans) > 2 * NANOSECONDS:
                break
        return _rate_of(stamps) or _rate_of(times) or DEFAULT_FPS

    def _read(self, frame_range: FrameRange) -> Iterator[Frame]:
        start_ns = None
        for index, message in enumerate(self.bag.messages(self.topic)):
            start_ns = message.time_ns if start_ns is None else start_ns
            if frame_range.has_ended(index, message.time_ns - start_ns):
                return
            if not frame_range.has_begun(index, message.time_ns - start_ns):
                continue
            try:
                frame = _decode(index, message)
            except ValueError as error:
                self._skip(index, error)
            else:
                yield frame


def _rate_of(times_ns: list[int]) -> float:
    """Return the mean rate without pauses and over whole bursts, or 0 if no camera has it."""
    steps = np.diff(np.array(times_ns, np.int64))
    steps = steps[steps >= 0]
    if not steps.any():
        return 0
    median = np.median(steps)
    if median >= _BURST_STEP_NS:
        steps = steps[steps < max(NANOSECONDS, 10 * median)]
    rate = NANOSECONDS / steps[: np.flatnonzero(steps >= steps.mean())[-1] + 1].mean()
    return float(rate) if 0.01 <= rate <= 2000 else 0


def _decode(index: int, message: Message) -> Frame:
    fields = message.deserialize()
    if message.topic.type == COMPRESSED_IMAGE:
        image = decode_compressed(fields.data, image_format=fields.format)
    else:
        image = decode_raw(fields)
    return Frame(index, image, stamp_of(fields), message.time_ns, fields.header.frame_id)

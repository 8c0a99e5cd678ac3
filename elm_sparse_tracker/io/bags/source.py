"""The images on one topic of a bag."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Iterator
from pathlib import Path

from elm_sparse_tracker.io.bags import require_rosbags
from elm_sparse_tracker.io.bags.messages import COMPRESSED_IMAGE, IMAGE, Message, stamp_of
from elm_sparse_tracker.io.encodings import decode_compressed, decode_raw
from elm_sparse_tracker.io.frame import DEFAULT_FPS, NANOSECONDS, Frame, FrameRange, Source

_FRAMES_FOR_RATE = 10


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
        first = itertools.islice(self.bag.messages(self.topic), _FRAMES_FOR_RATE)
        times = itertools.pairwise(message.time_ns for message in first)
        steps = [later - earlier for earlier, later in times if later > earlier]
        return NANOSECONDS / statistics.median(steps) if steps else DEFAULT_FPS

    def _read(self, stretch: FrameRange) -> Iterator[Frame]:
        start_ns = None
        for index, message in enumerate(self.bag.messages(self.topic)):
            start_ns = message.time_ns if start_ns is None else start_ns
            if stretch.has_ended(index, message.time_ns - start_ns):
                return
            if not stretch.has_begun(index, message.time_ns - start_ns):
                continue
            try:
                frame = _decode(index, message)
            except ValueError as error:
                self._skip(index, error)
            else:
                yield frame


def _decode(index: int, message: Message) -> Frame:
    fields = message.deserialize()
    if message.topic.type == COMPRESSED_IMAGE:
        image = decode_compressed(fields.data)
    else:
        image = decode_raw(
            fields.data,
            encoding=fields.encoding,
            width=fields.width,
            height=fields.height,
            step=fields.step,
            big_endian=bool(fields.is_bigendian),
        )
    return Frame(index, image, stamp_of(fields), message.time_ns, fields.header.frame_id)

"""The images on one topic of a bag."""

import itertools
import math
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from elm_sparse_tracker.io.bags import messages, require_rosbags
from elm_sparse_tracker.io.bags.messages import COMPRESSED_IMAGE, IMAGE, stamp_of
from elm_sparse_tracker.io.encodings import decode_compressed, decode_raw
from elm_sparse_tracker.io.frame import DEFAULT_FPS, NANOSECONDS, Frame, FrameRange, Source
from elm_sparse_tracker.libraries import require

_FEWEST_FRAMES_FOR_RATE, _MOST_FRAMES_FOR_RATE = 10, 500
_BURST_STEP_NS = 10_000_000
_IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE, messages.COMPRESSED_VIDEO, messages.FFMPEG_PACKET)
_DECODERS = {'264|avc': 'h264', '265|hevc': 'hevc', 'av1': 'libdav1d', 'vp9': 'vp9', 'vp8': 'vp8'}


class Span(NamedTuple):
    """When some frames of a bag were recorded."""

    start_ns: int
    """0 from the bag's first frame, since a mark may wait for that."""
    stamp_ns: int
    """The first frame's."""
    end_ns: float = math.inf


class BagSource(Source):
    """Raw or compressed images, decoded as the node decodes them, or a stream of video packets."""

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
        self._codec: str | None = None
        self._inspect()

    def close(self) -> None:
        """Close the bag."""
        self.bag.close()

    def steps_back(self, until_ns: int) -> list[tuple[int, int]]:
        """Return the time and the stamp of each image, up to a time, whose stamp has run back."""
        messages, steps, last_ns = self.bag.messages(self.topic), [], 0
        for message in itertools.takewhile(lambda it: it.time_ns <= until_ns, messages):
            with suppress(ValueError):
                stamp_ns = stamp_of(message.deserialize())
                if stamp_ns < last_ns:
                    steps.append((message.time_ns, stamp_ns))
                last_ns = stamp_ns
        return steps

    def span(self, frame_range: FrameRange) -> Span:
        """Return when some frames were recorded, without decoding them."""
        span, has_end = None, math.isfinite(min(frame_range.end_frame, frame_range.end_seconds))
        for index, message in enumerate(self.bag.messages(self.topic)):
            place = index, message.time_ns - self.start_ns
            if span is None and frame_range.has_begun(*place):
                with suppress(ValueError):
                    span = Span(message.time_ns if index else 0, stamp_of(message.deserialize()))
            elif span and not has_end:
                break
            elif span and frame_range.has_ended(*place):
                return span._replace(end_ns=message.time_ns)
        return span or Span(0, 0)

    def _image_topic(self, name: str | None) -> str:
        if name is not None:
            return self.bag.find_topic(name, *_IMAGE_TYPES)
        topics = self.bag.topics_of(*_IMAGE_TYPES)
        if len(topics) == 1:
            return topics[0]
        several = 'several image topics; choose one with --topic (topic:= to a launch file)'
        raise ValueError(f'{several if topics else "no image topic"}. {self.bag.contents()}')

    def _inspect(self) -> None:
        """Find the start, the codec and the rate. Header stamps give the rate if they can."""
        stamps: list[int] = []
        times: list[int] = []
        for message in itertools.islice(self.bag.messages(self.topic), _MOST_FRAMES_FOR_RATE):
            times.append(message.time_ns)
            with suppress(ValueError):
                stamps.append(stamp_of(fields := message.deserialize()))
                if len(stamps) == 1:
                    self._codec = _video_codec(fields)
            spans = (clock[-1] - clock[0] for clock in (stamps, times) if clock)
            if len(times) >= _FEWEST_FRAMES_FOR_RATE and max(spans) > 2 * NANOSECONDS:
                break
        self.start_ns = times[0] if times else 0
        self.fps = _rate_of(stamps) or _rate_of(times) or DEFAULT_FPS

    def _read(self, frame_range: FrameRange) -> Iterator[Frame]:
        if self._codec:
            yield from self._read_video(frame_range)
            return
        for index, message in enumerate(self.bag.messages(self.topic)):
            if frame_range.has_ended(index, message.time_ns - self.start_ns):
                return
            if not frame_range.has_begun(index, message.time_ns - self.start_ns):
                continue
            try:
                fields = message.deserialize()
                if message.topic.type == IMAGE:
                    image = decode_raw(fields)
                else:
                    image = decode_compressed(fields.data, image_format=_format_of(fields))
                yield Frame(index, image, stamp_of(fields), message.time_ns, _frame_id(fields))
            except ValueError as error:
                self._skip(index, error)

    def _read_video(self, frame_range: FrameRange) -> Iterator[Frame]:
        """Decode from the first message on, because a packet depends on the earlier ones."""
        require('av', '17', 'reading video from a bag')
        from elm_sparse_tracker.io.video_source import Decoder

        waiting: deque[tuple[int, int, str]] = deque()  # the index, time and frame_id of packets
        stamps: list[int] = []

        def packets() -> Iterator[tuple[int, bytes]]:
            for index, message in enumerate(self.bag.messages(self.topic)):
                try:
                    fields = message.deserialize()
                except ValueError as error:
                    self._skip(index, error)
                    continue
                waiting.append((index, message.time_ns, _frame_id(fields)))
                stamps.append(stamp_of(fields))
                yield index, fields.data.tobytes()

        decoder = Decoder(self._codec)
        for place, picture in itertools.chain(decoder.pictures(packets()), [(math.inf, None)]):
            if decoder.reorders:  # B-frames are recorded after a frame that is shown later.
                stamps.sort()
            while waiting and waiting[0][0] <= place:
                (index, time_ns, frame_id), stamp_ns = waiting.popleft(), stamps.pop(0)
                if frame_range.has_ended(index, time_ns - self.start_ns):
                    return
                if not frame_range.has_begun(index, time_ns - self.start_ns):
                    continue
                if index == place:
                    yield Frame(index, decoder.image(picture), stamp_ns, time_ns, frame_id)
                else:
                    self._skip(index, 'it is damaged, or comes before the first keyframe')


def _format_of(fields: Any) -> str:
    return str(fields.format if hasattr(fields, 'format') else fields.encoding)


def _frame_id(fields: Any) -> str:
    return str(getattr(fields, 'header', fields).frame_id)


def _video_codec(fields: Any) -> str | None:
    """Return the decoder for a format such as `h264` or `libx265`, or None for single images."""
    text = _format_of(fields).lower()
    return next((name for pattern, name in _DECODERS.items() if re.search(pattern, text)), None)


def _rate_of(times_ns: list[int]) -> float:
    """Return the mean rate without pauses and over whole bursts, or 0 if it is implausible."""
    steps = np.diff(np.array(times_ns, np.int64))
    steps = steps[steps >= 0]
    if not steps.any():
        return 0
    median = np.median(steps)
    if median >= _BURST_STEP_NS:
        steps = steps[steps < max(NANOSECONDS, 10 * median)]
    rate = NANOSECONDS / steps[: np.flatnonzero(steps >= steps.mean())[-1] + 1].mean()
    return float(rate) if 0.01 <= rate <= 2000 else 0

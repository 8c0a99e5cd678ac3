"""Read video with PyAV. Import this module only where a video is read: PyAV has no rosdep key."""

import math
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np

from elm_sparse_tracker.core.frames import MAX_PIXELS
from elm_sparse_tracker.io.encodings import check_size, orient
from elm_sparse_tracker.io.frame import DEFAULT_FPS, NANOSECONDS, Frame, FrameRange, Source

_MAX_REORDERING = 32  # frames between a picture's place in the file and its place on screen
_TIME_TOLERANCE_NS = 2_000_000  # Matroska rounds times to milliseconds.
_LOG_LOCK = threading.Lock()
# PyAV 19 reads tags that are not UTF-8 by itself, and has dropped this argument.
_ANY_METADATA: Any = {'metadata_errors': 'ignore'} if int(av.__version__.split('.')[0]) < 19 else {}


def open_container(path: Path) -> Any:
    """Open a video file, or raise ValueError. The name is never taken for a URL."""
    path.open('rb').close()  # Raises a PermissionError, which is not damage.
    # With sortdts, an AVI is read through its index, so that damage does not shift later frames.
    options = {'fflags': '+sortdts'} if path.suffix.lower() == '.avi' else {}
    options['max_pixels'] = str(2 * MAX_PIXELS)
    with suppress(av.FFmpegError):
        container = av.open(f'file:{path.absolute()}', options=options, **_ANY_METADATA)
        # FFmpeg would show a text file as a film of scrolling text.
        if container.streams.video and container.format.name != 'tty':
            return container
        container.close()
    raise ValueError(f'{path}: not a video or a bag (an MP4 that was cut off cannot be opened)')


class Decoder:
    """Decodes packets whose `pts` is their place in the recording, and tells each picture's place.

    Args:
        codec: PyAV's codec context, or the name of a codec.
        is_display_order: False if the places count packets as they are stored. A codec with
            B-frames shows them in another order.
    """

    def __init__(self, codec: Any, is_display_order: bool = False) -> None:
        self._codec: Any = av.CodecContext.create(codec, 'r') if isinstance(codec, str) else codec
        self._codec.thread_count = 1
        self._codec.options = {'max_pixels': str(2 * MAX_PIXELS)}  # It counts padding too.
        self._is_display_order = is_display_order
        self._converter = av.video.reformatter.VideoReformatter()
        self._matrix: tuple[int, ...] | None = None
        self.has_failed = False

    @property
    def reorders(self) -> bool:
        """Whether the stream has B-frames."""
        return bool(self._codec.has_b_frames)

    def pictures(self, packets: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        """Yield (place, picture) for (place, packet or bytes). Damaged packets give no picture."""
        place = -1
        for picture in self._decode(packets):
            is_exact = self._is_display_order or picture.key_frame or not self.reorders
            place = max(place + 1, (picture.pts or 0) if is_exact else 0)
            yield place, picture

    def image(self, picture: Any) -> np.ndarray:
        """Convert a picture to BGR, turned and mirrored as a viewer shows it."""
        check_size(picture.width, picture.height)
        if self._matrix is None:
            tag = picture.side_data.get('DISPLAYMATRIX')
            terms = np.frombuffer(bytes(tag), np.int32)[[0, 1, 3, 4]] if tag else np.eye(2).ravel()
            self._matrix = tuple(np.rint(terms / np.abs(terms).max(initial=1)).astype(int))
        image = self._converter.reformat(picture, format='bgr24').to_ndarray()
        return orient(np.ascontiguousarray(image), self._matrix)

    def _decode(self, packets: Iterable[tuple[int, Any]]) -> Iterator[Any]:
        for place, packet in packets:
            if not packet:  # To FFmpeg an empty packet is the end of the stream.
                self.has_failed = True
                continue
            packet = av.Packet(packet) if isinstance(packet, bytes) else packet
            packet.pts = place
            try:
                yield from self._codec.decode(packet)
            except av.FFmpegError:
                self.has_failed = True
        with suppress(av.FFmpegError):
            yield from self._codec.decode(None)


class VideoSource(Source):
    """A video file. Damaged frames are skipped, and the others keep their numbers.

    Opening it lists its packets without decoding them, which gives every frame's number and time.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, 0, DEFAULT_FPS)
        # FFmpeg reports a hole in a file, or its early end, only in its log.
        with _LOG_LOCK, av.logging.Capture() as log:
            level = av.logging.get_level()
            av.logging.set_skip_repeated(False)
            av.logging.set_level(av.logging.WARNING)
            try:
                with open_container(path) as container:
                    self._list_frames(container, log)
            finally:
                av.logging.set_level(level)

    def _list_frames(self, container: Any, log: list[tuple[int, str, str]]) -> None:
        stream, kind = container.streams.best('video'), container.format.name
        if (codec := stream.codec_context) is None:
            raise ValueError(f'{self.path}: PyAV has no decoder for the codec of this video')
        if codec.width:
            check_size(codec.width, codec.height)
        stamps, is_corrupt = [], False
        for packet in _packets(container):
            if not packet or not packet.is_discard:
                stamps.append(packet and (packet.dts if kind == 'avi' else packet.pts))
                is_corrupt = bool(packet and packet.is_corrupt)
        ticks = np.array(stamps, float)
        self._ticks = np.sort(ticks)
        moves = abs(np.argsort(ticks, kind='stable') - np.arange(len(ticks)))
        has_times = np.isfinite(ticks).all() and ticks.any() and (moves <= _MAX_REORDERING).all()
        self._has_pts = bool(has_times and kind != 'avi' and np.diff(self._ticks).all())
        rate = (has_times and stream.average_rate) or stream.guessed_rate or DEFAULT_FPS
        self._numbers = np.arange(len(ticks))
        seconds = self._numbers / float(rate)
        if has_times:
            seconds = (self._ticks - self._ticks[:1]) * float(stream.time_base)
        if rate >= 1000 and seconds.any():  # A file of variable rate may declare its time base.
            rate = (len(seconds) - 1) / seconds[-1]
        self.fps = float(rate)

        messages = ' '.join(text for _, name, text in log if name == kind)
        is_cut_off = is_corrupt or 'prematurely' in messages or _ends_early(container, ticks)
        self._is_damaged = bool(re.search('EBML|exceeds containing|corrupt', messages))
        steps = seconds * self.fps
        if self._is_damaged and (abs(steps - steps.round()) < 0.25).all():
            self._numbers = steps.round().astype(int)  # At a steady rate, the times tell the gaps.
        steady, times = self._numbers * NANOSECONDS / self.fps, seconds * NANOSECONDS
        self._times = (
            steady if (abs(times - steady) < _TIME_TOLERANCE_NS).all() else times
        ).round()
        self.frame_count = int(self._numbers.max(initial=-1)) + 1
        if is_cut_off:
            declared = f' of {stream.frames} declared' if stream.frames > len(ticks) else ''
            self.warn(f'the file is cut off; it holds {len(ticks)}{declared} frames')
        elif self._is_damaged:
            self.warn(f'the file is damaged; it holds {len(ticks)} frames')
        # Seeking needs one picture for each packet. Other formats also store fields or fillers.
        is_plain = re.match('mov|matroska', kind) and codec.name not in ('vp8', 'mpeg4')
        self._can_seek = is_plain and self._has_pts and not self.warnings and not moves[:1].any()

    def _read(self, frame_range: FrameRange) -> Iterator[Frame]:
        with open_container(self.path) as container:
            stream = container.streams.best('video')
            decoder = Decoder(stream.codec_context, self._has_pts)
            by_time = np.searchsorted(self._times, frame_range.start_seconds * NANOSECONDS)
            start = min(max(int(frame_range.start_frame), int(by_time)), len(self._times))
            has_sought = self._can_seek and start > _MAX_REORDERING
            if has_sought:
                container.seek(int(self._ticks[start - _MAX_REORDERING]), stream=stream)
            previous, count, fillers = -1, 0, 0
            for place, picture in decoder.pictures(self._placed(_packets(container))):
                if place >= len(self._times):
                    break
                if not (has_sought or decoder.has_failed or self._is_damaged):
                    fillers += place - previous - 1  # packets that never held a picture
                index, time_ns = int(self._numbers[place]) - fillers, int(self._times[place])
                if frame_range.has_ended(index, time_ns):
                    return
                if frame_range.has_begun(index, time_ns):
                    for lost in range(max(count, start), index):
                        self._skip(lost, 'it is damaged')
                    yield Frame(index, decoder.image(picture), time_ns, time_ns)
                previous, count = place, index + 1
        if decoder.has_failed:
            for lost in range(max(count, start), self.frame_count - fillers):
                self._skip(lost, 'it is damaged')
        elif count:
            self.frame_count = count

    def _placed(self, packets: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        for stored, packet in enumerate(packets):
            yield int(np.searchsorted(self._ticks, packet.pts)) if self._has_pts else stored, packet


def _packets(container: Any) -> Iterator[Any]:
    """Yield the video's packets as far as they can be read, and None for one that is missing."""
    with suppress(av.FFmpegError):
        for packet in container.demux(container.streams.best('video')):
            if packet.size:
                yield packet
            if container.format.name in ('mjpeg', 'jpeg_pipe'):
                # A bare JPEG that has lost its start marker is joined to the one before it.
                data = bytes(packet)
                yield from [None] * (data.count(b'\xff\xd9') - data.count(b'\xff\xd8'))


def _ends_early(container: Any, ticks: np.ndarray) -> bool:
    """Tell whether an MP4's index, or an AVI's header, promises more than the file holds."""
    stream = container.streams.best('video')
    if container.format.name == 'avi':  # An AVI that was written to a pipe declares 2**30 frames.
        return bool(ticks.max(initial=0) + 1 < stream.frames < 2**30)
    entries = stream.index_entries
    end = entries[len(entries) - 1].pos + entries[len(entries) - 1].size if len(entries) else 0
    return bool(stream.frames and end > (container.size or math.inf))

"""Send the camera's picture as H.264 over RTP, from a thread of its own."""

import contextlib
import os
import queue
import random
import socket
import struct
import threading
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import av
import cv2

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.mavlink.settings import MavlinkSettings

_PACKET_BYTES = 1200  # fits the MTU of radios and VPNs
_RTP_TICK = Fraction(1, 90000)  # seconds
_KEYFRAME_RATE = 1.0  # a second; a lost packet spoils the picture until the next keyframe
_BUFFER_SECONDS = 0.25  # of the bit rate, which is the most that one frame may take


class VideoStream:
    """Encodes only the newest frame, so a slow encoder drops frames and delays nobody."""

    def __init__(self, settings: MavlinkSettings, warn: Callable[[str], None]) -> None:
        """Start the encoder's thread. Raises ValueError for a bad address."""
        self._settings, self._warn = settings, warn
        self._destination = _resolve(settings.video_address)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._waiting: queue.Queue[Callable[[], Array] | None] = queue.Queue(maxsize=1)
        self._container: Any = None
        self._problem = ''  # left here by the thread, since `warn` may not be thread-safe
        self._frame_pace, self._keyframe_pace = Pace(), Pace()
        self._source_id, self._sequence, self._ticks = random.getrandbits(32), 0, 0
        self.port = self._destination[1]
        self.running = True
        """False while the ground station has stopped the stream."""
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def size_for(self, width: int, height: int) -> tuple[int, int]:
        """Return the video's size for an image of that size. H.264 needs even sides."""
        scale = min(self._settings.video_width / width, 1.0)
        return max(round(width * scale) // 2 * 2, 2), max(round(height * scale) // 2 * 2, 2)

    def offer(self, decode: Callable[[], Array]) -> None:
        """Hand over a frame, as a function that returns it in grey or BGR. Never waits."""
        if self._problem:
            self._warn(self._problem)
            self._problem = ''
        if self.running and self._frame_pace.is_due(time.monotonic(), self._settings.video_rate):
            self._replace_waiting(decode)

    def write(self, packet: bytes) -> int:
        """Send one RTP packet. PyAV calls this."""
        # Each new size needs a new muxer, whose own numbers a receiver would drop as too old.
        self._sequence = (self._sequence + 1) % 2**16
        numbers = struct.pack('!HII', self._sequence, self._ticks % 2**32, self._source_id)
        renumbered = packet[:2] + numbers + packet[12:]
        try:
            self._socket.sendto(renumbered, socket.MSG_DONTWAIT, self._destination)
        except OSError as error:
            self._problem = f'cannot send the video to {self._settings.video_address}: {error}'
        return len(packet)

    def close(self) -> None:
        """End the stream."""
        self._replace_waiting(None)
        self._thread.join()
        if self._container is not None:
            self._container.close()
        self._socket.close()

    def _replace_waiting(self, decode: Callable[[], Array] | None) -> None:
        with contextlib.suppress(queue.Empty):
            self._waiting.get_nowait()
        self._waiting.put_nowait(decode)

    def _run(self) -> None:
        os.nice(10)  # On Linux, this lowers the priority of this thread alone.
        while decode := self._waiting.get():
            try:
                self._encode(decode())
            except Exception as error:  # One bad frame must not end the video.
                self._problem = f'cannot encode the video: {error}'

    def _encode(self, image: Array) -> None:
        size, now = self.size_for(image.shape[1], image.shape[0]), time.monotonic()
        if self._container is None or size != (self._codec.width, self._codec.height):
            self._open(size)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        frame = av.VideoFrame.from_ndarray(image, format='gray' if image.ndim == 2 else 'bgr24')
        self._ticks = round(now / _RTP_TICK)
        frame.pts, frame.time_base = self._ticks, _RTP_TICK
        if self._keyframe_pace.is_due(now, _KEYFRAME_RATE):
            frame.pict_type = av.video.frame.PictureType.I
        self._container.mux(self._stream.encode(frame))

    def _open(self, size: tuple[int, int]) -> None:
        if self._container is not None:
            self._container.close()
        # FFmpeg's own rtp:// would open a second port, for RTCP.
        options = {'rtpflags': 'skip_rtcp'}
        container = av.open(self, 'w', 'rtp', options, buffer_size=_PACKET_BYTES)
        bit_rate = self._settings.video_bit_rate
        encoder = {'preset': 'ultrafast', 'tune': 'zerolatency', 'threads': '1', 'b': str(bit_rate)}
        encoder |= {'maxrate': str(bit_rate), 'bufsize': str(round(bit_rate * _BUFFER_SECONDS))}
        rate = round(self._settings.video_rate)
        self._stream = container.add_stream('libx264', rate, options=encoder)
        self._codec = self._stream.codec_context
        self._codec.width, self._codec.height = size
        self._codec.time_base = _RTP_TICK
        self._container = container


def _resolve(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(':')
    with contextlib.suppress(OSError, ValueError):
        if host and 0 < int(port) < 2**16:
            return socket.gethostbyname(host), int(port)
    raise ValueError(f'video_address must be HOST:PORT, with a known host, not {address!r}')

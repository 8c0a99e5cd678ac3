"""Fit the video to one viewer's link: fewer and smaller frames, so that none waits in a queue."""

import json
from collections import deque

import cv2

from elm_sparse_tracker.console.backend import Picture

# The longest side in pixels and the JPEG quality, from the largest frames to the smallest.
_LEVELS = [(1920, 85), (1280, 75), (1280, 60), (960, 50), (800, 40), (640, 32), (640, 24)]
_LEVELS += [(640, 17), (640, 12), (640, 8), (480, 10), (320, 10)]
_WANTED_RATE, _MAX_RATE = 10.0, 30.0  # frames a second
_LAST_RESORTS, _MIN_RATE = _LEVELS[-3:], 8.0  # Rather this rate than a frame below 640 pixels.
_LINK_SHARE = 0.9  # The rest of the bandwidth lets a queue drain.
_MAX_QUEUE_TIME = 0.15  # seconds that a frame may be overdue before the next is held back
_MEMORY = 1.0  # seconds for which a measurement of the bandwidth counts


class Stream:
    """Measures the link by the page's acknowledgements. Times are seconds on one steady clock."""

    def __init__(self) -> None:
        self.round_trips: deque[float] = deque(maxlen=100)
        """Of the latest status messages. The shortest is the delay of the idle link."""
        self._in_flight: deque[tuple[float, int]] = deque()
        self._rates = [(0.0, 100_000.0)]  # times, and bytes a second
        self._due = 0.0
        self._level = len(_LEVELS) // 2

    def is_ready(self, now: float) -> bool:
        """Tell whether a frame that is sent now would find the link free."""
        if not self.round_trips or now < self._due:
            return False
        waited = now - self._in_flight[0][0] if self._in_flight else 0.0
        return waited < min(self.round_trips) + _MAX_QUEUE_TIME

    def sent(self, size: int, began: float, now: float) -> None:
        """Note a frame of `size` bytes, whose encoding started at `began`."""
        self._in_flight.append((now, size))
        self._due = began + max(size / self._bandwidth(), 1 / _MAX_RATE)

    def acknowledged(self, now: float) -> None:
        """Note that the oldest frame in flight has arrived."""
        if self._in_flight:
            sent, size = self._in_flight.popleft()
            rate = size / max(now - sent - min(self.round_trips), 1e-3)
            self._rates = [it for it in self._rates if now - it[0] < _MEMORY] + [(now, rate)]

    def encode(self, picture: Picture) -> bytes:
        """Return a line of JSON and a JPEG. Raises ValueError for a frame that is no image."""
        image = picture.decode()
        height, width = image.shape[:2]
        for level in range(0 if picture.paused else self._level, len(_LEVELS)):
            side, quality = _LEVELS[level]
            rate = _MIN_RATE if (side, quality) in _LAST_RESORTS else _WANTED_RATE
            budget, scale = self._bandwidth() / rate, min(side / max(width, height), 1.0)
            size = (max(round(width * scale), 1), max(round(height * scale), 1))
            small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
            jpeg = cv2.imencode('.jpg', small, options)[1].tobytes()
            if picture.paused or len(jpeg) <= budget:
                break
        self._level = max(level - 1, 0) if len(jpeg) < 0.75 * budget else level
        header = {'frame': picture.frame, 'arrival': picture.arrival, 'boxes': picture.boxes}
        return json.dumps(header | {'width': width, 'height': height}).encode() + b'\n' + jpeg

    def _bandwidth(self) -> float:
        """Jitter and queues only ever slow a frame down, so the fastest one is the estimate."""
        return _LINK_SHARE * max(rate for _, rate in self._rates)

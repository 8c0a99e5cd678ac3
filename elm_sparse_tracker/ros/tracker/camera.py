"""The camera's side of the node: the newest frame, however fast or oddly frames come."""

import functools
from collections.abc import Callable

from rclpy.qos import ReliabilityPolicy

from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.common.images import ImageMessage, to_frame
from elm_sparse_tracker.ros.common.messages import nanoseconds
from elm_sparse_tracker.ros.common.node import BaseNode
from elm_sparse_tracker.ros.common.topics import COMPRESSED, image_input, image_topic
from elm_sparse_tracker.ros.tracker.clock import SteadyClock
from elm_sparse_tracker.tracks.history import StoredFrame

QUEUE_DEPTH = 8
MIN_REPEATS = 3
"""A slow camera may send one picture twice without being frozen."""


class Camera:
    """Hands over all the frames that wait at once, so that only the newest need be tracked."""

    def __init__(
        self,
        node: BaseNode,
        clock: SteadyClock,
        on_frames: Callable[[list[StoredFrame], int], None],
    ) -> None:
        """`on_frames` also gets the number of lost frames, if the middleware numbers messages."""
        self._node, self._endpoints, self._on_frames = node, node.endpoints, on_frames
        self._clock, self._settings = clock, node.settings
        self._last_number: int | None = None
        self._last: ImageMessage = None
        self._repeats, self._first_repeat = 0, 0.0
        self.frozen = False
        """Whether the images have been the same, byte for byte, for `frozen_timeout`."""
        self._subscribe()

    def configure(self, settings: NodeSettings) -> None:
        """Take new values."""
        old, self._settings = self._settings, settings
        if (
            old.image_transport != settings.image_transport
            or old.image_reliability != settings.image_reliability
        ):
            self._endpoints.unsubscribe(self._input)
            self._subscribe()

    def forget(self) -> None:
        """Take the next image as new, whatever came before."""
        self._last = None

    def poll(self) -> None:
        """Hand over any waiting images now, ahead of the executor."""
        if message := self._input.take():
            self._receive(message)

    def explain_silence(self) -> str:
        """Say why no images arrive, as far as the graph shows."""
        topic, compressed = self._input.name, self._settings.image_transport == 'compressed'
        publishers = self._node.get_publishers_info_by_topic(topic)
        other_topic = image_topic(self._node) + ('' if compressed else COMPRESSED)
        if not publishers and self._node.count_publishers(other_topic):
            other = 'raw' if compressed else 'compressed'
            return f'nothing publishes {topic}; for {other_topic} set image_transport to {other}'
        if not publishers:
            return f'nothing publishes {topic}'
        if self._settings.image_reliability == 'reliable' and all(
            publisher.qos_profile.reliability != ReliabilityPolicy.RELIABLE
            for publisher in publishers
        ):
            return f'{topic} is best-effort, but image_reliability is reliable'
        return f'{topic} has a publisher, but no images arrive'

    def _subscribe(self) -> None:
        self._input = self._endpoints.subscribe(
            *image_input(self._node, self._settings.image_transport),
            self._receive,
            depth=QUEUE_DEPTH,
            reliability=self._settings.image_reliability,
        )

    def _receive(self, message: ImageMessage) -> None:
        waiting = [message]
        while len(waiting) <= QUEUE_DEPTH and (message := self._input.take()):
            waiting.append(message)
        last, number = self._last_number, self._input.sequence_number
        self._last_number = number
        lost = max(0, number - last - len(waiting)) if number and last else 0
        arrival = self._clock.now()
        self._watch_for_repeats(waiting[-1], arrival)
        self._on_frames([self._stored(message, arrival) for message in waiting], lost)

    def _watch_for_repeats(self, message: ImageMessage, arrival: float) -> None:
        """A sensor's noise makes each picture differ, so equal ones come from a stuck driver."""
        last, self._last = self._last, message
        stamp_ns = nanoseconds(message.header.stamp)
        repeated = last is not None and message.data and message.data == last.data
        if repeated and self._clock.is_simulated:  # A simulator has no noise, but its stamps go on.
            repeated = 0 < stamp_ns == nanoseconds(last.header.stamp)
        self._repeats = self._repeats + 1 if repeated else 0
        if self._repeats <= 1:
            self._first_repeat = arrival
        overdue = 0 < self._settings.frozen_timeout <= arrival - self._first_repeat
        self.frozen = overdue and self._repeats >= MIN_REPEATS

    def _stored(self, message: ImageMessage, arrival: float) -> StoredFrame:
        decode = functools.partial(to_frame, message, self._settings.max_pixels)
        header = message.header
        return StoredFrame(decode, nanoseconds(header.stamp), arrival, len(message.data), header)

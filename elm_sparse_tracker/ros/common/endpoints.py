"""A node's publishers, subscriptions and timers, made and destroyed together."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.timer import Timer

from elm_sparse_tracker.ros.common import rclpy_compat
from elm_sparse_tracker.ros.common.warning_log import WarningLog

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MATCH_PERIOD = 0.25
_EXIT_DELAY = 0.25


def wait_for_delivery(*publishers: Publisher) -> None:
    """Outlive the last messages: DDS drops what has not been taken when its sender is gone."""
    for publisher in publishers:
        publisher.wait_for_all_acked(Duration(seconds=1))
    time.sleep(_EXIT_DELAY)


class MatchedSubscription:
    """Reliable while every publisher is, and best-effort otherwise.

    Neither always works: a reliable subscriber hears nothing from a best-effort publisher, and
    a best-effort one loses most of the large messages of a reliable one.
    """

    def __init__(
        self,
        node: Node,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        *,
        depth: int = 10,
        reliability: str = 'auto',
        latched: bool = False,
    ) -> None:
        """With `latched`, also fetch the message that a latching publisher sent earlier."""
        self._node, self._kind, self._callback = node, kind, callback
        self._depth, self._reliability, self._latched = depth, reliability, latched
        self._type_name = f'{kind.__module__.partition(".")[0]}/msg/{kind.__name__}'
        self._topic = topic
        self._recently_sent: deque[int | None] = deque(maxlen=depth)
        self.name = node.resolve_topic_name(topic)
        self.mismatch = ''
        """Why a publisher on the topic cannot be heard, if there is such a one."""
        self.sequence_number: int | None = None
        """The publisher's count of the latest message, where the middleware tells it."""
        self._subscribe(self._wanted(self._publishers()))

    def match(self) -> None:
        """Subscribe anew if the publishers call for another QoS."""
        publishers = self._publishers()
        if publishers and (wanted := self._wanted(publishers)) != self._qos:
            self.close()
            self._subscribe(wanted)

    def take(self) -> Any:
        """Return the next waiting message or None, without the executor."""
        taken = rclpy_compat.take(self._subscription)
        return self._note(*taken) if taken else None

    def close(self) -> None:
        """Unsubscribe."""
        self._node.destroy_subscription(self._subscription)

    def _publishers(self) -> list[QoSProfile]:
        """Return the QoS of each publisher of the right type, and name any other."""
        offers, self.mismatch = [], ''
        for publisher in self._node.get_publishers_info_by_topic(self._topic):
            if publisher.topic_type == self._type_name:
                offers.append(publisher.qos_profile)
            else:
                self.mismatch = f'{self.name} carries {publisher.topic_type}, not {self._type_name}'
        return offers

    def _wanted(self, offers: list[QoSProfile]) -> QoSProfile:
        reliable = self._reliability == 'reliable' or (
            self._reliability == 'auto'
            and all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        )
        durabilities = {offer.durability for offer in offers}
        latched = self._latched and durabilities == {DurabilityPolicy.TRANSIENT_LOCAL}
        return QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

    def _subscribe(self, qos: QoSProfile) -> None:
        def receive(message: Any, metadata: rclpy_compat.Metadata) -> None:
            # A latched message comes again after each reconnection, and is ignored then.
            sent = metadata.get('source_timestamp') if self._latched else None
            if not sent or sent not in self._recently_sent:
                self._recently_sent.append(sent)
                self._callback(self._note(message, metadata))

        self._qos = qos
        self._subscription = rclpy_compat.subscribe(
            self._node, self._kind, self._topic, receive, qos
        )

    def _note(self, message: Any, metadata: rclpy_compat.Metadata) -> Any:
        self.sequence_number = metadata.get('publication_sequence_number')
        return message


class Endpoints:
    """Logs what a callback raises, keeps subscriptions matched, and names a wrong publisher."""

    def __init__(self, node: Node, warnings: WarningLog) -> None:
        self._node, self._warnings = node, warnings
        self._subscriptions: list[MatchedSubscription] = []
        self.on_close = ExitStack()
        """Takes whatever else must end with the endpoints."""
        self.is_open = False
        """True from the first subscription until `close`."""
        self.mismatches: list[str] = []
        """A sentence for each input that has a publisher of the wrong type."""

    def publisher(self, kind: type, topic: str, qos: QoSProfile | int = 10) -> Publisher:
        """Create a publisher. That of a lifecycle node is silent unless the node is active."""
        if isinstance(self._node, LifecycleNode):
            publisher = self._node.create_lifecycle_publisher(kind, topic, qos)
            self.on_close.callback(self._node.destroy_lifecycle_publisher, publisher)
        else:
            publisher = self._node.create_publisher(kind, topic, qos)
            self.on_close.callback(self._node.destroy_publisher, publisher)
        return publisher

    def subscribe(
        self, kind: type, topic: str, callback: Callable[[Any], None], **options: Any
    ) -> MatchedSubscription:
        """Subscribe, with the options of MatchedSubscription."""
        if not self.is_open:
            self.is_open = True
            self.every(MATCH_PERIOD, self._match)
        guarded = self._warnings.guard(callback)
        self._subscriptions.append(MatchedSubscription(self._node, kind, topic, guarded, **options))
        return self._subscriptions[-1]

    def unsubscribe(self, subscription: MatchedSubscription) -> None:
        """End one subscription ahead of the others."""
        self._subscriptions.remove(subscription)
        subscription.close()

    def every(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """Call back on the steady clock, which goes on while a simulation is paused."""
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        timer = self._node.create_timer(seconds, self._warnings.guard(callback), clock=clock)
        self.on_close.callback(self._node.destroy_timer, timer)
        return timer

    def close(self) -> None:
        """Destroy all that was created. New endpoints may follow."""
        self.is_open, self.mismatches = False, []
        while self._subscriptions:
            self._subscriptions.pop().close()
        self.on_close.close()

    def _match(self) -> None:
        known = self.mismatches
        for subscription in self._subscriptions:
            subscription.match()
        self.mismatches = [it.mismatch for it in self._subscriptions if it.mismatch]
        for mismatch in self.mismatches:
            if mismatch not in known:
                self._warnings.warn(f'ignoring a publisher: {mismatch}')

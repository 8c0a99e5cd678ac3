"""Subscriptions that take on the QoS of whoever publishes."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks


class MatchedSubscription:
    """Reliable while every publisher is, and best-effort otherwise.

    Neither will do for all: a reliable subscriber hears nothing from a best-effort publisher, and
    a best-effort one loses most of the large messages of a reliable one.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        callback: Callable[..., None],
        *,
        depth: int = 10,
        reliability: str = 'auto',
        latched: bool = False,
    ) -> None:
        """With `latched`, also fetch the message that a latching publisher sent earlier."""
        self._node, self._message_type, self._callback = node, message_type, callback
        self._depth, self._reliability, self._latched = depth, reliability, latched
        self.topic = topic
        self._subscribe(self._wanted(node.get_publishers_info_by_topic(topic)))

    def match(self) -> None:
        """Subscribe anew if the publishers call for another QoS."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if publishers and (wanted := self._wanted(publishers)) != self.qos:
            self.close()
            self._subscribe(wanted)

    def take(self) -> tuple[Any, dict[str, Any]] | None:
        """Return the next waiting message and its metadata, without the executor."""
        with self.subscription.handle:
            return self.subscription.handle.take_message(self._message_type, False)

    def close(self) -> None:
        """Unsubscribe."""
        self._node.destroy_subscription(self.subscription)

    def _wanted(self, publishers: list[Any]) -> QoSProfile:
        offers = [publisher.qos_profile for publisher in publishers]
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
        self.qos = qos
        # rclpy would warn of each mismatch, although the next `match` mends it.
        silent = SubscriptionEventCallbacks(use_default_callbacks=False)
        self.subscription: Subscription = self._node.create_subscription(
            self._message_type, self.topic, self._callback, qos, event_callbacks=silent
        )

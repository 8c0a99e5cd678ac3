"""Every use of rclpy's internals, and every difference between its releases."""

import importlib.metadata
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

Metadata = dict[str, Any]
"""What the middleware knows of a message."""

_KILTED_RCLPY = 9


def is_kilted_or_later() -> bool:
    """Tell by rclpy's version, since the wheels set no ROS_DISTRO."""
    versions = [package.version for package in importlib.metadata.distributions(name='rclpy')]
    return bool(versions) and int(versions[0].split('.')[0]) >= _KILTED_RCLPY


def parameter_overrides(node: Node) -> dict[str, Any]:
    """Return the values that files, the command line and the constructor gave, declared or not."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def allows_undeclared_parameters(node: Node) -> bool:
    """Return the constructor's argument `allow_undeclared_parameters`."""
    return node._allow_undeclared_parameters


def subscribe(
    node: Node, kind: type, topic: str, callback: Callable[[Any, Metadata], None], qos: QoSProfile
) -> Subscription:
    """Subscribe without rclpy's warnings about QoS. On Humble the metadata is empty."""

    def receive(taken: Any, metadata: Metadata) -> None:
        if (message := _decoded(subscription, taken)) is not None:
            callback(message, metadata)

    has_metadata = hasattr(Subscription, 'CallbackType')
    subscription = node.create_subscription(
        kind,
        topic,
        receive if has_metadata else lambda taken: receive(taken, {}),
        qos,
        event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        raw=True,
    )
    return subscription


def take(subscription: Subscription) -> tuple[Any, Metadata] | None:
    """Return the next waiting message, without the executor."""
    with subscription.handle:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    message = _decoded(subscription, taken[0]) if taken else None
    return None if message is None else (message, taken[1])


def _decoded(subscription: Subscription, taken: Any) -> Any:
    """Return what was taken as a message, or None. A subscription takes bytes until it has one.

    Fast DDS 2.14 can give an empty first sample to a process's third reader of large messages, and
    never returns from decoding that.
    """
    if not isinstance(taken, bytes):
        return taken
    subscription.raw = not taken
    return deserialize_message(taken, subscription.msg_type) if taken else None


def guard_services(node: Node, report: Callable[[str], None]) -> None:
    """Answer with a blank response, whose `success` is false, where a service would raise.

    rclpy's own raise out of `spin` on an impossible transition and an unknown type of parameter.
    """

    def guarded(name: str, callback: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        def answer(request: Any, response: Any) -> Any:
            try:
                return callback(request, response)
            except Exception as error:
                report(f'refused a request to {name}: {error}')
                return type(response)()

        return answer

    for service in node.services:
        service.callback = guarded(service.srv_name, service.callback)

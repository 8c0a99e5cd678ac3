"""Every use of rclpy's internals, and every difference between its releases."""

import importlib.metadata
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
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
    has_metadata = hasattr(Subscription, 'CallbackType')
    return node.create_subscription(
        kind,
        topic,
        callback if has_metadata else lambda message: callback(message, {}),
        qos,
        event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
    )


def take(subscription: Subscription) -> tuple[Any, Metadata] | None:
    """Return the next waiting message, without the executor."""
    with subscription.handle:
        return subscription.handle.take_message(subscription.msg_type, False)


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

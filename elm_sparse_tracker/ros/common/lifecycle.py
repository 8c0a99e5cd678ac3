"""Lifecycle transitions that say why they fail."""

import functools
import traceback
from collections.abc import Callable
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn


def transition(method: Callable[[Any, LifecycleState], object]) -> Callable[..., Any]:
    """Decorate `on_configure` and its kin, whose exceptions rclpy swallows without a word.

    The transition succeeds unless the method raises. ValueError leaves the node in its state.
    """

    @functools.wraps(method)
    def logged(node: LifecycleNode, state: LifecycleState) -> TransitionCallbackReturn:
        failed = f'could not {method.__name__.removeprefix("on_")}'
        try:
            method(node, state)
        except (ValueError, ImportError) as error:
            node.get_logger().error(f'{failed}: {error}')
            return TransitionCallbackReturn.FAILURE
        except Exception:
            node.get_logger().error(f'{failed}\n{traceback.format_exc()}')
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    return logged


def autostart(node: LifecycleNode) -> None:
    """Configure and activate. Launch's lifecycle events can be sent before the node hears them."""
    if node.trigger_configure() == TransitionCallbackReturn.SUCCESS:
        node.trigger_activate()

"""Report what goes wrong without flooding the log, and keep it from ending the node."""

import re
import time
import traceback
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

QUIET_SECONDS = 5.0
MOST_AT_ONCE = 10


class WarningLog:
    """Logs each kind of problem at most once in QUIET_SECONDS."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._logged: dict[str, float] = {}
        self.latest = ''

    def warn(self, text: str) -> None:
        """Log a problem that cannot repeat."""
        self.latest = text
        self._node.get_logger().warning(text)

    def report(self, text: str, details: str = '') -> None:
        """Log a warning, unless it differs only in its numbers from a recent one."""
        self.latest = text
        now = time.monotonic()
        self._logged = {kind: at for kind, at in self._logged.items() if now - at < QUIET_SECONDS}
        kind = re.sub(r'[-.\d]+', '', text)
        if kind not in self._logged and len(self._logged) < MOST_AT_ONCE:
            self._logged[kind] = now
            self._node.get_logger().warning(f'{text}\n{details}'.strip())

    def guard(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a callback so that an exception is reported instead of raised out of `spin`."""

        def guarded(*arguments: Any) -> Any:
            try:
                return callback(*arguments)
            except Exception as error:
                self.report(f'unexpected {type(error).__name__}: {error}', traceback.format_exc())
                return None

        return guarded

    def guard_services(self) -> None:
        """Make the node's services answer a request that they raise on with a blank response.

        rclpy's own raise on a transition that the state does not have and on an unknown type of
        parameter. A blank response has `success` false.
        """
        for service in self._node.services:
            service.callback = self._answering(service.srv_name, service.callback)

    def _answering(self, name: str, callback: Callable[[Any, Any], Any]) -> Callable[..., Any]:
        def answer(request: Any, response: Any) -> Any:
            try:
                return callback(request, response)
            except Exception as error:
                self.report(f'refused a request to {name}: {error}')
                return type(response)()

        return answer

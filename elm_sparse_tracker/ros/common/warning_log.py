"""Report what goes wrong without flooding the log, and keep it from ending the node."""

import re
import time
import traceback
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

QUIET_SECONDS = 5.0
MAX_AT_ONCE = 10


def without_numbers(text: str) -> str:
    """Return what two messages of one kind have in common."""
    return re.sub(r'[-+.\d]+', '', text)


class WarningLog:
    """Logs each kind of warning at most once in QUIET_SECONDS."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._logged: dict[str, float] = {}
        self.latest = ''

    def warn(self, text: str) -> None:
        """Log a warning that cannot repeat."""
        self.latest = text
        self._node.get_logger().warning(text)

    def report(self, text: str, details: str = '') -> None:
        """Log a warning, unless it differs only in its numbers from a recent one."""
        self.latest = text
        now = time.monotonic()
        self._logged = {kind: at for kind, at in self._logged.items() if now - at < QUIET_SECONDS}
        kind = without_numbers(text)
        if kind not in self._logged and len(self._logged) < MAX_AT_ONCE:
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

"""What the server exchanges with the thing that it shows: a running tracker, or a recording."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.estimate import Box, Estimate


@dataclass(frozen=True)
class Picture:
    """A frame to show. Two are equal if they would look the same."""

    frame: str
    """What a pick calls this frame: its stamp or its index. Empty if it has neither."""
    boxes: list[dict[str, Any]]
    decode: Callable[[], Array] = field(compare=False)
    arrival: float | None = None
    """When a live frame reached the console, on `time.monotonic`."""
    paused: bool = False


def describe_box(estimate: Estimate, kind: str, label: str = '') -> dict[str, Any]:
    """Describe a box to the page. `kind` is selected, lost, track or detected."""
    box = [round(value, 1) for value in estimate.box]
    return {'kind': kind, 'box': box, 'score': round(estimate.score, 2), 'label': label}


@dataclass(eq=False)
class Viewer:
    """One open page."""

    notice: str = ''
    """A message for its operator, which the server sends once."""


@dataclass(frozen=True)
class Command:
    """A message from a page. The server itself makes `join` and `leave`."""

    viewer: Viewer
    action: str
    seen: float = -math.inf
    """The server's time in the last status that the page had got."""
    frame: int = 0
    box: Box = (0.0, 0.0, 0.0, 0.0)
    name: str = ''
    value: str = ''

    @classmethod
    def parse(cls, viewer: Viewer, text: str) -> 'Command':
        """Read a page's JSON. Raises ValueError if it is malformed."""
        try:
            data = json.loads(text)
            x, y, width, height = map(float, data.get('box', cls.box))
            seen, frame = float(data.get('seen', cls.seen)), int(data.get('frame') or 0)
            action, name, value = (str(data.get(key, '')) for key in ('action', 'name', 'value'))
        except (AttributeError, OverflowError, RecursionError, TypeError) as error:
            raise ValueError(str(error)) from None
        is_finite = math.isfinite(abs(x) + abs(y) + abs(width) + abs(height))
        if not (is_finite and seen <= time.monotonic() and 0 <= frame < 2**31 * 10**9):
            raise ValueError('its box, time or frame is impossible')
        return cls(viewer, action, seen, frame, (x, y, width, height), name, value)


class Backend:
    """Runs in a thread of its own, and replaces `picture` and `status` whole for the server."""

    def __init__(self, mode: str, wake: Callable[[], None] = lambda: None) -> None:
        """`mode` is live or desk. `wake` is called after each command has been queued."""
        self.mode, self.wake = mode, wake
        self.commands: SimpleQueue[Command] = SimpleQueue()
        self.picture: Picture | None = None
        self.status: dict[str, Any] = {}
        self.driver: Viewer | None = None
        """The page that pressed Go."""

    def submit(self, command: Command) -> None:
        """Queue a command, from any thread."""
        self.commands.put(command)
        self.wake()

    def save(self, path: Path) -> None:
        """Write the result as a CSV file or a video. Raises ValueError if there is none."""
        raise ValueError('there is nothing to save')

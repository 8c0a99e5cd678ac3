"""The rules by which a page may move the robot, and the words for why it does not move."""

import math
from collections.abc import Callable

from elm_sparse_tracker.console.backend import Command, Viewer

MAX_LAG = 1.0
"""A page that has heard nothing newer than this many seconds cannot see what it commands."""
EXPLAINED_STATES = ('no_images', 'lost', 'waiting', 'holding')
"""The states for which `explain` gives the node's warning in its own words."""

_STOP_RETRY_SECONDS = 5.0
_ENABLE_SECONDS = 2.0  # within which the follower says that it is enabled


class Driving:
    """Only the page that pressed Go keeps the robot going. Times are on `time.monotonic`."""

    def __init__(self, enable: Callable[[bool], None], keep_alive: Callable[[], None]) -> None:
        """`enable` asks the follower, or raises ValueError if it cannot be asked to move."""
        self._enable, self._keep_alive = enable, keep_alive
        self.driver: Viewer | None = None
        self._started = self._stopped = self._retry_until = -math.inf

    def admit(self, command: Command, now: float) -> bool:
        """Take any command, and return whether it is one that the caller must carry out.

        Raises ValueError for one that could move the robot, but must not.
        """
        action, is_driver = command.action, command.viewer is self.driver
        if action == 'stop' or (action == 'leave' and is_driver):
            self.stop(now)
        elif action == 'alive' and is_driver and now - command.seen <= MAX_LAG:
            self._keep_alive()  # A prompt answer to a status proves that both ways are open.
        if action not in ('go', 'pick', 'drop', 'set'):
            return False
        if now - command.seen > MAX_LAG:
            raise ValueError('That arrived too late and was ignored. Try again.')
        if action == 'go' and command.seen < self._stopped:
            raise ValueError('Stop was pressed at the same moment. Press Go again.')
        if action != 'go' and self.driver and not is_driver:
            raise ValueError('Another page is driving. Press Stop, or Go to take over.')
        return True

    def go(self, viewer: Viewer, now: float) -> None:
        """Enable the follower, which from now on needs this page's keep-alive."""
        self._keep_alive()
        self._enable(True)
        self.driver, self._started, self._retry_until = viewer, now, -math.inf

    def stop(self, now: float) -> None:
        """Disable the follower, whoever enabled it."""
        self.driver, self._stopped, self._retry_until = None, now, now + _STOP_RETRY_SECONDS
        self._enable(False)

    def confirm(self, enabled: bool, now: float) -> None:
        """Take the follower's answer, which may come after the driver has gone."""
        if not enabled:
            self._retry_until = -math.inf
        elif self.driver is None:
            self.stop(now)
        else:
            self._keep_alive()  # Its timeout starts with the first one that it hears.

    def update(self, follower_state: str, now: float) -> bool:
        """Repeat a Stop that has had no answer, and return whether there is one."""
        if follower_state == 'disabled' and now - self._started > _ENABLE_SECONDS:
            self.driver = None  # Our keep-alive must not cover for whoever enables it next.
        if now < self._retry_until:
            self._enable(False)
        return now < self._retry_until


def explain(states: dict[str, str], reports: dict[str, str]) -> str:
    """Say what is going on, from the states and diagnostic messages of the nodes that answer."""
    tracker, follower = states.get('tracker'), states.get('follower', '')
    if not tracker:
        return 'The tracker does not answer. Is it running and active, in this namespace?'
    if tracker == 'no_images':
        return f'The tracker has {reports["tracker"]}.'
    if tracker == 'idle':
        armed = ' The robot will then move at once.' if follower == 'waiting' else ''
        return f'Drag a box around the target, or tap a marked object.{armed}'
    if tracker == 'lost':
        armed = ' The robot moves again when it is found.' if follower == 'waiting' else ''
        return f'The target is out of sight, and the tracker is searching for it.{armed}'
    report = reports.get('follower', '')
    reason = report.partition(';')[0]  # The rest is advice for a shell.
    return {
        '': 'The target is tracked. No follower answers, so this page cannot steer.',
        'disabled': f'Press Go to follow the target. The robot is stopped: {reason}.',
        'waiting': f'The robot stands still, and will move by itself: {report}.',
        'holding': f'The robot stands still: {reason}. If the box is on the target, press Go.',
    }.get(follower, 'The robot follows the target.')

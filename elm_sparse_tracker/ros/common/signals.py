"""The signals that end a node. This module loads before any library does."""

import signal
from collections.abc import Callable

END_WITH_PARENT = 'ELM_TRACKER_PARENT'
"""An environment variable with the id of a process that the node must not outlive."""

STOP_SIGNALS = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGXCPU,
)


def on_stop_signals(handler: Callable[..., object] | signal.Handlers) -> None:
    """Give `handler` the signals that would otherwise kill the process. `nohup` still holds."""
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)

"""What ends a node: signals, and the end of its launch. Loaded before any library is."""

import os
import signal
from collections.abc import Callable

END_WITH_PARENT = 'ELM_TRACKER_PARENT'
"""An environment variable with the id of the launching process, which a node must not outlive."""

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

_first_parent = os.getppid()


def on_stop_signals(handler: Callable[..., object] | signal.Handlers) -> None:
    """Give `handler` the signals that would otherwise kill the process. `nohup` still holds."""
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def is_orphan() -> bool:
    """Tell whether the process named in END_WITH_PARENT has ended."""
    if END_WITH_PARENT not in os.environ:
        return False
    try:
        os.kill(int(os.environ[END_WITH_PARENT]), 0)
    except ProcessLookupError:
        return True
    return os.getppid() != _first_parent  # A dead process keeps its id until it is waited for.

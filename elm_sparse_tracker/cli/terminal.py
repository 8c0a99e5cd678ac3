"""Messages, progress, signals and exit statuses."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

FAILED = 1
INTERRUPTED = 130

_Item = TypeVar('_Item')


def say(kind: str, texts: Iterable[str]) -> None:
    """Print warnings or errors on standard error."""
    for text in texts:
        print(f'{kind}: {text}'.encode(errors='backslashreplace').decode(), file=sys.stderr)


def conclude(warnings: Iterable[str], errors: list[str], interrupted: bool) -> int:
    """Print the warnings and errors, and return the exit status."""
    say('warning', warnings)
    say('error', errors)
    if interrupted:
        say('warning', ['interrupted; the results hold what was finished'])
        return INTERRUPTED
    return FAILED if errors else 0


@contextmanager
def on_stop_request(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` on Ctrl-C, SIGTERM or a closed terminal, unless the signal is ignored."""
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                previous[number] = signal.signal(number, lambda *_: action())
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def until_stopped(items: Iterable[_Item], total: int, stop: threading.Event) -> Iterator[_Item]:
    """Yield frames under a progress bar, and end between two of them once `stop` is set."""
    for item in tqdm(items, total=total or None, unit='frame', leave=False, disable=None):
        yield item
        if stop.is_set():
            return

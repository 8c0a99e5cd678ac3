"""What the file formats of bags have in common: compression, and reading past damage."""

import bz2
import math
import shutil
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import lz4.frame

from elm_sparse_tracker.io.bags.messages import Message, Topic

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RECORD_BYTES = 2**30

_ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'
_DECOMPRESSORS = {
    'bz2': bz2.BZ2Decompressor,
    'lz4': lz4.frame.LZ4FrameDecompressor,
    'zstd': zstd.ZstdDecompressor,
}


def inflate(data: bytes, compression: str) -> BytesIO:
    """Decompress as much of a chunk as is there."""
    if compression in ('', 'none'):
        return BytesIO(data)
    return BytesIO(_DECOMPRESSORS[compression]().decompress(data, MAX_RECORD_BYTES))


class BagFile(ABC):
    """One file of a bag, read through its index if it has one and scanned if not.

    `stack` closes it, and removes its temporary copy.
    """

    def __init__(self, path: Path, warn: Callable[[str], None], stack: ExitStack) -> None:
        self._path, self._name, self._warn, self._stack = path, path.name, warn, stack
        path.open('rb').close()  # Raises a PermissionError, which is not damage.
        self._unpack()
        self._is_indexed = False
        with self._reporting_damage():
            self.counts = self._open_index()
            self._is_indexed = bool(self.counts)
        if not self._is_indexed:
            self.counts = Counter()
            with self._reporting_damage():
                self.counts.update(message.topic for message in self._scan())

    def messages(self, topic: str) -> Iterator[Message]:
        """Yield the messages of one topic that can be read."""
        for message in self._stored(topic):
            if message.topic.encoding == 'cdr' and message.data[:4] == _ZSTD_MAGIC:
                with self._reporting_damage():
                    message = message._replace(data=inflate(message.data, 'zstd').getvalue())
            yield message

    def _stored(self, topic: str) -> Iterator[Message]:
        """Read through the index. Where that gives too few messages, scan for the later ones."""
        left = sum(count for each, count in self.counts.items() if each.name == topic)
        last_ns = -math.inf
        if left and self._is_indexed:
            with self._reporting_damage():
                for message in self._read(topic):
                    left, last_ns = left - 1, message.time_ns
                    yield message
                if left > 0:
                    raise EOFError
        if left > 0:
            with self._reporting_damage():
                for message in self._scan():
                    if message.topic.name == topic and message.time_ns > last_ns:
                        yield message

    def _unpack(self) -> None:
        """Read from a temporary copy, if the file cannot be read where it is."""
        if self._path.suffix == '.zstd':
            damage = self._reporting_damage((EOFError, zstd.ZstdError))  # but not a full disk
            with damage, zstd.open(self._path) as packed, self._new_copy().open('wb') as plain:
                shutil.copyfileobj(packed, plain, 2**16)  # Small, as a cut loses the last read.

    def _new_copy(self) -> Path:
        self._path = Path(self._stack.enter_context(TemporaryDirectory('', 'elm-tracker-')), 'copy')
        return self._path

    @contextmanager
    def _reporting_damage(self, errors: Any = Exception) -> Iterator[None]:
        try:
            yield
        except errors:
            self._warn(f'{self._name} is cut off or damaged; using what can be read')

    @abstractmethod
    def _open_index(self) -> Counter[Topic]:
        """Count the messages of each topic, or none if the file is whole but has no index."""

    @abstractmethod
    def _read(self, topic: str) -> Iterator[Message]:
        """Yield one topic's messages through the index, in the order of time."""

    @abstractmethod
    def _scan(self) -> Iterator[Message]:
        """Yield all whole messages without the index, in the order of writing."""

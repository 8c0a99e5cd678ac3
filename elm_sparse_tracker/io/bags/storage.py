"""What the three formats of a bag's files have in common."""

from __future__ import annotations

import bz2
import sys
from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from typing import Protocol

import lz4.frame

from elm_sparse_tracker.io.bags.messages import Message, Topic

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ['MAX_RECORD_BYTES', 'Storage', 'inflate', 'zstd']

MAX_RECORD_BYTES = 2**30

_DECOMPRESSORS = {
    'bz2': bz2.BZ2Decompressor,
    'lz4': lz4.frame.LZ4FrameDecompressor,
    'zstd': zstd.ZstdDecompressor,
}


class Storage(Protocol):
    """One file of a bag. Its methods raise what their library raises when they meet damage."""

    def open_index(self) -> Counter[Topic] | None:
        """Count the messages of each topic, or return None for a whole file without an index."""

    def read(self, topic: str) -> Iterator[Message]:
        """Yield a topic's messages through the index, in the order of their times."""

    def scan(self) -> Iterator[Message]:
        """Yield all whole messages without the index, in the order of writing."""

    def close(self) -> None:
        """Close the file."""


def inflate(data: bytes, compression: str) -> BytesIO:
    """Decompress as much of a chunk as is there."""
    if compression in ('', 'none'):
        return BytesIO(data)
    return BytesIO(_DECOMPRESSORS[compression]().decompress(data, MAX_RECORD_BYTES))

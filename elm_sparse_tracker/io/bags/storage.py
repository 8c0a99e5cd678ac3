"""Decompress the chunks and messages of a bag."""

import bz2
import sys
from io import BytesIO

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ['MAX_RECORD_BYTES', 'inflate', 'zstd']

MAX_RECORD_BYTES = 2**30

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

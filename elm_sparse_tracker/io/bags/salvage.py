"""Read what is left of a bag file that was cut off.

Every format writes its index last, and `rosbags` needs that index. The scanners here walk from the
start of the file instead, and end quietly where it stops making sense.
"""

from __future__ import annotations

import bz2
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import lz4.frame

from elm_sparse_tracker.io.bags.messages import Message, Topic
from elm_sparse_tracker.io.bags.sqlite_pages import scan_sqlite
from elm_sparse_tracker.io.frame import NANOSECONDS

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ['MAX_RECORD_BYTES', 'scan', 'zstd']

MAX_RECORD_BYTES = 2**30

_DAMAGE = (
    struct.error,
    sqlite3.DatabaseError,
    zstd.ZstdError,
    RuntimeError,  # lz4
    OSError,  # bz2
    KeyError,
    ValueError,
)
_DECOMPRESSORS = {
    'bz2': bz2.BZ2Decompressor,
    'lz4': lz4.frame.LZ4FrameDecompressor,
    'zstd': zstd.ZstdDecompressor,
}
_MCAP_MAGIC = b'\x89MCAP0\r\n'
_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = 3, 4, 5, 6
_ROS1_MAGIC = b'#ROSBAG V2.0\n'
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b'\x02', b'\x05', b'\x07'


def scan(path: Path) -> Iterator[Message]:
    """Yield the whole messages of an mcap, ROS 1 or sqlite3 file, in the order of writing."""
    with path.open('rb') as file, suppress(*_DAMAGE):
        start = file.read(len(_ROS1_MAGIC))
        if start == _ROS1_MAGIC:
            yield from _scan_ros1(file, {})
        elif start.startswith(_MCAP_MAGIC):
            file.seek(len(_MCAP_MAGIC))
            yield from _scan_mcap(file, {}, {})
        else:
            yield from scan_sqlite(path)


def _scan_mcap(
    file: BinaryIO, schemas: dict[int, str], channels: dict[int, Topic]
) -> Iterator[Message]:
    while header := file.read(9):
        opcode, size = struct.unpack('<BQ', header)
        if opcode == 0:  # space that was allocated and never written
            return
        if opcode == _MCAP_CHUNK:
            record = BytesIO(_read_at_most(file, size))
            record.seek(28)  # past the times, the size and the checksum
            compression = _read_sized(record).decode()
            record.seek(8, 1)
            yield from _scan_mcap(_inflate(record.read(), compression), schemas, channels)
            continue
        record = BytesIO(_read_exactly(file, size))
        if opcode == _MCAP_SCHEMA:
            (schema,) = struct.unpack('<H', record.read(2))
            schemas[schema] = _read_sized(record).decode()
        elif opcode == _MCAP_CHANNEL:
            channel, schema = struct.unpack('<HH', record.read(4))
            channels[channel] = Topic(_read_sized(record).decode(), schemas.get(schema, ''))
        elif opcode == _MCAP_MESSAGE:
            channel, _, time_ns, _ = struct.unpack('<HIQQ', record.read(22))
            yield Message(channels[channel], time_ns, record.read())


def _scan_ros1(file: BinaryIO, connections: dict[bytes, Topic]) -> Iterator[Message]:
    while length := file.read(4):
        header = _ros1_fields(_read_exactly(file, *struct.unpack('<I', length)))
        if header['op'] == _ROS1_CHUNK:
            # The chunk that was being written still has a size of zero.
            size = struct.unpack('<I', file.read(4))[0] or MAX_RECORD_BYTES
            chunk = _inflate(_read_at_most(file, size), header['compression'].decode())
            yield from _scan_ros1(chunk, connections)
            continue
        data = _read_sized(file)
        if header['op'] == _ROS1_CONNECTION:
            fields = _ros1_fields(data)
            connections[header['conn']] = Topic(
                header['topic'].decode(),
                fields['type'].decode().replace('/', '/msg/'),
                fields['message_definition'].decode(),
            )
        elif header['op'] == _ROS1_MESSAGE:
            seconds, nanoseconds = struct.unpack('<II', header['time'])
            yield Message(connections[header['conn']], seconds * NANOSECONDS + nanoseconds, data)


def _inflate(data: bytes, compression: str) -> BytesIO:
    """Decompress as much of a chunk as is there."""
    if compression in ('', 'none'):
        return BytesIO(data)
    return BytesIO(_DECOMPRESSORS[compression]().decompress(data, MAX_RECORD_BYTES))


def _ros1_fields(data: bytes) -> dict[str, bytes]:
    stream, fields = BytesIO(data), {}
    while stream.tell() < len(data):
        name, _, value = _read_sized(stream).partition(b'=')
        fields[name.decode()] = value
    return fields


def _read_sized(file: BinaryIO) -> bytes:
    return _read_exactly(file, *struct.unpack('<I', file.read(4)))


def _read_exactly(file: BinaryIO, size: int) -> bytes:
    data = _read_at_most(file, size)
    if len(data) < size:
        raise ValueError('the record is cut off')
    return data


def _read_at_most(file: BinaryIO, size: int) -> bytes:
    return file.read(min(size, MAX_RECORD_BYTES))

"""A ROS 1 bag file."""

import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any, BinaryIO

from rosbags import rosbag1

from elm_sparse_tracker.io.bags.messages import Message, Topic
from elm_sparse_tracker.io.bags.storage import MAX_RECORD_BYTES, BagFile, inflate
from elm_sparse_tracker.io.frame import NANOSECONDS

_MAGIC = b'#ROSBAG V2.0\n'
_MESSAGE, _CHUNK, _CONNECTION = b'\x02', b'\x05', b'\x07'


class Ros1File(BagFile):
    """Reads through `rosbags`.

    That needs the index, which is written last. Only ROS 1's own `rosbag reindex` does without it,
    and rewrites the file, so `_scan` walks the records itself.
    """

    def _open_index(self) -> Counter[Topic]:
        self._reader = self._stack.enter_context(rosbag1.Reader(self._path))
        counts: Counter[Topic] = Counter()
        for connection in self._reader.connections:
            counts[_topic(connection)] += connection.msgcount
        return counts

    def _read(self, topic: str) -> Iterator[Message]:
        connections = [each for each in self._reader.connections if each.topic == topic]
        for connection, time_ns, data in self._reader.messages(connections):
            yield Message(_topic(connection), time_ns, data)

    def _scan(self) -> Iterator[Message]:
        with self._path.open('rb') as file:
            if file.read(len(_MAGIC)) == _MAGIC:
                yield from _messages(file, {})


def _topic(connection: Any) -> Topic:
    return Topic(connection.topic, connection.msgtype, 'ros1', connection.msgdef.data)


def _messages(file: BinaryIO, topics: dict[bytes, Topic]) -> Iterator[Message]:
    while header := _fields(_read_sized(file)):
        if header['op'] == _CHUNK:
            # The chunk that was being written still has a size of zero.
            data = file.read(_read_size(file) or MAX_RECORD_BYTES)
            with suppress(Exception):  # The chunks after a damaged one are still read.
                yield from _messages(inflate(data, header['compression'].decode()), topics)
            continue
        data = _read_sized(file)
        if header['op'] == _CONNECTION:
            fields = _fields(data)
            name, definition = header['topic'].decode(), fields['message_definition'].decode()
            topics[header['conn']] = Topic.of(name, fields['type'].decode(), 'ros1', definition)
        elif header['op'] == _MESSAGE and data:
            seconds, nanoseconds = struct.unpack('<II', header['time'])
            yield Message(topics[header['conn']], seconds * NANOSECONDS + nanoseconds, data)


def _fields(data: bytes) -> dict[str, bytes]:
    stream = BytesIO(data)
    fields = (field.partition(b'=') for field in iter(lambda: _read_sized(stream), b''))
    return {name.decode(): value for name, _, value in fields}


def _read_size(file: BinaryIO) -> int:
    return min(int.from_bytes(file.read(4), 'little'), MAX_RECORD_BYTES)


def _read_sized(file: BinaryIO) -> bytes:
    size = _read_size(file)
    data = file.read(size)
    if len(data) < size:
        raise EOFError('a record is cut off')
    return data

"""Read the messages of a damaged rosbag2 database from its pages, without its tree.

SQLite reaches rows through interior pages, which are moved to the end of the file as the tree
grows, so losing the end can hide every row from it. The layout is described at
https://www.sqlite.org/fileformat2.html.
"""

from __future__ import annotations

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from elm_sparse_tracker.io.bags.messages import Message, Topic

_TABLE_LEAF = b'\x0d'
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {8: 0, 9: 1}
_UNREADABLE = (ValueError, KeyError, IndexError, struct.error)


def scan_sqlite(path: Path) -> Iterator[Message]:
    """Yield every whole message, in the order of writing."""
    uri = f'{path.absolute().as_uri()}?immutable=1'
    with closing(sqlite3.connect(uri, uri=True)) as database:
        # Without this, SQLite refuses a file that is shorter than its header says.
        database.execute('PRAGMA writable_schema = ON')
        (page_size,) = database.execute('PRAGMA page_size').fetchone()
        rows = database.execute('SELECT id, name, type FROM topics')
        topics = {number: Topic(name, message_type) for number, name, message_type in rows}
    with path.open('rb') as file:
        pages = _Pages(file, page_size)
        for record in pages.records():
            with suppress(*_UNREADABLE):  # rows of the other tables end here too
                topic, time_ns, data = _message_columns(record)
                yield Message(topics[topic], time_ns, data)


class _Pages:
    """A database file as numbered pages, counted from 1."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._descriptor, self._size = file.fileno(), size
        self._count = os.fstat(self._descriptor).st_size // size

    def records(self) -> Iterator[bytes]:
        """Yield the rows of all tables, leaf by leaf in the order of their first row ids."""
        leaves = []
        for number in range(2, self._count + 1):
            if os.pread(self._descriptor, 1, (number - 1) * self._size) == _TABLE_LEAF:
                with suppress(*_UNREADABLE):
                    leaves.append((self._cells(number)[0][0], number))
        for _, number in sorted(leaves):
            for _, length, content in self._cells(number):
                with suppress(*_UNREADABLE):
                    yield self._payload(length, content)

    def _page(self, number: int) -> bytes:
        if not 1 <= number <= self._count:
            raise ValueError('the page is missing')
        return os.pread(self._descriptor, self._size, (number - 1) * self._size)

    def _cells(self, number: int) -> list[tuple[int, int, BytesIO]]:
        """Return each row's id and length, and the page positioned at its first byte."""
        page, cells = self._page(number), []
        (count,) = struct.unpack_from('>H', page, 3)
        for offset in struct.unpack_from(f'>{count}H', page, 8):
            content = BytesIO(page)
            content.seek(offset)
            length, row_id = _varint(content), _varint(content)
            cells.append((row_id, length, content))
        return cells

    def _payload(self, length: int, content: BytesIO) -> bytes:
        """Join the part of a row that is in its leaf with its chain of overflow pages."""
        most, least = self._size - 35, (self._size - 12) * 32 // 255 - 23
        if length <= most:
            return content.read(length)
        if length > self._count * self._size:
            raise ValueError('the row is longer than the file')
        local = least + (length - least) % (self._size - 4)
        payload = bytearray(content.read(local if local <= most else least))
        link = content.read(4)
        while len(payload) < length:
            page = self._page(int.from_bytes(link, 'big'))
            link = page[:4]
            payload += page[4:]
        return bytes(payload[:length])


def _message_columns(record: bytes) -> tuple[int, int, bytes]:
    """Decode a row of (id, topic_id, timestamp, data)."""
    content = BytesIO(record)
    header_length, _, topic_type, time_type, data_type = (_varint(content) for _ in range(5))
    if content.tell() != header_length or data_type < 12 or data_type % 2:
        raise ValueError('the row does not end in a blob')
    return _integer(content, topic_type), _integer(content, time_type), content.read()


def _integer(content: BytesIO, serial_type: int) -> int:
    if serial_type in _CONSTANTS:
        return _CONSTANTS[serial_type]
    return int.from_bytes(content.read(_INTEGER_BYTES[serial_type]), 'big', signed=True)


def _varint(content: BytesIO) -> int:
    value = 0
    for _ in range(8):
        byte = content.read(1)[0]
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value
    return value << 8 | content.read(1)[0]

"""An MCAP file, with ROS 2 or ROS 1 messages."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader

from elm_sparse_tracker.io.bags.messages import Message, Topic
from elm_sparse_tracker.io.bags.storage import MAX_RECORD_BYTES, BagFile, inflate

_RECORD_HEADER_BYTES = 9


class McapFile(BagFile):
    """Reads through the mcap library."""

    def _open_index(self) -> Counter[Topic]:
        file, counts = self._stack.enter_context(self._path.open('rb')), Counter[Topic]()
        self._reader = SeekingReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
        summary = self._reader.get_summary()
        if summary and summary.statistics and summary.chunk_indexes and summary.schemas:
            for number, count in summary.statistics.channel_message_counts.items():
                channel = summary.channels[number]
                counts[_topic(channel, summary.schemas.get(channel.schema_id))] += count
        return counts

    def _read(self, topic: str) -> Iterator[Message]:
        for schema, channel, message in self._reader.iter_messages([topic]):
            yield Message(_topic(channel, schema), message.log_time, message.data)

    def _scan(self) -> Iterator[Message]:
        schemas, topics = {}, {}
        with self._path.open('rb') as file:
            for record in _records(file):
                if isinstance(record, records.Schema):
                    schemas[record.id] = record
                elif isinstance(record, records.Channel):
                    topics[record.id] = _topic(record, schemas.get(record.schema_id))
                elif isinstance(record, records.Message) and record.channel_id in topics:
                    yield Message(topics[record.channel_id], record.log_time, record.data)


def _records(file: BinaryIO) -> Iterator[Any]:
    """Yield the records in and between chunks, and raise at the end if one was damaged.

    The library would stop at a damaged chunk, and drop all of one that is cut off.
    """
    reader = StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
    start, damage = 0, None
    try:
        for record in reader.records:
            try:
                yield from _unpack(record) if isinstance(record, records.Chunk) else [record]
            except Exception as error:
                damage = error
            start = file.tell()
    except EndOfFile:
        file.seek(start)
        if file.read(_RECORD_HEADER_BYTES).startswith(bytes([Opcode.CHUNK])):
            yield from _unpack(records.Chunk.read(ReadDataStream(file)))
        raise
    if damage:
        raise damage


def _unpack(chunk: records.Chunk) -> Iterator[Any]:
    with suppress(EndOfFile):
        yield from StreamReader(inflate(chunk.data, chunk.compression), skip_magic=True).records


def _topic(channel: records.Channel, schema: records.Schema | None) -> Topic:
    if schema is None:
        return Topic(channel.topic, '', channel.message_encoding)
    is_text = schema.encoding in ('ros1msg', 'ros2msg')
    definition = schema.data.decode(errors='replace') if is_text else ''
    return Topic.of(channel.topic, schema.name, channel.message_encoding, definition)

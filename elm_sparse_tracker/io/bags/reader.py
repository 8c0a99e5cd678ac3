"""Stream the messages of a bag that may be split, compressed or cut off."""

from __future__ import annotations

import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from rosbags import rosbag1, rosbag2

from elm_sparse_tracker.io.bags import breaks_sqlite_uri
from elm_sparse_tracker.io.bags.messages import Message, Topic
from elm_sparse_tracker.io.bags.salvage import MAX_RECORD_BYTES, scan, zstd
from elm_sparse_tracker.io.paths import BAG_METADATA, has_suffix

_ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'
_COPY_BYTES = 2**16

Warn = Callable[[str], None]


class Bag:
    """The files of one recording. Each is read by itself, so that damage to one spares the rest."""

    def __init__(self, path: Path, files: list[Path], warn: Warn) -> None:
        self._warn = warn
        if path.is_dir() or path.name == BAG_METADATA:
            files = self._listed(files)
        with ExitStack() as stack:
            self._files = [stack.enter_context(closing(_BagFile(file, warn))) for file in files]
            self.counts: Counter[Topic] = sum((file.counts for file in self._files), Counter())
            """How many messages each topic has."""
            self._stack = stack.pop_all()

    def close(self) -> None:
        """Close the files and remove temporary copies."""
        self._stack.close()

    def messages(self, topic: str) -> Iterator[Message]:
        """Yield the messages of one topic in the order of recording."""
        for file in self._files:
            yield from file.messages(topic)

    def topics_of(self, *types: str) -> list[str]:
        """Name the topics that have messages of one of `types`."""
        return sorted({topic.name for topic in self.counts if topic.type in types})

    def find_topic(self, name: str, *types: str) -> str:
        """Return the topic called `name`, whatever its leading slash, or raise ValueError."""
        for topic in self.topics_of(*types):
            if topic.lstrip('/') == name.lstrip('/'):
                return topic
        kinds = ' or '.join(message_type.rpartition('/')[2] for message_type in types)
        raise ValueError(f'there is no {kinds} on {name}. {self.contents()}')

    def contents(self) -> str:
        """List the topics, for an error message."""
        lines = [
            f'  {topic.name}  {topic.type}  ({count} messages)'
            for topic, count in self.counts.items()
        ]
        return '\n'.join(['The bag holds:', *sorted(lines)]) if lines else 'The bag is empty.'

    def _listed(self, files: list[Path]) -> list[Path]:
        """Put a folder's files in the order of its metadata, and warn of what is missing."""
        # A file is compressed after it is closed, so where both are there the copy is unfinished.
        files = [file for file in files if file.with_suffix('') not in files]
        if has_suffix(files[0], ('.bag', '.active')):
            return files
        try:
            metadata = yaml.safe_load((files[0].parent / BAG_METADATA).read_bytes())
            listed = metadata['rosbag2_bagfile_information']['relative_file_paths']
            names = [Path(name).name for name in listed]
        except (OSError, yaml.YAMLError, KeyError, TypeError):
            self._warn(f'{BAG_METADATA} is missing or damaged, as when a recording is cut off')
            return files
        present = {file.name: file for file in files}
        if missing := [name for name in names if name not in present]:
            self._warn(f'files of the bag are missing: {", ".join(missing)}')
        ordered = [present.pop(name) for name in names if name in present]
        return ordered + list(present.values())


class _BagFile:
    """One storage file, read through its index if it has one and salvaged if not."""

    def __init__(self, path: Path, warn: Warn) -> None:
        self._name, self._warn = path.name, warn
        self._scratch = TemporaryDirectory(prefix='elm-tracker-')
        self._path = self._readable(path, Path(self._scratch.name))
        self._reader: Any = None
        self.counts: Counter[Topic] = Counter()
        try:
            is_ros1 = has_suffix(self._path, ('.bag', '.active'))
            reader: Any = (rosbag1 if is_ros1 else rosbag2).Reader(self._path)
            reader.open()
        except Exception as error:  # damage surfaces as anything from AssertionError to ZstdError
            self.counts.update(message.topic for message in scan(self._path))
            self._warn_of_damage(error)
        else:
            self._reader = reader
            for connection in reader.connections:
                self.counts[_topic_of(connection)] += connection.msgcount

    def close(self) -> None:
        if self._reader is not None:
            self._reader.close()
        self._scratch.cleanup()

    def messages(self, topic: str) -> Iterator[Message]:
        try:
            for message in self._stored(topic):
                if message.topic.ros1_definition is None and message.data[:4] == _ZSTD_MAGIC:
                    data = zstd.ZstdDecompressor().decompress(message.data, MAX_RECORD_BYTES)
                    message = message._replace(data=data)
                yield message
        except Exception as error:  # as above
            self._warn_of_damage(error)

    def _stored(self, topic: str) -> Iterator[Message]:
        if self._reader is None:
            yield from (message for message in scan(self._path) if message.topic.name == topic)
        elif connections := [each for each in self._reader.connections if each.topic == topic]:
            for connection, time_ns, data in self._reader.messages(connections):
                yield Message(_topic_of(connection), time_ns, data)

    def _readable(self, path: Path, scratch: Path) -> Path:
        """Return the file itself, or a stand-in under `scratch` that `rosbags` can open."""
        log = path.with_name(f'{path.name}-wal')
        stand_in = scratch / f'bag{Path(path.name.removesuffix(".zstd")).suffix}'
        if path.suffix == '.zstd':
            self._decompress(path, stand_in)
        elif log.exists() and log.stat().st_size:
            # The newest messages are still in SQLite's log, and merging it writes to the file.
            shutil.copyfile(path, stand_in)
            shutil.copyfile(log, f'{stand_in}-wal')
            try:
                with closing(sqlite3.connect(stand_in)) as database:
                    database.execute('PRAGMA wal_checkpoint(TRUNCATE)')
            except sqlite3.DatabaseError as error:
                self._warn_of_damage(error)
        elif breaks_sqlite_uri(path):
            stand_in.symlink_to(path.absolute())
        else:
            return path
        return stand_in

    def _decompress(self, path: Path, target: Path) -> None:
        with zstd.open(path) as compressed, target.open('wb') as plain:
            try:
                shutil.copyfileobj(compressed, plain, _COPY_BYTES)
            except (EOFError, zstd.ZstdError) as error:
                self._warn_of_damage(error)

    def _warn_of_damage(self, error: Exception) -> None:
        cause = str(error).rstrip('.') or type(error).__name__
        self._warn(f'{self._name} is cut off or damaged ({cause}); using what can be read')


def _topic_of(connection: Any) -> Topic:
    is_ros1 = isinstance(connection.owner, rosbag1.Reader)
    return Topic(connection.topic, connection.msgtype, connection.msgdef.data if is_ros1 else None)

"""Stream the messages of a bag that may be split, compressed or cut off."""

import math
import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import yaml

from elm_sparse_tracker.io.bags.messages import Message, Topic
from elm_sparse_tracker.io.bags.ros1_file import Ros1File
from elm_sparse_tracker.io.bags.sqlite_file import SqliteFile
from elm_sparse_tracker.io.bags.storage import inflate, zstd
from elm_sparse_tracker.io.paths import BAG_METADATA, has_suffix
from elm_sparse_tracker.libraries import require

if TYPE_CHECKING:
    from elm_sparse_tracker.io.bags.mcap_file import McapFile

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

    def topics_named(self, name: str, message_type: str) -> list[str]:
        """Name the topics of one type that are called `name`, in any namespace."""
        return [topic for topic in self.topics_of(message_type) if topic.split('/')[-1] == name]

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
    """One storage file, read through its index if it has one and scanned if not.

    Each format's class has `open_index`, which counts the messages of each topic or gives None for
    a whole file without an index, `read` for one topic in the order of time, `scan` for all whole
    messages in the order of writing, and `close`. At damage they raise their library's errors.
    """

    def __init__(self, path: Path, warn: Warn) -> None:
        self._name, self._warn = path.name, warn
        self._scratch = TemporaryDirectory(prefix='elm-tracker-')
        self._storage = _open_storage(self._readable(path, Path(self._scratch.name)))
        counts = None
        with self._reporting_damage():
            counts = self._storage.open_index()
        self._is_indexed = counts is not None
        self.counts: Counter[Topic] = counts or Counter()
        if not self._is_indexed:
            with self._reporting_damage():
                self.counts.update(message.topic for message in self._storage.scan())

    def close(self) -> None:
        self._storage.close()
        self._scratch.cleanup()

    def messages(self, topic: str) -> Iterator[Message]:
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
                for message in self._storage.read(topic):
                    left, last_ns = left - 1, message.time_ns
                    yield message
                if left > 0:
                    raise EOFError
        if left > 0:
            with self._reporting_damage():
                for message in self._storage.scan():
                    if message.topic.name == topic and message.time_ns > last_ns:
                        yield message

    def _readable(self, path: Path, scratch: Path) -> Path:
        """Return the file itself, or a copy under `scratch` if it has to be unpacked first."""
        log = path.with_name(f'{path.name}-wal')
        copy = scratch / path.name.removesuffix('.zstd')
        if path.suffix == '.zstd':
            damage = self._reporting_damage((EOFError, zstd.ZstdError))  # but not a full disk
            with damage, zstd.open(path) as packed, copy.open('wb') as plain:
                shutil.copyfileobj(packed, plain, _COPY_BYTES)
        elif log.exists() and log.stat().st_size:
            # The newest messages are still in SQLite's log, and merging it writes to the file.
            shutil.copyfile(path, copy)
            shutil.copyfile(log, f'{copy}-wal')
            with self._reporting_damage(), closing(sqlite3.connect(copy)) as database:
                database.execute('PRAGMA wal_checkpoint(TRUNCATE)')
        else:
            return path
        return copy

    @contextmanager
    def _reporting_damage(self, errors: Any = Exception) -> Iterator[None]:
        try:
            yield
        except errors:
            self._warn(f'{self._name} is cut off or damaged; using what can be read')


def _open_storage(path: Path) -> 'McapFile | SqliteFile | Ros1File':
    if has_suffix(path, ('.mcap',)):
        require('mcap', '1.2.2', 'reading MCAP')
        from elm_sparse_tracker.io.bags.mcap_file import McapFile

        return McapFile(path)
    path.open('rb').close()  # so that a file that may not be read is not called damaged
    return SqliteFile(path) if has_suffix(path, ('.db3',)) else Ros1File(path)

"""A rosbag2 database."""

import shutil
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import apsw

from elm_sparse_tracker.io.bags.messages import Message, Topic
from elm_sparse_tracker.io.bags.storage import BagFile

_TABLE_LEAF = b'\x0d'
_MESSAGES = 'SELECT topic_id, timestamp, data FROM messages'


class SqliteFile(BagFile):
    """Reads through SQLite."""

    def _unpack(self) -> None:
        super()._unpack()
        if (log := Path(f'{self._path}-wal')).exists() and log.stat().st_size:
            # The newest messages are still in SQLite's log, and merging it writes to the file.
            shutil.copyfile(self._path, copy := self._new_copy())
            shutil.copyfile(log, f'{copy}-wal')
            with self._reporting_damage(), closing(apsw.Connection(str(copy))) as database:
                database.execute('PRAGMA wal_checkpoint(TRUNCATE)').fetchall()

    def _open_index(self) -> Counter[Topic]:
        self._database = self._stack.enter_context(closing(_connect(self._path)))
        self._topics = _topics(self._database)
        counts: Counter[Topic] = Counter()
        query = 'SELECT topic_id, count(*) FROM messages GROUP BY topic_id'
        for number, count in self._database.execute(query):
            counts[self._topics[number]] += count
        return counts

    def _read(self, topic: str) -> Iterator[Message]:
        numbers = ','.join(str(key) for key, each in self._topics.items() if each.name == topic)
        query = f'{_MESSAGES} WHERE topic_id IN ({numbers}) ORDER BY timestamp'
        for number, time_ns, data in self._database.execute(query):
            yield Message(self._topics[number], time_ns, data)

    def _scan(self) -> Iterator[Message]:
        with closing(_LeafReader(self._path)) as reader:
            leaves = sorted(
                (first, leaf)
                for leaf in reader.leaves()
                for (first,) in reader.query(leaf, 'SELECT id FROM messages NOT INDEXED LIMIT 1')
            )
            for _, leaf in leaves:
                for number, time_ns, data in reader.query(leaf, _MESSAGES):
                    # The leaves of the other tables end here too.
                    if number in reader.topics and isinstance(data, bytes):
                        yield Message(reader.topics[number], time_ns, data)


class _LeafReader(apsw.VFS):
    """Lets SQLite read one leaf page at a time, by showing it in place of the table's root.

    SQLite reaches rows through interior pages, which may lie anywhere in the file, so losing the
    end can hide every row from it. Its `.recover` is only in the shell, and needs a whole copy.
    """

    def __init__(self, path: Path) -> None:
        name = uuid.uuid4().hex
        super().__init__(name, '')
        self._path = path
        self.swapped: dict[int, int] = {}
        self.page_size = 1
        self._database = _connect(path, name)
        # Without this, SQLite refuses a file that is shorter than its header says.
        self._database.pragma('writable_schema', True)
        self.page_size = self._database.pragma('page_size')
        self.topics = _topics(self._database)
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'messages'"
        self._root = (self._database.execute(query).get - 1) * self.page_size

    def xOpen(self, name: Any, flags: list[int]) -> apsw.VFSFile:
        return _LeafFile(self, name, flags)

    def leaves(self) -> Iterator[int]:
        """Yield the offset of each leaf of any table."""
        with self._path.open('rb', buffering=0) as file:
            for offset in range(self.page_size, self._path.stat().st_size, self.page_size):
                file.seek(offset)
                if file.read(1) == _TABLE_LEAF:
                    yield offset

    def query(self, leaf: int, query: str) -> Iterator[Any]:
        """Yield the rows that a query finds in one leaf, up to the first that is damaged."""
        self.swapped = {self._root: leaf}
        self._database.release_memory()  # and with it the cached root
        with suppress(apsw.Error, UnicodeDecodeError):
            yield from self._database.execute(query)

    def close(self) -> None:
        self._database.close()
        self.unregister()


class _LeafFile(apsw.VFSFile):
    def __init__(self, reader: _LeafReader, name: Any, flags: list[int]) -> None:
        super().__init__('', name, flags)
        self._reader = reader

    def xRead(self, amount: int, offset: int) -> bytes:
        return super().xRead(amount, self._reader.swapped.get(offset, offset))

    def xFileSize(self) -> int:
        """Leave out a part of a page, which SQLite would fill up with zeros."""
        return super().xFileSize() // self._reader.page_size * self._reader.page_size


def _connect(path: Path, vfs: str | None = None) -> apsw.Connection:
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    return apsw.Connection(f'{path.absolute().as_uri()}?immutable=1', flags, vfs)


def _topics(database: Any) -> dict[int, Topic]:
    definitions: dict[str, str] = {}
    with suppress(apsw.Error):  # the table came with Iron
        query = 'SELECT topic_type, encoded_message_definition FROM message_definitions'
        definitions.update(database.execute(f"{query} WHERE encoding = 'ros2msg'").fetchall())
    rows = database.execute('SELECT id, name, type, serialization_format FROM topics')
    return {
        number: Topic.of(name, message_type, encoding, definitions.get(message_type, ''))
        for number, name, message_type, encoding in rows
    }

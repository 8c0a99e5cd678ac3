"""Stream the messages of a bag that may be split, compressed or cut off."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import yaml

from elm_sparse_tracker.io.bags.messages import Message, Topic
from elm_sparse_tracker.io.bags.ros1_file import Ros1File
from elm_sparse_tracker.io.bags.sqlite_file import SqliteFile
from elm_sparse_tracker.io.bags.storage import BagFile
from elm_sparse_tracker.io.paths import BAG_METADATA, has_suffix
from elm_sparse_tracker.libraries import require


class Bag:
    """The files of one recording. Each is read by itself, so a damaged one affects no other."""

    def __init__(self, path: Path, files: list[Path], warn: Callable[[str], None]) -> None:
        self._warn = warn
        if path.is_dir() or path.name == BAG_METADATA:
            files = self._listed(files)
        with ExitStack() as stack:
            self._files = [_format_of(file)(file, warn, stack) for file in files]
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


def _format_of(path: Path) -> type[BagFile]:
    if has_suffix(path, ('.mcap', '.mcap.zstd')):
        require('mcap', '1.2.2', 'reading MCAP')
        from elm_sparse_tracker.io.bags.mcap_file import McapFile

        return McapFile
    return SqliteFile if has_suffix(path, ('.db3', '.db3.zstd')) else Ros1File

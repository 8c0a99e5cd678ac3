"""The named choices of stages and values. A setting that a preset leaves out keeps its default."""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import Value


@dataclass(frozen=True)
class Preset:
    """A tracker that can be asked for by name."""

    description: str
    values: dict[str, Value]


PRESETS = {
    'default': Preset('The published tracker.', {}),
    'paper': Preset('The published tracker.', {}),
}

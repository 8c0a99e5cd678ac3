"""Describe settings to users: as commented parameter files, and as the rows of tables."""

import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence

import yaml

from elm_sparse_tracker.core.config import TrackerConfig, unused_settings
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.core.settings import Setting, Value

Table = tuple[list[str], list[list[str]]]
"""A header and rows."""


def when_applied(definition: Setting, fixed: bool) -> str:
    """Say when a change of the setting takes effect."""
    if fixed:
        return 'at start-up only'
    return 'at once' if definition.live else 'from the next target'


def parameter_file(settings: Iterable[Setting], values: Mapping[str, Value]) -> str:
    """Return a node's parameter file, with `values` or the defaults, and a comment on each."""
    lines = []
    for each in settings:
        comment = f'{each.description} ({each.allowed})'
        lines += textwrap.wrap(comment, 96, initial_indent='# ', subsequent_indent='# ')
        lines.append(f'{each.name}: {_as_yaml(values.get(each.name, each.default))}')
    return '/**:\n  ros__parameters:\n' + textwrap.indent('\n'.join(lines) + '\n', '    ')


def settings_table(
    settings: Iterable[Setting], fixed: Collection[str] = (), preset: str = ''
) -> Table:
    """List settings, the basic ones first, with their defaults or those of a preset."""
    values = TrackerConfig.preset(preset).values() if preset else {}
    rows = [
        [
            f'**`{each.name}`**' if each.basic else f'`{each.name}`',
            f'`{_as_yaml(values.get(each.name, each.default))}`',
            each.allowed,
            when_applied(each, each.name in fixed),
            each.description + (f' Symbol: {each.symbol}.' if each.symbol else ''),
        ]
        for each in sorted(settings, key=lambda each: not each.basic)
    ]
    return ['name', preset or 'default', 'range', 'applies', 'meaning'], rows


def presets_table(names: Sequence[str]) -> Table:
    """List presets, each with what it changes in the first of them."""
    rows = []
    for name in names:
        base, preset = names[0], PRESETS[name]
        changes = ', '.join(_changes(name, base))
        values = f'`{base}` with {changes}' if changes else 'in the tables below'
        rows.append([f'`{name}`', preset.description, values])
    return ['preset', 'what it is', 'values'], rows


def presets_that_read(name: str) -> list[str]:
    """Name the presets whose stages use a hyperparameter."""
    return [each for each in PRESETS if name not in unused_settings(TrackerConfig.preset(each))]


def _changes(preset: str, base: str) -> list[str]:
    values, base_values = (TrackerConfig.preset(name).values() for name in (preset, base))
    return [f'`{name}: {_as_yaml(it)}`' for name, it in values.items() if it != base_values[name]]


def _as_yaml(value: Value) -> str:
    return str(yaml.safe_dump(value).splitlines()[0])

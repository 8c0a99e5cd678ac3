"""Read the tracker's settings from the node's own parameter file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from elm_sparse_tracker.core.config import SEED, SETTINGS
from elm_sparse_tracker.core.settings import Value, suggestion
from elm_sparse_tracker.io.tables import read_text
from elm_sparse_tracker.parameters.migration import CURRENT, migrate
from elm_sparse_tracker.parameters.tracker_node import NodeSettings, as_text, belongs_to_rclpy

MAX_BYTES = 2**20
MAX_DEPTH = 20

_NODE_NAME = 'tracker'
_SECTION = 'ros__parameters'
_SAME_WORD = 0.8
_KNOWN = CURRENT[_NODE_NAME]


@dataclass
class Parameters:
    """The checked values of a file: the tracker's settings, and the node's own parameters."""

    settings: dict[str, Value] = field(default_factory=dict)
    node: dict[str, Value] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def node_settings(self) -> NodeSettings:
        """The node's own parameters, with the defaults for those that the file leaves out."""
        given: dict[str, Any] = {key: value for key, value in self.node.items() if key != SEED.name}
        return NodeSettings(**given)


def read_parameter_file(path: Path, node: str | None = None) -> Parameters:
    """Read what the file gives the node of that name, by default the one called `tracker`.

    Raises ValueError, with the file's name and the cause, for a bad file or value.
    """
    parameters = Parameters()
    try:
        sections = _read_sections(path)
        given: dict[str, Any] = {}
        own: set[str] = set()
        for pattern, section in _sections_for(sections, node):
            given |= (values := dict(_flatten(section)))
            own |= set() if '*' in pattern else values.keys()
        values, warning = migrate(_NODE_NAME, given)
        parameters.warnings += [f'{path}: {warning}'] if warning else []
        for name, value in values.items():
            _add(parameters, name, value, shared=name not in own)
    except yaml.YAMLError as error:
        raise ValueError(f'{path}: not valid YAML: {error}') from None
    except ValueError as error:
        raise ValueError(f'{path}: {error}') from None
    return parameters


def leaves_out(path: Path, node: str) -> bool:
    """Tell whether a valid file has nothing for the node of that full name."""
    try:
        return not any(_matches(node, pattern) for pattern, _ in _read_sections(path))
    except (yaml.YAMLError, ValueError):
        return False  # The node will say what is wrong with it.


def _read_sections(path: Path) -> list[tuple[str, Any]]:
    """Parse YAML, refusing aliases and deep nesting, which can exhaust memory."""
    text, depth = read_text(path, MAX_BYTES), 0
    for event in yaml.parse(text):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            raise ValueError(f'line {line}: ROS does not allow aliases in a parameter file')
        if depth > MAX_DEPTH:
            raise ValueError(f'line {line}: nested more than {MAX_DEPTH} deep')
    return list(_sections(yaml.safe_load(text)))


def _sections(tree: Any, name: str = '') -> Iterator[tuple[str, Any]]:
    """Yield each node's full name, which may have wildcards, and its parameters."""
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key == _SECTION:
            yield name, value
        else:
            yield from _sections(value, f'{name}/{str(key).strip("/")}')


def _sections_for(sections: list[tuple[str, Any]], node: str | None) -> list[tuple[str, Any]]:
    if not sections:
        raise ValueError(f'no section like "{_NODE_NAME}: {{{_SECTION}: ...}}" was found')
    names = [name for name, _ in sections]
    if node is None:
        ours = [name for name in names if name.endswith(f'/{_NODE_NAME}')]
        exact = [name for name in ours if '*' not in name]
        candidates = exact or ours or [name for name in names if not name.endswith('*')] or names
        nodes = {re.sub(r'/\*+$', f'/{_NODE_NAME}', name).replace('/**', '') for name in candidates}
        if len(nodes) > 1:
            raise ValueError(f'choose among {", ".join(candidates)} with --node')
        node = nodes.pop()
    full_name = f'/{node.strip("/")}'
    chosen = [(name, section) for name, section in sections if _matches(full_name, name)]
    if not chosen:
        raise ValueError(f'nothing is set for {full_name}, only for {", ".join(names)}')
    return chosen


def _matches(full_name: str, pattern: str) -> bool:
    """Match as ROS does, where `*` stands for one part of a name and `**` for any number."""
    parts = re.sub(r'(/\*\*)+', '/**', pattern).split('/')[1:]
    wildcards = {'*': '/[^/]+', '**': '(?:/[^/]+)*'}
    expression = ''.join(wildcards.get(part, re.escape(f'/{part}')) for part in parts)
    return re.fullmatch(expression, full_name) is not None


def _flatten(section: Any, prefix: str = '') -> Iterator[tuple[str, Any]]:
    if not isinstance(section, dict | None):
        raise ValueError(f'{_SECTION} must hold "name: value" lines')
    for key, value in (section or {}).items():
        if isinstance(value, dict):
            yield from _flatten(value, f'{prefix}{key}.')
        else:
            yield f'{prefix}{key}', value


def _add(parameters: Parameters, name: str, value: Any, shared: bool) -> None:
    if name in _KNOWN:
        setting = _KNOWN[name]
        value = as_text(value) if setting.kind is str else value
        # PyYAML takes 1e-3 for text, where ROS reads a number.
        checked = setting.parse(value) if isinstance(value, str) else setting.check(value)
        (parameters.settings if name in SETTINGS else parameters.node)[name] = checked
    elif not belongs_to_rclpy(name):
        hint = suggestion(name, _KNOWN, _SAME_WORD)
        problem = f'the tracker has no parameter {name!r}'
        if hint or not shared:
            raise ValueError(problem + hint)
        parameters.warnings.append(f'{problem}; taking it to be for another node')

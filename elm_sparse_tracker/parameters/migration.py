"""Bring the parameters that were stored for an earlier release up to date.

released_defaults.json holds each release's names and defaults: all of them under `default`, and
under each other preset those that differ. Add a release to it, and never change an earlier one.
A changed default or a removed name then needs no entry here. A setting whose meaning changes needs
a new name.
"""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from elm_sparse_tracker.control.settings import FollowerSettings
from elm_sparse_tracker.core.config import SETTINGS, TrackerConfig
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.core.settings import settings_of
from elm_sparse_tracker.parameters.tracker_node import NODE_SETTINGS
from elm_sparse_tracker.spatial.settings import LocalizerSettings

RETIRED_CHOICES = [('stages.chooser', 'refine')]
"""Released values that a current setting no longer takes."""

CURRENT = {
    'tracker': NODE_SETTINGS | SETTINGS,
    'follower': settings_of(FollowerSettings),
    'localizer': settings_of(LocalizerSettings),
}

_COMPLETE = 0.75  # of a release's names; a file that holds as many is a copy of its defaults
_SHIPPED_PRESETS = ('default', 'paper')

Values = dict[str, Any]


def migrate(node: str, given: Mapping[str, Any]) -> tuple[Values, str]:
    """Return what counts as set for the tracker, follower or localizer, and a warning or ''.

    In a complete file, a value that equals its release's default counts as not set. The warning
    names the remaining values that no longer apply. Unknown names and bad values pass unchanged.
    """
    values, dropped = {}, []
    for name, value in _without_defaults(node, given).items():
        if name in retired_names(node) or (name, value) in RETIRED_CHOICES:
            dropped.append(f'{name}: {value}')
        elif not any(name in retired_names(other) for other in CURRENT):  # as in a shared file
            values[name] = value
    return values, f'these values no longer apply: {", ".join(dropped)}' if dropped else ''


@functools.cache
def retired_names(node: str) -> frozenset[str]:
    """Return the names that a release of the node had, and that are gone."""
    names = {name for presets in released_defaults(node).values() for name in presets['default']}
    return frozenset(names - CURRENT[node].keys())


@functools.cache
def released_defaults(node: str) -> dict[str, dict[str, Values]]:
    """Return a node's defaults, by release and then by preset."""
    releases = json.loads(Path(__file__).with_name('released_defaults.json').read_bytes())[node]
    return {
        release: {name: presets['default'] | values for name, values in presets.items()}
        for release, presets in releases.items()
    }


def _without_defaults(node: str, given: Mapping[str, Any]) -> Values:
    """Find the release and the preset that a complete file was copied from, and drop its values."""
    releases = [*released_defaults(node).values(), _current_defaults(node)]
    presets = min(releases, key=lambda it: len(it['default'].keys() ^ given.keys()))
    if len(presets['default'].keys() & given.keys()) < _COMPLETE * len(presets['default']):
        return dict(given)

    def changes(preset: str) -> Values:
        usual = presets[preset]
        return {name: it for name, it in given.items() if name not in usual or it != usual[name]}

    sources = [it for it in (str(given.get('preset')), *_SHIPPED_PRESETS) if it in presets]
    source = min(sources, key=lambda preset: len(changes(preset)))
    return ({'preset': source} if node == 'tracker' else {}) | changes(source)


@functools.cache
def _current_defaults(node: str) -> dict[str, Values]:
    """Return today's defaults, since `ros2 param dump` writes a complete file."""
    values = {name: it.default for name, it in CURRENT[node].items() if name != 'preset'}
    if node != 'tracker':
        return {'default': values}
    return {name: values | TrackerConfig.preset(name).values() for name in PRESETS}

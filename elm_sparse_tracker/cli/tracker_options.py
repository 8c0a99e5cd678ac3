"""The arguments that choose trackers and their settings."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path

from elm_sparse_tracker.cli.console import say
from elm_sparse_tracker.cli.options import names
from elm_sparse_tracker.core.config import SEED, find_setting
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.core.settings import Setting, Value
from elm_sparse_tracker.evaluation.tracker_specs import TRACKER_NAMES, TrackerSpec, warn_of_unused
from elm_sparse_tracker.parameters.files import Parameters, read_parameter_file
from elm_sparse_tracker.parameters.tracker_node import NODE_SETTINGS, NodeSettings

_TARGET_OPTIONS = {
    'max_targets': 'N',
    'classes': 'A,B',
    'min_score': 'SCORE',
    'lost_timeout': 'SECONDS',
    'exit_timeout': 'SECONDS',
}


@dataclass(frozen=True)
class Choice:
    """What the options ask for, where the command line wins over the parameter file."""

    specs: list[TrackerSpec]
    seeds: range
    node: NodeSettings
    """The node's own parameters, from the options and the file."""
    given: frozenset[str]
    """Those of them that the user set."""


def add_single(parser: argparse.ArgumentParser, preset: str | None = None) -> None:
    """Add the options of a command that runs one preset."""
    group = parser.add_argument_group('tracker')
    group.add_argument(
        '--preset',
        dest='trackers',
        type=lambda name: [name],
        default=preset,
        metavar='NAME',
        help=f'one of {", ".join(PRESETS)} (default: {preset or "default"})',
    )
    _add_settings(group)
    parser.set_defaults(sweep=[], weights=None)


def add_several(parser: argparse.ArgumentParser, trackers: str | None = None) -> None:
    """Add the options of a command that compares trackers."""
    group = parser.add_argument_group('trackers')
    group.add_argument(
        '--trackers',
        '--preset',
        type=names,
        default=trackers,
        metavar='A,B',
        help=f'any of {", ".join(TRACKER_NAMES)} (default: {trackers or "default"})',
    )
    _add_settings(group)
    group.add_argument(
        '--sweep',
        action='append',
        default=[],
        metavar='NAME=V1,V2',
        help='compare values of a setting; given several times, every combination',
    )
    group.add_argument('--weights', type=Path, metavar='DIR', help='ONNX files for nano and vit')


def add_targets(parser: argparse.ArgumentParser, required: bool = False) -> None:
    """Add --detections, and the node's parameters for keeping targets."""
    group = parser.add_argument_group('targets')
    group.add_argument(
        '--detections',
        required=required,
        metavar='FILE_OR_TOPIC',
        help="a detector's boxes: a MOTChallenge file, or a bag's Detection2DArray topic",
    )
    for name, metavar in _TARGET_OPTIONS.items():
        group.add_argument(_option(name), metavar=metavar, help=NODE_SETTINGS[name].description)


def read(arguments: argparse.Namespace) -> Choice:
    """Check the options, before any work is done."""
    file = Parameters()
    if arguments.params:
        file = read_parameter_file(arguments.params, arguments.node)
        say('warning', file.warnings)
    for name in _TARGET_OPTIONS:
        if (text := getattr(arguments, name, None)) is not None:
            file.node[name] = NODE_SETTINGS[name].parse(text)
    typed = {name: _setting(name).parse(text) for name, text in map(_assignment, arguments.set)}
    sweeps: dict[str, list[Value]] = {}
    for name, text in map(_assignment, arguments.sweep):
        parsed = [_setting(name).parse(part.strip()) for part in text.split(',')]
        sweeps[name] = list(dict.fromkeys(sweeps.get(name, []) + parsed))
    specs = []
    for name in arguments.trackers or [file.node_settings.preset]:
        values = file.settings | typed
        specs += TrackerSpec.named(name, values, arguments.weights).swept(sweeps)
    if (arguments.set or sweeps) and not any(spec.config for spec in specs):
        raise ValueError('--set and --sweep change presets, and only peers were chosen')
    say('warning', warn_of_unused(specs, [*typed, *sweeps]))
    if getattr(arguments, 'detections', None) and not all(spec.config for spec in specs):
        raise ValueError('--detections needs a preset: a peer cannot be corrected')
    seed = int(SEED.check(file.node.get('seed', 0) if arguments.seed is None else arguments.seed))
    seeds = range(seed, seed + getattr(arguments, 'seeds', 1))
    return Choice(specs, seeds, file.node_settings, frozenset(file.node))


def _option(name: str) -> str:
    return '--' + name.replace('_', '-')


def _add_settings(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        '--set', action='append', default=[], metavar='NAME=VALUE', help='change a setting'
    )
    group.add_argument('--seed', type=int, help='the (first) random seed (default: 0)')
    group.add_argument('--params', type=Path, metavar='FILE', help="the node's parameter file")
    group.add_argument('--node', metavar='NAME', help='which node of that file, if it has several')


def _setting(name: str) -> Setting:
    if name in ('preset', 'seed'):
        raise ValueError(f'{name} has an option of its own, --{name}')
    if name in NODE_SETTINGS:
        hint = f'; track takes it as {_option(name)}' if name in _TARGET_OPTIONS else ''
        raise ValueError(f'{name} is a parameter of the node, not a setting of the tracker{hint}')
    return find_setting(name)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.replace(':=', '=', 1).partition('=')
    if not equals:
        raise ValueError(f'expected NAME=VALUE, not {text!r}')
    return name.strip(), value.strip()

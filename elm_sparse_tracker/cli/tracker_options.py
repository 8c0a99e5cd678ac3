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
from elm_sparse_tracker.evaluation.peers import PEERS
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.parameters.files import Parameters, read_parameter_file
from elm_sparse_tracker.parameters.tracker_node import NODE_SETTINGS, NodeSettings


@dataclass(frozen=True)
class Choice:
    """What the options ask for, where the command line wins over the parameter file."""

    contenders: list[TrackerSpec]
    seeds: range
    node: NodeSettings
    """The node's own parameters: those of the file, if there was one."""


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
        help=f'any of {", ".join([*PRESETS, *PEERS])} (default: {trackers or "default"})',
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


def read(arguments: argparse.Namespace) -> Choice:
    """Check the options, before any work is done."""
    file = Parameters()
    if arguments.params:
        file = read_parameter_file(arguments.params, arguments.node)
        say('warning', file.warnings)
    typed = {name: _setting(name).parse(text) for name, text in map(_assignment, arguments.set)}
    sweeps: dict[str, list[Value]] = {}
    for name, text in map(_assignment, arguments.sweep):
        parsed = [_setting(name).parse(part.strip()) for part in text.split(',')]
        sweeps[name] = list(dict.fromkeys(sweeps.get(name, []) + parsed))
    contenders = []
    for name in arguments.trackers or [file.node_settings.preset]:
        values = file.settings_for(name) | typed
        contenders += TrackerSpec.named(name, values, arguments.weights).swept(sweeps)
    if (arguments.set or sweeps) and not any(contender.config for contender in contenders):
        raise ValueError('--set and --sweep change presets, and only peers were chosen')
    seed = int(SEED.check(file.node.get('seed', 0) if arguments.seed is None else arguments.seed))
    return Choice(
        contenders, range(seed, seed + getattr(arguments, 'seeds', 1)), file.node_settings
    )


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
        raise ValueError(f'{name} is a parameter of the node, and not a setting of the tracker')
    return find_setting(name)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.replace(':=', '=', 1).partition('=')
    if not equals:
        raise ValueError(f'expected NAME=VALUE, not {text!r}')
    return name.strip(), value.strip()

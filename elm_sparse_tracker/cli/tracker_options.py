"""The arguments that choose trackers and their settings."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from elm_sparse_tracker import Detector
from elm_sparse_tracker.cli.options import names, option_name
from elm_sparse_tracker.cli.terminal import say
from elm_sparse_tracker.core.config import SEED, find_setting
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.core.settings import Setting, Value, settings_of
from elm_sparse_tracker.detector.settings import DetectorSettings
from elm_sparse_tracker.detector.weights import weights_path
from elm_sparse_tracker.evaluation.playback import DetectionInput
from elm_sparse_tracker.evaluation.tracker_specs import TRACKER_NAMES, TrackerSpec, warn_of_unused
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.parameters.files import Parameters, read_parameter_file
from elm_sparse_tracker.parameters.tracker_node import NODE_SETTINGS, NodeSettings

_EVERY_TARGET = 100  # the largest max_targets
TARGET_OPTIONS = {
    'max_targets': 'N',
    'classes': 'A,B',
    'min_score': 'SCORE',
    'lost_timeout': 'SECONDS',
    'exit_timeout': 'SECONDS',
    'candidates_size': 'WxH',
    'candidates_fit': 'FIT',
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
    detections: DetectionInput | None
    files: list[Path]
    """The files that the options and the settings name."""

    def inputs(self, recordings: Iterable[Recording]) -> list[Path]:
        """List `files` and those of the recordings, which must never be overwritten."""
        return self.files + [file for recording in recordings for file in recording.files()]

    def for_every_target(self) -> 'Choice':
        """Follow all that the detector finds, unless the user has set `max_targets`."""
        return self._with_default('max_targets', _EVERY_TARGET) if self.detections else self

    def searching_to_the_end(self) -> 'Choice':
        """Never give a target up, unless the user has set `lost_timeout`."""
        return self._with_default('lost_timeout', 0.0)

    def _with_default(self, name: str, value: Any) -> 'Choice':
        node = self.node if name in self.given else replace(self.node, **{name: value})
        detections = self.detections and replace(self.detections, settings=node)
        return replace(self, node=node, detections=detections)


def add_single(parser: argparse.ArgumentParser, preset: str | None = None) -> None:
    """Add the options of a command that runs one preset."""
    group = parser.add_argument_group('tracker')
    add = partial(group.add_argument, dest='trackers', default=preset, metavar='NAME')
    text = f'one of {", ".join(PRESETS)} (default: {preset or "default"})'
    add('--preset', type=lambda name: [name], help=text)
    _add_settings(group)
    parser.set_defaults(sweep=[], weights=None)


def add_several(parser: argparse.ArgumentParser, trackers: str | None = None) -> None:
    """Add the options of a command that compares trackers."""
    group = parser.add_argument_group('trackers')
    text = f'any of {", ".join(TRACKER_NAMES)} (default: {trackers or "default"})'
    group.add_argument('--trackers', type=names, default=trackers, metavar='A,B', help=text)
    _add_settings(group)
    text = 'compare values of a setting; given several times, every combination'
    group.add_argument('--sweep', action='append', default=[], metavar='NAME=V1,V2', help=text)
    group.add_argument('--weights', type=Path, metavar='DIR', help='ONNX files for nano and vit')


def add_targets(parser: argparse.ArgumentParser) -> None:
    """Add --detections, and the node's parameters for keeping targets."""
    group = parser.add_argument_group('targets')
    add = group.add_mutually_exclusive_group().add_argument
    text = "a detector's boxes: a MOTChallenge file, or a bag's Detection2DArray topic"
    add('--detections', metavar='FILE_OR_TOPIC', help=text)
    text = 'run a YOLOX or Ultralytics ONNX file (default: the one from elm-tracker weights)'
    add('--detector', nargs='?', const='', metavar='FILE', help=text)
    text = 'most images that --detector examines in a second of the recording (%(default)s)'
    group.add_argument('--detector-rate', default=DetectorSettings.rate, metavar='HZ', help=text)
    for name, metavar in TARGET_OPTIONS.items():
        group.add_argument(option_name(name), metavar=metavar, help=NODE_SETTINGS[name].description)


def read(arguments: argparse.Namespace) -> Choice:
    """Check the options, before any work is done."""
    file = Parameters()
    if arguments.params:
        file = read_parameter_file(arguments.params, arguments.node)
        say('warning', file.warnings)
    if file.node.get('max_targets') == NodeSettings.max_targets:  # as in the shipped files
        del file.node['max_targets']
    for name in TARGET_OPTIONS:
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
    detections = _detections(arguments, file.node_settings)
    if detections and not all(spec.config for spec in specs):
        raise ValueError('a detector needs a preset: a peer cannot be corrected')
    seed = int(SEED.check(file.node.get('seed', 0) if arguments.seed is None else arguments.seed))
    seeds = range(seed, seed + getattr(arguments, 'seeds', 1))
    named = map(vars(arguments).get, ('params', 'detections', 'detector', 'starts'))
    files = [Path(name) for name in named if name and Path(name).exists()]
    files += [path for spec in specs for path in spec.files()]
    return Choice(specs, seeds, file.node_settings, frozenset(file.node), detections, files)


def as_track_options(arguments: argparse.Namespace) -> list[str]:
    """Return the options that give `track` the same images and the same tracker."""
    options = [(name, vars(arguments).get(name)) for name in ('topic', 'seed', 'params', 'node')]
    options += [('preset', name) for name in arguments.trackers or []]
    options += [('set', assignment) for assignment in arguments.set]
    return [f'--{name}={value}' for name, value in options if value is not None]


def _detections(arguments: argparse.Namespace, settings: NodeSettings) -> DetectionInput | None:
    recorded, detector = (getattr(arguments, name, None) for name in ('detections', 'detector'))
    if recorded is None and detector is None:
        return None
    if detector is not None:
        Detector(detector)  # A bad file is named once, before any run.
    weights = weights_path(detector)
    rate = float(settings_of(DetectorSettings)['rate'].parse(str(arguments.detector_rate)))
    return DetectionInput(settings, recorded, weights.absolute(), rate)


def _add_settings(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add('--set', action='append', default=[], metavar='NAME=VALUE', help='change a setting')
    add('--seed', type=int, help='the (first) random seed (default: 0)')
    add('--params', type=Path, metavar='FILE', help="the node's parameter file")
    add('--node', metavar='NAME', help='which node of that file, if it has several')


def _setting(name: str) -> Setting:
    if name in ('preset', 'seed'):
        raise ValueError(f'{name} has an option of its own, --{name}')
    if name in NODE_SETTINGS:
        hint = f'; track takes it as {option_name(name)}' if name in TARGET_OPTIONS else ''
        raise ValueError(f'{name} is a parameter of the node, not a setting of the tracker{hint}')
    return find_setting(name)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.replace(':=', '=', 1).partition('=')
    if not equals:
        raise ValueError(f'expected NAME=VALUE, not {text!r}')
    return name.strip(), value.strip()

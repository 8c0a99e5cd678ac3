"""Every hyperparameter of a tracker, checked and frozen."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from elm_sparse_tracker.core.appearance.cell_features import FeatureSettings
from elm_sparse_tracker.core.appearance.channels import ChannelSettings
from elm_sparse_tracker.core.appearance.colours import ColourSettings
from elm_sparse_tracker.core.appearance.patches import PatchSettings
from elm_sparse_tracker.core.camera_changes import CameraSettings
from elm_sparse_tracker.core.choosers.contrast import BackgroundSettings
from elm_sparse_tracker.core.choosers.refiner import RefineSettings, StencilSettings
from elm_sparse_tracker.core.decision.distractors import DistractorSettings
from elm_sparse_tracker.core.decision.fusion import FusionSettings
from elm_sparse_tracker.core.decision.motion import MotionSettings
from elm_sparse_tracker.core.decision.search import SearchSettings
from elm_sparse_tracker.core.decision.transition import PresenceSettings
from elm_sparse_tracker.core.filters.cell_grid import WindowSettings
from elm_sparse_tracker.core.filters.elm import ElmSettings
from elm_sparse_tracker.core.filters.kernel_machines import SvmSettings
from elm_sparse_tracker.core.filters.memories import DenseSettings
from elm_sparse_tracker.core.filters.sample_filter import FilterSettings
from elm_sparse_tracker.core.measurements.network import NetworkSettings
from elm_sparse_tracker.core.padding import BoxSettings
from elm_sparse_tracker.core.particles import ParticleSettings
from elm_sparse_tracker.core.presets import PRESETS, StageSettings
from elm_sparse_tracker.core.published import LearningSettings
from elm_sparse_tracker.core.settings import Setting, Value, settings_of, suggestion
from elm_sparse_tracker.core.sparse.coding import SparseSettings
from elm_sparse_tracker.core.sparse.dictionary_learning import DictionarySettings
from elm_sparse_tracker.core.sparse.templates import TemplateSettings

_Group = TypeVar('_Group')

GROUPS: dict[type, str] = {
    StageSettings: 'stages',
    BoxSettings: 'box',
    CameraSettings: 'camera',
    MotionSettings: 'motion',
    SearchSettings: 'search',
    FusionSettings: 'fusion',
    WindowSettings: 'window',
    DenseSettings: 'dense',
    FeatureSettings: 'features',
    ColourSettings: 'colours',
    StencilSettings: 'stencil',
    DistractorSettings: 'distractors',
    NetworkSettings: 'network',
    RefineSettings: 'refine',
    PresenceSettings: 'presence',
    ChannelSettings: 'channels',
    ParticleSettings: 'particles',
    PatchSettings: 'patches',
    FilterSettings: 'filter',
    ElmSettings: 'elm',
    SvmSettings: 'svm',
    SparseSettings: 'sparse',
    TemplateSettings: 'templates',
    DictionarySettings: 'dictionary',
    BackgroundSettings: 'background',
    LearningSettings: 'learning',
}
"""Each stage's settings, and the prefix of their names."""

_DENSE = 'motion search fusion window dense features colours stencil distractors refine presence'
_READ: dict[str, str] = {
    'stages.filter=dense_elm': f'{_DENSE} sparse.sparsity sparse.manifold sparse.iterations',
    'stages.filter=elm': 'filter elm',
    'stages.filter=svm': 'filter elm svm',
    'stages.filter=lssvm': 'filter elm svm',
    'stages.network=nanotrack': 'network',
    'stages.chooser=least_error': 'sparse',
    'stages.chooser=contrast': 'sparse background',
    'stages.dictionary=learned': 'dictionary',
    'patches.kind=channels': 'channels colours',
}
"""The groups and the settings that each choice of a stage or of patches brings into use."""

SETTINGS: dict[str, Setting] = {
    name: definition
    for group, prefix in GROUPS.items()
    for name, definition in settings_of(group, f'{prefix}.').items()
}

SEED = Setting('seed', 0, 'Seed of everything random in the tracker.', 0, 2**63 - 1)


def find_setting(name: str) -> Setting:
    """Return a setting's definition, or raise ValueError with the nearest name."""
    if name not in SETTINGS:
        raise ValueError(f'there is no setting {name!r}{suggestion(str(name), SETTINGS)}')
    return SETTINGS[name]


def _changes_in(values: Mapping[str, Value]) -> tuple[tuple[str, Value], ...]:
    """List the values that are not the paper's, in one order, so that equal ones compare equal."""
    return tuple(sorted(item for item in values.items() if item[1] != SETTINGS[item[0]].default))


@dataclass(frozen=True)
class TrackerConfig:
    """A seed and a value for each setting. Make one with ``preset``, then ``with_values``."""

    seed: int = 0
    _changes: tuple[tuple[str, Value], ...] = _changes_in(PRESETS['default'].values)

    def __post_init__(self) -> None:
        SEED.check(self.seed)

    @classmethod
    def preset(cls, name: str = 'default', seed: int = 0) -> 'TrackerConfig':
        """Return the named tracker's configuration."""
        if not isinstance(name, str) or name not in PRESETS:
            raise ValueError(f'there is no preset {name!r}; choose from {", ".join(PRESETS)}')
        return cls(seed, ()).with_values(PRESETS[name].values)

    def values(self) -> dict[str, Value]:
        """Return every setting by its dotted name."""
        defaults = {name: definition.default for name, definition in SETTINGS.items()}
        return defaults | dict(self._changes)

    def with_values(self, values: Mapping[str, object]) -> 'TrackerConfig':
        """Return a copy with settings changed, or raise ValueError naming the one at fault."""
        merged = self.values() | {
            name: find_setting(name).check(value) for name, value in values.items()
        }
        _check_combination(merged)
        return dataclasses.replace(self, _changes=_changes_in(merged))


def departures(values: Mapping[str, Value], preset: str) -> dict[str, Value]:
    """Return those of the values that differ from a preset's."""
    usual = TrackerConfig.preset(preset).values()
    return {name: value for name, value in values.items() if value != usual[name]}


def unused_settings(config: TrackerConfig) -> set[str]:
    """Return the names of the settings that the chosen stages never read."""
    values = config.values()
    read = {'stages.filter', 'stages.network', 'box', 'camera', 'patches'}
    if values['stages.filter'] != 'dense_elm':
        read |= {'stages.chooser', 'particles', 'learning'}
    if values['stages.filter'] == 'dense_elm' or values['stages.chooser'] != 'confidence':
        read |= {'stages.dictionary', 'templates'}
    for name in ('patches.kind', *(it for it in read if it.startswith('stages.'))):
        read.update(_READ.get(f'{name}={values[name]}', '').split())
    return {name for name in values if not {name, name.partition('.')[0]} & read}


def _check_combination(values: Mapping[str, Any]) -> None:
    if values['sparse.coder'] == 'multiplicative' and values['patches.kind'] != 'raw':
        raise ValueError(
            'sparse.coder multiplicative needs patches that are never negative: '
            f'patches.kind must be raw, not {values["patches.kind"]}'
        )
    if values['stages.network'] != 'none' and values['stages.filter'] != 'dense_elm':
        raise ValueError(
            f'stages.network needs stages.filter dense_elm, not {values["stages.filter"]}'
        )
    if values['patches.kind'] == 'blocks' and values['patches.size'] % values['patches.blocks']:
        raise ValueError(
            f'patches.blocks ({values["patches.blocks"]}) must divide '
            f'patches.size ({values["patches.size"]})'
        )
    inner, outer = 'filter.negative_inner_radius', 'filter.negative_outer_radius'
    if values[inner] > values[outer]:
        raise ValueError(f'{inner} ({values[inner]}) must not exceed {outer} ({values[outer]})')


def read_group(values: Mapping[str, Value], group: type[_Group]) -> _Group:
    """Gather one stage's settings from ``values``."""
    prefix = GROUPS[group] + '.'
    return group(**{name: values[prefix + name] for name in vars(group())})


def with_live_values(settings: _Group, values: Mapping[str, Value]) -> _Group:
    """Return one stage's settings with the live ones taken from ``values``."""
    prefix = GROUPS[type(settings)] + '.'
    fixed = {prefix + name: value for name, value in vars(settings).items()}
    fixed = {name: value for name, value in fixed.items() if not SETTINGS[name].live}
    return read_group({**values, **fixed}, type(settings))

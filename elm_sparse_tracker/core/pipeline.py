"""Build the stages that a configuration asks for, trained on the marked frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.cell_features import CellFeatures, FeatureSettings
from elm_sparse_tracker.core.appearance.channels import ChannelCutter, ChannelSettings
from elm_sparse_tracker.core.appearance.colours import ColourModel, ColourSettings
from elm_sparse_tracker.core.appearance.patches import PatchCutter, PatchSettings
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.choosers.best_candidate import ConfidenceChooser, LeastErrorChooser
from elm_sparse_tracker.core.choosers.contrast import BackgroundSettings, ContrastChooser
from elm_sparse_tracker.core.choosers.refiner import Refiner, RefineSettings
from elm_sparse_tracker.core.config import TrackerConfig, read_group
from elm_sparse_tracker.core.filters.cell_grid import CellGrid, WindowSettings
from elm_sparse_tracker.core.filters.dense_filter import DenseFilter, DenseSettings
from elm_sparse_tracker.core.filters.elm import Elm, ElmSettings
from elm_sparse_tracker.core.filters.kernel_machines import (
    KernelMachine,
    SvmSettings,
    train_lssvm,
    train_svm,
)
from elm_sparse_tracker.core.filters.sample_filter import (
    Classifier,
    FilterSettings,
    NoFilter,
    SampleFilter,
)
from elm_sparse_tracker.core.filters.stencil import Stencil, StencilSettings
from elm_sparse_tracker.core.judges.gate import ConfidenceGate, LearningSettings
from elm_sparse_tracker.core.judges.presence import PresenceJudge, PresenceSettings
from elm_sparse_tracker.core.presets import StageSettings
from elm_sparse_tracker.core.proposals.particles import Particles, ParticleSettings
from elm_sparse_tracker.core.proposals.search import SearchSettings, WindowSearch
from elm_sparse_tracker.core.proposals.sweep import Sweep, SweepSettings
from elm_sparse_tracker.core.settings import settings_of
from elm_sparse_tracker.core.sparse.coding import SparseCoder, SparseSettings
from elm_sparse_tracker.core.sparse.dictionary_learning import DictionarySettings, LearnedTemplates
from elm_sparse_tracker.core.sparse.templates import (
    Dictionary,
    RecentTemplates,
    TemplateSettings,
    TemplateUpdater,
    first_templates,
)
from elm_sparse_tracker.core.stages import Chooser, Cutter, Filter, Judge, Learner, Proposal

_Part = TypeVar('_Part')
_LARGEST_RECYCLED_BYTES = 8 << 20


@dataclass(frozen=True)
class Pipeline:
    """The stages that follow one target."""

    proposal: Proposal[Any]
    filter: Filter[Any]
    chooser: Chooser
    judge: Judge
    parts: list[Any]
    """The stages, and the objects that they are made of or share."""

    @cached_property
    def learners(self) -> list[Learner]:
        """The parts that learn."""
        return [part for part in self.parts if isinstance(part, Learner)]

    def retune(self, config: TrackerConfig) -> None:
        """Give each part the new values of its live settings."""
        values = config.values()
        for part in self.parts:
            if hasattr(part, 'settings'):
                fresh = read_group(values, type(part.settings))
                live = [name for name, setting in settings_of(fresh).items() if setting.live]
                part.settings = replace(part.settings, **{n: getattr(fresh, n) for n in live})


def build_pipeline(config: TrackerConfig, frame: Image, pose: Array) -> Pipeline:
    """Return stages that have learned the target at ``pose``."""
    # glibc hands large freed arrays back to the system, and faults each page in again on the next
    # frame, until it has seen one this large freed. That can double the time of a frame.
    np.empty(_LARGEST_RECYCLED_BYTES, np.uint8)
    builder = _Builder(config, frame, pose)
    proposal, filter_ = builder.proposal_and_filter()
    return Pipeline(
        builder.add(proposal),
        builder.add(filter_),
        builder.add(builder.chooser()),
        builder.add(builder.judge()),
        builder.parts,
    )


class _Builder:
    """The only place that turns the names in ``stages.*`` into objects."""

    def __init__(self, config: TrackerConfig, frame: Image, pose: Array) -> None:
        self._values = config.values()
        self._stages = self._read(StageSettings)
        self._random = np.random.default_rng(config.seed)
        self._marked = frame, pose
        self.parts: list[Any] = []

    def add(self, part: _Part) -> _Part:
        """List a part, so that it gets to learn and gets its live settings."""
        self.parts.append(part)
        return part

    def proposal_and_filter(self) -> tuple[Proposal[Any], Filter[Any]]:
        if self._stages.filter == 'dense_elm':
            grid = CellGrid(self._read(WindowSettings), self._marked[1])
            sweep = self.add(Sweep(self._read(SweepSettings), self._colours, grid.span - 1))
            search = WindowSearch(self._read(SearchSettings), sweep, *self._marked)
            return search, self._dense_filter(grid)
        particles = Particles(self._read(ParticleSettings), self._random)
        if self._stages.filter == 'none':
            return particles, NoFilter(self._cutter)
        return particles, self._sample_filter()

    def chooser(self) -> Chooser:
        choosers: dict[str, Callable[[], Chooser]] = {
            'refine': lambda: Refiner(self._read(RefineSettings), *self._sparse_model()),
            'least_error': lambda: LeastErrorChooser(*self._sparse_model()),
            'contrast': self._contrast_chooser,
            'confidence': ConfidenceChooser,
        }
        return choosers[self._stages.chooser]()

    def judge(self) -> Judge:
        judges: dict[str, Callable[[], Judge]] = {
            'presence': lambda: PresenceJudge(
                self._read(PresenceSettings), self._colours, *self._marked
            ),
            'gate': lambda: ConfidenceGate(self._read(LearningSettings)),
        }
        return judges[self._stages.judge]()

    @cached_property
    def _colours(self) -> ColourModel:
        return self.add(ColourModel(self._read(ColourSettings), *self._marked))

    @cached_property
    def _cutter(self) -> Cutter:
        settings = self._read(PatchSettings)
        if settings.kind == 'channels':
            return ChannelCutter(settings, self._read(ChannelSettings), self._colours)
        return PatchCutter(settings)

    def _dense_filter(self, grid: CellGrid) -> DenseFilter:
        target = geometry.sample_around(*self._marked, span=(1.4, 1.4), side=16)
        features = CellFeatures(self._read(FeatureSettings), grid.cells, target, self._random)
        stencil = self.add(Stencil(self._read(StencilSettings)))
        settings = self._read(DenseSettings)
        stage = DenseFilter(settings, grid, features, self._colours, self._cutter, stencil)
        stage.start(*self._marked)
        return stage

    def _sample_filter(self) -> SampleFilter:
        settings, samples = self._read(FilterSettings), self._read(ElmSettings).hidden_nodes
        stage = SampleFilter(settings, self._classifier(), self._cutter, self._random, samples)
        stage.start(*self._marked)
        return stage

    def _classifier(self) -> Classifier:
        if self._stages.filter == 'elm':
            return Elm(self._read(ElmSettings), self._cutter.length, self._random)
        train = {'svm': train_svm, 'lssvm': train_lssvm}[self._stages.filter]
        return KernelMachine(self._read(SvmSettings), train)

    def _contrast_chooser(self) -> ContrastChooser:
        settings = self._read(BackgroundSettings)
        stage = ContrastChooser(settings, *self._sparse_model(), self._cutter, self._random)
        stage.start(*self._marked)
        return stage

    def _sparse_model(self) -> tuple[SparseCoder, Dictionary]:
        settings = self._read(TemplateSettings)
        first = first_templates(settings, self._cutter, *self._marked, self._random)
        dictionaries: dict[str, Callable[[], Dictionary]] = {
            'recent': lambda: RecentTemplates(first, settings.permanent),
            'learned': lambda: self._learned_templates(first),
        }
        dictionary = self.add(dictionaries[self._stages.dictionary]())
        self.add(TemplateUpdater(settings, dictionary, self._cutter))
        return self.add(SparseCoder(self._read(SparseSettings))), dictionary

    def _learned_templates(self, first: Array) -> LearnedTemplates:
        learning, sparsity = self._read(DictionarySettings), self._read(SparseSettings).sparsity
        non_negative = self._read(PatchSettings).kind == 'raw'
        return LearnedTemplates(learning, first, sparsity, non_negative)

    def _read(self, group: type[_Part]) -> _Part:
        return read_group(self._values, group)

"""Build the stages that a configuration asks for, trained on the marked frame."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from elm_sparse_tracker import runtime
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.cell_features import CellFeatures, FeatureSettings
from elm_sparse_tracker.core.appearance.channels import ChannelPatches, ChannelSettings
from elm_sparse_tracker.core.appearance.colours import ColourModel, ColourSettings
from elm_sparse_tracker.core.appearance.patches import GreyPatches, PatchSettings
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.camera_changes import CameraChanges, CameraSettings
from elm_sparse_tracker.core.choosers.best_candidate import ConfidenceChooser, LeastErrorChooser
from elm_sparse_tracker.core.choosers.contrast import BackgroundSettings, ContrastChooser
from elm_sparse_tracker.core.choosers.refiner import Refiner, RefineSettings
from elm_sparse_tracker.core.config import TrackerConfig, read_group, with_live_values
from elm_sparse_tracker.core.filters.cell_grid import CellGrid, WindowSettings
from elm_sparse_tracker.core.filters.dense_filter import DenseFilter
from elm_sparse_tracker.core.filters.elm import Elm, ElmSettings
from elm_sparse_tracker.core.filters.kernel_machines import (
    KernelMachine,
    SvmSettings,
    train_lssvm,
    train_svm,
)
from elm_sparse_tracker.core.filters.lookalikes import Lookalikes, LookalikeSettings
from elm_sparse_tracker.core.filters.memories import DenseSettings
from elm_sparse_tracker.core.filters.sample_filter import (
    Classifier,
    FilterSettings,
    NoFilter,
    SampleFilter,
)
from elm_sparse_tracker.core.filters.stencil import Stencil, StencilSettings
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.judges.gate import ConfidenceGate, LearningSettings
from elm_sparse_tracker.core.judges.presence import PresenceJudge
from elm_sparse_tracker.core.judges.score import PresenceSettings, Scorer
from elm_sparse_tracker.core.networks.guide import NetworkGuide
from elm_sparse_tracker.core.networks.settings import NetworkSettings
from elm_sparse_tracker.core.presets import StageSettings
from elm_sparse_tracker.core.proposals.particles import Particles, ParticleSettings
from elm_sparse_tracker.core.proposals.search import SearchSettings, WindowSearch
from elm_sparse_tracker.core.proposals.sweep import Sweep, SweepSettings
from elm_sparse_tracker.core.sparse.coding import SparseCoder, SparseSettings
from elm_sparse_tracker.core.sparse.dictionary_learning import DictionarySettings, LearnedTemplates
from elm_sparse_tracker.core.sparse.templates import (
    Dictionary,
    RecentTemplates,
    TemplateSettings,
    TemplateUpdater,
    first_templates,
)
from elm_sparse_tracker.core.stages import (
    Chooser,
    Component,
    Filter,
    Judge,
    PatchExtractor,
    Proposal,
)

_Component = TypeVar('_Component', bound=Component)
_Group = TypeVar('_Group')


@dataclass(frozen=True)
class Pipeline:
    """The stages that follow one target."""

    camera: CameraChanges
    proposal: Proposal[Any]
    filter: Filter[Any]
    chooser: Chooser
    judge: Judge
    components: list[Component]
    """The stages and the models that they share, in the order in which they learn."""

    def retune(self, config: TrackerConfig) -> None:
        """Give each component the new values of its live settings."""
        values = config.values()
        for component in self.components:
            component.settings = with_live_values(component.settings, values)


def build_pipeline(config: TrackerConfig, frame: PreparedFrame, pose: Array) -> Pipeline:
    """Return stages that have learned the target at ``pose``."""
    runtime.warm_allocator()
    builder = _Builder(config, frame, pose)
    proposal, filter_ = builder.proposal_and_filter()
    proposal, chooser = builder.with_network(proposal, builder.chooser())
    return Pipeline(
        builder.camera(), proposal, filter_, chooser, builder.judge(), builder.components
    )


def check_ready(config: TrackerConfig) -> None:
    """Load what a configuration needs, or raise ValueError with what is missing."""
    frame = PreparedFrame(np.zeros((32, 32), np.uint8))
    build_pipeline(config, frame, geometry.from_box((8, 8, 16, 16), frame))


class _Builder:
    """The only place that turns the names in ``stages.*`` into objects."""

    def __init__(self, config: TrackerConfig, frame: PreparedFrame, pose: Array) -> None:
        self._values = config.values()
        self._stages = self._read(StageSettings)
        self._random = np.random.default_rng(config.seed)
        self._marked = frame, pose
        self.components: list[Component] = []

    def camera(self) -> CameraChanges:
        return self._add(CameraChanges(self._read(CameraSettings), self._marked[0]))

    def proposal_and_filter(self) -> tuple[Proposal[Any], Filter[Any]]:
        if self._stages.filter == 'dense_elm':
            grid = CellGrid(self._read(WindowSettings), self._marked[1])
            reach, pose = np.subtract(grid.span, 1), self._marked[1]
            sweep = self._add(Sweep(self._read(SweepSettings), self._colours, reach, pose))
            search = self._add(WindowSearch(self._read(SearchSettings), sweep, *self._marked))
            return search, self._dense_filter(grid)
        particles = self._add(Particles(self._read(ParticleSettings), self._random))
        if self._stages.filter == 'none':
            return particles, NoFilter(self._extractor)
        return particles, self._sample_filter()

    def chooser(self) -> Chooser:
        choosers: dict[str, Callable[[], Chooser]] = {
            'refine': self._refiner,
            'least_error': lambda: LeastErrorChooser(*self._sparse_model()),
            'contrast': self._contrast_chooser,
            'confidence': ConfidenceChooser,
        }
        return choosers[self._stages.chooser]()

    def with_network(
        self, proposal: Proposal[Any], chooser: Chooser
    ) -> tuple[Proposal[Any], Chooser]:
        if self._stages.network == 'none':
            return proposal, chooser
        guide = self._add(
            NetworkGuide(self._read(NetworkSettings), proposal, chooser, *self._marked)
        )
        return guide, guide

    def judge(self) -> Judge:
        if self._stages.judge == 'gate':
            return self._add(ConfidenceGate(self._read(LearningSettings)))
        scorer = Scorer(self._colours, *self._marked)
        return self._add(PresenceJudge(self._read(PresenceSettings), scorer, self._marked[1]))

    @cached_property
    def _colours(self) -> ColourModel:
        return self._add(ColourModel(self._read(ColourSettings), *self._marked))

    @cached_property
    def _extractor(self) -> PatchExtractor:
        settings = self._read(PatchSettings)
        if settings.kind == 'channels':
            return ChannelPatches(settings, self._read(ChannelSettings), self._colours)
        return GreyPatches(settings)

    def _dense_filter(self, grid: CellGrid) -> DenseFilter:
        target = geometry.sample_around(*self._marked, span=(1.4, 1.4), side=16)
        features = CellFeatures(self._read(FeatureSettings), grid.cells, target, self._random)
        stencil = self._add(Stencil(self._read(StencilSettings)))
        lookalikes = self._add(Lookalikes(self._read(LookalikeSettings)))
        settings = self._read(DenseSettings)
        stage = DenseFilter(
            settings, grid, features, self._colours, self._extractor, stencil, lookalikes
        )
        stage.start(*self._marked)
        return self._add(stage)

    def _sample_filter(self) -> SampleFilter:
        settings, samples = self._read(FilterSettings), self._read(ElmSettings).hidden_nodes
        stage = SampleFilter(settings, self._classifier(), self._extractor, self._random, samples)
        stage.start(*self._marked)
        return self._add(stage)

    def _classifier(self) -> Classifier:
        if self._stages.filter == 'elm':
            return Elm(self._read(ElmSettings), self._extractor.length, self._random)
        train = {'svm': train_svm, 'lssvm': train_lssvm}[self._stages.filter]
        return KernelMachine(self._read(SvmSettings), train)

    def _refiner(self) -> Refiner:
        stage = Refiner(self._read(RefineSettings), *self._sparse_model(), self._colours)
        stage.start(*self._marked)
        return self._add(stage)

    def _contrast_chooser(self) -> ContrastChooser:
        settings = self._read(BackgroundSettings)
        stage = ContrastChooser(settings, *self._sparse_model(), self._extractor, self._random)
        stage.start(*self._marked)
        return self._add(stage)

    def _sparse_model(self) -> tuple[SparseCoder, Dictionary]:
        settings = self._read(TemplateSettings)
        first = first_templates(settings, self._extractor, *self._marked, self._random)
        dictionaries: dict[str, Callable[[], Dictionary]] = {
            'recent': lambda: RecentTemplates(first, settings.permanent, settings.alike_within),
            'learned': lambda: self._learned_templates(first),
        }
        dictionary = dictionaries[self._stages.dictionary]()
        self._add(TemplateUpdater(settings, dictionary, self._extractor))
        return self._add(SparseCoder(self._read(SparseSettings))), dictionary

    def _learned_templates(self, first: Array) -> LearnedTemplates:
        learning, sparsity = self._read(DictionarySettings), self._read(SparseSettings).sparsity
        non_negative = self._read(PatchSettings).kind == 'raw'
        return self._add(LearnedTemplates(learning, first, sparsity, non_negative))

    def _read(self, group: type[_Group]) -> _Group:
        return read_group(self._values, group)

    def _add(self, component: _Component) -> _Component:
        self.components.append(component)
        return component

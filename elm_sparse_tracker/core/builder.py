"""Build the stages that a configuration asks for, trained on the marked frame."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from elm_sparse_tracker import runtime
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.cell_features import CellFeatures, FeatureSettings
from elm_sparse_tracker.core.appearance.channels import ChannelPatches, ChannelSettings
from elm_sparse_tracker.core.appearance.colours import ColourModel, ColourSettings
from elm_sparse_tracker.core.appearance.patches import GreyPatches, PatchSettings
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.camera_changes import CameraChanges, CameraSettings
from elm_sparse_tracker.core.choosers import refiner
from elm_sparse_tracker.core.choosers.best_candidate import ConfidenceChooser, LeastErrorChooser
from elm_sparse_tracker.core.choosers.contrast import BackgroundSettings, ContrastChooser
from elm_sparse_tracker.core.config import TrackerConfig, read_group, with_live_values
from elm_sparse_tracker.core.decision.distractors import Distractors, DistractorSettings
from elm_sparse_tracker.core.decision.fitted import fitted_for
from elm_sparse_tracker.core.decision.fusion import Fusion, FusionSettings
from elm_sparse_tracker.core.decision.motion import Motion, MotionSettings
from elm_sparse_tracker.core.decision.pipeline import DensePipeline
from elm_sparse_tracker.core.decision.search import Search, SearchSettings
from elm_sparse_tracker.core.decision.survey import Models
from elm_sparse_tracker.core.decision.transition import PresenceSettings
from elm_sparse_tracker.core.filters import kernel_machines, sample_filter
from elm_sparse_tracker.core.filters.cell_grid import CellGrid, WindowSettings
from elm_sparse_tracker.core.filters.elm import Elm, ElmSettings
from elm_sparse_tracker.core.filters.memories import DenseSettings
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.measurements.colour import ColourMeasurer
from elm_sparse_tracker.core.measurements.dense import DenseMeasurer
from elm_sparse_tracker.core.measurements.network import NetworkMeasurer, NetworkSettings
from elm_sparse_tracker.core.particles import Particles, ParticleSettings
from elm_sparse_tracker.core.presets import StageSettings
from elm_sparse_tracker.core.published import Chooser, LearningSettings, ParticlePipeline
from elm_sparse_tracker.core.sparse import templates
from elm_sparse_tracker.core.sparse.coding import SparseCoder, SparseSettings
from elm_sparse_tracker.core.sparse.dictionary_learning import DictionarySettings, LearnedTemplates
from elm_sparse_tracker.core.sparse.templates import Dictionary, RecentTemplates
from elm_sparse_tracker.core.stages import Component, PatchExtractor, Pipeline

_Component = TypeVar('_Component', bound=Component)
_Group = TypeVar('_Group')


class Stages(NamedTuple):
    """All that follows one target."""

    camera: CameraChanges
    pipeline: Pipeline
    components: list[Component]

    def retune(self, config: TrackerConfig) -> None:
        """Give each component the new values of its live settings."""
        values = config.values()
        for component in self.components:
            component.settings = with_live_values(component.settings, values)


def build_stages(config: TrackerConfig, frame: PreparedFrame, pose: Array) -> Stages:
    """Return stages that have learned the target at ``pose``."""
    runtime.warm_allocator()
    return _Builder(config, frame, pose).stages()


def check_ready(config: TrackerConfig) -> None:
    """Load what a configuration needs, or raise ValueError with what is missing."""
    frame = PreparedFrame(np.zeros((32, 32), np.uint8))
    build_stages(config, frame, geometry.from_box((8, 8, 16, 16), frame))


class _Builder:
    """The only place that turns the names in ``stages.*`` into objects."""

    def __init__(self, config: TrackerConfig, frame: PreparedFrame, pose: Array) -> None:
        self._values = config.values()
        self._stages = self._read(StageSettings)
        self._random = np.random.default_rng(config.seed)
        self._marked = frame, pose
        self._components: list[Component] = []

    def stages(self) -> Stages:
        is_dense = self._stages.filter == 'dense_elm'
        pipeline = self._dense_pipeline() if is_dense else self._particle_pipeline()
        camera = self._add(CameraChanges(self._read(CameraSettings), self._marked[0]))
        return Stages(camera, pipeline, self._components)

    def _particle_pipeline(self) -> ParticlePipeline:
        particles = self._add(Particles(self._read(ParticleSettings), self._random))
        unfiltered = self._stages.filter == 'none'
        filter_ = sample_filter.NoFilter(self._extractor) if unfiltered else self._sample_filter()
        choosers: dict[str, Callable[[], Chooser]] = {
            'least_error': lambda: LeastErrorChooser(*self._sparse_model()),
            'contrast': self._contrast_chooser,
            'confidence': ConfidenceChooser,
        }
        parts = particles, filter_, choosers[self._stages.chooser](), self._components.copy()
        return self._add(ParticlePipeline(self._read(LearningSettings), *parts, self._marked[1]))

    def _dense_pipeline(self) -> DensePipeline:
        presence, marked = self._read(PresenceSettings), self._marked
        with_network, network = self._stages.network != 'none', self._read(NetworkSettings)
        fitted = fitted_for(presence.model, with_network)
        distractors = Distractors(self._read(DistractorSettings), *marked)
        models = Models(
            fitted,
            self._dense_measurer(distractors.settings.distance),
            ColourMeasurer(self._colours, fitted.sides, *marked),
            self._add(NetworkMeasurer(network, *marked)) if with_network else None,
            self._add(distractors),
            self._add(Motion(self._read(MotionSettings), marked[0])),
            self._add(Search(self._read(SearchSettings), self._colours, self._random, *marked)),
            self._add(Fusion(self._read(FusionSettings))),
        )
        return self._add(DensePipeline(presence, models, self._components.copy(), *marked))

    @cached_property
    def _colours(self) -> ColourModel:
        return self._add(ColourModel(self._read(ColourSettings), *self._marked))

    @cached_property
    def _extractor(self) -> PatchExtractor:
        settings = self._read(PatchSettings)
        if settings.kind == 'channels':
            return ChannelPatches(settings, self._read(ChannelSettings), self._colours)
        return GreyPatches(settings)

    def _dense_measurer(self, peak_distance: float) -> DenseMeasurer:
        grid = CellGrid(self._read(WindowSettings), self._marked[1])
        target = geometry.sample_around(*self._marked, span=(1, 1), pixels=16)
        features = CellFeatures(self._read(FeatureSettings), grid.cells, target, self._random)
        stencil = self._add(refiner.Stencil(self._read(refiner.StencilSettings)))
        sparse = self._read(refiner.RefineSettings), *self._sparse_model(), self._extractor
        parts = grid, features, self._colours, stencil, self._add(refiner.Refiner(*sparse))
        stage = DenseMeasurer(self._read(DenseSettings), *parts, peak_distance)
        stage.start(*self._marked)
        return self._add(stage)

    def _sample_filter(self) -> sample_filter.SampleFilter:
        settings, nodes = self._read(sample_filter.FilterSettings), self._read(ElmSettings)
        parts = self._classifier(), self._extractor, self._random
        stage = sample_filter.SampleFilter(settings, *parts, nodes.hidden_nodes)
        stage.start(*self._marked)
        return self._add(stage)

    def _classifier(self) -> sample_filter.Classifier:
        if self._stages.filter == 'elm':
            return Elm(self._read(ElmSettings), self._extractor.length, self._random)
        train = {'svm': kernel_machines.train_svm, 'lssvm': kernel_machines.train_lssvm}
        settings = self._read(kernel_machines.SvmSettings)
        return kernel_machines.KernelMachine(settings, train[self._stages.filter])

    def _contrast_chooser(self) -> ContrastChooser:
        settings = self._read(BackgroundSettings)
        stage = ContrastChooser(settings, *self._sparse_model(), self._extractor, self._random)
        stage.start(*self._marked)
        return self._add(stage)

    def _sparse_model(self) -> tuple[SparseCoder, Dictionary]:
        settings = self._read(templates.TemplateSettings)
        first = templates.first_templates(settings, self._extractor, *self._marked, self._random)
        dictionaries: dict[str, Callable[[], Dictionary]] = {
            'recent': lambda: RecentTemplates(first, settings.permanent, settings.alike_within),
            'learned': lambda: self._learned_templates(first),
        }
        dictionary = dictionaries[self._stages.dictionary]()
        self._add(templates.TemplateUpdater(settings, dictionary, self._extractor))
        return self._add(SparseCoder(self._read(SparseSettings))), dictionary

    def _learned_templates(self, first: Array) -> LearnedTemplates:
        learning, sparsity = self._read(DictionarySettings), self._read(SparseSettings).sparsity
        non_negative = self._read(PatchSettings).kind == 'raw'
        return self._add(LearnedTemplates(learning, first, sparsity, non_negative))

    def _read(self, group: type[_Group]) -> _Group:
        return read_group(self._values, group)

    def _add(self, component: _Component) -> _Component:
        self._components.append(component)
        return component

"""Build the stages that a configuration asks for, trained on the marked frame."""

from typing import Any, TypeVar

import numpy as np

from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.background import BackgroundSettings, ContrastChooser
from elm_sparse_tracker.core.chooser import ConfidenceChooser, LeastErrorChooser
from elm_sparse_tracker.core.config import SETTINGS, TrackerConfig, read_group
from elm_sparse_tracker.core.dictionary_learning import DictionarySettings, LearnedTemplates
from elm_sparse_tracker.core.elm import Elm, ElmSettings
from elm_sparse_tracker.core.gate import ConfidenceGate, LearningSettings
from elm_sparse_tracker.core.kernel_machines import (
    KernelMachine,
    SvmSettings,
    train_lssvm,
    train_svm,
)
from elm_sparse_tracker.core.particles import Particles, ParticleSettings
from elm_sparse_tracker.core.patches import PatchCutter, PatchSettings
from elm_sparse_tracker.core.presets import StageSettings
from elm_sparse_tracker.core.sample_filter import Classifier, FilterSettings, NoFilter, SampleFilter
from elm_sparse_tracker.core.sparse_coding import SparseCoder, SparseSettings
from elm_sparse_tracker.core.stages import Chooser, Cutter, Filter, Judge, Learner, Proposal
from elm_sparse_tracker.core.templates import (
    Dictionary,
    RecentTemplates,
    TemplateSettings,
    TemplateUpdater,
    first_templates,
)

_Part = TypeVar('_Part')


class Pipeline:
    """The stages that follow one target. This is the only place that reads ``stages.*``."""

    def __init__(self, config: TrackerConfig, frame: Image, pose: Array) -> None:
        self._values = config.values()
        self._stages = self._read(StageSettings)
        self._random = np.random.default_rng(config.seed)
        self._parts: list[Any] = []
        self._cutter: Cutter = PatchCutter(self._read(PatchSettings))

        self.proposal: Proposal = self._add(Particles(self._read(ParticleSettings), self._random))
        self.filter: Filter = self._add(self._filter(frame, pose))
        self.chooser: Chooser = self._add(self._chooser(frame, pose))
        self.judge: Judge = self._add(ConfidenceGate(self._read(LearningSettings)))
        self.learners = [part for part in self._parts if isinstance(part, Learner)]

    def retune(self, config: TrackerConfig) -> None:
        """Give each part the new values of its live settings."""
        self._values |= {
            name: value for name, value in config.values().items() if SETTINGS[name].live
        }
        for part in self._parts:
            if hasattr(part, 'settings'):
                part.settings = self._read(type(part.settings))

    def _filter(self, frame: Image, pose: Array) -> Filter:
        if self._stages.filter == 'none':
            return NoFilter(self._cutter)
        samples = self._read(ElmSettings).hidden_nodes
        settings = self._read(FilterSettings)
        stage = SampleFilter(settings, self._classifier(), self._cutter, self._random, samples)
        stage.start(frame, pose)
        return stage

    def _classifier(self) -> Classifier:
        if self._stages.filter == 'elm':
            return Elm(self._read(ElmSettings), self._cutter.length, self._random)
        train = {'svm': train_svm, 'lssvm': train_lssvm}[self._stages.filter]
        return KernelMachine(self._read(SvmSettings), train)

    def _chooser(self, frame: Image, pose: Array) -> Chooser:
        if self._stages.chooser == 'confidence':
            return ConfidenceChooser()
        coder = self._add(SparseCoder(self._read(SparseSettings)))
        dictionary = self._add(self._dictionary(frame, pose))
        self._add(TemplateUpdater(self._read(TemplateSettings), dictionary, self._cutter))
        if self._stages.chooser == 'least_error':
            return LeastErrorChooser(coder, dictionary)
        settings = self._read(BackgroundSettings)
        stage = ContrastChooser(settings, coder, dictionary, self._cutter, self._random)
        stage.start(frame, pose)
        return stage

    def _dictionary(self, frame: Image, pose: Array) -> Dictionary:
        settings = self._read(TemplateSettings)
        first = first_templates(settings, self._cutter, frame, pose, self._random)
        if self._stages.dictionary == 'recent':
            return RecentTemplates(first, settings.permanent)
        sparsity = self._read(SparseSettings).sparsity
        non_negative = self._read(PatchSettings).kind == 'raw'
        return LearnedTemplates(self._read(DictionarySettings), first, sparsity, non_negative)

    def _read(self, group: type[_Part]) -> _Part:
        return read_group(self._values, group)

    def _add(self, part: _Part) -> _Part:
        self._parts.append(part)
        return part

"""Build the stages that a configuration asks for, trained on the marked frame."""

import numpy as np

from elm_sparse_tracker.core import pose as poses_
from elm_sparse_tracker.core.config import *
from elm_sparse_tracker.core.chooser import SparseChooser
from elm_sparse_tracker.core.elm import Elm
from elm_sparse_tracker.core.gate import ConfidenceGate
from elm_sparse_tracker.core.particles import Particles
from elm_sparse_tracker.core.patches import PatchCutter
from elm_sparse_tracker.core.sample_filter import SampleFilter
from elm_sparse_tracker.core.templates import RecentTemplates


class Pipeline:
    def __init__(self, config, frame, pose):
        self._values = config.values()
        g = lambda c: read_group(self._values, c)
        random = np.random.default_rng(config.seed)
        cutter = PatchCutter(g(PatchSettings))
        self.proposal = Particles(g(ParticleSettings), random)
        self.filter = SampleFilter(g(FilterSettings), Elm(g(ElmSettings), cutter.length, random), cutter, random, g(ElmSettings).hidden_nodes)
        self.filter.start(frame, pose)
        t = g(TemplateSettings)
        offsets = random.uniform(-t.jitter, t.jitter, (t.count, 2))
        offsets[0] = 0
        self.chooser = SparseChooser(g(SparseSettings), RecentTemplates(t, cutter.cut(frame, poses_.shifted(pose, offsets))))
        self.judge = ConfidenceGate(g(LearningSettings))

    def retune(self, config):
        self._values |= {n: v for n, v in config.values().items() if SETTINGS[n].live}
        for stage in (self.proposal, self.filter, self.chooser, self.judge):
            stage.settings = read_group(self._values, type(stage.settings))

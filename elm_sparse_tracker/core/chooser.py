"""Choose among the candidates by constrained sparse representation (section 3.3)."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from elm_sparse_tracker.core import coders, graphs
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Candidates, Choice, Schedule, Verdict
from elm_sparse_tracker.core.templates import TemplateSettings

_SOLVERS = {
    'trivial': coders.solve_with_trivial_templates,
    'huber': coders.solve_huber,
    'multiplicative': coders.solve_multiplicative,
}


@dataclass(frozen=True)
class SparseSettings:
    """The problem (24), and how it is solved."""

    coder: str = setting('trivial', 'x', choices=tuple(_SOLVERS))
    graph: str = setting('confidence', 'x', choices=('confidence', 'neighbours', 'none'))
    neighbours: int = setting(5, 'x', 1, 100, symbol='K', live=True)
    sparsity: float = setting(0.1, 'x', 1e-5, 10.0, symbol='lambda', live=True)
    manifold: float = setting(0.1, 'x', 0.0, 10.0, symbol='gamma', live=True)
    iterations: int = setting(5, 'x', 1, 2000, symbol='k', live=True)
    tolerance: float = setting(0.0, 'x', 0.0, 1.0, live=True)


class Dictionary(Protocol):
    settings: TemplateSettings
    templates: Array

    def observe(self, patch: Array) -> None: ...
    def update(self, patch: Array) -> None: ...


class SparseChooser:
    def __init__(self, settings: SparseSettings, dictionary: Dictionary) -> None:
        self.settings = settings
        self._dictionary = dictionary
        self._schedule = Schedule()

    def choose(self, frame: Image, candidates: Candidates) -> Choice:
        s = self.settings
        templates = self._dictionary.templates
        problem = coders.Problem(candidates.patches, templates, graphs.confidence_graph(candidates.confidences), s.sparsity, s.manifold)
        codes = _SOLVERS[s.coder](problem, s.iterations, s.tolerance)[:, : len(templates)]
        residuals = candidates.patches - codes @ templates
        errors = np.einsum('ij,ij->i', residuals, residuals)
        best = int(errors.argmin())
        return Choice(candidates.poses[best], candidates.patches[best], float(candidates.confidences[best]), 1 - float(errors[best]))

    def learn(self, frame: Image, choice: Choice, verdict: Verdict) -> None:
        if self._schedule.due(self._dictionary.settings.interval, verdict.sure):
            self._dictionary.update(choice.patch)

"""Online robust dictionary learning: templates that are fitted, rather than replaced."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.sparse import solvers
from elm_sparse_tracker.core.sparse.graphs import empty_graph
from elm_sparse_tracker.core.stages import Component

_CODING_ITERATIONS = 20
_MOST_HALVINGS = 30
_SETTLED = 1e-3


@dataclass(frozen=True)
class DictionarySettings:
    """How the learned dictionary follows the tracked patches."""

    # fmt: off
    batch: int = setting(5, 1, 100, doc='Newest tracked patches that an update learns from.')
    memory: float = setting(0.99, 0.0, 1.0, live=True,
        doc='Share of the earlier evidence that an update keeps.')
    step: float = setting(0.2, 1e-6, 10.0, live=True,
        doc='First length of the gradient step; it is halved until the objective falls.')
    rounds: int = setting(5, 1, 100, live=True,
        doc='Most rounds of coding and stepping in an update.')


@dataclass(frozen=True)
class Evidence:
    """The weighted least squares u_i' A_i u_i / 2 - b_i' u_i of each pixel's row of templates."""

    curvature: Array
    """A, (d, n, n)."""
    target: Array
    """b, (d, n)."""

    def plus(self, patches: Array, codes: Array, weights: Array) -> 'Evidence':
        """Add patches (d, m) with their codes (n, m) and each pixel's weights (d, m)."""
        pairs = np.einsum('am,bm->mab', codes, codes)
        return Evidence(
            self.curvature + np.tensordot(weights, pairs, axes=1),
            self.target + (weights * patches) @ codes.T,
        )

    def gradient(self, templates: Array) -> Array:
        """Return A_i u_i - b_i for each row of templates (d, n)."""
        return np.einsum('iab,ib->ia', self.curvature, templates) - self.target

    def objective(self, templates: Array) -> float:
        """Return the sum over the pixels."""
        return float(np.sum((self.gradient(templates) - self.target) * templates, dtype=float)) / 2


class LearnedTemplates(Component[DictionarySettings]):
    """Templates (d, n) that minimise the Huber loss of the patches seen so far."""

    def __init__(
        self, settings: DictionarySettings, first: Array, sparsity: float, non_negative: bool
    ) -> None:
        self.settings = settings
        self.templates = first
        self.batch = settings.batch
        self._sparsity = sparsity
        self._non_negative = non_negative
        self._observed: deque[Array] = deque(maxlen=settings.batch)
        pixels, count = first.shape
        nothing = Evidence(np.zeros((pixels, count, count), first.dtype), np.zeros_like(first))
        # Each first template explains itself, which anchors the dictionary to the marked target.
        weights = np.full_like(first, 2 / sparsity)
        self._evidence = nothing.plus(first, np.eye(count, dtype=first.dtype), weights)

    def observe(self, patch: Array) -> None:
        """Keep a tracked patch (d,) for the next update."""
        self._observed.append(patch)

    def update(self) -> None:
        """Alternate between coding the batch and a projected gradient step, until settled."""
        patches = np.column_stack(self._observed)
        self._observed.clear()
        memory = self.settings.memory
        earlier = Evidence(memory * self._evidence.curvature, memory * self._evidence.target)
        step = self.settings.step
        for _ in range(self.settings.rounds):
            self._evidence = earlier.plus(patches, *self._code(patches))
            before = self.templates
            step = self._descend(step)
            if np.linalg.norm(self.templates - before) <= _SETTLED * np.linalg.norm(before):
                break

    def _code(self, patches: Array) -> tuple[Array, Array]:
        """Return the codes (n, m) and the weights W / delta (d, m)."""
        graph = empty_graph(patches.shape[1])
        problem = solvers.Problem(patches, self.templates, graph, self._sparsity, manifold=0.0)
        codes = solvers.solve_huber(problem, _CODING_ITERATIONS, _SETTLED)
        threshold = self._sparsity / 2
        return codes, solvers.huber_weights(patches - self.templates @ codes, threshold) / threshold

    def _descend(self, step: float) -> float:
        """Take the longest step that lowers the objective, and return its length."""
        objective = self._evidence.objective(self.templates)
        gradient = self._evidence.gradient(self.templates)
        for _ in range(_MOST_HALVINGS):
            moved = self.templates - step * gradient
            if self._non_negative:
                moved = np.maximum(moved, 0)
            moved /= np.maximum(np.linalg.norm(moved, axis=0), 1)
            if self._evidence.objective(moved) <= objective:
                self.templates = moved
                break
            step /= 2
        return step

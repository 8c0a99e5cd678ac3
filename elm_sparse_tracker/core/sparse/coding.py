"""Pose the constrained sparse problem (24) for a frame's candidates, and solve it."""

from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.kernels import kernel
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.sparse import graphs, solvers
from elm_sparse_tracker.core.stages import Candidates, Component

_SOLVERS = {
    'trivial': solvers.solve_with_trivial_templates,
    'huber': solvers.solve_huber,
    'multiplicative': solvers.solve_multiplicative,
}


@dataclass(frozen=True)
class SparseSettings:
    """The constrained sparse representation, and how it is solved."""

    # fmt: off
    coder: str = setting('trivial', choices=tuple(_SOLVERS),
        doc='trivial is Algorithm 1; huber minimises the trivial templates out, and is much '
        'faster; multiplicative does that by the update of the supplement, on raw patches '
        'only.')
    graph: str = setting('confidence', choices=('confidence', 'neighbours', 'none'),
        symbol='B', live=True,
        doc="Which candidates should have similar codes: those near in the filter's confidence, "
        'nearest neighbours in appearance, or none.')
    neighbours: int = setting(5, 1, 100, symbol='K', live=True,
        doc='Neighbours of a candidate in the graph of neighbours.')
    sparsity: float = setting(0.1, 1e-4, 10.0, symbol='lambda', live=True,
        doc='Cost of a code. A pixel whose error exceeds half of it counts as an outlier.')
    manifold: float = setting(0.1, 0.0, 10.0, symbol='gamma', live=True,
        doc='How strongly similar candidates are pulled toward similar codes.')
    iterations: int = setting(5, 1, 2000, symbol='k', live=True,
        doc='Most iterations of the coder.')
    tolerance: float = setting(0.0, 0.0, 1.0, live=True,
        doc='The coder stops once the codes change by less than this share.')


class SparseCoder(Component[SparseSettings]):
    """Codes candidates over templates, with the solver and the graph that the settings name."""

    def encode(self, patches: Array, templates: Array, confidences: Array) -> Array:
        """Return the codes (n, r) of patches (d, r) over templates (d, n)."""
        settings = self.settings
        graph = self._graph(patches, confidences)
        problem = solvers.Problem(patches, templates, graph, settings.sparsity, settings.manifold)
        return _SOLVERS[settings.coder](problem, settings.iterations, settings.tolerance)

    def fits(self, candidates: Candidates, templates: Array) -> Array:
        """Code all the candidates at once, and return the share (r,) of each that is explained."""
        settings = self.settings
        if (settings.coder, settings.graph, settings.tolerance) == ('trivial', 'confidence', 0):
            factor = graphs.confidence_factor(candidates.confidences)
            values = settings.sparsity, settings.manifold, settings.iterations
            return trivial_fits(candidates.patches, templates, factor, *values)
        patches = np.ascontiguousarray(candidates.patches.T)
        codes = self.encode(patches, templates, candidates.confidences)
        return explained_share(patches, templates @ codes)

    def _graph(self, patches: Array, confidences: Array) -> graphs.Graph:
        if self.settings.graph == 'confidence':
            return graphs.confidence_graph(confidences)
        if self.settings.graph == 'neighbours':
            return graphs.neighbour_graph(patches.T, self.settings.neighbours)
        return graphs.empty_graph(len(confidences))


@kernel
def huber_codes(
    patches: Array,
    templates: Array,
    confidences: Array,
    sparsity: float,
    manifold: float,
    iterations: int,
) -> tuple[Array, Array]:
    """Return the Huber codes (r, n) of patches (r, d) under the graph (22), and the fits (r,)."""
    graph = graphs.confidence_graph(confidences)
    problem = solvers.Problem(patches.T, templates, graph, sparsity, manifold)
    codes = solvers.solve_huber(problem, iterations, 0)
    return codes.T, explained_share(patches.T, templates @ codes)


@kernel
def trivial_fits(
    patches: Array,
    templates: Array,
    factor: Array,
    sparsity: float,
    manifold: float,
    iterations: int,
) -> Array:
    """Return the explained share (r,) of patches (r, d), by Algorithm 1 and B = factor' factor."""
    columns = np.ascontiguousarray(patches.T)
    problem = solvers.Problem(columns, templates, graphs.factored_graph(factor), sparsity, manifold)
    codes = solvers.solve_with_trivial_templates(problem, iterations, 0.0)
    return explained_share(columns, templates @ codes)


def explained_share(patches: Array, explained: Array) -> Array:
    """Return |y|^2 - |y - T a|^2 (r,) for columns of (d, r).

    For a unit patch that is 1 minus the error of (8). A blank patch, which has no error, gets 0.
    """
    return np.einsum('ij,ij->j', explained, 2 * patches - explained).clip(0, 1)

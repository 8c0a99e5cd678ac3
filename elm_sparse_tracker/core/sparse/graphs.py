"""Which candidates should have similar codes: the Laplacian L = Gamma - B of section 3.3.1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.runtime import scipy_linalg

_RANK_TOLERANCE = 1e-6
_FEW = 16


@dataclass(frozen=True)
class Graph:
    """Symmetric similarities B (r, r), held in whichever form multiplies fastest."""

    degrees: Array
    """The row sums Gamma (r,) of B."""
    spread: Callable[[Array, float], Array]
    """Returns the new array c A B, for codes A (k, r) and a number c."""
    bound: float
    """An upper bound of L's largest eigenvalue."""

    def laplacian(self, codes: Array, weight: float) -> Array:
        """Return weight * A L for codes A (k, r)."""
        product = self.spread(codes, -weight)
        product += codes * (weight * self.degrees)
        return product


def confidence_graph(confidences: Array) -> Graph:
    """Build B_ij = exp(-(p_i - p_j)^2) of (22) from the filter's confidences (r,).

    B is positive semi-definite, so no eigenvalue of L exceeds the largest degree.
    """
    if len(confidences) > _FEW:
        return factored_graph(confidence_factor(confidences))
    whole = _similarities(confidences).astype(confidences.dtype)
    degrees = whole.sum(axis=0)
    return Graph(degrees, lambda codes, c: codes @ (c * whole), float(degrees.max()))


def confidence_factor(confidences: Array) -> Array:
    """Return F (k, r) with B = F' F. A smooth kernel of one scalar has a rank k of about five."""
    lapack = scipy_linalg().lapack
    triangle, pivots, rank, _ = lapack.dpstrf(_similarities(confidences), tol=_RANK_TOLERANCE)
    factor = np.empty((rank, len(confidences)), confidences.dtype)
    factor[:, pivots - 1] = np.triu(triangle[:rank])
    return factor


def factored_graph(factor: Array) -> Graph:
    """Keep B = F' F as its factor (k, r)."""
    degrees = factor.sum(axis=1) @ factor
    return Graph(degrees, lambda codes, c: (codes @ factor.T) @ (c * factor), float(degrees.max()))


def neighbour_graph(patches: Array, neighbours: int) -> Graph:
    """Link each of the unit patches (r, d) to its nearest ones, with weight 1 both ways."""
    from scipy import sparse

    neighbours = min(neighbours, len(patches) - 1)
    closeness = patches @ patches.T
    np.fill_diagonal(closeness, -np.inf)
    nearest = np.argpartition(-closeness, neighbours, axis=1)[:, :neighbours]
    chosen = np.zeros_like(closeness)
    np.put_along_axis(chosen, nearest, 1, axis=1)
    mutual = np.maximum(chosen, chosen.T)
    degrees, links = mutual.sum(axis=1), sparse.csr_matrix(mutual)
    return Graph(degrees, lambda codes, c: codes @ (c * links), 2 * float(degrees.max()))


def empty_graph(count: int) -> Graph:
    """Leave the codes of ``count`` candidates independent."""
    return Graph(np.zeros(count, np.float32), lambda codes, c: np.zeros_like(codes), 0.0)


def _similarities(confidences: Array) -> Array:
    values = confidences.astype(np.float64)
    return np.exp(-(np.subtract.outer(values, values) ** 2))

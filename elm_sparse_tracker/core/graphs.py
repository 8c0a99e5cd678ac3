"""Which candidates should have similar codes: the Laplacian L = Gamma - B of section 3.3.1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from elm_sparse_tracker.core.arrays import Array

_RANK_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Graph:
    """Similarities B (N, N), held in whichever form multiplies fastest."""

    degrees: Array
    """The row sums Gamma of B, as a column (N, 1)."""
    spread: Callable[[Array], Array]
    """Returns the new array B A for codes A (N, k)."""
    bound: float
    """An upper bound of L's largest eigenvalue."""

    def laplacian(self, codes: Array) -> Array:
        """Return L A for codes A (N, k)."""
        return self.degrees * codes - self.spread(codes)


def confidence_graph(confidences: Array) -> Graph:
    """Build B_ij = exp(-(p_i - p_j)^2) of (22) from the filter's confidences (N,).

    A smooth kernel of one scalar has a numerical rank of about five, so B is kept as F F'. It is
    also positive semi-definite, so no eigenvalue of L exceeds the largest degree.
    """
    values = confidences.astype(np.float64)
    similarities = np.exp(-(np.subtract.outer(values, values) ** 2))
    triangle, pivots, rank, _ = lapack.dpstrf(similarities, tol=_RANK_TOLERANCE)
    factor = np.empty((len(values), rank), confidences.dtype)
    factor[pivots - 1] = np.triu(triangle[:rank]).T
    degrees = similarities.sum(axis=1, keepdims=True).astype(confidences.dtype)
    return Graph(degrees, lambda codes: factor @ (factor.T @ codes), float(degrees.max()))


def neighbour_graph(patches: Array, neighbours: int) -> Graph:
    """Link each of the unit patches (N, d) to its nearest ones, with weight 1 both ways."""
    count = len(patches)
    neighbours = min(neighbours, count - 1)
    closeness = patches @ patches.T
    np.fill_diagonal(closeness, -np.inf)
    nearest = np.argpartition(-closeness, neighbours, axis=1)[:, :neighbours]
    links = np.zeros_like(closeness)
    np.put_along_axis(links, nearest, 1, axis=1)
    links = np.maximum(links, links.T)
    degrees = links.sum(axis=1, keepdims=True)
    return Graph(degrees, sparse.csr_matrix(links).dot, 2 * float(degrees.max()))


def empty_graph(count: int) -> Graph:
    """Leave the codes of ``count`` candidates independent."""
    return Graph(np.zeros((count, 1), np.float32), np.zeros_like, 0.0)

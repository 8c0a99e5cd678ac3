"""Three solvers for the non-negative sparse codes of (24).

Everything is stored by rows, the transpose of the paper: patches Y are (N, d), templates T are
(n, d) and codes A are (N, n).
"""

from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.apg import accelerate
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.graphs import Graph

_TINY = 1e-12


@dataclass(frozen=True)
class Problem:
    """Minimise |Y - A D|^2 + lambda sum(A) + gamma tr(A' L A) over A >= 0, with D = [T; I; -I]."""

    patches: Array
    templates: Array
    graph: Graph
    sparsity: float
    manifold: float

    def lipschitz(self, trivial: bool) -> float:
        """Return a step constant xi for which APG converges, with or without I and -I."""
        largest = float(np.linalg.eigvalsh(self.templates @ self.templates.T)[-1])
        return 2 * (largest + 2 * trivial + self.manifold * self.graph.bound) + _TINY


def gradient_step(problem: Problem, codes: Array, length: float) -> Array:
    """Return A - length * grad F(A), with the gradient (28), for codes (N, n + 2d) over D.

    The identity is never formed, and ``codes`` is overwritten.
    """
    count, pixels = problem.templates.shape
    target, plus, minus = slice(count), slice(count, count + pixels), slice(count + pixels, None)
    residuals = codes[:, target] @ problem.templates
    residuals += codes[:, plus]
    residuals -= codes[:, minus]
    residuals -= problem.patches
    residuals *= 2 * length
    if problem.manifold and problem.graph.bound:
        smoothing = 2 * length * problem.manifold
        pull = problem.graph.spread(codes)
        pull *= smoothing
        codes *= 1 - smoothing * problem.graph.degrees
        codes += pull
    codes[:, target] -= residuals @ problem.templates.T
    codes[:, plus] -= residuals
    codes[:, minus] += residuals
    codes -= length * problem.sparsity
    return codes


def solve_with_trivial_templates(problem: Problem, iterations: int, tolerance: float) -> Array:
    """Run Algorithm 1, and return the codes (N, n + 2d) with the target's first."""
    count, pixels = problem.templates.shape
    length = 1 / problem.lipschitz(trivial=True)

    def step(codes: Array) -> Array:
        return _without_negatives(gradient_step(problem, codes, length))

    start = np.zeros((len(problem.patches), count + 2 * pixels), problem.patches.dtype)
    return accelerate(step, start, iterations, tolerance)


def solve_huber(problem: Problem, iterations: int, tolerance: float) -> Array:
    """Return the target's codes (N, n), by APG with the trivial codes minimised out.

    What remains of them is twice the Huber loss with threshold lambda / 2 (A9), whose gradient
    clips the residual. The Laplacian acts on the target's codes alone.
    """
    length = 1 / problem.lipschitz(trivial=False)
    threshold = problem.sparsity / 2

    def step(codes: Array) -> Array:
        residuals = codes @ problem.templates
        residuals -= problem.patches
        slope = residuals.clip(-threshold, threshold, out=residuals) @ problem.templates.T
        slope += threshold + problem.manifold * problem.graph.laplacian(codes)
        return _without_negatives(codes - 2 * length * slope)

    return accelerate(step, _first_guess(problem), iterations, tolerance)


def solve_multiplicative(problem: Problem, iterations: int, tolerance: float) -> Array:
    """Minimise what ``solve_huber`` does by the supplement's update; Y and T must be >= 0."""
    codes = np.maximum(_first_guess(problem), 1e-3)  # A code that starts at 0 stays there.
    for _ in range(iterations):
        previous, codes = codes, multiplicative_update(problem, codes)
        if np.linalg.norm(codes - previous) <= tolerance * np.linalg.norm(codes):
            break
    return codes


def multiplicative_update(problem: Problem, codes: Array) -> Array:
    """Take one step from (A16) and (A17) on codes (N, n); it never raises the objective.

    The Laplacian's negative part joins the numerator, and its diagonal the denominator.
    """
    threshold = problem.sparsity / 2
    explained = codes @ problem.templates
    weights = huber_weights(problem.patches - explained, threshold)
    rise = (weights * problem.patches) @ problem.templates.T
    fall = (weights * explained) @ problem.templates.T + threshold
    rise += problem.manifold * _without_negatives(problem.graph.spread(codes))
    fall += problem.manifold * problem.graph.degrees * codes
    return codes * rise / fall


def huber_weights(residuals: Array, threshold: float) -> Array:
    """Return W of (A12): 1 for small residuals, and less for outliers."""
    return threshold / np.maximum(np.abs(residuals), threshold)


def _first_guess(problem: Problem) -> Array:
    """Codes in proportion to each template's likeness, scaled to fit by least squares."""
    likeness = _without_negatives(problem.patches @ problem.templates.T)
    overlap = likeness @ (problem.templates @ problem.templates.T)
    scale = (likeness**2).sum(axis=1) / ((likeness * overlap).sum(axis=1) + _TINY)
    return likeness * scale[:, None]


def _without_negatives(values: Array) -> Array:
    return np.maximum(values, 0, out=values)

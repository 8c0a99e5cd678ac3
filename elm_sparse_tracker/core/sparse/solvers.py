"""Three solvers for the non-negative sparse codes of (24).

As in the paper, a candidate is a column: patches Y are (d, r), templates T are (d, n), and the
codes A are (n, r), with any trivial ones below.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import TINY, Array
from elm_sparse_tracker.core.sparse.apg import accelerate
from elm_sparse_tracker.core.sparse.graphs import Graph


@dataclass(frozen=True)
class Problem:
    """Minimise |Y - D A|^2 + lambda sum(A) + gamma tr(A L A') over A >= 0, with D = [T, I, -I]."""

    patches: Array
    templates: Array
    graph: Graph
    sparsity: float
    manifold: float

    @property
    def threshold(self) -> float:
        """The residual, lambda / 2, from which a trivial template is the cheaper explanation."""
        return self.sparsity / 2

    @cached_property
    def gram(self) -> Array:
        """T' T, (n, n)."""
        return self.templates.T @ self.templates

    def lipschitz(self, trivial: bool) -> float:
        """Return a step constant xi for which APG converges, with or without I and -I."""
        # A bound of sigma_max(T)^2 (Gershgorin), and a close one, since the templates are alike.
        largest = float(np.abs(self.gram).sum(axis=1).max())
        return 2 * (largest + 2 * trivial + self.manifold * self.graph.bound) + TINY


class TrivialTemplates:
    """The columns of [I, -I] that some candidate uses; typically a fifth of them.

    A row of codes stays zero until a residual at its pixel exceeds lambda / 2. Leaving the other
    rows out therefore changes nothing but the cost.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.used = np.empty(0, int)
        """Indices into [I, -I], in the order of the rows of codes below the target's."""

    def gradient(self, codes: Array) -> Array:
        """Return grad F of (28), with a further row for each template that it brings into use."""
        problem = self._problem
        pixels, count = problem.templates.shape
        threshold = problem.threshold
        trivial, plus = codes[count:], self.used < pixels
        residuals = problem.templates @ codes[:count]
        residuals -= problem.patches
        residuals[self.used[plus]] += trivial[plus]
        residuals[self.used[~plus] - pixels] -= trivial[~plus]

        wanted = np.append((residuals < -threshold).any(1), (residuals > threshold).any(1))
        wanted[self.used] = False
        self.used = np.append(self.used, np.flatnonzero(wanted))

        slope = np.concatenate([problem.templates.T @ residuals, residuals[self.used % pixels]])
        slope[count:][self.used >= pixels] *= -1
        slope[: len(codes)] += problem.graph.laplacian(codes, problem.manifold)
        slope *= 2
        slope += problem.sparsity
        return slope


def solve_with_trivial_templates(problem: Problem, iterations: int, tolerance: float) -> Array:
    """Run Algorithm 1, and return the target's codes (n, r)."""
    count = problem.templates.shape[1]
    length = 1 / problem.lipschitz(trivial=True)
    trivial = TrivialTemplates(problem)

    def step(codes: Array) -> Array:
        moved = trivial.gradient(codes)
        moved *= -length
        moved[: len(codes)] += codes
        return _without_negatives(moved)

    start = np.zeros((count, problem.patches.shape[1]), problem.patches.dtype)
    return accelerate(step, start, iterations, tolerance)[:count]


def solve_huber(problem: Problem, iterations: int, tolerance: float) -> Array:
    """Return the target's codes (n, r), by APG with the trivial codes minimised out.

    What remains of them is twice the Huber loss with threshold lambda / 2 (A9), whose gradient
    clips the residual. The Laplacian acts on the target's codes alone.
    """
    length = 1 / problem.lipschitz(trivial=False)
    threshold = problem.threshold

    def step(codes: Array) -> Array:
        residuals: Array = problem.templates @ codes
        residuals -= problem.patches
        slope: Array = problem.templates.T @ _clipped(residuals, threshold)
        slope += threshold + problem.graph.laplacian(codes, problem.manifold)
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
    """Take one step from (A16) and (A17) on codes (n, r); it never raises the objective.

    The Laplacian's negative part joins the numerator, and its diagonal the denominator.
    """
    threshold = problem.threshold
    explained = problem.templates @ codes
    weights = huber_weights(problem.patches - explained, threshold)
    rise = problem.templates.T @ (weights * problem.patches)
    fall = problem.templates.T @ (weights * explained) + threshold
    rise += np.abs(problem.graph.spread(codes, problem.manifold))  # Rounding may dip below 0.
    fall += problem.manifold * problem.graph.degrees * codes
    return codes * rise / fall


def huber_weights(residuals: Array, threshold: float) -> Array:
    """Return W of (A12): 1 for small residuals, and less for outliers."""
    return threshold / np.maximum(np.abs(residuals), threshold)


def _first_guess(problem: Problem) -> Array:
    """Codes in proportion to each template's likeness, scaled to fit by least squares."""
    likeness = _without_negatives(problem.templates.T @ problem.patches)
    overlap = problem.gram @ likeness
    return likeness * ((likeness**2).sum(axis=0) / ((likeness * overlap).sum(axis=0) + TINY))


# OpenCV's thresholds work in place, three times as fast as numpy's maximum and clip.
def _without_negatives(values: Array) -> Array:
    return cv2.threshold(values, 0, 0, cv2.THRESH_TOZERO, values)[1]


def _clipped(values: Array, limit: float) -> Array:
    for _ in range(2):
        cv2.threshold(values, limit, 0, cv2.THRESH_TRUNC, values)
        np.negative(values, out=values)
    return values

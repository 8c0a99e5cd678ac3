"""The coders against dense, literal versions of the papers' equations and a general solver."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize

from elm_sparse_tracker.core.sparse import solvers
from elm_sparse_tracker.core.sparse.graphs import confidence_graph

PIXELS, TEMPLATES, CANDIDATES = 8, 3, 4
seeds = st.integers(0, 10_000)
sparsities = st.floats(0.02, 0.5)
manifolds = st.sampled_from([0.0, 0.1, 1.0])


class Case:
    """A small random problem, with D and L written out."""

    def __init__(self, seed, sparsity, manifold, signed=True):
        random = np.random.default_rng(seed)
        columns = random.random((PIXELS, TEMPLATES + CANDIDATES)) - 0.3 * signed
        columns /= np.linalg.norm(columns, axis=0)
        self.T, self.Y = columns[:, :TEMPLATES].copy(), columns[:, TEMPLATES:].copy()
        self.D = np.hstack([self.T, np.eye(PIXELS), -np.eye(PIXELS)])
        p = random.random(CANDIDATES)
        B = np.exp(-((p[:, None] - p) ** 2))
        self.L = np.diag(B.sum(axis=1)) - B
        self.sparsity, self.manifold, self.random = sparsity, manifold, random
        self.problem = solvers.Problem(self.Y, self.T, confidence_graph(p), sparsity, manifold)

    def objective(self, A):
        """F of (27)."""
        A = A.reshape(-1, CANDIDATES)
        error = np.sum((self.Y - self.D @ A) ** 2)
        return error + self.sparsity * A.sum() + self.manifold * np.trace(A @ self.L @ A.T)

    def huber_objective(self, V):
        """Twice (A9), with the Laplacian on the target's codes."""
        V = V.reshape(-1, CANDIDATES)
        r, delta = np.abs(self.Y - self.T @ V), self.sparsity / 2
        loss = np.where(r < delta, r**2 / 2, delta * r - delta**2 / 2).sum()
        return 2 * loss + self.sparsity * V.sum() + self.manifold * np.trace(V @ self.L @ V.T)

    def algorithm_1(self, iterations):
        xi = self.problem.lipschitz(trivial=True)
        A = last_A = np.zeros((self.D.shape[1], CANDIDATES))
        s = last_s = 1
        for _ in range(iterations):
            M = A + (last_s - 1) / s * (A - last_A)
            last_s, s = s, (1 + np.sqrt(1 + 4 * s**2)) / 2
            gradient = 2 * self.D.T @ (self.D @ M - self.Y) + self.sparsity
            gradient += self.manifold * M @ (self.L.T + self.L)
            last_A, A = A, np.maximum(0, M - gradient / xi)
        return A


def general_solver(objective, rows):
    start = np.full(rows * CANDIDATES, 0.1)
    options = {'ftol': 1e-14, 'gtol': 1e-9, 'maxfun': 10**6}
    return minimize(objective, start, bounds=[(0, None)] * len(start), options=options)


@given(seeds, sparsities, manifolds)
def test_the_gradient_matches_finite_differences(seed, sparsity, manifold):
    case = Case(seed, sparsity, manifold)
    trivial = solvers.TrivialTemplates(case.problem)
    trivial.used = np.arange(2 * PIXELS)
    A = case.random.random((TEMPLATES + 2 * PIXELS, CANDIDATES))
    expected = approx_fprime(A.ravel(), case.objective, 1e-7).reshape(A.shape)
    assert_allclose(trivial.gradient(A), expected, atol=1e-4)


@given(seeds, sparsities, manifolds, st.integers(1, 30))
def test_the_fast_path_equals_dense_algorithm_1(seed, sparsity, manifold, iterations):
    case = Case(seed, sparsity, manifold)
    codes = solvers.solve_with_trivial_templates(case.problem, iterations, 0.0)
    assert_allclose(codes, case.algorithm_1(iterations)[:TEMPLATES], atol=1e-5)


@given(seeds, sparsities, manifolds)
def test_the_step_constant_bounds_the_curvature(seed, sparsity, manifold):
    case = Case(seed, sparsity, manifold)
    curvature = 2 * np.linalg.norm(case.D, 2) ** 2 + 2 * manifold * np.linalg.norm(case.L, 2)
    assert case.problem.lipschitz(trivial=True) >= curvature - 1e-9


@pytest.mark.parametrize('manifold', [0.0, 0.3])
@pytest.mark.parametrize('seed', range(3))
def test_apg_converges_to_what_a_general_solver_finds(seed, manifold):
    case = Case(seed, 0.2, manifold)
    found = general_solver(case.objective, case.D.shape[1]).x.reshape(-1, CANDIDATES)
    codes = solvers.solve_with_trivial_templates(case.problem, 2000, 1e-9)
    assert_allclose(codes, found[:TEMPLATES], atol=1e-3)

    found = general_solver(case.huber_objective, TEMPLATES)
    assert case.huber_objective(solvers.solve_huber(case.problem, 2000, 1e-9)) <= found.fun + 1e-6


@given(seeds, sparsities)
def test_trivial_templates_equal_the_huber_loss(seed, sparsity):
    case = Case(seed, sparsity, manifold=0.0)
    V = case.random.random((TEMPLATES, CANDIDATES))
    r = case.Y - case.T @ V
    E = np.sign(r) * np.maximum(np.abs(r) - sparsity / 2, 0)
    A = np.vstack([V, np.maximum(E, 0), np.maximum(-E, 0)])
    assert case.objective(A) == pytest.approx(case.huber_objective(V))

    with_trivial = solvers.solve_with_trivial_templates(case.problem, 600, 1e-6)
    with_huber = solvers.solve_huber(case.problem, 600, 1e-6)
    assert case.huber_objective(with_trivial) == pytest.approx(
        case.huber_objective(with_huber), abs=1e-4
    )


@given(seeds, sparsities, manifolds)
def test_the_multiplicative_update_never_raises_the_objective(seed, sparsity, manifold):
    case = Case(seed, sparsity, manifold, signed=False)
    V = case.random.random((TEMPLATES, CANDIDATES)) + 0.01
    for _ in range(20):
        before, V = case.huber_objective(V), solvers.multiplicative_update(case.problem, V)
        assert case.huber_objective(V) <= before + 1e-9


@settings(max_examples=10)
@given(seeds, sparsities, manifolds)
def test_the_multiplicative_limit_meets_the_kkt_conditions(seed, sparsity, manifold):
    case = Case(seed, sparsity, manifold, signed=False)
    V = solvers.solve_multiplicative(case.problem, 20_000, 1e-7)
    gradient = approx_fprime(V.ravel(), case.huber_objective, 1e-8)
    assert V.min() >= 0
    assert gradient.min() > -1e-3
    assert np.abs(gradient * V.ravel()).max() < 1e-4

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from elm_sparse_tracker.core.sparse.graphs import confidence_graph, empty_graph, neighbour_graph

confidences = st.lists(st.floats(-3, 3), min_size=1, max_size=30).map(np.array)


@given(confidences)
def test_equation_23_holds(p):
    codes = np.random.default_rng(0).random((4, len(p)))
    pairwise = sum(
        np.sum((codes[:, i] - codes[:, j]) ** 2) * np.exp(-((p[i] - p[j]) ** 2))
        for i in range(len(p))
        for j in range(len(p))
    )
    trace = np.trace(confidence_graph(p).laplacian(codes, 1.0) @ codes.T)
    assert 2 * trace == pytest.approx(pairwise, abs=1e-3)


@given(confidences)
def test_the_bound_covers_the_largest_eigenvalue(p):
    graph = confidence_graph(p)
    assert np.linalg.eigvalsh(graph.laplacian(np.eye(len(p)), 1.0))[-1] <= graph.bound + 1e-9


@given(st.integers(1, 20), st.integers(1, 25), st.integers(0, 99))
def test_neighbours_are_the_nearest_by_distance(count, neighbours, seed):
    patches = np.random.default_rng(seed).normal(size=(count, 6))
    patches /= np.linalg.norm(patches, axis=1, keepdims=True)
    links = np.zeros((count, count))
    for i, patch in enumerate(patches):
        for j in np.argsort(np.linalg.norm(patches - patch, axis=1))[1 : neighbours + 1]:
            links[i, j] = links[j, i] = 1
    expected = np.diag(links.sum(axis=1)) - links
    graph = neighbour_graph(patches, neighbours)
    assert_allclose(graph.laplacian(np.eye(count), 1.0), expected)
    assert np.linalg.eigvalsh(expected)[-1] <= graph.bound + 1e-9


def test_the_empty_graph_pulls_nothing():
    assert not empty_graph(3).laplacian(np.ones((2, 3)) * [1, 2, 3], 1.0).any()

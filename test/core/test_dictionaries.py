"""The two kinds of template update, and the background templates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from elm_sparse_tracker.core.choosers.contrast import (
    BackgroundSettings,
    background_offsets,
    select_pixels,
)
from elm_sparse_tracker.core.sparse.dictionary_learning import (
    DictionarySettings,
    Evidence,
    LearnedTemplates,
)
from elm_sparse_tracker.core.sparse.templates import (
    RecentTemplates,
    TemplateSettings,
    TemplateUpdater,
)
from elm_sparse_tracker.core.stages import Choice, Status


def unit(columns):
    return columns / np.linalg.norm(columns, axis=0)


@pytest.mark.parametrize(
    ('permanent', 'expected'), [(1, [0, 3, 2]), (3, [0, 0, 0]), (9, [0, 0, 0])]
)
def test_the_oldest_replaceable_template_leaves(permanent, expected):
    dictionary = RecentTemplates(np.zeros((1, 3)), permanent, alike_within=0.5)
    for value in (1.0, 2.0, 3.0):
        dictionary.observe(np.array([value]))
        dictionary.update()
    assert dictionary.templates[0].tolist() == expected


def test_a_like_template_leaves_before_the_oldest_unless_it_is_permanent():
    dictionary = RecentTemplates(np.array([[0.0, 5.0, 9.0]]), 1, alike_within=0.5)
    for value, expected in [(9.25, [0, 5, 9.25]), (0.25, [0, 0.25, 9.25])]:
        dictionary.observe(np.array([value]))
        dictionary.update()
        assert dictionary.templates[0].tolist() == expected


class Notebook:
    """A dictionary and a extractor in one, for which a frame's number is its patch."""

    def __init__(self, batch):
        self.batch, self.updates = batch, [[]]

    def cut(self, frame, poses):
        return [frame]

    def observe(self, patch):
        self.updates[-1].append(patch)

    def update(self):
        self.updates.append([])


@pytest.mark.parametrize(
    ('batch', 'unsure', 'expected'),
    [
        (1, [], [[4], [8]]),
        (3, [], [[2, 3, 4], [6, 7, 8]]),
        (9, [], [[1, 2, 3, 4], [5, 6, 7, 8]]),
        (1, [4, 5], [[6]]),
        (3, [3, 4], [[2, 5]]),
    ],
)
def test_an_update_gets_its_batch_even_of_results_that_were_never_cut(batch, unsure, expected):
    notebook = Notebook(batch)
    updater = TemplateUpdater(TemplateSettings(interval=4), notebook, notebook)
    for frame in range(1, 9):
        choice = Choice(np.zeros(6), None)
        updater.learn(frame, choice, Status.UNCERTAIN if frame in unsure else Status.TRUSTED)
    assert notebook.updates[:-1] == expected


@given(st.integers(0, 999))
def test_evidence_is_the_weighted_squared_error_but_for_a_constant(seed):
    random = np.random.default_rng(seed)
    patches, weights = random.random((2, 6, 4))
    codes, templates = random.random((3, 4)), random.random((6, 3))
    evidence = Evidence(np.zeros((6, 3, 3)), np.zeros((6, 3))).plus(patches, codes, weights)
    error = np.sum(weights * ((patches - templates @ codes) ** 2 - patches**2)) / 2
    assert evidence.objective(templates) == pytest.approx(error)
    assert_allclose(evidence.gradient(templates), weights * (templates @ codes - patches) @ codes.T)


@pytest.mark.parametrize('non_negative', [True, False])
def test_the_learned_dictionary_follows_a_changed_target(non_negative):
    random = np.random.default_rng(0)
    old, new = unit(random.random((64, 2)) - (0 if non_negative else 0.3)).T
    first = unit(old[:, None] + 0.02 * random.random((64, 4)))
    dictionary = LearnedTemplates(DictionarySettings(), first, 0.05, non_negative)

    def error():
        return np.linalg.lstsq(dictionary.templates, new, rcond=None)[1][0]

    before = error()
    for _ in range(40):
        for _ in range(5):
            dictionary.observe(new)
        dictionary.update()
    assert error() < before / 10
    assert np.linalg.norm(dictionary.templates, axis=0).max() <= 1 + 1e-9
    assert (dictionary.templates.min() >= 0) == non_negative


@given(st.integers(1, 200), st.floats(0.01, 2), st.floats(0, 2))
def test_background_offsets_keep_clear_of_the_target(count, deviation, clearance):
    settings = BackgroundSettings(count, deviation, clearance)
    offsets = background_offsets(settings, np.random.default_rng(0))
    assert offsets.shape == (count, 2)
    assert np.abs(offsets).max(axis=1).min() >= clearance - 1e-12


def test_only_the_pixels_that_differ_are_selected():
    random = np.random.default_rng(0)
    target, background = random.normal(0, 0.01, (40, 20)), random.normal(0, 0.01, (40, 100))
    target[:5] += 0.2
    assert np.flatnonzero(select_pixels(target, background, 0.2)).tolist() == [0, 1, 2, 3, 4]
    assert select_pixels(np.ones((7, 2)), np.ones((7, 3)), 0.2).all()

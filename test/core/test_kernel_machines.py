import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from elm_sparse_tracker.core.filters.kernel_machines import (
    KernelMachine,
    SvmSettings,
    train_lssvm,
    train_svm,
)

RANDOM = np.random.default_rng(0)
LABELS = np.repeat([1.0, 0.0], 20)
SAMPLES = (RANDOM.normal(size=(40, 5)) + LABELS[:, None]).astype(np.float32)
QUERIES = RANDOM.normal(size=(9, 5)).astype(np.float32)
SETTINGS = SvmSettings(kernel_width=2.0, cost=3.0)


def confidences(train):
    machine = KernelMachine(SETTINGS, train)
    machine.fit(SAMPLES, LABELS)
    return machine.confidences(QUERIES)


def test_lssvm_solves_the_bordered_system():
    def kernel(rows):
        return np.exp(-cdist(rows, SAMPLES, 'sqeuclidean') / 8)

    system = np.block([[0, np.ones((1, 40))], [np.ones((40, 1)), kernel(SAMPLES) + np.eye(40) / 3]])
    bias, *alpha = np.linalg.solve(system, np.append(0, LABELS))
    assert_allclose(confidences(train_lssvm), kernel(QUERIES) @ alpha + bias, atol=1e-4)


def test_svm_decides_as_scikit_learn_does():
    svm = pytest.importorskip('sklearn.svm')
    decisions = svm.SVC(C=3.0, gamma=1 / 8).fit(SAMPLES, LABELS).decision_function(QUERIES)
    assert_allclose(confidences(train_svm), (decisions + 1) / 2, atol=2e-3)


def test_svm_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, 'sklearn.svm', None)
    with pytest.raises(ValueError, match='install scikit-learn'):
        confidences(train_svm)


def test_the_memory_keeps_the_first_and_the_newest_of_each_class():
    machine = KernelMachine(SvmSettings(memory=8), train_lssvm)
    machine.fit(SAMPLES, LABELS)
    for shift in range(1, 4):
        machine.update(SAMPLES + shift, LABELS)
    expected = [SAMPLES[20:22], SAMPLES[38:] + 3, SAMPLES[:2], SAMPLES[18:20] + 3]
    assert_allclose(machine.samples, np.concatenate(expected))

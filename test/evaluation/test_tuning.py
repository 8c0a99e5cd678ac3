import numpy as np
import pytest
from scipy import stats

from elm_sparse_tracker.evaluation.tuning import held_out_lead


def test_on_one_recording_the_noise_is_that_of_a_paired_t_test():
    held_out = np.array([[0.5, 0.52, 0.49], [0.6, 0.55, 0.58], [0.1, 0.1, 0.1]])
    pick, lead, noise = held_out_lead(np.array([held_out[[1, 0, 2]], held_out]))
    differences = held_out[0] - held_out[1]
    assert (pick, lead) == (0, pytest.approx(differences.mean()))
    assert noise == pytest.approx(stats.sem(differences) * stats.t.ppf(0.95, 2))


@pytest.mark.parametrize(('gain', 'least', 'most'), [(0, 0, 0.05), (0.05, 0.9, 1)])
def test_a_real_gain_is_told_from_seed_noise(gain, least, most):
    random = np.random.default_rng(0)
    verdicts = []
    for _ in range(300):
        aucs = random.random((10, 1, 1)) + random.normal(0, 0.03, (10, 4, 3))
        aucs[:, 2] += gain
        _, lead, noise = held_out_lead(aucs)
        verdicts.append(lead > noise)
    assert least <= np.mean(verdicts) <= most

"""The fitting of the judge, and the two commands that measure and fit on a folder of videos."""

import numpy as np
import pytest
from scipy import special

from elm_sparse_tracker.benchmarks import losses
from elm_sparse_tracker.benchmarks.people import people_in, score_person
from elm_sparse_tracker.cli import main
from elm_sparse_tracker.core.decision.fitted import fitted_for

RANDOM = np.random.default_rng(0)
INPUTS = RANDOM.normal([5, 0], [2, 1], (20_000, 2))
RIGHT = RANDOM.random(len(INPUTS)) < special.expit(INPUTS @ [1, -2] - 4)


@pytest.mark.parametrize(('signs', 'second'), [([1, -1], -2), ([1, 1], 0)])
def test_the_judge_recovers_a_logistic_model_within_its_signs(signs, second):
    loss, weights = losses.logistic_loss(RIGHT), np.ones(len(RIGHT))
    model = losses.fit_model(INPUTS, weights, loss, [1], 0, np.array(signs))
    assert model.layers[0][1, 0] == pytest.approx(second, abs=0.1)
    assert special.expit(model(INPUTS)).mean() == pytest.approx(RIGHT.mean(), abs=0.005)


def test_a_hidden_layer_fits_what_a_line_cannot():
    wanted = np.abs(INPUTS[:2000, 1:])
    model = losses.fit_model(
        INPUTS[:2000], np.ones(2000), lambda it: losses.robust_loss(it - wanted), [8, 1], 0
    )
    assert np.abs(model(INPUTS[:2000]) - wanted).mean() < 0.03


@pytest.mark.parametrize(('frames', 'swapped'), [(9, False), (11, True)])
def test_a_person_is_swapped_after_a_second_on_another(frames, swapped):
    truth = np.tile([[0.0, 0, 10, 30], [50, 0, 10, 30]], (40, 1, 1))
    assert len(people_in(truth, np.ones((40, 2), bool), (100, 100), fps=10)) == 2
    boxes = np.concatenate([truth[frames:, 0], truth[:frames, 1]])
    assert score_person(boxes, np.zeros(40, bool), truth, 0, fps=10).swapped == swapped
    assert not score_person(boxes, np.ones(40, bool), truth, 0, fps=10).swapped


@pytest.mark.slow
def test_a_fitted_model_follows_a_video_that_it_has_not_seen(drawn_videos, capsys):
    models = ['--models', str(drawn_videos / 'models')]
    assert main(['benchmark', 'fit', str(drawn_videos), '--rounds', '1', *models]) == 0
    assert fitted_for(f'{drawn_videos}/models/all.json', False).cues == fitted_for('', False).cues
    capsys.readouterr()
    assert main(['benchmark', 'suites', str(drawn_videos), '--seeds', '1', *models]) == 0
    _, _, auc, false_boxes, held, *_ = capsys.readouterr().out.splitlines()[2].split('|')
    assert float(auc) > 0.8 and false_boxes.strip() == '0.0%' and float(held.strip('% ')) > 90

import base64

import cv2
import numpy as np
import pytest

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.evaluation import doubt
from elm_sparse_tracker.evaluation.doubt import Observation, assess
from elm_sparse_tracker.evaluation.moments import Moment, MomentPicker
from elm_sparse_tracker.io.frame import Frame

ON, OFF = (20, 30, 32, 24), (100, 30, 32, 24)
SCENE = cv2.resize(
    np.random.default_rng(0).integers(0, 256, (16, 26, 3), np.uint8),
    (160, 96),
    interpolation=cv2.INTER_CUBIC,
)


def assessed(steps):
    """Each step gives a box in a still scene, and optionally `lost`, `score` and the truth."""
    observations = []
    for index, step in enumerate(steps):
        estimate = Estimate.from_box(step['box'], step.get('score', 1), step.get('lost', False))
        labels = step.get('rivalry', 0), step.get('truth'), step.get('absent', False)
        observations.append(Observation(Frame(index, SCENE, 0, 0), estimate, *labels))
    return list(assess(observations))


def moments(steps):
    picker = MomentPicker()
    for assessment in assessed(steps):
        picker.add(assessment)
    return [(each.first_frame, each.last_frame, each.reason) for each in picker.moments()]


def test_a_steady_run_gives_no_cause_for_doubt():
    assert [each.doubt for each in assessed([{'box': ON}] * 8)] == [0] * 8


@pytest.mark.parametrize(
    ('sign', 'expected', 'reason'),
    [
        ({'score': 0.3}, 0.7, 'low score'),
        ({'lost': True}, 1, 'lost'),
        ({'rivalry': 1.1}, 0.5, 'a look-alike is near'),
        ({'rivalry': 1.1, 'score': 0.8}, 0.6, 'a look-alike is near'),
    ],
)
def test_each_sign(sign, expected, reason):
    _, middle, last = assessed([{'box': ON}, {'box': ON, **sign}, {'box': ON}])
    assert (middle.doubt, middle.reason, last.doubt) == (pytest.approx(expected), reason, 0)


def test_a_confident_slide_onto_the_background_is_found_and_not_forgotten(monkeypatch):
    monkeypatch.setattr(doubt, 'WINDOW_FRAMES', 20)
    places = [20] * 5 + list(range(20, 100, 8)) + [100] * 30
    steps = [{'box': (x, 30, 32, 24)} for x in places]
    ((first, last, reason),) = moments(steps)
    assert reason == 'the backward pass disagrees'
    assert 5 < first == last < 15
    assert assessed(steps)[-1].doubt == 0.5


def test_a_jump_is_named():
    assert assessed([{'box': ON}, {'box': OFF}, {'box': OFF}])[1].reason == 'the box jumps'


def test_a_box_outside_the_image_is_doubted():
    assert assessed([{'box': (500, 500, 9, 9)}] * 3)[-1].doubt >= 0.5


def test_frames_are_held_only_up_to_the_limit(monkeypatch):
    monkeypatch.setattr(doubt, 'WINDOW_BYTES', 3 * SCENE.nbytes)
    source = iter([Observation(Frame(0, SCENE, 0, 0), Estimate.from_box(ON))] * 10)
    assessments = assess(source)
    next(assessments), next(assessments)
    assert len(list(source)) == 6


def test_ground_truth_decides_even_if_it_is_sparse():
    good, astray, unknown = {'box': ON, 'truth': ON}, {'box': OFF, 'truth': ON}, {'box': OFF}
    gone = {'box': ON, 'absent': True}
    steps = [
        good,
        astray,
        unknown,
        astray,
        good,
        {**good, 'lost': True},
        {**gone, 'lost': True},
        gone,
    ]
    assert [each.doubt for each in assessed(steps)] == [0, 1, 1, 1, 0, 1, 0, 1]
    assert moments(steps[:5]) == [(1, 3, 'off the target')]


def test_the_longest_moments_are_kept():
    good, astray = {'box': ON, 'truth': ON}, {'box': OFF, 'truth': ON}
    steps = [step for length in (1, 5, 2, 6, 3, 4) for step in [good] * 12 + [astray] * length]
    assert [last - first + 1 for first, last, _ in moments(steps)] == [6, 5, 4, 3]


def test_a_moment_counts_each_cause_and_shows_the_most_frequent():
    astray = {'box': OFF, 'truth': ON}
    picker = MomentPicker()
    for each in assessed([{'box': ON, 'truth': ON}, astray, *[{**astray, 'lost': True}] * 5]):
        picker.add(each)
    (moment,) = picker.moments()
    assert moment.causes == {'lost': 5, 'off the target': 1}
    assert (moment.first_frame, moment.frame, moment.reason, moment.lost) == (1, 2, 'lost', True)


@pytest.mark.parametrize('truth', [(900, 500, 12, 10), (0, 0, 12, 10), (1275, 715, 12, 10)])
@pytest.mark.parametrize('box', [(905, 505, 12, 10), (300, 300, 200, 200)])
def test_the_picture_of_a_small_target_is_a_crop_around_it(truth, box):
    image = np.zeros((720, 1280), np.uint8)
    image[truth[1] : truth[1] + 10, truth[0] : truth[0] + 12] = 255
    observation = Observation(Frame(0, image, 0, 0), Estimate.from_box(box), truth=truth)
    moment = Moment.of(list(assess([observation] * 2))[1], '')
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(moment.jpeg), np.uint8), 0)
    assert moment.view[2] < 160
    assert picture.max() > 200

"""The transition, the fusion and the fitted models, each against a plain statement of its rule."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.decision.fitted import Model, fitted_for
from elm_sparse_tracker.core.decision.fusion import Fusion, FusionSettings
from elm_sparse_tracker.core.decision.state import Box, Hypothesis, Measurement, State
from elm_sparse_tracker.core.decision.survey import Survey
from elm_sparse_tracker.core.decision.transition import PresenceSettings, transition
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.stages import Status

POSE = geometry.upright((10, 20, 40, 40))
START = State(Box(POSE, np.zeros(6)), POSE, POSE, POSE, np.zeros(1), {}, np.zeros(1))
SETTINGS = PresenceSettings()
GAINS = 0, 0.2, 0.7
frames = st.lists(st.tuples(st.floats(0, 1), st.booleans()), max_size=30)


def statuses(frames, status=Status.TRUSTED):
    state, result = START._replace(status=status), []
    for probability, on_lead in frames:
        status, evidence = transition(SETTINGS, state, probability, on_lead)
        state = state._replace(status=status, evidence=evidence)
        result.append(status)
    return result


@given(frames)
def test_no_box_below_the_threshold_is_published_or_trusted(frames):
    for (probability, _), status in zip(frames, statuses(frames), strict=True):
        assert status.lost or probability >= SETTINGS.lost_below
        assert status is not Status.TRUSTED or probability >= SETTINGS.trusted_above


@given(frames)
def test_another_object_is_never_published_at_first_sight(frames):
    for (_, on_lead), status in zip(frames, statuses(frames), strict=True):
        assert on_lead or status.lost


@given(st.floats(SETTINGS.lost_below, 1), st.floats(SETTINGS.lost_below, 1))
def test_a_likelier_find_ends_a_loss_sooner(one, other):
    def wait(probability):
        return sum(it.lost for it in statuses([(probability, True)] * 99, Status.LOST))

    assert 0 < wait(max(one, other)) <= wait(min(one, other)) < 99


def test_a_fair_find_must_last_long_and_a_poor_one_never_ends_a_loss():
    def is_lost(probability, frames):
        return statuses([(probability, True)] * frames, Status.LOST)[-1].lost

    assert is_lost(SETTINGS.lost_below, 5) and not is_lost(SETTINGS.lost_below, 30)
    assert is_lost(SETTINGS.resume_above, 999)


@given(st.integers(0, 99), st.floats(0, 1))
def test_the_fused_box_is_a_mean_that_leaves_the_dense_elm_as_the_marked_look_goes(seed, share):
    poses = POSE + np.random.default_rng(seed).normal(0, 0.2, (3, 6)) * (10, 10, 0, 1, 1, 0)
    measured = [
        Measurement(it, {}, np.full(6, gain)) for it, gain in zip(poses, GAINS, strict=True)
    ]
    box = Fusion(FusionSettings(shrink_weight=1)).fuse(None, measured, share)
    assert_allclose(geometry.displaced(*box), (1 - 0.9 * share, 0.2 * share, 0.7 * share) @ poses)


@pytest.mark.parametrize(('outline', 'fused'), [(90, 90), (40, 40), (10, 20)])
def test_a_smaller_outline_counts_less_than_a_larger_one(outline, fused):
    measured = Measurement(geometry.upright((0, 0, outline, outline)), {}, np.ones(6))
    box = Fusion(FusionSettings(shrink_weight=0.5)).fuse(None, [Measurement(POSE, {}), measured], 1)
    assert_allclose(geometry.size(geometry.displaced(*box)), (fused, fused))


@given(st.floats(-3, 0), st.floats(0, 1))
def test_feedback_falls_as_both_stages_know_the_box_and_never_moves_the_reported_one(log, fit):
    box, settings = Box(POSE, np.array([0.2, -0.1, 0, 0, 0, 0])), FusionSettings()
    hypothesis = Hypothesis(
        box, [], {'relative_confidence': log, 'fit': fit}, np.zeros(1), 1, False
    )
    after = Fusion(settings).fed_back(START, hypothesis, unfamiliarity=1)
    share = settings.position_feedback * (1 - np.exp(log) * fit) ** 2
    assert_allclose(after.pose[:2], POSE[:2] + share * np.array([8, -4]))
    assert_allclose(geometry.displaced(*after), geometry.displaced(*box))


def test_a_small_target_that_shrinks_is_reported_at_its_true_size(world):
    tracker = Tracker()
    tracker.init(world.scene(world.START, size=(24, 18)), (188, 231, 24, 18))
    for size in np.geomspace((24, 18), (12, 9), 100):
        estimate = tracker.update(world.scene(world.START, size=size))
    assert estimate.size == pytest.approx((12, 9), rel=0.15)


@pytest.mark.parametrize('preset', ['default', 'paper'])
def test_a_detectors_box_is_reported_as_it_is(world, preset):
    image, tracker = world.scene(world.START, size=(60, 40)), Tracker(TrackerConfig.preset(preset))
    tracker.init(image, (170, 220, 60, 40))
    tracker.update(image)
    tracker.measure((176, 216, 48, 52))
    assert_allclose(tracker.update(image).box, (176, 216, 48, 52), atol=2)


def test_a_small_box_doubles_with_the_cameras_resolution(world):
    image, tracker = world.scene(world.START, size=(18, 12)), Tracker()
    tracker.init(image, (191, 234, 18, 12))
    size = tracker.update(image.repeat(2, axis=0).repeat(2, axis=1)).size
    assert size == pytest.approx((36, 24), rel=0.05)


@pytest.mark.parametrize(
    ('box', 'on_lead'),
    [((180, 225, 60, 40), True), ((170, 262, 60, 40), False), ((190, 233, 20, 14), False)],
    ids=['shifted', 'a neighbour', 'a part'],
)
def test_a_searched_box_replaces_a_doubted_lead_only_if_they_overlap(world, box, on_lead):
    pipeline, frame = world.started().stages.pipeline, PreparedFrame(world.scene(world.START))
    state = pipeline.state._replace(status=Status.DOUBTED, lead=pipeline.state.box)
    survey = Survey(SETTINGS, pipeline.models, frame, state, state.expected)
    peak = pipeline.models.dense.peaks(frame, [state.expected], 0)[0]
    find = survey._find(peak._replace(pose=geometry.upright(box)), before=None)
    assert find.on_lead == on_lead != find.hypothesis.is_new


def test_a_model_is_its_layers():
    model = Model([np.array([[1, -1], [2, 0], [0, 1]]), np.array([[3], [5], [7]])])
    assert model(np.array([[4, 1], [-2, 0]])).tolist() == [[3 * 6 + 7], [5 * 3 + 7]]


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('', 'not a fitted model'),
        ('{"cues": []}', 'not a fitted model'),
        (fitted_for('', False)._replace(cues=['fit']).to_json(), 'not a fitted model'),
        (fitted_for('', True).to_json(), 'another preset'),
    ],
    ids=['empty', 'partial', 'misshapen', 'for hybrid'],
)
def test_a_wrong_model_is_refused_at_the_start(world, tmp_path, text, cause):
    (path := tmp_path / 'model.json').write_text(text)
    tracker = Tracker(TrackerConfig().with_values({'presence.model': str(path)}))
    with pytest.raises(ValueError, match=cause):
        tracker.init(world.scene(world.START), world.BOX)

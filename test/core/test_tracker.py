"""What every preset promises, through the public interface."""

import functools
import importlib.util
import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.core.config import SETTINGS
from elm_sparse_tracker.core.presets import PRESETS

BOX = (60, 40, 40, 30)
SMALL = {'particles.count': 80, 'elm.hidden_nodes': 100, 'background.count': 20}
"""The same stages at a size that keeps these tests quick."""

NO_SVM = pytest.mark.skipif(not importlib.util.find_spec('sklearn'), reason='needs scikit-learn')
every_preset = pytest.mark.parametrize(
    'preset',
    [
        pytest.param(name, marks=[NO_SVM] if name == 'svm' else [])
        for name in PRESETS
        if name != 'hybrid'
    ],
)
main_presets = pytest.mark.parametrize('preset', ['default', 'paper'])


@functools.cache
def landscape():
    noise = np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8)
    return cv2.resize(noise, (320, 240), interpolation=cv2.INTER_CUBIC)


def view(step):
    """A 160x120 picture whose content moves one pixel right and one down with each step."""
    return landscape()[60 - step : 180 - step, 80 - step : 240 - step]


def started(preset, box=BOX, seed=0, changes=()):
    tracker = Tracker(TrackerConfig.preset(preset, seed).with_values(SMALL | dict(changes)))
    tracker.init(view(0), box)
    return tracker


def run(tracker, steps=8):
    return [tracker.update(view(step)) for step in range(1, steps + 1)]


def assert_sound(estimate, image):
    height, width = image.shape[:2]
    assert 0 <= estimate.center[0] <= width and 0 <= estimate.center[1] <= height
    assert all(0 < side < 3 * max(width, height, 160) for side in estimate.size)
    assert 0 <= estimate.score <= 1 and abs(estimate.angle) <= math.pi
    assert {type(value) for value in (*estimate.box, estimate.angle, estimate.score)} == {float}
    assert type(estimate.lost) is bool


@every_preset
@pytest.mark.parametrize(
    ('box', 'center'),
    [
        (BOX, (80, 55)),
        ((70, 20, 2, 60), (71, 50)),
        ((30, 60, 80, 1), (70, 60.5)),
        ((-20, -10, 60, 50), (20, 20)),
        ((0, 0, 160, 120), (80, 60)),
    ],
    ids=['plain', 'tall', 'flat', 'partly outside', 'whole frame'],
)
def test_a_box_moves_with_the_picture(preset, box, center):
    last = run(started(preset, box), steps=10)[-1]
    assert math.dist(last.center, np.add(center, 10)) < 5
    assert not last.lost


@every_preset
@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize(
    ('level', 'changes'), [(0, {}), (255, {}), (77, {'patches.kind': 'raw'})], ids=str
)
def test_blank_frames_leave_the_box_in_place(preset, level, changes):
    blank = np.full((120, 160, 3), level, np.uint8)
    for first in (view(0), blank):
        tracker = started(preset, changes=changes)
        tracker.init(first, BOX)
        for _ in range(7):
            estimate = tracker.update(blank)
            assert_sound(estimate, blank)
        assert estimate.box == pytest.approx(BOX, abs=1)


@every_preset
def test_the_seed_decides_the_boxes(preset):
    tracker = started(preset)
    first = run(tracker)
    tracker.init(view(0), BOX)
    assert run(tracker) == first
    assert run(started(preset, seed=1)) != first


@main_presets
def test_evenly_spaced_stamps_equal_none(preset):
    tracker = started(preset)
    stamped = [tracker.update(view(step), 1.7e9 + step / 30) for step in range(1, 9)]
    assert stamped == run(started(preset))


@main_presets
def test_a_reused_buffer_changes_nothing(preset):
    tracker, buffer, estimates = started(preset), view(0).copy(), []
    for step in range(1, 9):
        buffer[:] = view(step)
        estimates.append(tracker.update(buffer))
        assert np.array_equal(buffer, view(step))
    assert estimates == run(started(preset))


@main_presets
@pytest.mark.parametrize('size', [(320, 240), (320, 180), (120, 90)])
def test_a_new_resolution_carries_the_target_over(preset, size):
    tracker = started(preset)
    for _ in range(3):
        estimate = tracker.update(cv2.resize(view(0), size))
    expected = np.multiply(BOX, np.tile(np.divide(size, (160, 120)), 2))
    assert estimate.box == pytest.approx(tuple(expected), abs=5)
    assert not estimate.lost


@main_presets
@pytest.mark.parametrize(
    ('call', 'message'),
    [
        (lambda t: t.init(view(0), (10, 10, 0, 5)), 'empty'),
        (lambda t: t.init(view(0), (160, 10, 5, 5)), 'outside the 160x120 frame'),
        (lambda t: t.init(view(0), (-5, 10, 5, 5)), 'outside'),
        (lambda t: t.init(view(0), (1, 2, 3)), 'four finite numbers'),
        (lambda t: t.init(view(0), (1, 2, math.nan, 4)), 'four finite numbers'),
        (lambda t: t.init(view(0), None), 'four finite numbers'),
        (lambda t: t.update(None), 'numpy array'),
        (lambda t: t.update(np.zeros((0, 5))), 'empty'),
        (lambda t: t.update(np.zeros((5, 5, 2))), 'shape'),
        (lambda t: t.update(np.zeros((5, 5), complex)), 'real numbers'),
        (lambda t: t.update(np.broadcast_to(np.uint8(0), (9000, 9000))), 'too large'),
        (lambda t: t.update(view(1), 'now'), 'stamp'),
        (lambda t: t.reconfigure('paper'), 'TrackerConfig'),
    ],
)
def test_bad_input_is_named_and_changes_nothing(preset, call, message):
    tracker = started(preset)
    with pytest.raises(ValueError, match=message):
        call(tracker)
    assert run(tracker, 2) == run(started(preset), 2)


def test_update_needs_a_target():
    with pytest.raises(ValueError, match='call init'):
        Tracker().update(view(0))


def test_zero_deviations_hold_the_box_still():
    still = {name: 0 for name in SETTINGS if name.startswith('particles.') and 'deviation' in name}
    assert run(started('paper', changes=still))[-1].box == pytest.approx(BOX)


def test_live_settings_apply_at_once_and_the_rest_from_the_next_target():
    tracker = started('default')
    tracker.reconfigure(tracker.config.with_values({'window.cells': 32}))
    assert run(tracker) == run(started('default'))
    tracker.reconfigure(tracker.config.with_values({'presence.lost_below': 1}))
    assert tracker.update(view(9)).lost
    tracker.reconfigure(tracker.config.with_values({'presence.lost_below': 0.5}))
    tracker.init(view(0), BOX)
    assert run(tracker) == run(started('default', changes={'window.cells': 32}))
    assert run(started('default', changes={'window.cells': 32})) != run(started('default'))


@pytest.mark.parametrize(
    ('preset', 'changes'),
    [
        ('paper', {'sparse.coder': 'huber'}),
        ('paper', {'sparse.coder': 'huber', 'stages.dictionary': 'learned'}),
        ('paper', {'sparse.coder': 'multiplicative', 'patches.kind': 'raw'}),
        ('paper', {'stages.chooser': 'contrast'}),
        ('default', {'stages.dictionary': 'learned'}),
        ('default', {'refine.fit_weight': 0}),
        ('default', {'stages.filter': 'none'}),
        ('default', {'patches.kind': 'blocks'}),
    ],
    ids=str,
)
def test_stages_combine(preset, changes):
    assert math.dist(run(started(preset, changes=changes), 15)[-1].center, (95, 70)) < 4


@main_presets
@pytest.mark.filterwarnings('error')
@given(data=st.data())
@settings(max_examples=40)
def test_any_box_and_any_frames_give_a_sound_estimate(preset, data):
    def image():
        shape = data.draw(st.sampled_from([(1, 1), (2, 150), (150, 3, 3), (48, 64), (48, 64, 4)]))
        pixels = np.random.default_rng(data.draw(st.integers(0, 2))).integers(0, 256, shape)
        return pixels.astype(data.draw(st.sampled_from(['u1', 'u2', 'f4', '?'])))

    first = image()
    x, y = (data.draw(st.floats(0, side, exclude_max=True)) for side in first.shape[1::-1])
    sides = st.floats(1e-6, 1e9)
    tracker = started(preset)
    assert_sound(tracker.init(first, (x, y, data.draw(sides), data.draw(sides))), first)
    for _ in range(6):
        frame = image()
        assert_sound(tracker.update(frame, data.draw(st.none() | st.floats())), frame)


COSTLY = ('particles.count', 'elm.hidden_nodes', 'sparse.iterations', 'dense.first_steps')


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize('name', [name for name in SETTINGS if SETTINGS[name].low is not None])
def test_each_end_of_a_range_works(name, request):
    group, setting = name.split('.')[0], SETTINGS[name]
    owners = {'svm': 'lssvm', 'dictionary': 'onndl', 'background': 'onndl'}
    owners |= dict.fromkeys(['particles', 'filter', 'elm', 'learning'], 'paper')
    quick = {'templates.interval': 1, 'dense.interval': 1, 'filter.interval': 1}
    quick |= {'filter.warm_up_frames': 1, 'particles.count': 10}
    quick |= {'filter.negative_inner_radius': 0, 'filter.negative_outer_radius': 5}
    if group == 'network':
        quick |= {
            'stages.network': 'nanotrack',
            'network.weights': str(request.getfixturevalue('tiny_weights')),
        }
    for value in (setting.low,) if name in COSTLY else (setting.low, setting.high):
        tracker = started(owners.get(group, 'default'), changes=quick | {name: value})
        for image in (view(1), view(1) * 0, view(1) * 0, view(1) * 0, view(2)):
            assert_sound(tracker.update(image), image)

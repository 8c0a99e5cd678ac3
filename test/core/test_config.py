import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elm_sparse_tracker import TrackerConfig
from elm_sparse_tracker.core.config import SETTINGS, unused_settings
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.core.settings import setting as declare

PAPER = TrackerConfig.preset('paper')


def test_paper_has_the_published_values():
    published = {
        'particles.count': 600,
        'patches.size': 32,
        'elm.hidden_nodes': 1000,
        'elm.regularization': 0.1,
        'filter.keep_share': 0.25,
        'filter.warm_up_frames': 5,
        'filter.interval': 5,
        'filter.positives': 50,
        'filter.negatives': 50,
        'sparse.coder': 'trivial',
        'sparse.sparsity': 0.1,
        'sparse.manifold': 0.1,
        'sparse.iterations': 5,
        'templates.count': 20,
        'templates.interval': 5,
        'learning.threshold': 0.6,
    }
    assert published.items() <= PAPER.values().items()


@pytest.mark.parametrize('setting', SETTINGS.values(), ids=SETTINGS)
def test_every_setting_is_described_and_bounded(setting):
    assert setting.description.endswith('.')
    assert setting.parse(str(setting.default)) == setting.default
    if setting.kind in (int, float):
        for outside in (setting.low - 1, setting.high + 1, float('nan'), True, '1'):
            with pytest.raises(ValueError, match=f'{setting.name} must be .* to {setting.high}'):
                PAPER.with_values({setting.name: outside})


@pytest.mark.parametrize('name', PRESETS)
def test_presets_are_values_that_can_be_stored(name):
    config = TrackerConfig.preset(name, seed=3)
    assert pickle.loads(pickle.dumps(config)) == config
    assert TrackerConfig.preset('paper', seed=3).with_values(config.values()) == config


def test_a_configuration_without_a_preset_is_the_default():
    assert (
        TrackerConfig(seed=1)
        == TrackerConfig.preset('default', seed=1)
        != TrackerConfig.preset('paper', seed=1)
    )


def test_default_reads_at_most_a_hundred_settings():
    assert len(SETTINGS.keys() - unused_settings(TrackerConfig())) <= 100


def test_a_number_cannot_be_declared_without_bounds():
    with pytest.raises(TypeError, match='both bounds'):
        declare(0, doc='A count.')


@given(st.integers(0, 10))
def test_an_integer_is_accepted_for_a_double(number):
    for value in (number, np.int64(number), np.float32(number)):
        stored = PAPER.with_values({'sparse.manifold': value}).values()['sparse.manifold']
        assert (type(stored), stored) == (float, number)


@pytest.mark.parametrize(
    ('values', 'message'),
    [
        ({'particle.count': 5}, 'did you mean particles.count'),
        ({'particles.count': 2.5}, 'an integer from 1 to 5000, not 2.5'),
        ({'sparse.coder': 'fast'}, 'one of trivial, huber, multiplicative'),
        ({'filter.gated': 1}, 'true or false'),
        ({'sparse.coder': 'multiplicative'}, 'never negative'),
        ({'patches.blocks': 5}, 'must divide'),
        ({'filter.negative_inner_radius': 3}, 'must not exceed'),
    ],
)
def test_a_bad_value_names_its_cause(values, message):
    with pytest.raises(ValueError, match=message):
        PAPER.with_values(values)


@pytest.mark.parametrize(
    ('name', 'seed', 'message'), [('fast', 0, 'choose from default, paper'), ('paper', -1, 'seed')]
)
def test_a_bad_preset_or_seed_is_refused(name, seed, message):
    with pytest.raises(ValueError, match=message):
        TrackerConfig.preset(name, seed)

"""Fixtures and settings for every test."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).resolve().parents[2] / 'shared'

settings.register_profile(
    'repeatable',
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile('repeatable')


@pytest.fixture(scope='session')
def unavailable():
    """A function that skips the test for want of something, or fails it in CI, which has all."""
    return pytest.fail if os.environ.get('CI') == 'true' else pytest.skip


@pytest.fixture(scope='session')
def shared():
    """The folder of real videos and bags beside the checkout."""
    if not (SHARED / 'sequences').is_dir():
        pytest.skip('needs the real videos and bags in ../shared')
    return SHARED

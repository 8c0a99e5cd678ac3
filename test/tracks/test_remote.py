"""A tracker in a child process acts as one in this process does, and leaves nothing behind."""

import subprocess
import sys

import numpy as np
import pytest

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.core.frames import prepare
from elm_sparse_tracker.tracks.remote import MOST_WORKERS, RemoteTracker, Worker, begin

pytestmark = pytest.mark.skipif(not MOST_WORKERS, reason='needs Linux and a second core')

IMAGE = np.random.default_rng(0).integers(0, 255, (30, 40), np.uint8).repeat(4, 0).repeat(4, 1)
BOX = (60, 40, 40, 30)


@pytest.fixture(scope='module')
def worker():
    return Worker()


def test_every_call_gives_the_same_result(worker):
    config, results = TrackerConfig.preset(seed=3), []
    for tracker in (Tracker(config), RemoteTracker(worker, config)):
        seen = [tracker.init(IMAGE, BOX), tracker.update(np.roll(IMAGE, 3, 1))]
        seen += [tracker.correct(IMAGE, BOX), begin(tracker, 'locate', prepare(IMAGE))()]
        seen += [begin(tracker, 'conclude', accept=False)()]
        tracker.reconfigure(config.with_values({'presence.resume_above': 1.0}))
        results.append(seen + [tracker.update(IMAGE) for _ in range(4)])
    assert results[0] == results[1]
    assert results[0][1].measured and results[0][-1].lost


def test_a_refusal_comes_back_and_disturbs_no_other_answer(worker):
    good, bad = (RemoteTracker(worker, TrackerConfig()) for _ in range(2))
    refused = bad.begin('init', prepare(IMAGE), (900, 0, 5, 5))
    assert good.init(IMAGE, BOX).box == pytest.approx(BOX)
    with pytest.raises(ValueError, match='outside'):
        refused()


def test_a_dropped_tracker_is_forgotten(worker):
    tracker = RemoteTracker(worker, TrackerConfig())
    tracker.init(IMAGE, BOX)
    ask = tracker.begin
    del tracker
    with pytest.raises(ValueError, match='no target'):
        ask('update', prepare(IMAGE))()


def test_the_process_ends_with_its_worker():
    process = Worker().process
    assert process.poll() is not None


def test_a_process_that_died_is_an_error_and_no_box():
    tracker = RemoteTracker(Worker(), TrackerConfig())
    tracker.init(IMAGE, BOX)
    tracker.worker.process.kill()
    with pytest.raises(RuntimeError, match='ended with status -9'):
        tracker.update(IMAGE)


def test_the_process_ends_quietly_when_its_parent_is_killed():
    program = f'import os, {Worker.__module__} as it; kept = it.Worker(); os._exit(0)'
    # The child shares the pipes, so this returns only once it has ended too.
    assert not subprocess.run(
        [sys.executable, '-c', program], capture_output=True, timeout=60
    ).stderr

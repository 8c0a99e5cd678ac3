"""Hold the accuracy on real video against a stored baseline.

After a change that is meant to move it, store the new figures with
``scripts/run python test/test_accuracy.py ../shared``.
"""

import itertools
import json
import statistics
import sys
from pathlib import Path

import numpy as np
import pytest

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.evaluation.metrics import measure
from elm_sparse_tracker.evaluation.runs import follow
from elm_sparse_tracker.io.clips import open_clip
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.runtime import limit_threads

BASELINE = Path(__file__).with_name('accuracy_baseline.json')
MEAN_TOLERANCE = 0.02
VIDEO_TOLERANCE = 0.1
"""Rounding differs between processors and library versions, and a tracker amplifies it."""


def overlap(preset, video, frames):
    with open_clip(Recording(video)) as clip:
        steps = follow(Tracker(TrackerConfig.preset(preset)), clip, clip.box)
        pairs = [
            (step.estimate.box, clip.truth.box_at(step.frame) or (np.nan,) * 4)
            for step in itertools.islice(steps, frames)
        ]
    return round(measure(*np.array(pairs).swapaxes(0, 1)).overlap, 3)


def overlaps(preset, stored, shared):
    limit_threads(1)
    return {
        name: overlap(preset, shared / 'sequences' / name, stored['frames'])
        for name in stored['overlaps']
    }


@pytest.mark.accuracy
@pytest.mark.parametrize('preset', ['default', 'paper'])
def test_the_overlap_holds_its_baseline(preset, shared):
    stored = json.loads(BASELINE.read_text())[preset]
    now, before = overlaps(preset, stored, shared), stored['overlaps']
    assert not {name: now[name] for name in now if now[name] < before[name] - VIDEO_TOLERANCE}
    assert statistics.mean(now.values()) >= statistics.mean(before.values()) - MEAN_TOLERANCE


if __name__ == '__main__':
    baseline = json.loads(BASELINE.read_text())
    for preset, stored in baseline.items():
        stored['overlaps'] = overlaps(preset, stored, Path(sys.argv[1]))
    BASELINE.write_text(json.dumps(baseline, indent=2) + '\n')

"""Hold accuracy and trust on real video against a stored baseline.

After a change that is meant to move them, store the new figures with
``scripts/run python test/test_accuracy.py ../shared``.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

BASELINE = Path(__file__).with_name('accuracy_baseline.json')
TOLERANCES = {'auc': -0.025, 'held': -0.04, 'false_boxes': 0.015}
"""How far, and which way, the mean over the videos may move. Rounding differs between processors
and library versions, and a tracker amplifies it."""


def measure(preset, stored, shared):
    videos = [shared / 'sequences' / name for name in stored['videos']]
    with tempfile.TemporaryDirectory() as folder:
        summary = Path(folder, 'summary.csv')
        options = [f'--trackers={preset}', f'--end={stored["frames"]}f', f'--summary={summary}']
        subprocess.check_call(
            [sys.executable, '-m', 'elm_sparse_tracker', 'evaluate', *videos, *options]
        )
        runs = np.genfromtxt(summary, delimiter=',', names=True, encoding='utf-8-sig')
    assert len(runs) == len(videos)
    return {name: round(float(runs[name].mean()), 3) for name in TOLERANCES}


@pytest.mark.accuracy
@pytest.mark.parametrize('preset', ['default', 'paper'])
def test_accuracy_and_trust_hold_their_baseline(preset, shared):
    stored = json.loads(BASELINE.read_text())[preset]
    now = measure(preset, stored, shared)
    shifts = {name: (now[name] - stored['means'][name]) / it for name, it in TOLERANCES.items()}
    assert all(shift <= 1 for shift in shifts.values()), now


if __name__ == '__main__':
    baseline = json.loads(BASELINE.read_text())
    for preset, stored in baseline.items():
        stored['means'] = measure(preset, stored, Path(sys.argv[1]))
    BASELINE.write_text(json.dumps(baseline, indent=2) + '\n')

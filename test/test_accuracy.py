"""Hold accuracy and trust on hard, real video against a stored baseline.

After a change that is meant to move them, store the new figures with
``scripts/run python test/test_accuracy.py ../shared``.
"""

import functools
import itertools
import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest

from elm_sparse_tracker import Detector, MultiTracker, TrackerConfig
from elm_sparse_tracker.benchmarks import suites
from elm_sparse_tracker.benchmarks.people import Person, score_person
from elm_sparse_tracker.benchmarks.videos import find_videos
from elm_sparse_tracker.core.decision.fitted import Model, fitted_for
from elm_sparse_tracker.io.sources import open_source

pytestmark = pytest.mark.accuracy

BASELINE = Path(__file__).with_name('accuracy_baseline.json')
TOLERANCES = {'auc': -0.045, 'false_boxes': 0.05, 'held': -0.07, 'absent_flagged': -0.15}
"""How far, and which way, the mean over the runs may move. Rounding differs between processors
and library versions, and a tracker amplifies it as it does a change of seed."""


@functools.cache
def videos(shared):
    return {str(it): it for it in find_videos(shared)}


def configured(preset, shared, seed=0, **values):
    values['network.weights'] = str(shared / 'weights')
    return TrackerConfig.preset(preset, seed).with_values(values)


def measure(config, stored, shared):
    scores = []
    for name, frames in stored['frames'].items():
        video = videos(shared)[name]
        targets = [
            it._replace(end=min(it.end, frames)) for it in video.targets if it.start < frames
        ]
        scores += suites.measure(suites.Job(video._replace(targets=targets), [config]))
    means = zip(TOLERANCES, suites.mean_figures(scores), strict=False)
    return {name: round(it, 3) for name, it in means if not math.isnan(it)}


def worse_figures(preset, config, shared):
    stored = json.loads(BASELINE.read_text())[preset]
    now = measure(config, stored, shared)
    return {
        name: (before, now[name])
        for name, before in stored['means'].items()
        if (now[name] - before) / TOLERANCES[name] > 1
    }


@pytest.mark.parametrize('preset', ['default', 'hybrid', 'paper'])
def test_accuracy_and_trust_hold_their_baseline(preset, shared):
    if preset == 'hybrid':
        pytest.importorskip('onnxruntime')
    assert not worse_figures(preset, configured(preset, shared), shared)


def test_the_gate_fails_for_a_judge_that_ignores_its_cues(shared, tmp_path):
    fitted = fitted_for('', with_network=False)
    sure = np.zeros_like(fitted.judge.layers[0])
    sure[-1] = 5
    fitted = fitted._replace(judge=Model([sure]), redetection=Model([sure]))
    (path := tmp_path / 'model.json').write_text(fitted.to_json())
    config = configured('default', shared, **{'presence.model': str(path)})
    assert 'absent_flagged' in worse_figures('default', config, shared)
    config = config.with_values({'presence.replaced_above': 3.0, 'presence.stripes_margin': 2.0})
    assert {'false_boxes', 'absent_flagged'} <= worse_figures('default', config, shared).keys()


@pytest.mark.parametrize('preset', ['default', 'hybrid'])
def test_black_trousers_are_not_swapped_for_the_blue_jeans_beside_them(preset, shared):
    pytest.importorskip('onnxruntime')
    video = videos(shared)['crowd']
    column = np.abs(video.truth[0] - (257, 218, 33, 89)).sum(axis=1).argmin()
    job = suites.Job(video._replace(targets=[Person(column, 0, 76)]), [configured(preset, shared)])
    _, false_boxes, held, _, swapped = suites.measure(job)[0].figures
    assert not swapped and false_boxes < 0.1 and held > 0.4


@pytest.mark.parametrize('preset', ['default', 'hybrid'])
def test_behind_the_detector_a_person_comes_out_of_a_crossing(preset, shared):
    pytest.importorskip('onnxruntime')
    video, box = videos(shared)['crowd'], (257, 218, 33, 89)
    detector = Detector(shared / 'weights' / 'yolox_nano.onnx')
    tracker, rows = MultiTracker(configured(preset, shared), max_targets=1, classes='person'), []
    with open_source(video.path) as source:
        for frame in itertools.islice(source, 101):
            detections = detector.detect(frame.image) if frame.index % 2 else None
            found = tracker.update(frame.image, detections, 1 + frame.index / video.fps)
            if frame.index == 0:
                target = tracker.add(box)
            rows.append((*found[target].box, False) if target in found else (*box, True))
    column, rows = np.abs(video.truth[0] - box).sum(axis=1).argmin(), np.array(rows)
    result = score_person(rows[:, :4], rows[:, 4] > 0, video.truth[:101], column, video.fps)
    assert not result.swapped and result.held > 0.3


if __name__ == '__main__':
    baseline, folder = json.loads(BASELINE.read_text()), Path(sys.argv[1]).resolve()
    for preset, stored in baseline.items():
        runs = [measure(configured(preset, folder, seed), stored, folder) for seed in range(3)]
        stored['means'] = {name: round(np.mean([it[name] for it in runs]), 3) for name in runs[0]}
        print(preset, *runs, sep='\n')
    BASELINE.write_text(json.dumps(baseline, indent=2) + '\n')

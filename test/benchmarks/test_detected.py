"""The benchmark that follows each video's target behind the detector."""

import pytest

from elm_sparse_tracker.cli import main


@pytest.mark.slow
def test_a_marked_target_is_held_behind_the_real_detector(drawn_videos, shared, capsys):
    options = ['--seeds=2', f'--detector={shared}/weights/yolox_nano.onnx']
    assert main(['benchmark', 'detected', str(drawn_videos), *options]) == 0
    name, auc, *shares = map(str.strip, capsys.readouterr().out.splitlines()[2].split('|')[1:5])
    assert (name, *shares) == ('drawn', '0.0%', '100.0%')
    assert float(auc) > 0.8


def test_a_cause_that_fails_every_video_is_named_once(drawn_videos, capsys):
    pytest.importorskip('onnxruntime')
    missing = drawn_videos / 'missing.onnx'
    assert main(['benchmark', 'detected', str(drawn_videos), f'--detector={missing}']) != 0
    errors = capsys.readouterr().err
    assert errors.count(str(missing)) == 1
    assert 'a, b, c, d: ' in errors

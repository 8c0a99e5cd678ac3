"""The benchmark that interrupts each video with another scene."""

import numpy as np
import pytest

from elm_sparse_tracker.benchmarks.redetection import RETURNS, warped
from elm_sparse_tracker.cli import main


@pytest.mark.parametrize(('zoom', 'degrees'), RETURNS.values())
def test_the_box_goes_where_the_warp_takes_the_target(zoom, degrees):
    image = np.zeros((240, 320), np.uint8)
    image[40:60, 100:130] = 255
    box, random = np.array([[100.0, 40, 30, 20]]), np.random.default_rng(0)
    (image,), (box,) = warped([image], box, zoom, degrees, random)
    rows, columns = np.nonzero(image > 127)
    assert [columns.mean() + 0.5, rows.mean() + 0.5] == pytest.approx(
        box[:2] + box[2:] / 2, abs=0.6
    )
    assert len(rows) == pytest.approx(box[2] * box[3], rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(('resume_above', 'found'), [(0.45, '100%'), (1.0, '0%')])
def test_only_a_target_that_is_published_again_counts(drawn_videos, capsys, resume_above, found):
    options = ['--seeds', '1', '--set', f'presence.resume_above={resume_above}']
    assert main(['benchmark', 'redetection', str(drawn_videos), *options]) == 0
    cells = [it.strip() for it in capsys.readouterr().out.splitlines()[2].split('|')]
    assert cells[1:3] == ['unchanged', found]

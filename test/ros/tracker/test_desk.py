"""A bag that is reviewed at a desk gives what the robot gave."""

import dataclasses

import numpy as np
import pytest

from elm_sparse_tracker.cli import main
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.ros.common.messages import to_estimate


def test_the_node_and_track_agree_on_a_loss_longer_than_the_timeout(rig, clip, tmp_path):
    pytest.importorskip('rosbags')
    frames = [
        dataclasses.replace(frame, image=frame.image * 0) if 6 <= frame.index < 26 else frame
        for frame in clip.frames[:36]
    ]
    box = [round(value) for value in clip.truths[0].box]
    tracker = rig.tracker({'lost_timeout': 0.3})
    tracker.show(frames[0])
    published = [tracker.pick(box), *map(tracker.show, frames[1:])]
    with BagWriter(tmp_path / 'bag') as bag:
        for frame in frames:
            bag.write_image('/image', frame)

    def reviewed(*options):
        roi, output = ','.join(map(str, box)), tmp_path / 'o.txt'
        arguments = [tmp_path / 'bag', '--roi', roi, '--mot', output, '--overwrite', *options]
        assert main(['track', *map(str, arguments)]) == 0
        rows = np.loadtxt(output, delimiter=',')
        return {int(row[0]) - 1: pytest.approx(row[2:6] - (1, 1, 0, 0), abs=0.01) for row in rows}

    boxes = {index: to_estimate(found).box for index, found in enumerate(published) if found}
    assert list(boxes) == list(range(6))
    assert boxes == reviewed('--lost-timeout=0.3')
    assert 35 in reviewed()

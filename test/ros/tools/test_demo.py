import re
import subprocess
from pathlib import Path

import cv2
import pytest
import vision_msgs

from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.ros.tools import processes


def run(module, *arguments, folder):
    command = [*processes.command(module), *arguments]
    return subprocess.check_output(command, cwd=folder, text=True, timeout=300)


def test_the_demo_follows_loses_and_finds_its_target(tmp_path):
    output = run('tracker_demo', '--video', 'my: "demo" 1.mp4', folder=tmp_path)
    shares = [
        int(part) / int(whole) for part, whole in re.findall(r'(\d+) of (\d+) frames', output)
    ]
    before, hidden, after = shares
    assert before > 0.95
    assert hidden > 0.8
    assert after > 0.7
    video = cv2.VideoCapture(str(tmp_path / 'my: "demo" 1.mp4'))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == flight.FRAMES


def test_the_benchmark_prints_every_table(tmp_path):
    output = run(
        'tracker_benchmark', '--seconds', '1', '--frames', '20', '--cycles', '3', folder=tmp_path
    )
    for row in ('640x480', '1920x1080', 'default', 'paper', '20 frames', '3 lifecycle cycles'):
        assert re.search(rf'^\| {row} \| \d', output, re.MULTILINE)


@pytest.mark.parametrize(
    ('name', 'digest'),
    [
        ('Detection2D', '0d12b69df5c593b3455b7346fac8205437a7d4bcb09b9e0e0b2dde787ded38ea'),
        ('Detection2DArray', '214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968'),
    ],
)
def test_vision_msgs_is_upstreams_on_the_wire(name, digest):
    folders = [parent / 'share/vision_msgs/msg' for parent in Path(vision_msgs.__file__).parents]
    descriptions = [path for folder in folders for path in folder.glob(f'{name}.json')]
    if not descriptions:
        pytest.skip('Humble has no type hashes')
    assert f'RIHS01_{digest}' in descriptions[0].read_text()

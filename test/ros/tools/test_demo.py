import re
import subprocess

import cv2

from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.ros.tools import processes


def shares(output):
    return [int(part) / int(whole) for part, whole in re.findall(r'(\d+) of (\d+) frames', output)]


def test_the_demo_follows_loses_and_finds_its_target(rig, tmp_path):
    rig.start('tracker_node', {'autostart': True})
    camera = rig.start('demo_node', {'speed': 0})
    assert camera.wait(300) == 0
    before, hidden, after = shares(camera.log())
    assert before > 0.95
    assert hidden > 0.8
    assert after > 0.7
    video = cv2.VideoCapture(str(tmp_path / 'demo.mp4'))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == flight.FRAMES


def test_look_alikes_keep_their_ids_through_the_crossing(tmp_path):
    video = tmp_path / 'my: "demo" 1.mp4'
    command = [*processes.command('tracker_demo'), '--scene', 'crossing', '--video', video.name]
    output = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300)
    assert min(shares(output)) > 0.85
    first, *others = re.findall(r'; id (.*)', output)
    assert (first, sorted(others)) == ('1', ['2', '3'])
    assert video.stat().st_size > 10_000

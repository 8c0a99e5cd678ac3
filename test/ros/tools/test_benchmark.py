import re
import subprocess

from elm_sparse_tracker.ros.tools import processes


def test_the_benchmark_prints_every_table():
    command = [*processes.command('tracker_benchmark'), '--seconds', '1', '--frames', '20']
    output = subprocess.check_output(command, text=True, timeout=300)
    for row in ('default', '640x480', '1920x1080', '20 frames'):
        assert re.search(rf'^\| {row} +\| +\d', output, re.MULTILINE)
